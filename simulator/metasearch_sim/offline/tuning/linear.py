"""Fitting the `linear` merge."""

from typing import Any

import numpy as np
from scipy.optimize import nnls

from metasearch_agents.core.compute import Bools, Floats
from metasearch_sim.fusion.combine import shared
from metasearch_sim.fusion.linear import signal
from metasearch_sim.offline.tuning.objective import Block, Objective
from metasearch_sim.offline.tuning.trials import SHARPNESS, TrialValues, most_trials, readable, support, trial_weights

SIGNALS = ("min-max", "sum", "rrf-2", "rrf-10", "rrf-60")

_BLENDS = np.linspace(0, 1, 6)[:, None]


class LinearTuner:
    """Blends two fits, leaning to the one that does better on the training queries.

    One is the average of many trials, each of which weighs the engines on one signal. It aims at the measure itself,
    and is the better when one engine is far ahead. The other is non-negative least squares of the gains on all the
    signals. It learns from every result, and is the better when many engines each know something.
    """

    def __init__(self, objective: Objective) -> None:
        self._objective, engines = objective, len(objective.engines)
        self._results, terms = objective.contenders(_signals)
        sizes = np.diff(self._results.starts)
        self._rows = rows = np.repeat(np.arange(len(sizes)), sizes)
        firsts = np.maximum.reduceat(terms, self._results.starts[:-1][sizes > 0]).reshape(-1, len(SIGNALS), engines)
        self._units = firsts.mean(axis=(0, 2))
        """What each signal gives to a typical first result."""
        self._terms = terms = terms / np.repeat(self._units, engines)

        self._weights = trial_weights(engines, most_trials(len(sizes)))
        by_signal = np.split(terms, len(SIGNALS), axis=1)
        self._trials = TrialValues(
            np.vstack([objective.of_weights(self._results, own, self._weights) for own in by_signal])
        )

        # Only the order within a query matters, and no query should count more for having many relevant results.
        means = np.stack([np.bincount(rows, term, len(sizes)) for term in terms.T], axis=1) / sizes.clip(1)[:, None]
        gains = self._results.gains
        self._centred, self._targets = terms - means[rows], gains / np.bincount(rows, gains**2).clip(1e-12)[rows] ** 0.5

    def fit(self, training: Bools) -> dict[str, Any]:
        """Return the table of a `linear` merge, whose weights sum to 1."""
        own = training[self._rows]
        averaged = (self._trials.support(training).reshape(len(SIGNALS), -1) @ self._weights).ravel()
        fits = np.array([averaged, _least_squares(self._centred[own], self._targets[own])])
        spreads = np.linalg.norm(self._centred[own] @ fits.T, axis=0)
        if spreads.all():
            first, second = fits / spreads[:, None]
            blends = (1 - _BLENDS) * first + _BLENDS * second
            totals = self._objective.of_weights(self._results, self._terms, blends)[:, training].sum(
                axis=1, dtype=float
            )
            averaged = support(totals, self._trials.error(training) / (2 * SHARPNESS)) @ blends
        return self._table(averaged.reshape(len(SIGNALS), -1) + 1e-12)

    def _table(self, coefficients: Floats) -> dict[str, Any]:
        """Return the merge's table. Each mix gives about 1 to a first result, so that the weights can be compared."""
        engines, totals = self._objective.engines, coefficients.sum(axis=0)
        mixes = (coefficients / totals / self._units[:, None]).round(4).T.tolist()
        return {
            "kind": "linear",
            "weights": dict(zip(engines, readable(totals / totals.sum()), strict=True)),
            "mix": {
                engine: {name: value for name, value in zip(SIGNALS, mix, strict=True) if value}
                for engine, mix in zip(engines, mixes, strict=True)
            },
        }


def _signals(block: Block) -> Floats:
    """Return (entries, signals × engines): 0 where an engine lacks a result."""
    pool = block.pool
    terms, engines = np.zeros((len(pool.docs) + 1, len(SIGNALS), len(pool.entries))), np.arange(len(pool.entries))
    for number, name in enumerate(SIGNALS):
        terms[pool.entries, number, engines[:, None, None]] = shared(pool, signal(pool, name))
    return terms[:-1].reshape(len(pool.docs), terms[0].size)


def _least_squares(terms: Floats, targets: Floats) -> Floats:
    """Return the non-negative coefficients with the least squared error. A slight ridge lets equal runs share."""
    gram = terms.T @ terms
    root = np.linalg.cholesky(gram + 1e-6 * (gram.diagonal().mean() + 1) * np.eye(len(gram)))
    return nnls(root.T, np.linalg.solve(root, terms.T @ targets), maxiter=100 * len(gram))[0]
