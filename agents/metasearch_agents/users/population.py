"""All the users, as arrays, and their part of a day."""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property, partial
from typing import Any

import numpy as np

from metasearch_agents.core.compute import BLOCK, Bools, Floats, Ints, map_blocks
from metasearch_agents.core.draws import Draws, key_of, pick
from metasearch_agents.core.errors import InputError
from metasearch_agents.core.registry import lookup
from metasearch_agents.messages.lists import NO_DOC
from metasearch_agents.messages.pages import Requests, Signals
from metasearch_agents.messages.wordings import Wordings
from metasearch_agents.users import sessions
from metasearch_agents.users.agent import Result, UserAgent
from metasearch_agents.users.cohort import Cohort
from metasearch_agents.users.interests import Reading, draw_intents, draw_interests, drift, tire
from metasearch_agents.users.reactions import PageViews, Reader
from metasearch_agents.users.sessions import Searches
from metasearch_agents.world.world import World


class Population:
    """Users are numbered cohort by cohort, and each has a row in every array.

    Attributes:
        starts: Cohort `c` is the users `starts[c]:starts[c + 1]`.
        keys: What a user's draws are keyed by. It does not depend on the other cohorts.
        accounts: The number by which the broker knows each user.
        present: Who exists today.
        away: Who has left. They may come back, unless they are `gone` too.
        most_activity: The highest activity that each user has had on any day.
        interests: (users, categories) true shares.
        fatigue: How tired each user is of each category, from 0 to 1. None until anyone can be bored.
        tastes: Each user's taste. None in a world that has no tastes.
        readers: How each cohort behaves on a page.
    """

    def __init__(self, model: Any, cohorts: Mapping[str, Cohort]) -> None:
        self.world: World = model.world
        self.wordings: Wordings = model.wordings
        self.draws: Draws = model.draws.stream("users")
        self.cohorts, self.names = dict(cohorts), list(cohorts)
        counts = [cohort.count for cohort in cohorts.values()]
        self.starts = np.cumsum([0, *counts])
        self.cohort_of = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
        size = len(self.cohort_of)
        first_keys = np.array([key_of(name) for name in cohorts]) - self.starts[:-1]
        self.keys = first_keys[self.cohort_of] + np.arange(size)
        self.accounts: Ints = np.arange(size, dtype=np.int32)
        self.present = np.ones(size, bool)
        self.away, self.gone = np.zeros((2, size), bool)
        self.activity, self.stray, self.drift, self.anchor, self.boredom, self.recovery = (
            np.repeat([float(getattr(cohort, key)) for cohort in cohorts.values()], counts)
            for key in ("activity", "stray", "drift", "anchor", "boredom", "recovery")
        )
        self.most_activity = np.zeros(size)
        self.ndcg, self.searches = np.full(size, np.nan), np.zeros(size, np.int32)
        self.interests = np.zeros((size, len(self.world.taxonomy)), np.float32)
        self.fatigue: Floats | None = None
        self.tastes: Ints | None = None
        if self.world.tastes:
            self.tastes = pick(np.ones(self.world.tastes.count), self.draws.stream("taste").uniform(self.keys))
        self.readers = [Reader(cohort, self.world, model.draws.stream("snippets")) for cohort in cohorts.values()]
        self._last_need, self._last_find = np.full((2, size), -1, np.int32)
        self._classes = [lookup("behaviour", cohort.behaviour.kind) for cohort in cohorts.values()]
        self.agents: list[UserAgent] = []
        for cohort, cls, members in zip(cohorts.values(), self._classes, self.members(), strict=True):
            draw_interests(self.interests[members], cohort, self.world, self.keys[members], self.draws)
            self.agents += (cls(model, self, user) for user in range(members.start, members.stop))

    def __len__(self) -> int:
        return len(self.keys)

    def members(self, users: Ints | None = None) -> list[slice]:
        """Return each cohort's slice of the population, or of some of its `users` in ascending order."""
        edges = (self.starts if users is None else np.searchsorted(users, self.starts)).tolist()
        return list(map(slice, edges, edges[1:]))

    @cached_property
    def initial(self) -> Floats:
        """The interests that the first day began with."""
        return self.interests.copy()

    def search(self, step: int) -> Searches:
        """Return every search that today's users would make if nothing satisfied them.

        It includes, marked as lost, the first search of those who would have searched if they had not left, or if
        their activity had never been lowered.
        """
        self.initial  # noqa: B018 - taken now, so that it includes whatever was set by hand before the first step
        np.maximum(self.most_activity, self.activity, out=self.most_activity)
        chances = self.draws.stream("activity", step).uniform(self.keys)
        users = np.flatnonzero(self.present & (chances < self.most_activity)).astype(np.int32)
        absent = self.present & (self.away | (chances >= self.activity) & (chances < self.most_activity))
        intents, back = self.intents(step, users, self.interests), self._going_back(step, users)
        last_needs = self._last_need.take(users.take(back))
        intents[back] = last_intents = self.world.needs.intents.take(last_needs)
        for _, rows in self._hooked("choose_intent", users):
            own = rows.start + np.flatnonzero(~absent[users[rows]])
            intents[own] = list(map(self._chosen_intent, users[own].tolist(), intents[own].tolist()))
        needs = self.draw_needs(step, users, intents)
        needs[back] = np.where(intents.take(back) == last_intents, last_needs, needs.take(back))
        first, draws = Searches.plain(users, needs), self.draws.stream("session", step)
        cohorts = zip(self.cohorts.values(), self.members(users), strict=True)
        planned = Searches.join([sessions.plan(first[rows], self.keys, each, draws) for each, rows in cohorts])
        if not absent.any():
            return planned
        lost = first[absent.take(users)]
        self._remember(lost, np.full(len(lost), NO_DOC))
        return sessions.without(planned, absent)

    def intents(self, step: int, users: Ints, interests: Floats) -> Ints:
        """Return the categories that these users would search for on a day, if everyone had these interests."""
        draws = self.draws.stream("intent", step)

        def choose(block: slice) -> Ints:
            own, askable = users[block], self.world.askable
            uniforms = draws.uniform(self.keys.take(own), 2)
            if self.fatigue is None:
                return draw_intents(interests, own, askable, self.stray, uniforms)
            appetite = interests[own] * (1 - self.fatigue[own])
            return draw_intents(appetite, np.arange(len(own), dtype=np.int32), askable, self.stray[own], uniforms)

        return np.concatenate(map_blocks(choose, len(users)))

    def draw_needs(self, step: int, users: Ints, intents: Ints) -> Ints:
        """Return the need that each of these users would have on a day, with these intents."""
        draws = self.draws.stream("query", step)

        def choose(block: slice) -> Ints:
            return self.world.draw_needs(intents[block], draws.uniform(self.keys.take(users[block])))

        return np.concatenate(map_blocks(choose, len(users), 2 * BLOCK))

    def requests(self, searches: Searches, page: int) -> Requests:
        """Return what the broker gets to see of some searches, when a page holds `page` results."""
        queries = self.wordings.numbers(self.world.needs.queries.take(searches.needs), searches.forms)
        return Requests(self.accounts.take(searches.users), queries, searches.pages * np.int32(page))

    def views(self, searches: Searches, docs: Ints, gains: Floats) -> PageViews:
        """Return some searches' pages as their users meet them."""
        return PageViews(searches.keys(self.keys), self.world.needs.queries.take(searches.needs), docs, gains)

    def browse(self, step: int, searches: Searches, docs: Ints, gains: Floats) -> tuple[Signals, Ints, Bools]:
        """Let users work through the pages of their planned searches, until they are satisfied or give up.

        Returns:
            What was done on each page, the document on it that satisfied or `NO_DOC`, and which searches were
            really made. The first two mean nothing for the other searches.
        """
        signals, draws, fate = (
            Signals.blank(docs),
            self.draws.stream("results", step),
            self.draws.stream("session", step),
        )
        finds, going_on = np.empty(len(docs), np.int32), np.zeros(len(docs), bool)

        def settle(reader: Reader, rows: slice, own: Signals) -> None:
            keys = self.keys.take(searches.users[rows])
            finds[rows] = sessions.found(own, gains[rows], keys, fate)
            if reader.habits.reword:
                going_on[rows] = sessions.go_on(searches[rows], own, finds[rows], keys, reader.habits, fate)

        def browse_block(reader: Reader, hooked: bool, rows: slice) -> None:
            own, views = signals[rows], self.views(searches[rows], docs[rows], gains[rows])
            own.clicks[:] = reader.scan(views, draws, self._sought(searches[rows]) if reader.habits.refind else None)[1]
            for row in range(rows.start, rows.stop) if hooked else ():
                if searches.turns[row] == 1 or (
                    searches.turns[row] and going_on[row - 1]
                ):  # a hook never meets a page that nobody saw
                    self._choose_clicks(searches.users[row], docs[row], gains[row], signals.clicks[row])
                    if row + 1 < rows.stop and searches.turns[row + 1] > 1:
                        settle(reader, slice(row, row + 1), signals[row : row + 1])
            reader.follow(own, views, draws)
            settle(reader, rows, own)

        self._by_cohort(searches.users, browse_block)
        return signals, finds, sessions.reached(searches, going_on) if going_on.any() else searches.turns == 1

    def browse_recommended(self, step: int, searches: Searches, docs: Ints, gains: Floats) -> Signals:
        """Return what users do with the recommended block. It never ends or prolongs a session."""
        signals, draws = Signals.blank(docs), self.draws.stream("recommended", step)

        def browse_block(reader: Reader, hooked: bool, rows: slice) -> None:
            own, keys = signals[rows], searches[rows].keys(self.keys)
            views = PageViews(keys, np.full(len(keys), -1), docs[rows], gains[rows])
            own.clicks[:] = reader.scan(views, draws)[1]
            for row in range(rows.start, rows.stop) if hooked else ():
                self._choose_clicks(searches.users[row], docs[row], gains[row], signals.clicks[row])
            reader.follow(own, views, draws)

        if docs.size:
            self._by_cohort(searches.users, browse_block)
        return signals

    def to_taste(self, users: Ints, docs: Ints, gains: Floats) -> Floats:
        """Return what (n, k) documents with these gains are worth to n users, given their tastes."""
        if self.world.tastes is None or self.tastes is None:
            return gains
        return gains * self.world.tastes.liking(self.tastes.take(users), docs)

    def recommended_gains(self, users: Ints, docs: Ints) -> Floats:
        """Return the gain of documents that nobody searched for: true interest × quality."""
        documents = self.world.documents
        interest = self.interests[users[:, None], documents.categories[docs]].clip(0, 1)
        gains = interest * documents.quality[docs] * (self.world.published[docs] & (docs != NO_DOC))
        return self.to_taste(users, docs, gains)

    def end_day(self, step: int, searches: Searches, ndcg: Floats, finds: Ints, seen: list[Signals]) -> None:
        """Let users remember what they found, leave, drift towards what they read, tire of it, and run their hooks."""
        users, first = searches.users, searches.turns == 1
        self.ndcg.put(users[first], ndcg[first])
        if any(cohort.leave or cohort.churn for cohort in self.cohorts.values()):
            self._leave(step, users[first])
        if any(cohort.refind for cohort in self.cohorts.values()):
            last = np.flatnonzero(np.diff(users, append=-1))
            self._remember(searches.take(last), finds.take(last))
        np.add.at(self.searches, users, np.int32(1))
        if self.drift.any() or self.anchor.any():
            drift(self.interests, self.initial, self.drift, self.anchor, self.reading(users, seen))
        if self.fatigue is None and self.boredom.any():
            self.fatigue = np.zeros_like(self.interests)
        if self.fatigue is not None:
            tire(self.fatigue, self.boredom, self.recovery, self.reading(users, seen))
        for _, members in self._hooked("end_of_day"):
            for agent in self.agents[members]:
                if self.present[agent.index] and not self.gone[agent.index]:
                    agent.end_of_day()
            rows = self.interests[members]  # a hook may have changed them in place
            np.maximum(rows, 0, out=rows)
            totals = rows.sum(axis=1, keepdims=True)
            np.divide(rows, totals, out=rows, where=(totals > 0) & (abs(totals - 1) > 1e-4))

    def reading(self, users: Ints, seen: list[Signals]) -> Reading:
        """Return what was consumed. A category that cannot be asked about cannot become an interest."""
        clicks = [
            (users.take(each.clicked[0]), each.docs.take(each.click_cells), each.dwell.take(each.click_cells))
            for each in seen
        ]
        readers, docs, dwell = map(np.concatenate, zip(*clicks, strict=True))
        categories = self.world.documents.categories[docs]
        kept = self.world.askable[categories]
        readers, dwell = readers[kept], dwell[kept]
        return Reading(readers, categories[kept], dwell / np.bincount(readers, dwell)[readers])

    def _leave(self, step: int, searchers: Ints) -> None:
        """Let those who had left come back, and today's searchers leave."""
        rules = np.array([(each.leave, each.churn, each.comeback) for each in self.cohorts.values()])
        chances = self.draws.stream("leaving", step).uniform(self.keys)
        self.away &= self.gone | (chances >= rules[:, 2].take(self.cohort_of))
        leave, churn, _ = rules[self.cohort_of.take(searchers)].T
        self.away[searchers] |= chances.take(searchers) < 1 - (1 - churn) * (
            1 - leave * (1 - self.ndcg.take(searchers))
        )

    def _going_back(self, step: int, users: Ints) -> Ints:
        """Return the rows of the users who return to their last need. No page has a say in it, so arms stay paired."""
        chances = np.array([cohort.refind for cohort in self.cohorts.values()])
        if not chances.any():
            return np.empty(0, np.int64)
        willing = self.draws.stream("refind", step).uniform(self.keys.take(users)) < chances[self.cohort_of.take(users)]
        return np.flatnonzero(willing & (self._last_need.take(users) >= 0))

    def _remember(self, searches: Searches, finds: Ints) -> None:
        """Note how some sessions ended. A lost one counts too, or an arm that loses users would meet other needs."""
        self._last_find[searches.users] = np.where(finds == NO_DOC, self._sought(searches), finds)
        self._last_need[searches.users] = searches.needs

    def _sought(self, searches: Searches) -> Ints:
        """Return the document that satisfied each user's last session, if that had the same need."""
        same = self._last_need.take(searches.users) == searches.needs
        return np.where(same, self._last_find.take(searches.users), NO_DOC)

    def _by_cohort(self, users: Ints, work: Callable[[Reader, bool, slice], None]) -> None:
        """Call `work` on blocks of each cohort's rows: in threads, or all at once if it has a `click` hook."""
        hooked = dict(self._hooked("click", users))

        def shifted(reader: Reader, start: int, block: slice) -> None:
            work(reader, False, slice(start + block.start, start + block.stop))

        for number, (reader, rows) in enumerate(zip(self.readers, self.members(users), strict=True)):
            if number in hooked:
                work(reader, True, rows)
            else:
                map_blocks(partial(shifted, reader, rows.start), rows.stop - rows.start)

    def _hooked(self, hook: str, users: Ints | None = None) -> Iterator[tuple[int, slice]]:
        """Yield the number and the slice of each cohort whose class overrides a hook."""
        for number, (cls, rows) in enumerate(zip(self._classes, self.members(users), strict=True)):
            if getattr(cls, hook) is not getattr(UserAgent, hook):
                yield number, rows

    def _chosen_intent(self, user: int, drawn: int) -> int:
        taxonomy = self.world.taxonomy
        name = self.agents[user].choose_intent(taxonomy.names[drawn])
        if not isinstance(name, str):
            raise InputError(f"choose_intent must return the name of a category, but returned {name!r}.")
        if not self.world.askable[intent := taxonomy.find(name)]:
            raise InputError(f"choose_intent returned '{name}', which has no queries of its own. Choose another.")
        return intent

    def _choose_clicks(self, user: int, docs: Ints, gains: Floats, clicks: Bools) -> None:
        documents, names, appeal = self.world.documents, self.world.taxonomy.names, self.world.appeal(docs, gains)
        shown = zip(docs.tolist(), gains.tolist(), appeal.tolist(), clicks.tolist(), strict=True)
        page = [
            Result(rank, documents.ids[doc], names[documents.categories[doc]], *judgement)
            for rank, (doc, *judgement) in enumerate(shown, 1)
            if doc != NO_DOC
        ]
        clicks[:] = False
        clicks[[result.rank - 1 for result in self.agents[user].click(page)]] = True
