"""Bayes' rule, from a result's points and evidence to its grade, and the gradients of the log-likelihood.

Arrays have one column for each result.
"""

import numpy as np

from metasearch_agents.core.compute import Floats
from metasearch_sim.broker.methods.adaptive.ledger import AGAINST, CLICKS, DWELLS, FOR, LOG_DWELL, VIEWS
from metasearch_sim.broker.methods.adaptive.model import ATTRACTIVENESS, GAINS, PLACES, Coefficients, Model, sigmoid

FAKED = np.array([0.2, 0.1, 0.1, 0.2, 0.4])
"""The chance that the dwell and votes on a pushed result look like each grade's."""
DEGREES = 8
"""The degrees of freedom of Student's t, whose tails keep an odd mean dwell from settling a grade alone."""
VOTE_SHAPE = 8
"""The shape of the negative binomial that counts votes, which keeps odd votes from settling a grade alone."""

_MOST_CLICKS = 50
_FORESEEN_CLICKS = 10
_LEAST_DWELLS = 0.25
_TINY = 1e-12


class Reactions:
    """The likelihood, in each grade, of what followed some results' clicks: the dwell and the votes.

    Attributes:
        by_grade: The likelihood, less the factor exp(`scale`).
        if_faked: The same for a result that bots push.
    """

    def __init__(self, model: Model, evidence: Floats, clicks: Floats) -> None:
        mean_dwell, rates = model.dwell.astype(evidence.dtype)[:, None], model.votes.astype(evidence.dtype)[:, :, None]
        dwells = np.maximum(evidence[DWELLS], _LEAST_DWELLS)
        self.timed = (evidence[DWELLS] > _LEAST_DWELLS).astype(evidence.dtype)
        self.variance = model.between + model.within / dwells
        self.errors = (evidence[LOG_DWELL] / dwells - mean_dwell) * self.timed
        self.closeness = 1 / (1 + self.errors**2 / (DEGREES * self.variance))
        self.votes, self.vote_odds = evidence[FOR : AGAINST + 1, None], 1 + rates / VOTE_SHAPE * clicks

        logs = (self.votes * np.log(rates) - (self.votes + VOTE_SHAPE) * np.log(self.vote_odds)).sum(axis=0)
        logs += (DEGREES + 1) / 2 * np.log(self.closeness)
        most = logs.max(axis=0)
        self.scale = most - np.log(self.variance) * self.timed / 2
        self.by_grade = np.exp(np.maximum(logs - most, -25))
        self.if_faked = FAKED.astype(evidence.dtype) @ self.by_grade


class Likelihood:
    """The likelihood of all of some results' evidence in each grade. It computes in the precision of the evidence.

    Attributes:
        counts: Views and clicks by place, scaled down so that no result has more than `_MOST_CLICKS` clicks.
        by_rate: The binomial likelihood of the counts at each column of the model's `rates`.
        by_clicks, by_pushed_clicks: Its mean in each grade, without bots and with them.
        by_grade: The likelihood of all the evidence, less the factor exp(`scale`).
    """

    def __init__(self, model: Model, evidence: Floats) -> None:
        self.model, self._dtype = model, evidence.dtype
        self.level_chances, self.pushed = self.cast(model.level_chances), self.cast(model.pushed)
        clicks = evidence[CLICKS].sum(axis=0)
        self.counts = evidence[:DWELLS] * (_MOST_CLICKS / np.maximum(clicks, _MOST_CLICKS))
        logs = self.cast(np.vstack([np.log1p(-model.rates), np.log(model.rates / (1 - model.rates))]).T) @ self.counts
        most = logs.max(axis=0)
        logs -= most
        self.by_rate = np.exp(np.maximum(logs, -40, out=logs), out=logs)
        self.by_clicks, self.by_pushed_clicks = self.level_chances @ self.by_rate.reshape(2, len(ATTRACTIVENESS), -1)

        self.reactions = Reactions(model, evidence, clicks)
        self.scale = most + self.reactions.scale
        self.by_grade = (1 - self.pushed) * self.by_clicks * self.reactions.by_grade
        self.by_grade += self.pushed * self.by_pushed_clicks * self.reactions.if_faked

    def cast(self, values: Floats) -> Floats:
        """Return values in the precision of the evidence."""
        return values.astype(self._dtype, copy=False)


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
        """Return each result's log-likelihood, up to a constant."""
        return np.log(self.total) + self.seen.scale

    def shares(self) -> tuple[Floats, Floats]:
        """Return each grade's posterior chance over the likelihood of the clicks: without bots, and with them."""
        seen, prior = self.seen, self.prior / self.total
        return prior * (1 - seen.pushed) * seen.reactions.by_grade, prior * seen.pushed * seen.reactions.if_faked

    def rate_chances(self, honest: Floats, pushed: Floats) -> Floats:
        """Return the posterior chance of each column of the model's `rates`, given the `shares`."""
        chances = np.empty_like(self.seen.by_rate)
        np.matmul(self.seen.level_chances.T, honest, out=chances[: len(ATTRACTIVENESS)])
        np.matmul(self.seen.level_chances.T, pushed, out=chances[len(ATTRACTIVENESS) :])
        chances *= self.seen.by_rate
        return chances

    def summary(self) -> Floats:
        """Return (3, results): the expected gain, the doubt about it, and the expected attractiveness.

        The doubt is the deviation that more clicks could remove: all that the attractiveness would explain if it were
        known, and as much of the rest as the dwell and votes of some more clicks would.
        """
        model, gains, (honest, pushed) = self.model, self.cast(GAINS), self.shares()
        grades, rates = self.prior * self.seen.by_grade / self.total, self.rate_chances(honest, pushed)
        mean, square = gains @ grades, gains**2 @ grades
        gain_by_rate = self.rate_chances(honest * gains[:, None], pushed * gains[:, None])
        known = (gain_by_rate**2 / (rates + _TINY)).sum(axis=0)
        rest = np.maximum(square - known, 0)
        signal = rest * model.precision(_FORESEEN_CLICKS)
        doubt = np.sqrt(np.maximum(known - mean**2, 0) + rest * signal / (signal + 1))
        return np.stack([mean, doubt, self.cast(np.tile(ATTRACTIVENESS, 2)) @ rates])


