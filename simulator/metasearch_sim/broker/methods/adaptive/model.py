"""The tables through which a result's hidden grade shows in its clicks, their dwell and its votes."""

import numpy as np

from metasearch_agents.core.compute import Floats
from metasearch_sim.broker.methods.adaptive.parameters import GAINS, PLACES, Coefficients

LOG_ODDS = np.linspace(-6.5, 3.5, 16)
"""The levels that a result's attractiveness can take, as log-odds."""
ATTRACTIVENESS = 1 / (1 + np.exp(-LOG_ODDS))
_ODD_SHARE = 0.005
"""Above the lowest grade, the share of results whose attractiveness has nothing to do with their grade."""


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
