"""Personalisers that move exposure between publishers."""

from typing import Any, Literal

import numpy as np
from pydantic import Field

from metasearch_agents.core.compute import Floats
from metasearch_agents.core.errors import InputError
from metasearch_agents.core.pairs import PairTable
from metasearch_agents.core.registry import Spec, register
from metasearch_agents.messages.lists import NO_DOC
from metasearch_agents.messages.pages import Feedback
from metasearch_sim.broker.stages import Candidates, Personaliser

_PRIOR_EXAMINATIONS = 2.0


class PublisherBoost(Personaliser):
    """Adds to each result's score an amount for its publisher. Ties keep the merged order."""

    class Params(Spec):
        def check(self, scenario: Any) -> None:
            if not any(spec.enabled and spec.count for spec in scenario.publishers.values()):
                raise InputError("there are no publishers to favour. Add a table such as [publishers.sites].")

    @property
    def publishers(self) -> int:
        """How many there are."""
        return int(self.context.owners.max(initial=-1)) + 1

    def boosts(self) -> Floats:
        """Return the amount for each publisher."""
        raise NotImplementedError

    def rescore(self, candidates: Candidates) -> Floats:
        boosts = np.append(self.boosts(), 0).astype(np.float32)  # the last is for documents that have no publisher
        return candidates.scores + boosts.take(self.context.owners.take(candidates.ranking.docs))[candidates.rows]


@register("personaliser", "fair-exposure")
class FairExposure(PublisherBoost):
    """Repays the exposure that publishers are owed: a result gains strength × its publisher's debt, within ±1.

    A publisher is owed its share of all merit times all exposure so far, less what it got. The debt is that, in
    days of its due. Merit sums, over the searches so far, the estimated click rates of its results in the
    engines' lists. A rate is clicks per examination, taking rank r to be examined with the chance 1/r, and starts
    at the mean rate. The paper has this controller; the estimate of merit is ours.

    Source: Morik, Singh, Hong and Joachims, “Controlling fairness and bias in dynamic learning-to-rank”, SIGIR 2020.
    """

    class Params(PublisherBoost.Params):
        strength: float = Field(0.05, ge=0, le=100, description="The score added for each day of exposure owed.")

    def setup(self) -> None:
        self._evidence, self._days = PairTable(2), 0  # clicks, and examinations
        self._exposure, self._merit = np.zeros((2, self.publishers))

    def boosts(self) -> Floats:
        due = self._merit / (self._merit.sum() or 1) * self._exposure.sum()
        debt = np.divide(due - self._exposure, due / max(self._days, 1), out=np.zeros(len(due)), where=due > 0)
        return (self.params.strength * debt).clip(-1, 1)

    def learn(self, feedback: Feedback) -> None:
        if len(feedback.accounts):
            self._exposure += feedback.exposure(self.context.owners, self.publishers)
            self._merit += self._todays_merit(feedback)
            self._days += 1

    def _todays_merit(self, feedback: Feedback) -> Floats:
        results, pool = feedback.results, feedback.pool
        rows, places = np.nonzero((results.docs != NO_DOC) & (feedback.queries != self.context.once)[:, None])
        seen = np.c_[results.clicks[rows, places], 1 / (feedback.offsets[rows] + places + 1)]
        self._evidence.add(feedback.queries[rows], results.docs[rows, places], seen)
        totals = self._evidence.values.sum(axis=0) + 1
        clicks, examinations = self._evidence.get(pool.queries, pool.docs).T
        rates = (clicks + _PRIOR_EXAMINATIONS * totals[0] / totals[1]) / (examinations + _PRIOR_EXAMINATIONS)
        searches = np.bincount(feedback.rows, minlength=len(pool.lists.queries)).take(pool.rows)
        merit = np.bincount(self.context.owners.take(pool.docs) + 1, rates * searches, self.publishers + 1)
        return merit[1:].astype(float)


@register("personaliser", "subsidy")
class Subsidy(PublisherBoost):
    """Lifts the publishers whose exposure is below a floor, by a step more each day until it is not.

    A publisher above the floor loses a step of its lift each day, and no lift is above 1. In the control, the exposure
    that the needy lacked on the first day is handed out by lot, on top of what its winners had that day. The idea is
    that of Mladenov et al. (2020), and the rule is ours.
    """

    class Params(PublisherBoost.Params):
        floor: float = Field(0.5, ge=0, description="The day's exposure that is aimed at; an equal share is 1.")
        step: float = Field(0.05, ge=0, le=1, description="How much a lift changes in a day.")
        to: Literal["needy", "random"] = Field(
            "needy", description="Who gets the lifts: those below the floor or, as a control, others by lot."
        )

    def setup(self) -> None:
        self._lifts = np.zeros(self.publishers, np.float32)
        self._first: Floats | None = None

    def boosts(self) -> Floats:
        return self._lifts

    def learn(self, feedback: Feedback) -> None:
        params, exposure = self.params, feedback.exposure(self.context.owners, self.publishers)
        if not exposure.any():
            return
        shares, targets = exposure / exposure.mean(), np.full(len(exposure), params.floor)
        self._first = shares if self._first is None else self._first
        if params.to == "random":
            lacked = targets - self._first[self.context.draws.stream("subsidy").permutation(len(shares))]
            targets = np.where(lacked > 0, self._first + lacked, 0)
        self._lifts[:] = (self._lifts + np.where(shares < targets, params.step, -params.step)).clip(0, 1)
