"""The numbers that `adaptive` learns about its engines and users, and what it assumes of them at first."""

from typing import NamedTuple

import numpy as np

from metasearch_agents.core.compute import Floats

GAINS = np.linspace(0, 1, 5)
"""The gain of each hidden grade."""
PLACES = 10
"""The places that have parameters of their own. Those further down a page share the last."""
RRF_KS = (60, 5)
"""Each engine has a weight for each curve (k + 1) / (k + rank). The first is that of RRF."""
RRF_TOTAL = 4.0
"""Before any click: the points of a result that every engine puts first."""

_ENOUGH_CLICKS = 2000
_TOTAL_DEVIATION = 0.3
"""The prior deviation of the sum of a curve's weights, over that of one weight. A page shows only results with many
points, so its clicks say little of the sum, and one that is too small lets results from far down displace them."""


class Coefficients(NamedTuple):
    """Every field is a vector. Those that say "then rises" are summed cumulatively.

    Attributes:
        weights: For each curve, each engine's points for its first result.
        newcomer: The points added to a result that joined a query's lists after the query was first asked.
        thresholds: The points that give an even chance of the second grade or better, then rises.
        attractiveness: The log-odds of a click on an examined result of a grade: a, b and c in a + b·gain^c.
        snippet: The logarithm of the deviation of those log-odds between the results of one grade.
        bait: The log-odds that the attractiveness of a result of the lowest grade has nothing to do with its grade.
        dwell: The mean log dwell on a grade, in the form of `attractiveness`.
        dwell_noise: The log variances of log dwell: between the results of one grade, and between clicks.
        votes: The logarithm of the votes for a result per click in the highest grade, and of the votes against it
            in the lowest. Then the logarithm of how many times rarer each is at the other end.
        examination: Minus the logarithm of the chance that the first place is examined, then rises.
        trust_bias: The log-odds that the first place is clicked whatever it holds, and their fall with log rank.
        pushed: The log-odds that bots click a given result of the lowest grade, and of any other.
        fraud: For each place, the logarithm of the clicks per view that they then add.
    """

    weights: Floats
    newcomer: Floats
    thresholds: Floats
    attractiveness: Floats
    snippet: Floats
    bait: Floats
    dwell: Floats
    dwell_noise: Floats
    votes: Floats
    examination: Floats
    trust_bias: Floats
    pushed: Floats
    fraud: Floats

    def vector(self) -> Floats:
        """Return all the fields, end to end."""
        return np.concatenate(self)

    def with_vector(self, vector: Floats) -> "Coefficients":
        """Return parameters of this shape with the values of a `vector`."""
        stops = np.cumsum([len(field) for field in self]).tolist()
        return Coefficients(*(vector[stop - len(field) : stop] for field, stop in zip(self, stops, strict=True)))


class Prior(NamedTuple):
    """Normal distributions, cut off at bounds."""

    mean: Coefficients
    deviation: Coefficients
    low: Coefficients
    high: Coefficients

    @classmethod
    def of(cls, engines: int, freedom: float, doubtful: bool = True) -> "Prior":
        """Return the prior for some number of engines. Its mean has them equal, and no faith in dwell or votes.

        Each row below is a mean, a deviation and two bounds. Clicks alone can hardly tell a relevant result from an
        inviting snippet, so the `doubtful` prior holds firmly that snippets mislead. The other expects the grades to
        draw clearly different clicks.
        """
        rises = len(GAINS) - 1
        falls = 0.7 * np.diff(np.log(np.arange(1, PLACES + 1)))
        rows = {
            "weights": [
                (total / max(engines, 1), deviation * freedom, 0, 30)
                for total, deviation in ((3, 1.5), (2, 3))
                for _ in range(engines)
            ],
            "newcomer": [(0, 1.5, -10, 0)],
            "thresholds": [(3, 0.3, -10, 40)] + [(0.7, 0.2, 0.1, 10)] * (rises - 1),
            "attractiveness": [
                (-2.3, 1, -7, 3),
                (1.7, 0.3, 0.2, 12) if doubtful else (4.5, 2, 2, 12),
                (1, 0.2, 0.5, 1.5),
            ],
            "snippet": [(0.55, 0.07, -1, 1.2) if doubtful else (-0.7, 0.5, -1, 0.5)],
            "bait": [(-4, 0.5, -6, 0)],
            "dwell": [(3, 2, -5, 15), (0, freedom, 0, 9), (1, 0.3, 0.3, 1)],
            "dwell_noise": [(-3.2, 0.3, -4, 2), (0, 1, -3, 3)],
            "votes": [(-4, 3, -16, 1)] * 2 + [(0, 1.5, 0, 3.5)] * 2,
            "examination": [(0.16, 0.3, 0, 8)] + [(fall, 0.25, 0, 4) for fall in falls],
            "trust_bias": [(-3, 2, -7, 2), (1, 0.3, 0.5, 4)],
            "pushed": [(-4, 1, -8, 3), (-4, 0.3, -8, 3)],
            "fraud": [(-3, 1, -7, -1)] * PLACES,
        }
        columns = {name: np.array(own, float).reshape(-1, 4).T for name, own in rows.items()}
        return cls(*(Coefficients(**{name: own[part] for name, own in columns.items()}) for part in range(4)))

    def precision(self) -> Floats:
        """Return the inverse of the covariance. Coefficients are independent, but for each curve's sum of weights."""
        covariance, engines = np.diag(self.deviation.vector() ** 2), len(self.mean.weights) // len(RRF_KS)
        together = np.kron(np.eye(len(RRF_KS)), np.full((engines, engines), 1 / engines))
        own = covariance[: len(together), : len(together)]
        own -= own @ together * (1 - _TOTAL_DEVIATION**2 / engines)
        return np.linalg.inv(covariance)


def freedom_after(clicks: float) -> float:
    """Return the share of its full deviation that a weight may have after so many clicks. With few it follows luck."""
    return float(np.sqrt((clicks + 1) / (clicks + _ENOUGH_CLICKS)))


def curves(depth: int) -> Floats:
    """Return (curves, depth + 1): each curve's value at each rank. Rank 0 stands for a result that is absent."""
    ks, ranks = np.array(RRF_KS)[:, None], np.arange(depth + 1)
    return (ks + 1) / (ks + ranks) * (ranks > 0)
