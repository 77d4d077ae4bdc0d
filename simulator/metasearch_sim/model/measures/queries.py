"""The measures by query: over the whole run and, for intervals that allow for the sampling of topics, by step."""

from collections.abc import Sequence

import numpy as np

from metasearch_agents.core.compute import Floats, Ints, kernel
from metasearch_agents.core.pairs import PairTable
from metasearch_agents.core.registry import register
from metasearch_agents.world.world import World
from metasearch_sim.model.day import Day
from metasearch_sim.model.log import Log
from metasearch_sim.model.measure import Measure


@register("measure", "queries")
class ByQuery(Measure):
    """The `queries` table: each query's meanings, and the number, nDCG and clicks of its first searches.

    `click_entropy` is the entropy, in bits, of the documents clicked for the query in the brokers' own counts.

    Source: Dou, Song and Wen, “A large-scale evaluation and analysis of personalized search strategies”, WWW 2007.
    """

    default = True
    tables = {"queries": {}}

    def setup(self) -> None:
        self._totals = np.zeros((len(self.view.world.queries.texts), 3))

    def observe(self, day: Day, logged: bool) -> None:
        first = day.sessions
        _add(self._totals, self.view.world.needs.queries, first.searches.needs, first.ndcg, first.clicks)

    def finish(self, log: Log) -> None:
        world = self.view.world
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
                click_entropy=_click_entropy(self._clicks(), len(searches)),
            )

    def _clicks(self) -> PairTable:
        """Return the sum of the brokers' counts."""
        own = [broker.context.clicks for broker in self.view.brokers.values()]
        total = own.pop() if len(own) == 1 else PairTable()
        for clicks in own:
            total.add(clicks.firsts, clicks.seconds, clicks.values)
        return total


def _click_entropy(clicks: PairTable, size: int) -> Floats:
    own_wording = clicks.firsts < size
    queries, counts = clicks.firsts[own_wording], clicks.values[own_wording, 0]
    totals = np.bincount(queries, counts, size)
    return np.bincount(queries, counts * np.log2(totals[queries] / counts), size) / totals


@kernel
def _add(totals: Floats, queries: Ints, needs: Ints, ndcg: Floats, clicks: Ints) -> None:
    for i, need in enumerate(needs):
        query = np.uint32(queries[np.uint32(need)])
        totals[query, 0] += 1
        totals[query, 1] += ndcg[i]
        totals[query, 2] += clicks[i]


@register("measure", "topics")
class Topics(Measure):
    """In a judged world, the `topics` table: each step's first searches, with their nDCG and clicks by query."""

    default = True
    tables = {"topics": {}}

    def record(self, day: Day, log: Log) -> None:
        first = day.sessions
        measures = {"ndcg": first.ndcg, "click_through": first.clicks, "abandonment": first.clicks == 0}
        log_topics(log, self.view.world, day, first.cohorts, **measures)


def log_topics(log: Log, world: World, day: Day, cohorts: Sequence[slice | Ints], **measures: np.ndarray) -> None:
    """If the world's queries are a judged sample, log the means by query over some of each cohort's sessions."""
    if not world.assessed:
        return
    texts = np.array(world.queries.texts, object)
    for cohort, own in zip(log.cohorts, cohorts, strict=True):
        rows = world.needs.queries.take(day.sessions.searches.needs[own])
        searches = np.bincount(rows)
        asked = np.flatnonzero(searches)
        means = {name: np.bincount(rows, values[own])[asked] / searches[asked] for name, values in measures.items()}
        log.rows("topics", step=day.step, cohort=cohort, query=texts[asked], searches=searches[asked], **means)
