"""How good the pages were, and how people took to them."""

import numpy as np

from metasearch_agents.core.registry import register
from metasearch_sim.measures.shares import by_cohort, ndcg_by_kind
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
        log.ratio("click_through", by_cohort(day.clicks, day.cohorts), searches)
        log.ratio("abandonment", searches - [np.count_nonzero(day.clicks[rows]) for rows in day.cohorts], searches)

        by_kind = ndcg_by_kind(first, self._kinds.take(first.searches.needs), len(_KINDS))
        for kind, sums in zip(_KINDS, by_kind, strict=True):
            log.ratio(f"ndcg_{kind}", *sums)
