"""The `adaptive` merge."""

from collections import deque
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from pydantic import Field

from metasearch_agents.core.compute import Floats, Ints
from metasearch_agents.core.parameters import Share
from metasearch_agents.core.registry import Spec, register
from metasearch_agents.messages.pages import Feedback
from metasearch_agents.messages.pool import Pool
from metasearch_sim.broker.context import Context
from metasearch_sim.fusion.contributions import Contributions
from metasearch_sim.fusion.merge import Merge
from metasearch_sim.methods.adaptive.exploration import affordable
from metasearch_sim.methods.adaptive.learner import Learner
from metasearch_sim.methods.adaptive.ledger import Ledger, Record
from metasearch_sim.methods.adaptive.parameters import RRF_KS
from metasearch_sim.methods.adaptive.sample import Sample, within_limits
from metasearch_sim.methods.adaptive.trust import Trust
from metasearch_sim.methods.adaptive.views import Browsing, Views

_FAMILIAR = 100.0
"""The searches for a query that earn it half of the bonus for doubt."""


class _Belief(NamedTuple):
    """What is believed of a pool's entries. `docs` is that pool's own array, by which it is known again."""

    docs: Ints
    record: Record
    standing: Floats
    points: Floats
    gains: Floats
    doubts: Floats
    pulls: Floats


