"""How good the pages were, and how people took to them."""

import numpy as np

from metasearch_agents.core.compute import Floats, Ints, kernel
from metasearch_agents.core.registry import register
from metasearch_sim.simulation.day import Day
from metasearch_sim.simulation.log import Log
from metasearch_sim.simulation.measure import Measure

_KINDS = ("navigational", "clear", "ambiguous")


@register("measure", "quality")
class Quality(Measure):
    """`searches`, `ndcg`, `click_through` (clicks per search) and `abandonment` (searches with no click).

    `ndcg` is over the first page of each session, which is the same search in every arm. `ndcg_navigational`,
    `ndcg_clear` and `ndcg_ambiguous` split it by the query: one that has a single right document, any other with one
    meaning, and one with several.

    Source: Järvelin and Kekäläinen, “Cumulated gain-based evaluation of IR techniques”, ACM TOIS 20(4), 2002.
    """

    default = True
    columns = ("searches", "ndcg", "click_through", "abandonment", "ndcg_navigational", "ndcg_clear", "ndcg_ambiguous")

    def setup(self) -> None:
        world = self.view.world
        queries = world.needs.queries
        ambiguous = np.bincount(queries)[queries] > 1
        self._kinds = np.where(world.queries.navigational[queries], 0, 1 + ambiguous).astype(np.uint8)

    def record(self, day: Day, log: Log) -> None:
        searches = np.array([rows.stop - rows.start for rows in day.cohorts])
        log.put("searches", searches.sum(), searches)
        first = day.sessions
        log.mean("ndcg", first.ndcg, first.cohorts)
        log.ratio("click_through", [day.clicks[rows].sum() for rows in day.cohorts], searches)
        log.ratio("abandonment", searches - [np.count_nonzero(day.clicks[rows]) for rows in day.cohorts], searches)

        sums = np.array([_by_kind(self._kinds, first.searches.needs[r], first.ndcg[r]) for r in first.cohorts])
        for number, kind in enumerate(_KINDS):
            log.ratio(f"ndcg_{kind}", *sums[:, number].T)


@kernel
def _by_kind(kinds: Ints, needs: Ints, ndcg: Floats) -> Floats:
    """Return each kind's total nDCG and number of searches."""
    sums = np.zeros((len(_KINDS), 2))
    for i, need in enumerate(needs):
        kind = kinds[np.uint32(need)]
        sums[kind, 0] += ndcg[i]
        sums[kind, 1] += 1
    return sums
