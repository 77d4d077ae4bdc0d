"""Which traits could have made some histories: a Bayesian synthetic likelihood (Wood, 2010), with an emulator.

Candidates are simulated, and a regression on them predicts the mean statistics of any other. A Markov chain then finds
those whose prediction is near the real statistics. Each round simulates the candidates that the last one found.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.special import ndtri, softmax

from metasearch_agents.core.compute import Floats, Ints
from metasearch_agents.core.draws import Draws
from metasearch_sim.offline.fitting import histories
from metasearch_sim.offline.fitting.histories import FIDELITY, FIDELITY_SPREAD, Traits

_ROUNDS, _CANDIDATES = 3, 70
_WALKERS, _MOVES = 600, 150
_PEOPLE_SIMULATED = 100, 800
_MOST_TRUSTED = 1_500
"""More people than this do not narrow the intervals, since `fidelity` is only an approximation of the click noise."""

_ENTROPY_ERROR = 0.025
"""For the same reason, how many bits the mean entropy may be out by."""


def fit_traits(real: Ints, refind: float, draws: Draws) -> tuple[Traits, Traits]:
    """Return one typical candidate that fits well, and arrays of candidates from the posterior distribution."""
    demand, random = histories.shares(real), np.random.default_rng(draws.key)
    target, shape = _statistics(real, demand).mean(axis=0), (int(np.clip(len(real), *_PEOPLE_SIMULATED)), real.shape[1])
    points: Floats = random.random((30 * _WALKERS, len(Traits._fields)))
    terms, means = [], []
    for done in range(_ROUNDS):
        covariance = np.zeros((len(target), len(target)))
        for number, point in enumerate(points[:_CANDIDATES]):
            made = histories.simulated_histories(_traits(point), refind, demand, shape, draws.stream(done, number))
            statistics = _statistics(made, demand)
            means.append(statistics.mean(axis=0))
            covariance += np.cov(statistics.T) / _CANDIDATES
        terms.append(_terms(points[:_CANDIDATES]))
        weights = np.repeat(3.0 ** np.arange(done + 1), _CANDIDATES)[:, None]  # the latest are the nearest
        slopes = np.linalg.lstsq(np.vstack(terms) * weights, means * weights)[0]
        errors = np.cov((means[-_CANDIDATES:] - terms[-1] @ slopes).T)
        covariance /= min(len(real), _MOST_TRUSTED)
        covariance[-1, -1] += _ENTROPY_ERROR**2
        covariance = covariance + errors / 5 if done == _ROUNDS - 1 else 3 * (covariance + errors)
        likelihood = partial(_log_likelihood, slopes, target, np.linalg.pinv(covariance))
        if not done:
            points = random.choice(points, _WALKERS, p=softmax(likelihood(points)))
        points = _walk(points, likelihood, random)
    fits = likelihood(points)
    good = points[fits >= np.quantile(fits, 0.8)]
    return _traits(good[np.square(good - np.median(points, axis=0)).sum(axis=1).argmin()]), _traits(points)


def _traits(points: Floats) -> Traits:
    """Return the traits at points of the unit cube, over which the prior is even. 0 and 1 have some weight too."""
    loyalty, spread, favourites, passing, half_life, fidelity = points.T
    return Traits(
        loyalty=np.clip(1.1 * loyalty - 0.05, 0, 1),
        loyalty_spread=0.95 * spread,
        favourites=np.ceil(8 * favourites),
        passing=np.clip(1.1 * passing - 0.05, 0, 1),
        passing_half_life=0.25 * 40**half_life,
        fidelity=np.clip(FIDELITY + FIDELITY_SPREAD * ndtri(fidelity), 0.5, 0.99),
    )


def _statistics(own: Ints, demand: Floats) -> Floats:
    """Return for each history its similarity at ever longer lags, and three measures of how concentrated it is."""
    similar, counts = histories.similarities(own, demand), histories.repeats(own)
    edges = [edge for edge in (1, 2, 4, 8) if edge < similar.shape[1]]
    by_lag = [each.mean(axis=1) for each in np.split(similar, edges, axis=1)]
    overall = np.average(similar, axis=1, weights=np.arange(similar.shape[1], 0, -1))
    return np.column_stack([*by_lag, overall**2, counts.max(axis=1) / own.shape[1], histories.entropies(counts)])


def _terms(points: Floats) -> Floats:
    """Return the terms in which the mean statistics are nearly linear.

    They are the chances that two, three and four clicks come from one favourite, and from one passing topic.
    """
    traits = _traits(points)
    mean, spread, passing = traits.loyalty, traits.loyalty_spread, traits.passing * traits.fidelity
    steps = [
        (mean * (1 - spread) + k * spread)
        / (1 + (k - 1) * spread)
        * traits.fidelity
        * (k + 1)
        / (traits.favourites + k)
        for k in range(1, 4)
    ]
    two, three, four = mean * traits.fidelity * np.cumprod(steps, axis=0)
    topic = [passing**2 * (1 - two) * traits.lasting**lag for lag in (1, 2, 4, 8, 14)]
    mixed = [topic[1] * each for each in (two, three, passing, topic[1])]
    return np.column_stack([np.ones(len(points)), two, three, four, two**2, *topic, *mixed])


def _log_likelihood(slopes: Floats, target: Floats, precision: Floats, points: Floats) -> Floats:
    gaps = _terms(points) @ slopes - target
    return -(gaps @ precision * gaps).sum(axis=1) / 2


def _walk(points: Floats, likelihood: Callable[[Floats], Floats], random: np.random.Generator) -> Floats:
    """Return where some walkers end up, each moving by the differences between others (ter Braak, 2006)."""
    points, fits = points.copy(), likelihood(points)
    for _ in range(_MOVES):
        strides = (random.permutation(points) - random.permutation(points)) * 20 ** -random.random((len(points), 1))
        proposed = points + strides + random.normal(0, 1e-3, points.shape)
        inside = np.flatnonzero(((proposed > 0) & (proposed < 1)).all(axis=1))
        new = likelihood(proposed[inside])
        better = np.log(random.random(len(inside))) < new - fits[inside]
        points[inside[better]], fits[inside[better]] = proposed[inside[better]], new[better]
    return points