@register("merge", "adaptive")
class Adaptive(Merge):
    """Learns how far engines, clicks, dwell and accounts can be trusted, and ranks by the gain that it expects.

        score = E[gain | ranks, clicks, dwell] + exploration · N / (N + 100) · doubt

    N counts the query's searches, and doubt is the deviation of the gain that more clicks could remove. The bonus
    is halved until it costs at most `budget` of the page's expected DCG. Before any feedback the order is that of
    RRF. Ties go to the smaller document id. The method is our own.
    """

    class Params(Spec):
        exploration: float = Field(1.5, ge=0, le=100, description="Weight of the bonus for uncertain results.")
        budget: Share = Field(0.1, description="Most of a page's expected DCG that exploration may cost.")
        half_life: float = Field(60.0, ge=0.1, description="Steps in which the evidence on a result fades by half.")
        tolerance: float = Field(
            3.0, ge=0, le=100, description="Log-odds against an account that halve its weight; 100 trusts all."
        )
        probation: int = Field(
            4, ge=0, le=1_000_000, description="Steps until a result that is new to a known query has full standing."
        )

    context: Context

    def setup(self) -> None:
        context = self.context
        self.ledger = Ledger(len(context.query_texts), context.once)
        self.learner = Learner(context.engines)
        self.trust = Trust(context.accounts)
        self.browsing = Browsing(context.page)
        self._beliefs: deque[_Belief] = deque(maxlen=2)  # spares `learn` the same sums

    def scores(self, pool: Pool) -> Floats:
        belief = self._belief(pool)
        self._beliefs.append(belief)
        return belief.gains + self._bonus(pool, belief)

    def contributions(self, pool: Pool) -> Contributions:
        """Return a `baseline`, the engines' shares of what the ranks add to it, `clicks` and `exploration`."""
        belief, learner = self._belief(pool), self.learner
        engines = Contributions.of_places(pool, learner.place_points(pool)[:, None])
        points = sum(engines.engines.values(), np.zeros(len(pool.docs)))
        baseline, by_ranks = (
            belief.standing * learner.before_evidence(own)[0] for own in (belief.points - points, belief.points)
        )
        return (
            engines.times((by_ranks - baseline) / np.where(points > 0, points, 1))
            .plus("baseline", baseline)
            .plus("clicks", belief.gains - by_ranks)
            .plus("exploration", self._bonus(pool, belief))
        )

    def engine_scores(self) -> Floats | None:
        """Return each engine's share of the points of a result that all of them put first."""
        weights = self.learner.weights.sum(axis=0)
        return weights / weights.sum() if weights.any() else None

    def for_new_queries(self) -> Mapping[str, Any]:
        """Return the `linear` merge that gives the same points."""
        shares, weights = self.engine_scores(), self.learner.weights.T
        if shares is None:
            return {"kind": "rrf"}
        mixes = {
            engine: {f"rrf-{k}": float(weight / own.sum()) for k, weight in zip(RRF_KS, own, strict=True) if weight}
            for engine, own in zip(self.context.engines, weights, strict=True)
            if own.any()
        }
        return {
            "kind": "linear",
            "weights": dict(zip(self.context.engines, shares.tolist(), strict=True)),
            "mix": mixes,
        }

    def learn(self, feedback: Feedback) -> None:
        pool, model = feedback.pool, self.learner.model
        known = [belief for belief in self._beliefs if belief.docs is pool.docs]
        self._beliefs.clear()
        if not len(pool.docs) or not len(feedback.accounts):
            return
        belief, views = known[0] if known else self._belief(pool), Views(feedback)
        if views.places != self.browsing.places:
            self.browsing = Browsing(views.places)

        expected = self.browsing.expected(model, views.click_cells, belief.pulls.take(views.click_entries))
        weights = self.trust.learn(feedback, views, expected)
        weights *= self.trust.weights(self.params.tolerance).take(feedback.accounts)
        self.browsing.learn(model, views.by_cell(weights, belief.pulls))
        shown, evidence = views.evidence(weights, self.browsing.factors)

        searches = np.bincount(feedback.rows, weights, len(pool.lists.queries))
        self.ledger.advance(feedback.step, self.params.half_life)
        self.ledger.add(pool, belief.record, searches, shown, evidence)
        today = self._sample(pool, belief.record, shown, evidence)
        self.learner.learn(today, pool.lists.asked.any(axis=1), len(weights))

    def _belief(self, pool: Pool) -> _Belief:
        record, learner = self.ledger.read(pool), self.learner
        standing = np.minimum((record.ages + 1) / (self.params.probation + 1), 1)
        points = learner.points(pool, record.ages < np.inf)
        summary, seen = learner.before_evidence(points), np.flatnonzero(record.slots)
        summary[0] *= standing
        seen = seen[np.argsort(pool.rows.take(seen).astype(np.int64) << 32 | pool.docs.take(seen))]
        evidence = self.ledger.evidence(record.slots.take(seen))
        summary[:, seen] = learner.after_evidence(points.take(seen), evidence, standing.take(seen))
        summary[1] *= standing
        return _Belief(pool.docs, record, standing, points, *summary)

    def _bonus(self, pool: Pool, belief: _Belief) -> Floats:
        params, searches = self.params, self.ledger.searches[pool.lists.queries]
        exploring = self.context.learning or "exploration" in params.model_fields_set
        weights = exploring * params.exploration * searches / (searches + _FAMILIAR)
        weights = affordable(pool, belief.gains, belief.doubts, weights, params.budget, self.context.page)
        return np.repeat(weights, np.diff(pool.starts)) * belief.doubts

    def _sample(self, pool: Pool, record: Record, shown: Ints, evidence: Floats) -> Sample:
        """Return the entries that have ever been shown, query by query in an order that favours none."""
        listed = record.slots > 0
        listed[shown] = True
        entries = np.flatnonzero(listed)
        rows = self.context.draws.stream("adaptive").permutation(len(pool.lists.queries)).astype(np.int64)
        entries = entries[np.argsort(rows.take(pool.rows.take(entries)) << 32 | pool.docs.take(entries))]
        entries = entries[within_limits(record.slots.take(entries))]
        slots = record.slots.take(entries)
        totals = self.ledger.evidence(slots)
        totals[slots == 0] = evidence[np.searchsorted(shown, entries[slots == 0])]
        newcomers, weights = record.ages.take(entries) < np.inf, np.ones(len(entries), np.float32)
        return Sample(pool.queries.take(entries), slots, pool.ranks.take(entries, axis=0), newcomers, totals, weights)
