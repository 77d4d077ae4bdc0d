"""The measures by query, over the whole run."""

import numpy as np

from metasearch_agents.core.compute import Floats, Ints, kernel
from metasearch_agents.core.pairs import PairTable
from metasearch_agents.core.registry import register
from metasearch_sim.simulation.day import Day
from metasearch_sim.simulation.log import Log
from metasearch_sim.simulation.measure import Measure


@register("measure", "queries")
class ByQuery(Measure):
    """The `queries` table: each query's meanings, and its searches, nDCG and clicks over all steps.

    `click_entropy` is the entropy, in bits, of the documents clicked for the query in the broker's own counts
    (Dou, Song and Wen, 2007).
    """

    default = True

    def setup(self) -> None:
        self._totals = np.zeros((len(self.context.world.queries.texts), 3))

    def observe(self, day: Day, logged: bool) -> None:
        _add(self._totals, self.context.world.needs.queries, day.searches.needs, day.ndcg, day.results.clicked[0])

    def finish(self, log: Log) -> None:
        world = self.context.world
        searches, ndcg, clicks = self._totals.T
        with np.errstate(invalid="ignore"):
            log.rows(
                "queries",
                query=np.array(world.queries.texts, object),
                meanings=np.bincount(world.needs.queries, minlength=len(searches)),
                navigational=world.queries.navigational,
                searches=searches.astype(np.int64),
                ndcg=ndcg / searches,
                click_through=clicks / searches,
                click_entropy=_click_entropy(self.context.broker.context.clicks, len(searches)),
            )


def _click_entropy(clicks: PairTable, size: int) -> Floats:
    queries, counts = clicks.firsts, clicks.values[:, 0]
    totals = np.bincount(queries, counts, size)
    return np.bincount(queries, counts * np.log2(totals[queries] / counts), size) / totals


@kernel
def _add(totals: Floats, queries: Ints, needs: Ints, ndcg: Floats, clicked: Ints) -> None:
    for i, need in enumerate(needs):
        query = np.uint32(queries[np.uint32(need)])
        totals[query, 0] += 1
        totals[query, 1] += ndcg[i]
    for row in clicked:
        totals[np.uint32(queries[np.uint32(needs[np.uint32(row)])]), 2] += 1
