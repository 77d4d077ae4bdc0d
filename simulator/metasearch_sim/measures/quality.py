"""How good the pages were, and how people took to them."""

import numpy as np

from metasearch_agents.core.compute import Floats, Ints, kernel
from metasearch_agents.core.registry import register
from metasearch_sim.simulation.day import Day
from metasearch_sim.simulation.log import Log
from metasearch_sim.simulation.measure import Column, Measure

_KINDS = ("navigational", "clear", "ambiguous")


@register("measure", "quality")
class Quality(Measure):
    """How good the pages were, and how people took to them.

    nDCG is over the first page of each session, which is the same search in every arm.

    Source: Järvelin and Kekäläinen, “Cumulated gain-based evaluation of IR techniques”, ACM TOIS 20(4), 2002.
    """

    default = True
    columns = {
        "searches": Column("searches", "Searches made that day, reformulations and second pages included."),
        "ndcg": Column(
            "nDCG@10",
            "Mean nDCG@10 of each session's first page, with linear true gains; 1 is the best page that the published "
            "documents could give.",
        ),
        "click_through": Column("clicks per search", "Clicks on results per search; it can exceed 1."),
        "abandonment": Column("share of searches with no click", "Share of searches with no click on a result."),
        "ndcg_navigational": Column("nDCG@10 on navigational queries", "nDCG of queries with one right document."),
        "ndcg_clear": Column(
            "nDCG@10 on clear queries", "nDCG of queries with one meaning, other than navigational ones."
        ),
        "ndcg_ambiguous": Column("nDCG@10 on ambiguous queries", "nDCG of queries with several meanings."),
    }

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