def gradients(posterior: Posterior, features: Floats) -> Floats:
    """Return (parameters, results): the gradient of each result's log-likelihood."""
    model, (honest, pushed) = posterior.model, posterior.shares()
    by_threshold = posterior.slopes()
    by_feature = features * by_threshold.sum(axis=0)
    is_pushed = pushed * posterior.seen.by_pushed_clicks
    by_pushed = is_pushed - posterior.seen.pushed * (is_pushed + honest * posterior.seen.by_clicks)
    by_attractiveness, by_snippet, by_odd = _attractiveness_gradients(posterior, honest, pushed)
    by_dwell, by_dwell_noise, by_votes = _reaction_gradients(posterior, honest, is_pushed.sum(axis=0))
    by_examination, by_blind, by_fraud = _rate_gradients(posterior, honest, pushed)
    return Coefficients(
        weights=by_feature[:-1],
        newcomer=by_feature[-1:],
        thresholds=-_from_here_on(by_threshold),
        attractiveness=_by_curve(model.parameters.attractiveness, by_attractiveness),
        snippet=by_snippet.sum(axis=0, keepdims=True),
        bait=by_odd[:1],
        dwell=_by_curve(model.parameters.dwell, by_dwell),
        dwell_noise=by_dwell_noise,
        votes=by_votes,
        examination=-_from_here_on(by_examination),
        trust_bias=posterior.cast(np.stack([np.ones(PLACES), -np.log(np.arange(1, PLACES + 1))])) @ by_blind,
        pushed=np.stack([by_pushed[0], by_pushed[1:].sum(axis=0)]),
        fraud=by_fraud,
    ).vector()


def _from_here_on(rows: Floats) -> Floats:
    """Turn gradients by some levels into gradients by the rises that sum to them."""
    return np.triu(np.ones((len(rows),) * 2, rows.dtype)) @ rows


def _by_curve(curve: Floats, rows: Floats) -> Floats:
    """Turn gradients by each grade's level into gradients by the a, b and c of its `curve`."""
    powers = GAINS ** curve[2]
    return np.array([np.ones(len(GAINS)), powers, curve[1] * powers * np.log(GAINS.clip(1e-9))], rows.dtype) @ rows


def _attractiveness_gradients(posterior: Posterior, honest: Floats, pushed: Floats) -> list[Floats]:
    """Return the gradients by each grade's mean log-odds, their log deviation, and the log-odds of `odd`."""
    model, changes, found = posterior.model, [], []
    for score in (model.level_errors / np.exp(model.parameters.snippet), model.level_errors**2):
        centred = score - (score * model.usual_levels).sum(axis=1, keepdims=True)
        changes.append((1 - model.odd) * model.usual_levels * centred)
    changes.append(model.odd * (1 - model.odd) * (1 / len(ATTRACTIVENESS) - model.usual_levels))
    for change in map(posterior.cast, changes):
        without_bots, with_bots = change @ posterior.seen.by_rate.reshape(2, len(ATTRACTIVENESS), -1)
        found.append(honest * without_bots + pushed * with_bots)
    return found


def _reaction_gradients(posterior: Posterior, honest: Floats, is_pushed: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the gradients by each grade's mean log dwell, by the two log variances, and by `votes`."""
    model, own = posterior.model, posterior.seen.reactions
    faked = posterior.cast(FAKED)[:, None] * own.by_grade * (is_pushed / own.if_faked)
    chances = honest * posterior.seen.by_clicks + faked
    by_mean = chances * own.closeness * own.errors * ((DEGREES + 1) / DEGREES / own.variance)
    by_log_variance, between = ((by_mean * own.errors).sum(axis=0) - own.timed) / 2, model.between / own.variance
    by_log_rate = chances * ((own.votes + VOTE_SHAPE) / own.vote_odds - VOTE_SHAPE)
    by_rarity = -(posterior.cast(model.rarer)[:, None] @ by_log_rate)[:, 0]
    return by_mean, np.stack([between, 1 - between]) * by_log_variance, np.vstack([by_log_rate.sum(axis=1), by_rarity])


def _rate_gradients(posterior: Posterior, honest: Floats, pushed: Floats) -> Floats:
    """Return (3, places, results): the gradients by log examination, the log-odds of `blind`, and log fraud."""
    model, chances = posterior.model, posterior.rate_chances(honest, pushed)
    people = np.tile(model.honest, 2)
    blind = np.outer(model.examined * model.blind * (1 - model.blind), np.tile(1 - ATTRACTIVENESS, 2))
    changes = np.stack([people / (1 - people), blind / (1 - people), (model.rates - people) / (1 - model.rates)])
    both = posterior.cast(np.concatenate([changes / model.rates, changes])).reshape(6 * PLACES, -1) @ chances
    relative, absolute = both.reshape(2, 3, PLACES, -1)
    relative *= posterior.seen.counts[CLICKS]
    absolute *= posterior.seen.counts[VIEWS]
    return np.subtract(relative, absolute, out=relative)
