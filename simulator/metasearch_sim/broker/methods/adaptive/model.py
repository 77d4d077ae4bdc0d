"""The model behind `adaptive`: its parameters, their prior, and the tables that link a hidden grade to clicks."""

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

LOG_ODDS = np.linspace(-6.5, 3.5, 16)
"""The levels that a result's attractiveness can take, as log-odds."""
ATTRACTIVENESS = 1 / (1 + np.exp(-LOG_ODDS))
_ODD_SHARE = 0.005
"""Above the lowest grade, the share of results whose attractiveness has nothing to do with their grade."""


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


def sigmoid(log_odds: Floats) -> Floats:
    """Return the chances that have these log-odds."""
    return 1 / (1 + np.exp(np.minimum(-log_odds, 60)))


def levels(curve: Floats) -> Floats:
    """Return a + b·gain^c for each grade."""
    return curve[0] + curve[1] * GAINS ** curve[2]


class Model:
    """The tables that some parameters imply.

    Attributes:
        level_chances: (grades, levels): the chance of each level of attractiveness in each grade.
        odd: By grade, the share of results that have any attractiveness with equal chance, as clickbait may.
        usual_levels: `level_chances` for the rest.
        dwell: By grade, the mean log dwell. `between` and `within` are its variances.
        pushed: By grade, the chance that bots click a result.
        examined: By place, the chance of being examined.
        blind: By place, the share of examinations that end in a click whatever the attractiveness.
        honest: (places, levels): people's clicks per view.
        rates: (places, 2 × levels): `honest`, and then the same with the bots' clicks added.
        votes: (2, grades): the votes for and against a result, per click.
        rarer: The share of those that is owed to the end of the grades at which they are rarer.
    """

    def __init__(self, parameters: Coefficients) -> None:
        self.parameters = parameters
        self.thresholds, self.dwell = np.cumsum(parameters.thresholds), levels(parameters.dwell)
        self.level_errors = (LOG_ODDS - levels(parameters.attractiveness)[:, None]) / np.exp(parameters.snippet)
        squares = self.level_errors**2
        bell = np.exp((squares.min(axis=1, keepdims=True) - squares) / 2)
        self.usual_levels = bell / bell.sum(axis=1, keepdims=True)
        self.odd = np.append(sigmoid(parameters.bait), np.full(len(GAINS) - 1, _ODD_SHARE))[:, None]
        self.level_chances = (1 - self.odd) * self.usual_levels + self.odd / len(ATTRACTIVENESS)
        self.examined = np.exp(-np.cumsum(parameters.examination))
        self.blind = sigmoid(parameters.trust_bias[0] - parameters.trust_bias[1] * np.log(np.arange(1, PLACES + 1)))
        self.honest = self.examined[:, None] * (self.blind[:, None] + (1 - self.blind[:, None]) * ATTRACTIVENESS)
        self.rates = np.hstack([self.honest, self.honest + np.exp(parameters.fraud)[:, None] * (1 - self.honest)])
        self.pushed = sigmoid(parameters.pushed.take(GAINS > 0))[:, None]
        ends = np.stack([GAINS, 1 - GAINS])
        rarer = np.exp(-parameters.votes[2:, None]) * (1 - ends)
        self.votes, self.rarer = np.exp(parameters.votes[:2, None]) * (ends + rarer), rarer / (ends + rarer)
        self.between, self.within = np.exp(parameters.dwell_noise).tolist()

    def precision(self, clicks: float) -> float:
        """Return one over the variance with which the dwell and votes of so many `clicks` measure a gain."""
        by_dwell = (self.dwell[-1] - self.dwell[0]) ** 2 / (self.between + self.within / clicks)
        by_votes = clicks * (self.votes[:, -1] - self.votes[:, 0]) ** 2 / self.votes.mean(axis=1)
        return float(by_dwell + by_votes.sum())
