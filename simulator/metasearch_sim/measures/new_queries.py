"""How good the pages are for queries that their user has not asked before."""

import numpy as np

from metasearch_agents.core.pairs import PairTable
from metasearch_agents.core.registry import register
from metasearch_sim.measures.topics import log_topics
from metasearch_sim.simulation.day import Day
from metasearch_sim.simulation.log import Log
from metasearch_sim.simulation.measure import Column, Measure


@register("measure", "new-queries")
class NewQueries(Measure):
    """The sessions whose user has not asked that query on an earlier day, in any wording.

    Remembering a user's own clicks cannot help there, so they show whether a personaliser generalises.
    """

    columns = {
        "ndcg_new": Column(
            "nDCG@10 on queries new to the user", "Mean nDCG of sessions whose user had not asked that query."
        ),
        "new_queries": Column("share of new queries", "Share of sessions whose user had not asked that query."),
    }

    def setup(self) -> None:
        self._asked = PairTable(0)

    def observe(self, day: Day, logged: bool) -> None:
        searches, known = day.sessions.searches, len(self._asked)
        self._new = self._asked.insert(searches.users, self.view.world.needs.queries.take(searches.needs)) >= known

    def record(self, day: Day, log: Log) -> None:
        first = day.sessions
        rows = [own.start + np.flatnonzero(self._new[own]) for own in first.cohorts]
        log.ratio("ndcg_new", [first.ndcg[own].sum() for own in rows], list(map(len, rows)))
        log.mean("new_queries", self._new.astype(np.float32), first.cohorts)
        log_topics(log, self.view.world, day, rows, ndcg_new=first.ndcg)
