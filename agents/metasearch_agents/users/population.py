"""The state of all the users, as arrays."""

import math
from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from metasearch_agents.core.compute import BLOCK, Floats, Ints, map_blocks
from metasearch_agents.core.draws import Draws, key_of, pick
from metasearch_agents.core.registry import lookup
from metasearch_agents.messages.lists import NO_DOC
from metasearch_agents.messages.pages import Requests
from metasearch_agents.messages.wordings import Wordings
from metasearch_agents.users.agent import UserAgent
from metasearch_agents.users.cohort import Cohort
from metasearch_agents.users.dynamics.part import Dynamics, Experience
from metasearch_agents.users.habits import OF_PEOPLE, Habits
from metasearch_agents.users.interests import DrawnInterests, draw_activities, draw_intents, renewed
from metasearch_agents.users.reactions import Reader
from metasearch_agents.users.sessions import Searches
from metasearch_agents.world.agent import SET_BY_CONSTRUCTORS
from metasearch_agents.world.world import World

_SHARES_PER_BLOCK = 2**19


class Population:
    """Users are numbered cohort by cohort, and each has a row in every array.

    Attributes:
        starts: Cohort `c` is the users `starts[c]:starts[c + 1]`.
        keys: What a user's draws are keyed by. It does not depend on the other cohorts.
        accounts: The number by which the broker knows each user.
        present: Who exists today.
        away: Who has left. They may come back, unless they are `gone` too.
        most_activity: The highest activity that each user has had on any day.
        tastes: Each user's taste. None in a world that has no tastes.
        friends: A symmetric sparse (users, users) array with a 1 for each friend. None without a network.
        last_need: The need that each user would go back to, or -1.
        latest_need: The need of the latest search that each user really made, or -1.
        dynamics: The parts that change users overnight, in the order in which they run.
        user_state: The arrays that those parts keep for users, by name. `document_state` has those for documents.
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
        self.activity, self.stray, self.drift, self.anchor, self.boredom, self.recovery = map(
            self.setting, ("activity", "stray", "drift", "anchor", "boredom", "recovery")
        )
        self.leave, self.churn, self.comeback = map(self.setting, ("leave", "churn", "comeback"))
        self.most_activity = np.zeros(size)
        self.ndcg, self.searches = np.full(size, np.nan), np.zeros(size, np.int32)
        self._drawn = DrawnInterests(cohorts.values(), self.cohort_of, self.world, self.keys, self.draws)
        self._block = max(_SHARES_PER_BLOCK // len(self.world.taxonomy), 1)
        self.tastes: Ints | None = None
        if self.world.tastes:
            self.tastes = pick(np.ones(self.world.tastes.count), self.draws.stream("taste").uniform(self.keys))
        self.last_need, self.latest_need, self._last_find = np.full((3, size), -1, np.int32)
        self.friends: csr_array | None = None
        self._topics: Floats | None = None
        if any(cohort.passing for cohort in cohorts.values()):
            self._topics = self.draws.stream("first topic").uniform(self.keys)
        self.dynamics: list[Dynamics] = []
        self.user_state: dict[str, np.ndarray] = {}
        self.document_state: dict[str, np.ndarray] = {}
        snippets = model.draws.stream("snippets")
        self.readers = [Reader(cohort, self.world, snippets, self.dynamics) for cohort in cohorts.values()]
        self._classes = [lookup("behaviour", cohort.behaviour.kind) for cohort in cohorts.values()]
        ways = [[getattr(cohort, key) for key in Habits.model_fields.keys() - OF_PEOPLE] for cohort in cohorts.values()]
        hooks = self.overriding("click")
        self._leaders = [n for n in range(len(ways)) if not n or (ways[n], hooks[n]) != (ways[n - 1], hooks[n - 1])]
        for cohort, members in zip(cohorts.values(), self.members(), strict=True):
            self.activity[members] = draw_activities(
                cohort.activity, cohort.activity_spread, self.keys[members], self.draws
            )
        self._model = model
        self._samples: list[Any] = [UserAgent]
        if set(self._classes) != {UserAgent}:  # a class of one's own may do anything when it is made
            self._samples += (self.agents[own.start] for own in self.members() if own.start < own.stop)

    @cached_property
    def agents(self) -> list[UserAgent]:
        """Each user's Mesa agent. Steps need none for standard users, so they are made on first use."""
        return [self._classes[cohort](self._model, self, user) for user, cohort in enumerate(self.cohort_of.tolist())]

    def users_have(self, name: str) -> bool:
        """Return whether any user has an attribute of this name."""
        return name in (*self.user_state, *SET_BY_CONSTRUCTORS) or any(hasattr(each, name) for each in self._samples)

    def __len__(self) -> int:
        return len(self.keys)

    def members(self, users: Ints | None = None) -> list[slice]:
        """Return each cohort's slice of the population, or of some of its `users` in ascending order."""
        edges = (self.starts if users is None else users.searchsorted(self.starts.astype(users.dtype))).tolist()
        return list(map(slice, edges, edges[1:]))

    def alike(self, users: Ints) -> Iterator[tuple[Reader, bool, slice]]:
        """Yield, for each run of cohorts that search alike, a reader, whether a hook clicks, and its `users`' rows."""
        edges = [*users.searchsorted(self.starts[self._leaders].astype(users.dtype)).tolist(), len(users)]
        hooks = self.overriding("click")
        for leader, rows in zip(self._leaders, map(slice, edges, edges[1:]), strict=True):
            yield self.readers[leader], hooks[leader], rows

    def setting(self, key: str, users: Ints | None = None) -> Any:
        """Return the value that a key of `[users.NAME]` has for each user, or for each of some `users`."""
        values = np.array([getattr(cohort, key) for cohort in self.cohorts.values()])
        return values.take(self.cohort_of if users is None else self.cohort_of.take(users))

    def overriding(self, hook: str) -> list[bool]:
        """Return, for each cohort, whether its class overrides one of `UserAgent`'s hooks."""
        return [getattr(cls, hook) is not getattr(UserAgent, hook) for cls in self._classes]

    @cached_property
    def interests(self) -> Floats:
        """(users, categories) true shares, to change in place. The array is large, so it is made on first use."""
        return self._drawn[:]

    @property
    def current(self) -> Floats | DrawnInterests:
        """Today's interests, to read only: `current[users]` is `interests[users]`, without making that array."""
        return vars(self).get("interests", self._drawn)

    @cached_property
    def initial(self) -> Floats | DrawnInterests:
        """The interests that the first day began with, to read as `current` is."""
        return self._drawn if self.current is self._drawn else self.interests.copy()

    def renew_topics(self, step: int, users: Ints) -> None:
        """Give some of the users who have a session today a new passing topic."""
        for cohort, rows in zip(self.cohorts.values(), self.members(users), strict=True):
            if cohort.passing and self._topics is not None:
                uniforms = self.draws.stream("topic", step).uniform(self.keys.take(own := users[rows]))
                self._topics[own] = renewed(self._topics.take(own), cohort.passing_half_life, uniforms)

    def intents(self, step: int, users: Ints, interests: Floats | DrawnInterests) -> Ints:
        """Return the categories that these users would search for on a day, if everyone had these interests."""
        draws = self.draws.stream("intent", step)

        def choose(block: slice) -> Ints:
            own, askable = users[block], self.world.askable
            uniforms = draws.uniform(self.keys.take(own), 2)
            if self._topics is not None:  # the first number strays if it is low, and takes the topic if it is high
                passing = 1 - uniforms[:, 0] < self.setting("passing", own) * (1 - self.stray.take(own))
                uniforms[:, 1] = np.where(passing, self._topics.take(own), uniforms[:, 1])
            factors = [factor for part in self.dynamics if (factor := part.appetite(own)) is not None]
            if not factors:
                return draw_intents(interests, own, askable, self.stray, uniforms)
            appetite = math.prod(factors, start=interests[own])
            return draw_intents(appetite, np.arange(len(own), dtype=np.int32), askable, self.stray[own], uniforms)

        return np.concatenate(map_blocks(choose, len(users), self._block))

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

    def to_taste(self, users: Ints, docs: Ints, gains: Floats) -> Floats:
        """Return what (n, k) documents with these gains are worth to n users, given their tastes."""
        if self.world.tastes is None or self.tastes is None:
            return gains
        return gains * self.world.tastes.liking(self.tastes.take(users), docs)

    def recommended_gains(self, users: Ints, docs: Ints) -> Floats:
        """Return the gain of documents that nobody searched for: true interest × quality."""
        documents = self.world.documents

        def look_up(block: slice) -> Floats:
            return np.take_along_axis(self.current[users[block]], documents.categories[docs[block]], axis=1)

        if not docs.size:
            return np.empty(docs.shape, np.float32)
        interest = np.concatenate(map_blocks(look_up, len(users), self._block)).clip(0, 1)
        gains = interest * documents.quality[docs] * (self.world.published[docs] & (docs != NO_DOC))
        return self.to_taste(users, docs, gains)

    def sought(self, searches: Searches) -> Ints:
        """Return the document that satisfied each user's last session if that had the same need, or else `NO_DOC`."""
        same = self.last_need.take(searches.users) == searches.needs
        return np.where(same, self._last_find.take(searches.users), NO_DOC)

    def remember(self, searches: Searches, finds: Ints) -> None:
        """Note the needs of some sessions, and the documents that satisfied them."""
        self._last_find[searches.users] = np.where(finds < 0, self.sought(searches), finds)
        self.last_need[searches.users] = searches.needs

    def normalise_interests(self, users: slice = slice(None)) -> None:
        """Raise negative interests to 0, and scale each user's to sum to 1, after they were changed in place."""
        rows = self.interests[users]
        np.maximum(rows, 0, out=rows)
        totals = rows.sum(axis=1, keepdims=True)
        np.divide(rows, totals, out=rows, where=(totals > 0) & (abs(totals - 1) > 1e-4))

    def end_day(self, today: Experience, ndcg: Floats, finds: Ints) -> None:
        """Note how the day's searches went, and then run the dynamics and the users' own hooks."""
        users, first = today.searches.users, today.searches.turns == 1
        self.ndcg.put(users[first], ndcg[first])
        self.latest_need.put(users, today.searches.needs)
        np.add.at(self.searches, users, np.int32(1))
        if any(cohort.refind for cohort in self.cohorts.values()):
            last = np.flatnonzero(np.diff(users, append=-1))
            self.remember(today.searches.take(last), finds.take(last))
        for part in self.dynamics:
            part.update(today)
        for members in compress(self.members(), self.overriding("end_of_day")):
            for agent in self.agents[members]:
                if self.present[agent.index] and not self.gone[agent.index]:
                    agent.end_of_day()
            self.normalise_interests(members)
