"""The head and the tail of the queries, measured apart."""

import numpy as np

from metasearch_agents.core.compute import Ints
from metasearch_agents.core.registry import register
from metasearch_sim.measures.shares import ndcg_by_kind
from metasearch_sim.simulation.day import Day
from metasearch_sim.simulation.log import Log
from metasearch_sim.simulation.measure import Column, Measure

_HEAD = 0.2


@register("measure", "head-tail")
class HeadAndTail(Measure):
    """The head and the tail of the queries, measured apart."""

    default = True
    columns = {
        "ndcg_head": Column("nDCG@10 on head queries", "nDCG of the fifth of the queries most asked so far."),
        "ndcg_tail": Column("nDCG@10 on tail queries", "nDCG of all but the most asked fifth, and of fresh wordings."),
        "ndcg_fresh": Column("nDCG@10 on fresh wordings", "nDCG of wordings that nobody has used."),
    }

    def setup(self) -> None:
        self._asked = np.zeros(len(self.view.world.queries.texts), np.int64)

    def observe(self, day: Day, logged: bool) -> None:
        self._queries: Ints = self.view.world.needs.queries.take(day.sessions.searches.needs)
        self._asked += np.bincount(self._queries, minlength=len(self._asked))

    def record(self, day: Day, log: Log) -> None:
        first, rare = day.sessions, np.ones(len(self._asked), np.int8)
        rare[np.argsort(-self._asked, kind="stable")[: round(_HEAD * len(rare))]] = 0
        kinds = np.maximum(rare.take(self._queries), 2 * first.searches.fresh.view(np.int8))
        head, rest, fresh = ndcg_by_kind(first, kinds, 3)
        log.ratio("ndcg_head", *head)
        log.ratio("ndcg_tail", *rest + fresh)
        log.ratio("ndcg_fresh", *fresh)
