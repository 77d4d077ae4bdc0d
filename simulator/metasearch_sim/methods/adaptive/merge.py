"""The `adaptive` merge."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
from pydantic import Field

from metasearch_agents.core.compute import Floats, Ints, kernel
from metasearch_agents.core.registry import Spec, register
from metasearch_agents.messages.pages import Feedback
from metasearch_agents.messages.pool import Pool
from metasearch_sim.broker.context import Context
from metasearch_sim.fusion.contributions import Contributions
from metasearch_sim.fusion.merge import Merge
from metasearch_sim.methods.adaptive.ledger import Clicks, Ledger, Record
from metasearch_sim.methods.adaptive.prior import Prior
from metasearch_sim.methods.adaptive.trust import Trust
from metasearch_sim.methods.adaptive.views import Examination, Views

_SURE = 0.03
"""The prior that doubles the strength. One click says less about a result that was expected to be good."""
_FAMILIAR = 100.0
"""The looks at a query's results that make it half familiar."""


@dataclass(frozen=True)
class _Belief:
    record: Record
    values: Floats
    scores: Floats


@register("merge", "adaptive")
class Adaptive(Merge):
    """Learns each result's value from satisfied clicks per look, and whom to believe among engines and accounts.

        k     = strength·(1 + prior / .03)
        value = (k·prior + worth) / (k + looks)
        score = (standing·k·prior + worth) / (k + looks) + standing·exploration·familiarity·sqrt(value / (k + looks))

    `worth` sums the result's clicks, each by its dwell, and `looks` the estimated chances that it was
    examined. Both are weighted by trust in the account, and fade. The prior is a learned sum over the engines'
    ranks, which starts as RRF. Familiarity grows from 0 to 1 with the looks at the query's results. Standing
    is 1, except for a newcomer on probation. Ties go to the smaller document id. The method is our own.
    """

    class Params(Spec):
        strength: float = Field(0.7, ge=0.01, le=1e6, description="The least looks that the prior counts for.")
        exploration: float = Field(1.2, ge=0, le=100, description="Weight of the bonus for uncertain results.")
        half_life: float = Field(60.0, ge=0.1, description="Steps in which the evidence on a result fades by half.")
        satisfied: float = Field(60.0, gt=0, le=1e6, description="Seconds of dwell that make a click worth 1/2.")
        tolerance: float = Field(
            3.0, ge=0, le=100, description="Log-odds against an account that halve its weight; 100 trusts all."
        )
        probation: int = Field(
            4, ge=0, le=1_000_000, description="Steps until a result that is new to a known query has full standing."
        )

    context: Context

    def setup(self) -> None:
        context = self.context
        self.ledger = Ledger(len(context.query_texts))
        self.prior = Prior(len(context.engines), len(context.query_texts))
        self.trust = Trust(context.accounts)
        self.examination = Examination(context.page)
        self._beliefs: WeakKeyDictionary[Pool, _Belief] = WeakKeyDictionary()  # spares `learn` the same sums

    def scores(self, pool: Pool) -> Floats:
        self._beliefs[pool] = belief = self._belief(pool)
        return belief.scores

    def contributions(self, pool: Pool) -> Contributions:
        """Return the prior's terms, `clicks` and `exploration`: the formula above, multiplied out."""
        params, record = self.params, self.ledger.read(pool)
        familiarity, bonus = self._familiarity(record)
        priors, (worth, looks) = self.prior.values(pool, familiarity), record.evidence
        k, standing = params.strength * (1 + priors / _SURE), np.minimum((record.ages + 1) / (params.probation + 1), 1)
        return (
            self.prior.contributions(pool, familiarity)
            .times(standing * k / (k + looks))
            .plus("clicks", worth / (k + looks))
            .plus("exploration", standing * bonus[pool.rows] * np.sqrt(k * priors + worth) / (k + looks))
        )

    def learn(self, feedback: Feedback) -> None:
        pool, params = feedback.pool, self.params
        if not len(pool.docs) or not len(feedback.accounts):
            return
        belief = self._beliefs.get(pool) or self._belief(pool)
        self._beliefs.clear()
        if feedback.results.docs.shape[1] != self.examination.places:
            self.examination = Examination(feedback.results.docs.shape[1])

        views = Views(feedback, params.satisfied)
        expected = self.examination.chances.take(views.click_cells) * belief.values.take(views.click_entries)
        allowed = self.trust.learn(feedback, views, expected)
        trust = self.trust.weights(params.tolerance)
        weights = allowed * trust.take(feedback.accounts)
        self.examination.learn(views.by_cell(weights, belief.values), len(pool.lists.queries))
        today = views.by_entry(weights, self.examination.chances)

        accounts, worth = feedback.accounts.take(views.click_views), views.click_worth * allowed.take(views.click_views)
        self.ledger.advance(feedback.step, params.half_life, trust)
        self.ledger.add(pool, belief.record, today, Clicks(accounts, views.click_entries, worth, trust.take(accounts)))
        chances = self.context.draws.stream("adaptive", feedback.step).uniform(pool.lists.queries)
        self.prior.learn(pool, belief.record.evidence + today, chances)

    def _familiarity(self, record: Record) -> tuple[Floats, Floats]:
        """Return each query's familiarity, and the weight of its bonus for uncertain results."""
        familiarity = record.query_looks / (record.query_looks + _FAMILIAR)
        exploring = self.context.learning or "exploration" in self.params.model_fields_set
        return familiarity, exploring * self.params.exploration * familiarity

    def _belief(self, pool: Pool) -> _Belief:
        params, record = self.params, self.ledger.read(pool)
        familiarity, bonus = self._familiarity(record)
        priors = self.prior.values(pool, familiarity)
        belief = _Belief(record, *np.empty((2, len(priors))))
        pool.map_rows(
            lambda rows: _score(
                pool.starts[rows.start :],
                bonus[rows],
                priors,
                record.evidence,
                record.ages,
                params.strength,
                params.probation,
                belief.values,
                belief.scores,
            )
        )
        return belief


@kernel
def _score(
    starts: Ints,
    bonus: Floats,
    priors: Floats,
    evidence: Floats,
    ages: Floats,
    strength: float,
    probation: int,
    values: Floats,
    scores: Floats,
) -> None:
    for row in range(len(bonus)):
        for entry in range(starts[row], starts[row + 1]):
            k = strength * (1 + priors[entry] / _SURE)
            doubt = 1 / (k + evidence[1, entry])
            guessed, measured = k * priors[entry] * doubt, evidence[0, entry] * doubt
            standing = min((ages[entry] + 1) / (probation + 1), 1)
            values[entry] = guessed + measured
            scores[entry] = measured + standing * (guessed + bonus[row] * np.sqrt(values[entry] * doubt))
