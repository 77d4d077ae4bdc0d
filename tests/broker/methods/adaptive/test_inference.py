"""The model's arithmetic, against SciPy's distributions and finite differences."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats
from scipy.special import expit
from support.one_query import pool_of

from metasearch_agents.core.registry import create, resolve
from metasearch_sim.broker import plugins
from metasearch_sim.broker.methods.adaptive.belief import own_weights
from metasearch_sim.broker.methods.adaptive.fitter import first_guess, fit
from metasearch_sim.broker.methods.adaptive.inference import (
    DEGREES,
    FAKED,
    VOTE_SHAPE,
    Likelihood,
    Posterior,
    gradients,
)
from metasearch_sim.broker.methods.adaptive.model import GAINS, LOG_ODDS, RRF_KS, Model, Prior, curves, freedom_after

RANKS = np.arange(1, 11)
KNOWN = Prior.of(1, 1).mean._replace(
    thresholds=np.array([2, 0.5, 0.5, 1]),
    attractiveness=np.array([-2, 3, 0.9]),
    snippet=np.log([1.2]),
    dwell=np.array([2.5, 1.5, 0.8]),
    dwell_noise=np.log([0.05, 0.8]),
    votes=np.log([0.2, 0.1, 10, 5]),
    trust_bias=np.array([-1.0, 1]),
    pushed=np.array([-1.0, -3]),
    bait=np.array([-2.0]),
    examination=-np.diff(np.log([1, *0.9 / RANKS])),
    fraud=np.log(np.full(10, 0.08)),
)


def evidence(views, clicks, dwells=(), votes=(0, 0)):
    """Return one result's column. Views and clicks are by rank."""
    counts = [own.get(rank, 0) for own in (views, clicks) for rank in RANKS]
    return np.array([*counts, len(dwells), np.log(dwells).sum(), *votes], float)[:, None]


def chances_by_hand(points, views, clicks, dwells, votes):
    """Return the posterior chance of each grade under `KNOWN`, and the mean attractiveness in each."""
    prior = -np.diff([1, *expit(points - np.array([2, 2.5, 3, 4])), 0])
    bell = stats.norm.pdf(LOG_ODDS, -2 + 3 * GAINS[:, None] ** 0.9, 1.2)
    odd = np.array([expit(-2), *Model(KNOWN).odd[1:, 0]])[:, None]
    attractiveness = (1 - odd) * bell / bell.sum(axis=1, keepdims=True) + odd / len(LOG_ODDS)

    def by_clicks(fraud):
        found = attractiveness.copy()
        for rank, count in views.items():
            blind = expit(-1 - np.log(rank))
            rate = 0.9 / rank * (blind + (1 - blind) * expit(LOG_ODDS))
            found *= stats.binom.pmf(clicks.get(rank, 0), count, 1 - (1 - rate) * (1 - fraud))
        return found

    after = stats.t.pdf(np.log(dwells).mean(), DEGREES, 2.5 + 1.5 * GAINS**0.8, np.sqrt(0.05 + 0.8 / len(dwells)))
    for count, rate in zip(votes, (0.02 + 0.18 * GAINS, 0.1 - 0.08 * GAINS), strict=True):
        after *= stats.nbinom.pmf(count, VOTE_SHAPE, VOTE_SHAPE / (VOTE_SHAPE + rate * sum(clicks.values())))
    pushed, faked = expit([-1, -3, -3, -3, -3]), after @ FAKED
    joint = (prior * (1 - pushed) * after)[:, None] * by_clicks(0)
    joint += (prior * pushed * faked)[:, None] * by_clicks(0.08)
    return joint / joint.sum()


@pytest.mark.parametrize(
    "case",
    [
        (1.0, {1: 20, 4: 30}, {1: 12, 4: 5}, [40, 90, 25], (3, 0)),
        (3.5, {2: 50}, {2: 6}, [5, 9], (0, 2)),
        (0.5, {10: 100}, {10: 14}, [60] * 14, (2, 0)),
    ],
)
def test_the_expected_gain_and_attractiveness_follow_bayes_rule(case):
    gain, _, attractiveness = Posterior(Likelihood(Model(KNOWN), evidence(*case[1:])), np.array(case[:1])).summary()
    joint = chances_by_hand(*case)
    assert gain == approx(joint.sum(axis=1) @ GAINS)
    assert attractiveness == approx(joint.sum(axis=0) @ expit(LOG_ODDS))


def test_without_evidence_the_ranks_decide_and_probation_scales_them():
    nothing, points = Likelihood(Model(KNOWN), evidence({}, {})), np.array([2.5])
    expected = (expit(0.5) + expit(0) + expit(-0.5) + expit(-1.5)) / 4
    assert Posterior(nothing, points).summary()[0] == approx(expected)
    assert Posterior(nothing, points, np.array([0.2])).summary()[0] == approx(0.2 * expected)


