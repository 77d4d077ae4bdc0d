"""Merges that know the truth, or ignore everything, as yardsticks for the others."""

from typing import TYPE_CHECKING

import numpy as np

from metasearch_agents.core.compute import Floats
from metasearch_agents.core.pairs import PairTable
from metasearch_agents.core.registry import register
from metasearch_agents.messages.pool import Pool
from metasearch_sim.broker.context import Context
from metasearch_sim.broker.stages import Control
from metasearch_sim.fusion.combine import ranks_of
from metasearch_sim.fusion.merge import Merge
from metasearch_sim.fusion.positional import add_points
from metasearch_sim.model.truth import engine_ndcg, meaning_shares

if TYPE_CHECKING:
    from metasearch_sim.model.model import MetaSearchModel


@register("merge", "random")
class Random(Merge):
    """A control: the engines' results in a random order, drawn anew for each query each day."""

    context: Context

    def scores(self, pool: Pool) -> Floats:
        return self.context.draws.stream("random merge", pool.lists.step).uniform(pool.queries, pool.docs)


@register("merge", "best-engine")
class BestEngine(Control, Merge):
    """A control that knows the truth: the list of the one engine with the best mean nDCG at the start.

    Its results score 1 / rank. The other engines' follow, by id. Of equal engines, the first by name wins.

    Attributes:
        engine: The name of that engine.
    """

    engine: str | None = None

    def reveal(self, model: "MetaSearchModel") -> None:
        """Choose the engine, once."""
        if self.engine is None:
            own = next(each.own_engines for each in model.brokers.values() if each.context is self.context)
            self.engine = min(zip(~own, -engine_ndcg(model), self.context.engines, strict=True))[2]

    def scores(self, pool: Pool) -> Floats:
        chosen = np.array([name == self.engine for name in pool.lists.engines], float)
        return add_points(pool, chosen, 1 / ranks_of(pool))


@register("merge", "ideal")
class Ideal(Control, Merge):
    """A control that knows the truth: the order of the engines' results with the best mean nDCG.

    A merge gives one list to everyone who asks a query, so it averages over the query's meanings, and a
    personaliser can still improve on it. Ties go to the smaller document id.
    """

    _version = -1

    def reveal(self, model: "MetaSearchModel") -> None:
        """Keep the world, whose gains give the scores."""
        self._world, self._queries = model.world, model.wordings.queries

    def scores(self, pool: Pool) -> Floats:
        if self._version != self._world.version:
            self._worth, self._version = self._expected_worth(), self._world.version
        return self._worth.get(pool.queries % self._queries, pool.docs)[:, 0]

    def _expected_worth(self) -> PairTable:
        """Return each candidate's gain over the ideal DCG, averaged over the needs behind its query."""
        world, table = self._world, PairTable()
        needs, docs = world.candidates()
        needs, docs = needs[useful := world.ideal_dcg[needs] > 0], docs[useful]
        weights = meaning_shares(world)[needs] / world.ideal_dcg[needs]
        table.add(world.needs.queries[needs], docs, world.gains(needs, docs[:, None]) * weights[:, None])
        return table
