"""The `adaptive` merge."""

from collections import deque
from collections.abc import Mapping
from typing import Any

import numpy as np
from pydantic import Field

from metasearch_agents.core.compute import Floats
from metasearch_agents.core.parameters import Share
from metasearch_agents.core.registry import Spec, register
from metasearch_agents.messages.pages import Feedback
from metasearch_agents.messages.pool import Pool
from metasearch_sim.broker.context import Context
from metasearch_sim.broker.methods.adaptive.belief import Belief
from metasearch_sim.broker.methods.adaptive.fitter import Fitter
from metasearch_sim.broker.methods.adaptive.ledger import Ledger
from metasearch_sim.broker.methods.adaptive.model import RRF_KS
from metasearch_sim.broker.methods.adaptive.sample import TrainingSet
from metasearch_sim.broker.methods.adaptive.views import Examination, Trust, Views
from metasearch_sim.broker.methods.batched_dcg import halve_to_budget, log_discounts
from metasearch_sim.fusion.merge import Contributions, Merge

_USUAL_EXPLORATION = 1.5
_QUERIES_FOR_MERIT = 100
_MOST_BOTS = 0.15
"""While a query is unfamiliar, a click is no surprise as far as more than this share of today's viewers made it."""


@register("merge", "adaptive")
class Adaptive(Merge):
    """Learns how far engines, clicks, dwell, votes and accounts can be trusted, and ranks by expected gain.

        score = E[gain | ranks, clicks, dwell, votes] + exploration · N / (N + 100) · doubt

    N counts the query's searches, and doubt is the deviation of the gain that more clicks could remove. The bonus
    is halved until it costs at most `budget` of the page's expected DCG. Before any feedback the order is that of
    RRF. Ties go to the smaller document id. The method is our own.
    """

    class Params(Spec):
        exploration: float | None = Field(
            None, ge=0, le=100, description="Weight of the bonus for doubt; left out, 1.5, or 0 while nothing learns."
        )
        budget: Share = Field(0.1, description="Most of a page's expected DCG that exploration may cost.")
        half_life: float = Field(60.0, ge=0.1, description="Steps in which the evidence on a result fades by half.")
        tolerance: float = Field(
            4.0, ge=0, le=100, description="Log-odds against an account that halve its weight; 100 trusts all."
        )
        probation: int = Field(
            4, ge=0, le=1_000_000, description="Steps until a result that is new to a known query has full standing."
        )

    context: Context

    def setup(self) -> None:
        context = self.context
        self.ledger = Ledger(len(context.query_texts), context.once)
        self.fitter = Fitter(context.engines)
        self.trust = Trust(context.accounts)
        self.examination = Examination(context.page)
        self._beliefs: deque[Belief] = deque(maxlen=2)

    def scores(self, pool: Pool) -> Floats:
        belief = self._belief(pool)
        return belief.gains + self._bonus(pool, belief)

    def contributions(self, pool: Pool) -> Contributions:
        """Return a `baseline`, the engines' shares of what the ranks add to it, `clicks` and `exploration`."""
        belief, fitter = self._belief(pool), self.fitter
        baseline, by_ranks = (
            belief.standing * fitter.before_evidence(own)[0] for own in (belief.newcomer_points, belief.points)
        )
        return (
            fitter.engines.contributions(pool, belief.familiarity)
            .times((by_ranks - baseline) / np.maximum(belief.points - belief.newcomer_points, 1e-12))
            .plus("baseline", baseline)
            .plus("clicks", belief.gains - by_ranks)
            .plus("exploration", self._bonus(pool, belief))
        )

    def engine_scores(self) -> Floats | None:
        """Return each engine's share of the points of a result that all of them put first, for a new query."""
        weights = self.fitter.engines.weights.sum(axis=0) * self.fitter.engines.merit
        return weights / weights.sum() if weights.any() else None

    def for_new_queries(self) -> Mapping[str, Any]:
        """Return the `linear` merge that gives the same points."""
        shares, weights = self.engine_scores(), self.fitter.engines.weights.T
        if shares is None:
            return {"kind": "rrf"}
        mixes = {
            engine: {f"rrf-{k}": float(weight / own.sum()) for k, weight in zip(RRF_KS, own, strict=True) if weight}
            for engine, own in zip(self.context.engines, weights, strict=True)
            if own.any()
        }
        by_name = dict(zip(self.context.engines, shares.tolist(), strict=True))
        return {"kind": "linear", "weights": by_name, "mix": mixes}

    def learn(self, feedback: Feedback) -> None:
        pool, model = feedback.pool, self.fitter.model
        if not len(pool.docs) or not len(feedback.accounts):
            return
        belief, views = self._belief(pool), Views(feedback)
        self._beliefs.clear()
        if views.places != self.examination.places:
            self.examination = Examination(views.places)

        expected = self.examination.expected(model, views.click_cells, belief.attractiveness.take(views.click_entries))
        strangeness = 1 - belief.familiarity.take(pool.rows.take(views.click_entries))
        expected = np.maximum(expected, strangeness * (views.agreement(views.reach) - _MOST_BOTS))
        weights = self.trust.learn(feedback, views, expected)
        weights *= self.trust.weights(self.params.tolerance).take(feedback.accounts)
        self.examination.learn(model, views.by_cell(weights, belief.gains, belief.attractiveness))
        shown, evidence = views.evidence(weights, self.examination.factors)

        searches = np.bincount(feedback.rows, weights, len(pool.lists.queries)).astype(float)
        self.ledger.advance(feedback.step, self.params.half_life)
        self.ledger.add(pool, belief.record, searches, shown, evidence)
        chances = self.context.draws.stream("adaptive").uniform(len(searches))
        today = TrainingSet.of(pool, belief.record, self.ledger, shown, evidence, chances)
        if self.fitter.learn(today, pool.lists.asked.sum(axis=1) > 0, len(weights)):
            busiest = np.argsort(-self.ledger.searches[pool.lists.queries], kind="stable")[:_QUERIES_FOR_MERIT]
            some = Pool(pool.lists.take(busiest))
            belief = Belief(some, self.ledger, self.fitter, self.params.probation)
            self.fitter.engines.choose_merit(some, belief.gains, belief.familiarity)

    def _belief(self, pool: Pool) -> Belief:
        """Return the belief about a pool. The last two are kept, since one step asks for each several times."""
        for belief in tuple(self._beliefs):
            if belief.docs is pool.docs:
                return belief
        self._beliefs.append(belief := Belief(pool, self.ledger, self.fitter, self.params.probation))
        return belief

    def _bonus(self, pool: Pool, belief: Belief) -> Floats:
        """Return what exploration adds to each entry's score, within the budget."""
        params, usual = self.params, _USUAL_EXPLORATION * self.context.learning
        weights = (usual if params.exploration is None else params.exploration) * belief.familiarity
        discounts, beliefs = log_discounts(self.context.page), (pool.docs, belief.gains, belief.doubts)
        pool.map_rows(lambda r: halve_to_budget(pool.starts[r.start :], *beliefs, weights[r], params.budget, discounts))
        return np.repeat(weights, np.diff(pool.starts)) * belief.doubts