def test_doubt_is_only_what_users_could_remove():
    def doubt(attractiveness, dwell):
        blank = {"votes": np.array([-4.0, -4, 0, 0]), "pushed": np.full(2, -30.0), "bait": np.log([0.005 / 0.995])}
        model = Model(
            KNOWN._replace(attractiveness=np.array([-2, attractiveness, 1]), dwell=np.array([3, dwell, 1]), **blank)
        )
        return Posterior(Likelihood(model, evidence({}, {})), np.array([2.5])).summary()[1, 0]

    prior = -np.diff([1, *expit([0.5, 0, -0.5, -1.5]), 0])
    variance = prior @ GAINS**2 - (prior @ GAINS) ** 2
    signal, noise = 2**2 * variance, 0.05 + 0.8 / 10
    assert doubt(attractiveness=0, dwell=0) == approx(0, abs=1e-4)
    assert doubt(attractiveness=0, dwell=2) == approx(np.sqrt(variance * signal / (signal + noise)))
    assert 0.1 < doubt(attractiveness=2, dwell=0) < doubt(attractiveness=5, dwell=0) < np.sqrt(variance)


def test_no_result_counts_for_more_than_fifty_clicks():
    many, fifty = (Likelihood(Model(KNOWN), evidence({3: 4 * n}, {3: n})) for n in (5000, 50))
    assert many.by_clicks == approx(fifty.by_clicks)


def test_the_rank_curves_are_rrfs_over_its_first_rank():
    plugins.load(packages=plugins.MERGE_PACKAGES)
    for curve, k in zip(curves(3), RRF_KS, strict=True):
        rrf = create("merge", resolve("merge", {"kind": "rrf", "k": k})).scores(pool_of(range(3)))
        assert curve == approx([0, *rrf / rrf[0]])


def test_few_clicks_hold_the_engines_closer_than_full_freedom_would_and_many_do_not():
    def lead(results, freedom):
        features, data = simulated(results, 0)
        prior = Prior.of(2, freedom(data[10:20].sum()))
        _, found = fit(first_guess(prior, data), prior, features, data, np.ones(results), 30)
        good, useless = found.weights.reshape(2, 2).sum(axis=0)
        return (good - useless) / (good + useless)

    assert 0 < lead(40, freedom_after) < lead(40, lambda _: 1) / 2
    assert lead(3000, freedom_after) == approx(lead(3000, lambda _: 1), abs=0.05)


def test_the_prior_holds_the_sum_of_a_curves_weights_tighter_than_their_differences():
    prior = Prior.of(3, 0.5)
    covariance, alone = np.linalg.inv(prior.precision())[:3, :3], prior.deviation.weights[0] ** 2
    assert covariance.sum() < alone / 3
    assert np.array([1, -1, 0]) @ covariance @ [1, -1, 0] == approx(2 * alone)


def simulated(results, dwell_rise):
    """Return features and evidence in a world where only the first of two engines knows anything."""
    random = np.random.default_rng(1)
    ranks = random.integers(0, 20, (2, results))
    gains = np.digitize(6 * curves(20)[1, ranks[0]] + random.logistic(size=results), [3.5, 5]) / 2
    views = 60 * np.eye(10)[random.integers(0, 10, results)].T
    clicks = random.binomial(views.astype(int), 0.9 / RANKS[:, None] * expit(random.normal(-2 + 3 * gains, 1)))
    count = clicks.sum(axis=0)
    dwell = count * (3 + dwell_rise * gains) + random.normal(size=results) * np.sqrt(count)
    votes = random.binomial(count, [0.1 * gains, np.full(results, 0.02)])
    return np.vstack([*curves(20)[:, ranks], np.zeros(results)]), np.vstack([views, clicks, count, dwell, votes])


def test_the_gradients_are_those_of_the_likelihood():
    (features, data), start = simulated(30, 1), KNOWN._replace(weights=np.array([1, 0.5, 2, 0.3]))
    features[-1, ::2] = 1

    def posterior(vector):
        return Posterior(Likelihood(Model(start.with_vector(vector)), data), vector[:5] @ features)

    def slope(nudge):
        up, down = (posterior(start.vector() + sign * nudge).log_likelihood() for sign in (1, -1))
        return (up - down) / 2e-5

    expected = np.array([slope(nudge) for nudge in 1e-5 * np.eye(len(start.vector()))])
    assert gradients(posterior(start.vector()), features) == approx(expected, abs=1e-5)


@pytest.mark.parametrize("dwell_rise", [0, 2])
def test_the_fit_finds_the_good_engine_the_examination_and_what_dwell_is_worth(dwell_rise):
    (features, data), prior = simulated(3000, dwell_rise), Prior.of(2, 1)
    _, found = fit(first_guess(prior, data), prior, features, data, np.ones(3000), 30)
    good, useless = found.weights.reshape(2, 2).sum(axis=0)
    assert useless < 0.25 * good
    assert found.dwell[1] == approx(dwell_rise, abs=0.2)
    assert Model(found).examined / Model(found).examined[0] == approx(1 / RANKS, abs=0.08)


def test_a_querys_own_weight_is_near_the_mode_of_its_posterior():
    seen = Likelihood(Model(KNOWN), np.repeat(evidence({1: 40}, {1: 30}, [70] * 30), 3, axis=1))
    features, points, tried = np.array([[1, 0.5, 0]]), np.full(3, 2.0), np.linspace(-3, 3, 301)
    fitness = [Posterior(seen, points + own * features[0]).log_likelihood().sum() - own**2 / 2 for own in tried]
    found = own_weights(seen, points, features, np.array([0, 0, 3]))
    assert found[:, 0] == approx([0, tried[np.argmax(fitness)]], abs=0.05)
