"""All the users, as arrays, and their part of a day."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from metasearch_agents.core.compute import BLOCK, Bools, Floats, Ints, map_blocks
from metasearch_agents.core.draws import Draws, key_of
from metasearch_agents.core.errors import InputError
from metasearch_agents.core.registry import create, lookup
from metasearch_agents.messages.lists import NO_DOC
from metasearch_agents.messages.pages import Requests, Rows, Signals
from metasearch_agents.users.agent import Result, UserAgent
from metasearch_agents.users.clicks import ClickModel
from metasearch_agents.users.cohort import Cohort
from metasearch_agents.users.interests import Reading, draw_intents, draw_interests, drift, tire
from metasearch_agents.users.signals import follow_clicks
from metasearch_agents.world.world import World


@dataclass(frozen=True)
class Searches(Rows):
    """Who searches today, in the order of the users, and for which of the world's needs."""

    users: Ints
    needs: Ints


class Population:
    """Users are numbered cohort by cohort, and each has a row in every array.

    Attributes:
        starts: Cohort `c` is the users `starts[c]:starts[c + 1]`.
        keys: What a user's draws are keyed by. It does not depend on the other cohorts.
        accounts: The number by which the broker knows each user.
        present: Who exists today.
        interests: (users, categories) true shares.
        fatigue: How tired each user is of each category, from 0 to 1. None until anyone can be bored.
    """

    def __init__(self, model: Any, cohorts: Mapping[str, Cohort]) -> None:
        self.world: World = model.world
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
        self.activity, self.stray, self.drift, self.anchor, self.boredom, self.recovery = (
            np.repeat([float(getattr(cohort, key)) for cohort in cohorts.values()], counts)
            for key in ("activity", "stray", "drift", "anchor", "boredom", "recovery")
        )
        self.ndcg, self.searches = np.full(size, np.nan), np.zeros(size, np.int32)
        self.interests = np.zeros((size, len(self.world.taxonomy)), np.float32)
        self.fatigue: Floats | None = None
        self.click_models: list[ClickModel] = [create("clicks", cohort.clicks) for cohort in cohorts.values()]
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
        """Decide who searches today, and for what."""
        self.initial  # noqa: B018 - taken now, so that it includes whatever was set by hand before the first step
        active = self.present & (self.draws.stream("activity", step).uniform(self.keys) < self.activity)
        users = np.flatnonzero(active).astype(np.int32)
        intents = self.intents(step, users, self.interests)
        for _, rows in self._hooked("choose_intent", users):
            intents[rows] = list(map(self._chosen_intent, users[rows].tolist(), intents[rows].tolist()))
        return self.ask(step, users, intents)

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

    def ask(self, step: int, users: Ints, intents: Ints) -> Searches:
        """Choose a query for each intent."""
        draws = self.draws.stream("query", step)

        def choose(block: slice) -> Ints:
            return self.world.draw_needs(intents[block], draws.uniform(self.keys.take(users[block])))

        return Searches(users, np.concatenate(map_blocks(choose, len(users), 2 * BLOCK)))

    def requests(self, searches: Searches) -> Requests:
        """Return what the broker gets to see of some searches."""
        queries = self.world.needs.queries.take(searches.needs)
        return Requests(self.accounts.take(searches.users), queries, np.zeros(len(searches), np.int32))

    def react(self, step: int, users: Ints, docs: Ints, gains: Floats, place: str = "results") -> Signals:
        """Let each user scan, click, dwell on, download and vote on the documents shown in one `place`."""
        signals, draws = Signals.blank(docs), self.draws.stream(place, step)
        hooked = dict(self._hooked("click", users))

        def react_block(number: int, rows: slice, block: slice) -> None:
            part = slice(rows.start + block.start, rows.start + block.stop)
            own, keys = signals[part], self.keys.take(users[part])
            model, cohort = self.click_models[number], self.cohorts[self.names[number]]
            appeal = self.world.appeal(own.docs, gains[part])
            attracted = draws.stream("attraction").uniform(keys, own.docs) < model.attraction(appeal)
            examined = model.examined(gains[part], attracted, draws.stream("examination").uniform(keys, docs.shape[1]))
            own.clicks[:] = attracted & examined & (own.docs != NO_DOC)
            for row, user in enumerate(users[part].tolist() if number in hooked else ()):
                self._choose_clicks(user, own.docs[row], gains[part][row], appeal[row], own.clicks[row])
            follow_clicks(own, gains[part], keys, draws, cohort.downloads, cohort.votes)

        for number, rows in enumerate(self.members(users) if docs.size else ()):
            if number in hooked:
                react_block(number, rows, slice(0, rows.stop - rows.start))
            else:
                map_blocks(partial(react_block, number, rows), rows.stop - rows.start)
        return signals

    def recommended_gains(self, users: Ints, docs: Ints) -> Floats:
        """Return the gain of documents that nobody searched for: true interest × quality."""
        documents = self.world.documents
        interest = self.interests[users[:, None], documents.categories[docs]].clip(0, 1)
        return interest * documents.quality[docs] * (self.world.published[docs] & (docs != NO_DOC))

    def end_day(self, users: Ints, ndcg: Floats, seen: list[Signals]) -> None:
        """Let users drift towards what they read and tire of it, and run the `end_of_day` hooks."""
        self.ndcg.put(users, ndcg)
        np.add.at(self.searches, users, np.int32(1))
        if self.drift.any() or self.anchor.any():
            drift(self.interests, self.initial, self.drift, self.anchor, self.reading(users, seen))
        if self.fatigue is None and self.boredom.any():
            self.fatigue = np.zeros_like(self.interests)
        if self.fatigue is not None:
            tire(self.fatigue, self.boredom, self.recovery, self.reading(users, seen))
        for _, members in self._hooked("end_of_day"):
            for agent in self.agents[members]:
                if self.present[agent.index]:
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

    def _choose_clicks(self, user: int, docs: Ints, gains: Floats, appeal: Floats, clicks: Bools) -> None:
        documents, names = self.world.documents, self.world.taxonomy.names
        shown = zip(docs.tolist(), gains.tolist(), appeal.tolist(), clicks.tolist(), strict=True)
        page = [
            Result(rank, documents.ids[doc], names[documents.categories[doc]], *judgement)
            for rank, (doc, *judgement) in enumerate(shown, 1)
            if doc != NO_DOC
        ]
        clicks[:] = False
        clicks[[result.rank - 1 for result in self.agents[user].click(page)]] = True
