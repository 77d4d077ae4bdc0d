import numpy as np
import pytest
from pytest import approx
from scipy.special import expit, logsumexp
from scipy.stats import norm

from metasearch_sim.offline.fitting.snippets import likelihood


@pytest.mark.parametrize(("views", "clicks"), [(1, 1), (30, 8), (20_000, 9_000)])
def test_the_likelihood_is_the_integral_over_u(views, clicks):
    def exact(examined=0.8, logit=-1.0, sigma=1.3):
        u, step = np.linspace(-8, 8, 20_001, retstep=True)
        chance = examined * expit(logit + sigma * u)
        return logsumexp(norm.logpdf(u) + clicks * np.log(chance) + (views - clicks) * np.log1p(-chance)) + np.log(step)

    counts, clicked = np.array([views - clicks, clicks]), np.array([False, True])
    found = likelihood(np.array([0, 2]), counts, clicked, np.full(2, 0.8), np.zeros(2, "i2"), -np.ones(1), 1.3)
    assert found.value == approx(exact(), abs=1e-3)
    slopes = [(exact(*np.add([0.8, -1, 1.3], 1e-5 * each)) - exact()) / 1e-5 for each in np.eye(3)]
    assert [found.by_examination.sum(), found.by_logit.sum(), found.by_sigma.sum()] == approx(slopes, abs=0.02)


def test_each_pair_has_its_own_posterior_and_a_result_is_predicted_from_the_others():
    random, starts, logits = np.random.default_rng(0), np.array([0, 2, 16, 60]), np.array([-1.0, 0.5])
    clicks, examined, levels = random.random(60) < 0.3, random.choice([0.5, 0.9], 60), random.integers(0, 2, 60, "i2")
    found, total = likelihood(starts, np.ones(60, int), clicks, examined, levels, logits, 1.3), 0
    u, step = np.linspace(-8, 8, 2_001, retstep=True)
    attracts = expit(logits[levels, None] + 1.3 * u)
    chances = np.where(clicks[:, None], examined[:, None] * attracts, 1 - examined[:, None] * attracts)
    for pair, own in enumerate(map(slice, starts, starts[1:])):
        joint = norm.pdf(u) * chances[own].prod(axis=0)
        total += np.log(joint.sum() * step)
        mean = np.average(u, weights=joint)
        assert found.u[pair] == approx([mean, np.average((u - mean) ** 2, weights=joint) ** 0.5], abs=1e-4)
        assert found.attractiveness[own] == approx(np.average(attracts[own], 1, joint / chances[own]), abs=1e-4)
    assert found.value == approx(total, abs=1e-4)
