"""What happened in one step, as the measures see it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import count

import numpy as np

from metasearch_agents.adversaries.botnet import Visit
from metasearch_agents.core.compute import BLOCK, Bools, Floats, Ints, kernel, map_blocks, map_threads
from metasearch_agents.messages.lists import NO_DOC
from metasearch_agents.messages.pages import Feedback, Pages, Signals
from metasearch_agents.users.browsing import browse, browse_recommended
from metasearch_agents.users.population import Population
from metasearch_agents.users.sessions import Searches, reached
from metasearch_sim.broker.stages import Ranking
from metasearch_sim.model.accounts import mixed_feedback

_WORTH_A_ROUND = 8192
"""With no more planned searches than this left, showing them all is quicker than going turn by turn."""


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


@dataclass(frozen=True)
class Browsed(Shown):
    """Some searches' pages, and what was done on them."""

    results: Signals
    finds: Ints
    """The document on each page that satisfied its user, or `NO_DOC`."""

    @staticmethod
    def in_rounds(
        users: Population, step: int, planned: Searches, show: Callable[[Ints | slice], Shown], at_once: bool
    ) -> tuple[Shown, "Browsed"]:
        """Return some pages that include every session's first, and the searches that were made.

        `show` gives the pages of some rows of `planned`. Half of those are never made, so it is called for one turn
        after another, unless they are wanted `at_once`. The result is the same either way.
        """
        waiting, going_on = np.ones((2, len(planned)), bool)
        rounds, places = [], []
        for turn in count(1):
            few = at_once or np.count_nonzero(waiting) <= _WORTH_A_ROUND
            places.append(np.flatnonzero(waiting if few else waiting & (planned.turns <= turn)))
            rows = slice(None) if len(places[-1]) == len(planned) else places[-1]
            shown = show(rows)
            results, finds, going_on[rows] = browse(users, step, shown.searches, shown.pages.docs, shown.gains)
            rounds.append(Browsed(**vars(shown), results=results, finds=finds))
            made, waiting[rows] = reached(planned, going_on), False
            waiting &= made
            if not waiting.any():
                break
        if len(rounds) == 1 and made.all():
            return rounds[0], rounds[0]
        order = np.empty(len(planned), np.int64)
        order[np.concatenate(places)] = np.arange(sum(map(len, places)))
        return rounds[0], Browsed._picked(rounds, order.take(np.flatnonzero(made)))

    @staticmethod
    def _picked(rounds: list["Browsed"], rows: Ints) -> "Browsed":
        """Return some rows of several rounds that are laid end to end."""

        def pick(columns: tuple[np.ndarray, ...]) -> np.ndarray:
            return (np.concatenate(columns) if len(columns) > 1 else columns[0]).take(rows, axis=0)

        def picked(columns: Callable[[Browsed], list[np.ndarray]]) -> Iterable[np.ndarray]:
            return (map_threads if len(rows) > BLOCK else map)(pick, zip(*map(columns, rounds), strict=True))

        searches = Searches(*picked(lambda each: each.searches.columns()))
        pages = type(rounds[0].pages)(*picked(lambda each: each.pages.columns()))
        results = Signals(pages.docs, *picked(lambda each: each.results.columns()[1:]))
        gains, ndcg, finds = picked(lambda each: [each.gains, each.ndcg, each.finds])
        return Browsed(searches, rounds[0].ranking, pages, gains, ndcg, results, finds)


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
class Day(Browsed):
    """The searches that honest users really made in a step, with a row for each, and what they did.

    Only `feedback` and `ranking` cover visitors too.
    """

    step: int
    clicks: Ints
    """How many results of each page were clicked."""
    recommended: Signals
    recommended_gains: Floats
    cohorts: list[slice]
    """Each cohort's rows."""
    sessions: Sessions
    feedback: Feedback

    @staticmethod
    def of(users: Population, step: int, opening: Shown, made: Browsed, visits: list[Visit]) -> "Day":
        """Return the day of the searches that were `made` and the `visits`. `opening` has each session's first page."""
        searches, pages, results = made.searches, made.pages, made.results
        clicks, cohorts = np.bincount(results.clicked[0], minlength=len(searches)), users.members(searches.users)
        sessions = Sessions(searches, made.ndcg, clicks, cohorts)
        if opening is not made or (searches.turns > 1).any():
            opened = opening.searches.take(rows := np.flatnonzero(opening.searches.turns <= 1))
            first_clicks = np.zeros(len(opened), clicks.dtype)
            first_clicks[opened.turns == 1] = clicks[searches.turns == 1]
            sessions = Sessions(opened, opening.ndcg.take(rows), first_clicks, users.members(opened.users))
        gains = users.recommended_gains(searches.users, pages.recommended)
        recommended = browse_recommended(users, step, searches, pages.recommended, gains)
        own = users.requests(searches, pages.docs.shape[1]), pages, results, recommended
        feedback = mixed_feedback(made.ranking.pool, users.wordings, [own, *visits])
        done = step, clicks, recommended, gains, cohorts, sessions, feedback
        return Day(searches, made.ranking, pages, made.gains, made.ndcg, results, made.finds, *done)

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
