"""What happened in one step, as the measures see it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from metasearch_agents.adversaries.botnet import Visit
from metasearch_agents.core.compute import BLOCK, Bools, Floats, Ints, kernel, map_blocks
from metasearch_agents.messages.lists import NO_DOC
from metasearch_agents.messages.pages import Feedback, Pages, Signals
from metasearch_agents.users.browsing import browse, browse_recommended
from metasearch_agents.users.population import Population
from metasearch_agents.users.sessions import Searches
from metasearch_sim.broker.stages import Ranking
from metasearch_sim.model.accounts import mixed_feedback


@dataclass(frozen=True)
class Shown:
    """Honest users' searches, the pages they got, and what those were truly worth."""

    searches: Searches
    ranking: Ranking
    pages: Pages
    gains: Floats
    ndcg: Floats

    @classmethod
    def judged(cls, population: Population, searches: Searches, ranking: Ranking, pages: Pages) -> "Shown":
        """Return some pages with their gains, which are worked out once for each need in each wording."""
        world, tastes = population.world, population.tastes
        asked = searches.needs + searches.forms * np.int32(len(world.needs))
        row_of = np.full(asked.max(initial=0) + 1, -1, np.int32)
        row_of[asked] = pages.rows
        distinct = np.flatnonzero(row_of >= 0)
        table = world.gains(distinct % len(world.needs), ranking.docs.take(row_of.take(distinct), axis=0))
        row_of[distinct] = np.arange(len(distinct))
        gains, ndcg = np.empty(pages.docs.shape, np.float32), np.empty(len(searches))

        def judge(block: slice) -> None:
            _look_up(table, row_of.take(asked[block]), pages.slots[block], gains[block])
            users = searches.users[block]
            gains[block] = population.to_taste(users, pages.docs[block], gains[block])
            ndcg[block] = world.ndcg(searches.needs[block], gains[block], None if tastes is None else tastes[users])

        map_blocks(judge, len(searches), 2 * BLOCK)
        return cls(searches, ranking, pages, gains, ndcg)

    def take(self, rows: Ints) -> "Shown":
        """Return some of the searches."""
        gains = self.gains.take(rows, axis=0)
        return Shown(self.searches.take(rows), self.ranking, self.pages.take(rows), gains, self.ndcg.take(rows))


@dataclass(frozen=True)
class Sessions:
    """A day's sessions, each with its first search. Rankings are scored on these, as every arm has the same ones.

    They include the sessions that were lost because their users had left.
    """

    searches: Searches
    ndcg: Floats
    clicks: Ints
    """How many results of the first page were clicked."""
    cohorts: list[slice]
    """Each cohort's rows."""


@dataclass(frozen=True)
class Day(Shown):
    """The searches that honest users really made in a step, with a row for each, and what they did.

    Only `feedback` and `ranking` cover visitors too.
    """

    step: int
    results: Signals
    clicks: Ints
    """How many results of each page were clicked."""
    finds: Ints
    """The document on each page that satisfied its user, or `NO_DOC`."""
    recommended: Signals
    recommended_gains: Floats
    cohorts: list[slice]
    """Each cohort's rows."""
    sessions: Sessions
    feedback: Feedback

    @staticmethod
    def browsed(users: Population, step: int, planned: Shown, visits: list[Visit]) -> "Day":
        """Return the day on which users work through their planned searches, and visitors make these `visits`."""
        results, finds, made = browse(users, step, planned.searches, planned.pages.docs, planned.gains)
        shown, first = planned, planned.searches.turns <= 1
        if not made.all():
            rows = np.flatnonzero(made)
            shown, results, finds = planned.take(rows), results.take(rows), finds.take(rows)
        searches, pages = shown.searches, shown.pages
        clicks, cohorts = np.bincount(results.clicked[0], minlength=len(searches)), users.members(searches.users)
        sessions = Sessions(searches, shown.ndcg, clicks, cohorts)
        if not (first & made).all():
            opened = planned.searches.take(rows := np.flatnonzero(first))
            first_clicks = np.zeros(len(opened), clicks.dtype)
            first_clicks[opened.turns == 1] = clicks[searches.turns == 1]
            sessions = Sessions(opened, planned.ndcg.take(rows), first_clicks, users.members(opened.users))
        gains = users.recommended_gains(searches.users, pages.recommended)
        recommended = browse_recommended(users, step, searches, pages.recommended, gains)
        own = users.requests(searches, pages.docs.shape[1]), pages, results, recommended
        feedback = mixed_feedback(shown.ranking.pool, users.wordings, [own, *visits])
        done = step, results, clicks, finds, recommended, gains, cohorts, sessions, feedback
        return Day(searches, shown.ranking, pages, shown.gains, shown.ndcg, *done)

    @property
    def satisfied(self) -> Bools:
        """Which searches ended their session with a click that satisfied."""
        return self.finds != NO_DOC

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
