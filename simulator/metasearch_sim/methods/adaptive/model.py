"""How a result's hidden grade shows in the engines' ranks, in its clicks and in their dwell.

Arrays have one column for each result.
"""

import numpy as np

from metasearch_agents.core.compute import Floats
from metasearch_sim.methods.adaptive.parameters import GAINS, PLACES, Parameters

VIEWS, CLICKS = slice(0, PLACES), slice(PLACES, 2 * PLACES)
DWELLS, LOG_DWELL, EVIDENCE = range(2 * PLACES, 2 * PLACES + 3)
"""The rows of a result's evidence: views and clicks by place, the clicks with a dwell, and their sum of log dwell."""

LOG_ODDS = np.linspace(-6.5, 3.5, 16)
"""The values that a result's pull can take."""
PULLS = 1 / (1 + np.exp(-LOG_ODDS))
ODD_PULLS = 0.005
"""The share of results whose pull has nothing to do with their grade, as clickbait's has not."""
FAKED_DWELL = np.array([0.2, 0.1, 0.1, 0.2, 0.4])
"""The chance that the dwell on a pushed result looks like each grade's."""
DEGREES = 8
"""Of Student's t, whose tails keep an odd mean dwell from settling a grade alone."""

_MOST_CLICKS = 50
_FORESEEN_DWELLS = 10
_LEAST_DWELLS = 0.25
_TINY = 1e-12


def sigmoid(log_odds: Floats) -> Floats:
    """Return the chances that have these log-odds."""
    return 1 / (1 + np.exp(np.minimum(-log_odds, 60)))


def levels(curve: Floats) -> Floats:
    """Return a + b·gain^c for each grade."""
    return curve[0] + curve[1] * GAINS ** curve[2]


class Model:
    """The tables that some parameters imply.

    Attributes:
        pull_chances: (grades, pulls): the chance of each pull in each grade.
        usual_pulls: The same without the odd pulls.
        examined: By place, the chance of being examined.
        blind: By place, the share of examinations that end in a click whatever the pull.
        honest: (places, pulls): people's clicks per view.
        rates: (places, 2 × pulls): `honest`, and then the same with the bots' clicks added.
    """

    def __init__(self, parameters: Parameters) -> None:
        self.parameters = parameters
        self.thresholds, self.dwell = np.cumsum(parameters.thresholds), levels(parameters.dwell)
        self.pull_errors = (LOG_ODDS - levels(parameters.pull)[:, None]) / np.exp(parameters.snippet)
        squares = self.pull_errors**2
        bell = np.exp((squares.min(axis=1, keepdims=True) - squares) / 2)
        self.usual_pulls = bell / bell.sum(axis=1, keepdims=True)
        self.odd = np.append(sigmoid(parameters.bait), np.full(len(GAINS) - 1, ODD_PULLS))[:, None]
        self.pull_chances = (1 - self.odd) * self.usual_pulls + self.odd / len(PULLS)
        self.examined = np.exp(-np.cumsum(parameters.examination))
        self.blind = sigmoid(parameters.trust_bias[0] - parameters.trust_bias[1] * np.log(np.arange(1, PLACES + 1)))
        self.honest = self.examined[:, None] * (self.blind[:, None] + (1 - self.blind[:, None]) * PULLS)
        self.rates = np.hstack([self.honest, self.honest + np.exp(parameters.fraud)[:, None] * (1 - self.honest)])
        self.pushed = float(sigmoid(parameters.pushed)[0])
        self.between, self.within = np.exp(parameters.dwell_noise).tolist()


