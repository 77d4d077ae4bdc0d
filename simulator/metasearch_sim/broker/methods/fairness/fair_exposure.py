"""Exposure in proportion to merit.

Source: Morik, Singh, Hong and Joachims, “Controlling fairness and bias in dynamic learning-to-rank”, SIGIR 2020.
"""

import numpy as np
from pydantic import Field

from metasearch_agents.core.compute import Floats
from metasearch_agents.core.pairs import PairTable
from metasearch_agents.core.registry import register
from metasearch_agents.messages.lists import NO_DOC
from metasearch_agents.messages.pages import Feedback
from metasearch_sim.broker.methods.fairness.boost import PublisherBoost

_PRIOR_EXAMINATIONS = 2.0


@register("personaliser", "fair-exposure")
class FairExposure(PublisherBoost):
    """Repays the exposure that publishers are owed: a result gains strength × its publisher's debt, within ±1.

    A publisher is owed its share of all merit times all exposure so far, less what it got. The debt is that, in
    days of its due. Merit sums, over the searches so far, the estimated click rates of its results in the
    engines' lists. A rate is clicks per examination, taking rank r to be examined with the chance 1/r, and starts
    at the mean rate. The paper has this controller; the estimate of merit is ours.
    """

    class Params(PublisherBoost.Params):
        strength: float = Field(0.05, ge=0, le=100, description="The score added for each day of exposure owed.")

    def setup(self) -> None:
        super().setup()
        self._evidence = PairTable(2)  # clicks, and examinations
        self._exposure, self._merit, self._days = np.zeros(self.publishers), np.zeros(self.publishers), 0

    def learn(self, feedback: Feedback) -> None:
        if not len(feedback.accounts):
            return
        self._exposure += feedback.exposure(self.context.owners, self.publishers)
        self._merit += self._todays_merit(feedback)
        self._days += 1
        due = self._merit / (self._merit.sum() or 1) * self._exposure.sum()
        debt = np.divide(due - self._exposure, due / self._days, out=np.zeros(len(due)), where=due > 0)
        self.boosts[:-1] = (self.params.strength * debt).clip(-1, 1)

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
