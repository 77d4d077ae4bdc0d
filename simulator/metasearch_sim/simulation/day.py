"""What happened in one step, as the measures see it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from metasearch_agents.core.compute import BLOCK, Floats, Ints, kernel, map_blocks
from metasearch_agents.messages.pages import Feedback, Pages, Signals
from metasearch_agents.users.population import Searches
from metasearch_agents.world.world import World
from metasearch_sim.broker.stages import Ranking


@dataclass(frozen=True)
class Shown:
    """Honest users' searches, the pages they got, and what those were truly worth."""

    searches: Searches
    ranking: Ranking
    pages: Pages
    gains: Floats
    ndcg: Floats

    @classmethod
    def judged(cls, world: World, searches: Searches, ranking: Ranking, pages: Pages) -> "Shown":
        """Work out the gains: once for each distinct need's candidates, and from those for every page."""
        needs = np.flatnonzero(np.bincount(searches.needs))
        rows = np.searchsorted(ranking.pool.lists.queries, world.needs.queries[needs])
        table = world.gains(needs, ranking.docs.take(rows, axis=0))
        row_of = np.zeros(len(world.needs), np.int32)
        row_of[needs] = np.arange(len(needs))
        gains, ndcg = np.empty(pages.docs.shape, np.float32), np.empty(len(searches))

        def judge(block: slice) -> None:
            _look_up(table, row_of.take(searches.needs[block]), pages.slots[block], gains[block])
            ndcg[block] = world.ndcg(searches.needs[block], gains[block])

        map_blocks(judge, len(searches), 2 * BLOCK)
        return cls(searches, ranking, pages, gains, ndcg)


@dataclass(frozen=True)
class Day(Shown):
    """One step. Everything but `feedback` and `ranking` covers honest users only, with a row for each search."""

    step: int
    results: Signals
    recommended: Signals
    recommended_gains: Floats
    feedback: Feedback
    cohorts: list[slice]
    """Each cohort's rows."""

    @cached_property
    def cohort_views(self) -> Ints:
        """(cohorts, queries, candidates): how often each place of the merged ranking was shown to each cohort."""
        views = np.zeros((len(self.cohorts), *self.ranking.docs.shape), np.int32)
        for own, rows in zip(views, self.cohorts, strict=True):
            _count(self.pages.rows[rows], self.pages.slots[rows], own)
        return views

    @cached_property
    def views(self) -> Ints:
        """(queries, candidates): how often each place of the merged ranking was shown."""
        return self.cohort_views.sum(axis=0, dtype=np.int32)


@kernel
def _look_up(table: Floats, rows: Ints, slots: Ints, gains: Floats) -> None:
    for i, row in enumerate(rows):
        for place in range(slots.shape[1]):
            gains[i, place] = table[np.uint32(row), np.uint32(slots[i, place])] if slots[i, place] >= 0 else 0


@kernel
def _count(rows: Ints, slots: Ints, views: Ints) -> None:
    for i, row in enumerate(rows):
        for place in range(slots.shape[1]):
            if slots[i, place] >= 0:
                views[np.uint32(row), np.uint32(slots[i, place])] += 1
