"""The head and the tail of the queries, measured apart."""

import numpy as np

from metasearch_agents.core.compute import Ints
from metasearch_agents.core.registry import register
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
        kinds = np.maximum(rare.take(self._queries), 2 * first.searches.fresh.view(np.int8))  # head, rare, fresh
        totals = np.array([np.bincount(kinds[own], first.ndcg[own], 3) for own in first.cohorts])
        counts = np.array([np.bincount(kinds[own], minlength=3) for own in first.cohorts])
        for name, among in zip(self.columns, (slice(0, 1), slice(1, 3), slice(2, 3)), strict=True):
            log.ratio(name, totals[:, among].sum(axis=1), counts[:, among].sum(axis=1))
