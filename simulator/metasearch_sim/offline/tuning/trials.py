"""The weights that tuning tries, and how far the training queries favour each trial."""

from typing import Any, Protocol

import numpy as np

from metasearch_agents.core.compute import Bools, Floats

SHARPNESS = 2.5
"""A trial that is one standard error behind the best counts e^-2.5 times as much."""

LEAST_WEIGHT = 1e-4
"""No engine gets less, so that its list keeps its order when the engines that outweigh it are missing."""

_CONCENTRATIONS = (0.15, 0.4, 1.0, 3.0)


class Tuner(Protocol):
    """A way to fit one merge."""

    def fit(self, training: Bools) -> dict[str, Any]:
        """Return the table of a merge, using the judgements of no other queries of the objective than these."""


def most_trials(queries: int) -> int:
    """Return how many sets of weights to try on a weighted sum: 1,000, falling to 200 for very many queries."""
    return min(max(2_000_000 // queries, 200), 1_000)


def trial_weights(engines: int, most: int) -> Floats:
    """Return rows of weights that sum to 1: equal ones, each engine alone, and random ones from lopsided to even."""
    random, count = np.random.default_rng(0), max(min(20 * engines**2, most) - engines - 1, 0)
    concentrations = random.choice(_CONCENTRATIONS, (count, 1)) * min(1, 2 / engines**0.5)
    weights = np.vstack(
        [np.ones(engines), np.eye(engines), random.gamma(concentrations, size=(count, engines)) + 1e-99]
    )
    weights = weights / weights.sum(axis=1, keepdims=True) + LEAST_WEIGHT
    return weights / weights.sum(axis=1, keepdims=True)


def readable(shares: Floats) -> list[float]:
    """Return weights rounded to four places, none of them to 0."""
    return np.maximum(shares.round(4), LEAST_WEIGHT).tolist()


class TrialValues:
    """Each trial's value on each query. It is worked out once, and every fold reads its own queries from it.

    The best trial on a few dozen queries owes much to luck. So a fit averages all trials by their `support`.
    """

    def __init__(self, values: Floats) -> None:
        self._deviations = values - values.mean(axis=0)
        self._squares = np.square(self._deviations).mean(axis=0, dtype=float)

    def totals(self, training: Bools) -> Floats:
        """Return each trial's total on the training queries, less that of the average trial."""
        return self._deviations.sum(axis=1, where=training, dtype=float)

    def error(self, training: Bools) -> float:
        """Return the standard error of a typical trial's total."""
        variance = self._squares[training].sum() - np.square(self.totals(training)).mean() / training.sum()
        return float(np.sqrt(max(variance, 1e-12)))

    def support(self, training: Bools) -> Floats:
        """Return a share for each trial."""
        return support(self.totals(training), self.error(training) / SHARPNESS)


def support(totals: Floats, scale: float) -> Floats:
    """Return shares that sum to 1, and fall by a factor of e for every `scale` that a total is behind the best."""
    shares = np.exp((totals - totals.max()) / scale)
    return shares / shares.sum()
