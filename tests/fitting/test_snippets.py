import numpy as np
import pytest
from pytest import approx
from scipy.special import expit, logsumexp
from scipy.stats import norm

from metasearch_sim.fitting.snippets import likelihood


@pytest.mark.parametrize(("views", "clicks"), [(1, 1), (30, 8), (20_000, 9_000)])
def test_the_likelihood_is_the_integral_over_u(views, clicks):
    def exact(examined=0.8, logit=-1.0, sigma=1.3):
        u, step = np.linspace(-8, 8, 20_001, retstep=True)
        chance = examined * expit(logit + sigma * u)
        return logsumexp(norm.logpdf(u) + clicks * np.log(chance) + (views - clicks) * np.log1p(-chance)) + np.log(step)

    clicked = np.arange(views) >= views - clicks
    found = likelihood(np.array([0, views]), clicked, np.full(views, 0.8), np.zeros(views, "i2"), -np.ones(1), 1.3)
    assert found.value == approx(exact(), abs=1e-3)
    slopes = [(exact(*np.add([0.8, -1, 1.3], 1e-5 * each)) - exact()) / 1e-5 for each in np.eye(3)]
    assert [found.by_examination.sum(), found.by_logit.sum(), found.by_sigma.sum()] == approx(slopes, abs=0.02)