class Likelihood:
    """The chance of some results' evidence in each grade. It computes in the precision of the evidence.

    Attributes:
        counts: Views and clicks by place, scaled down so that no result has more than `_MOST_CLICKS` clicks.
        by_rate: The likelihood of the counts at each column of the model's `rates`, less the factor exp(`scale`).
        by_clicks: The same in each grade, where no bot clicks.
        by_dwell: The likelihood of the mean log dwell in each grade.
        by_grade: The likelihood of all the evidence in each grade.
    """

    def __init__(self, model: Model, evidence: Floats) -> None:
        self.model, self.dtype = model, evidence.dtype
        self.counts = evidence[:DWELLS] * (_MOST_CLICKS / np.maximum(evidence[CLICKS].sum(axis=0), _MOST_CLICKS))
        logs = self.cast(np.vstack([np.log1p(-model.rates), np.log(model.rates / (1 - model.rates))]).T) @ self.counts
        self.scale = logs.max(axis=0)
        logs -= self.scale
        self.by_rate = np.exp(np.maximum(logs, -40, out=logs), out=logs)
        self.pull_chances = self.cast(model.pull_chances)
        self.by_clicks = self.pull_chances @ self.by_rate[: len(PULLS)]
        self.by_pushed_clicks = self.pull_chances[0] @ self.by_rate[len(PULLS) :]

        dwells = np.maximum(evidence[DWELLS], _LEAST_DWELLS)
        self.timed = self.cast(evidence[DWELLS] > _LEAST_DWELLS)
        self.dwell_variance = model.between + model.within / dwells
        self.dwell_errors = (evidence[LOG_DWELL] / dwells - self.cast(model.dwell)[:, None]) * self.timed
        self.closeness = 1 / (1 + self.dwell_errors**2 / (DEGREES * self.dwell_variance))
        self.by_dwell = np.square(np.square(self.closeness)) * np.sqrt(self.closeness) + _TINY
        self.by_faked_dwell = self.cast(FAKED_DWELL) @ self.by_dwell

        self.by_grade = self.by_clicks * self.by_dwell
        self.by_grade[0] += model.pushed * (self.by_pushed_clicks * self.by_faked_dwell - self.by_grade[0])

    def cast(self, values: Floats) -> Floats:
        """Return values in the precision of the evidence."""
        return values.astype(self.dtype, copy=False)


class Posterior:
    """What some results' points and evidence say of their grades.

    Args:
        standing: The chance that each result is what its ranks suggest. Otherwise it has the lowest grade.

    Attributes:
        at_least: (grades - 1, results): by the ranks alone, the chance of each grade but the lowest, or a better.
        prior: (grades, results): by the ranks alone, the chance of each grade.
        total: The likelihood of the evidence.
    """

    def __init__(self, seen: Likelihood, points: Floats, standing: Floats | None = None) -> None:
        self.seen, self.model, self.cast = seen, seen.model, seen.cast
        self.at_least = sigmoid(self.cast(points) - self.cast(self.model.thresholds)[:, None])
        if standing is not None:
            self.at_least *= self.cast(standing)
        self.prior = np.empty_like(seen.by_grade)
        self.prior[0], self.prior[1:] = 1, self.at_least
        self.prior[:-1] -= self.at_least
        self.prior += _TINY
        self.total = (self.prior * seen.by_grade).sum(axis=0) + _TINY**2

    def slopes(self) -> Floats:
        """Return how fast the log-likelihood rises as each threshold falls. The sum is its slope in the points."""
        return self.at_least * (1 - self.at_least) * np.diff(self.seen.by_grade, axis=0) / self.total

    def log_likelihood(self) -> Floats:
        """Return each result's, up to a constant."""
        return np.log(self.total) + self.seen.scale - np.log(self.seen.dwell_variance) * self.seen.timed / 2

    def shares(self) -> tuple[Floats, Floats]:
        """Return the posterior chances over the likelihood of the clicks: of each grade unpushed, and of pushed."""
        prior = self.prior / self.total
        honest = prior * self.seen.by_dwell
        honest[0] *= 1 - self.model.pushed
        return honest, prior[0] * self.model.pushed * self.seen.by_faked_dwell

    def rate_chances(self, honest: Floats, pushed: Floats) -> Floats:
        """Return the posterior chance of each column of the model's `rates`, given the `shares`."""
        chances = np.empty_like(self.seen.by_rate)
        np.matmul(self.seen.pull_chances.T, honest, out=chances[: len(PULLS)])
        np.multiply(self.seen.pull_chances[0, :, None], pushed, out=chances[len(PULLS) :])
        chances *= self.seen.by_rate
        return chances

    def summary(self) -> Floats:
        """Return (3, results): the expected gain, the doubt about it, and the expected pull.

        The doubt is the deviation that more clicks could remove: all that the pull would explain if it were known,
        and as much of the rest as some more dwells would.
        """
        model, gains, (honest, pushed) = self.model, self.cast(GAINS), self.shares()
        grades, rates = honest * self.seen.by_clicks, self.rate_chances(honest, pushed)
        mean, square = gains @ grades, gains**2 @ grades
        gain_by_pull = ((self.seen.pull_chances.T * gains) @ honest) * self.seen.by_rate[: len(PULLS)]
        known = (gain_by_pull**2 / (rates[: len(PULLS)] + _TINY)).sum(axis=0)
        rest = np.maximum(square - known, 0)
        signal = rest * float(model.dwell[-1] - model.dwell[0]) ** 2
        noise = model.between + model.within / _FORESEEN_DWELLS
        doubt = np.sqrt(np.maximum(known - mean**2, 0) + rest * signal / (signal + noise))
        return np.stack([mean, doubt, self.cast(np.tile(PULLS, 2)) @ rates])
