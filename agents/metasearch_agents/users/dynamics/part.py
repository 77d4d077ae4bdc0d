"""What a part of the users' dynamics is, and the day's experience that it is given."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from metasearch_agents.core.compute import Floats, Ints
from metasearch_agents.core.draws import Draws
from metasearch_agents.core.errors import InputError
from metasearch_agents.core.registry import Component, refuse_uncalled
from metasearch_agents.messages.lists import NO_DOC
from metasearch_agents.messages.pages import Signals
from metasearch_agents.users.sessions import Searches
from metasearch_agents.world.world import World

if TYPE_CHECKING:
    from metasearch_agents.users.population import Population

USUAL = ("drift", "boredom", "leaving", "answers")
"""The parts that run, in this order, before any that a scenario adds. Each is idle until it is asked for."""


@dataclass(frozen=True)
class DailyShares:
    """A sparse (users, categories) table, in which each user's entries sum to 1. A cell may come more than once."""

    users: Ints
    categories: Ints
    shares: Floats

    def add_to(self, table: Floats, weights: Floats) -> None:
        """Add each user's shares, times that user's weight, to a (users, categories) table."""
        cells = self.users.astype(np.int64) * table.shape[1] + self.categories
        np.add.at(table.reshape(-1), cells, (weights[self.users] * self.shares).astype(np.float32))


@dataclass(frozen=True)
class Experience:
    """The searches that were made on one step, with a row of `results` and of `recommended` for each."""

    step: int
    world: World
    searches: Searches
    results: Signals
    recommended: Signals

    @cached_property
    def clicks(self) -> tuple[Ints, Ints, Floats]:
        """The user, the document and the dwell of every click."""
        blocks = [
            (self.searches.users.take(own.clicked[0]), own.clicked_docs, own.dwell.take(own.click_cells))
            for own in (self.results, self.recommended)
        ]
        users, docs, dwell = map(np.concatenate, zip(*blocks, strict=True))
        return users, docs, dwell

    @cached_property
    def consumed(self) -> DailyShares:
        """Each category's share of a user's dwell."""
        return self._shares(*self.clicks)

    @cached_property
    def exposure(self) -> DailyShares:
        """Each category's share of what a user was shown, where a result at rank r counts 1/log2(r + 1)."""
        blocks = []
        for docs, paged in ((self.results.docs, True), (self.recommended.docs, False)):
            rows, places = np.nonzero(docs != NO_DOC)
            ranks = places + 1 + self.searches.pages[rows] * np.int64(paged * docs.shape[1])
            blocks.append((self.searches.users[rows], docs[rows, places], 1 / np.log2(ranks + 1)))
        return self._shares(*map(np.concatenate, zip(*blocks, strict=True)))

    def _shares(self, users: Ints, docs: Ints, amounts: Floats) -> DailyShares:
        """Return shares of the amounts, without the categories that have no queries and so cannot be interests."""
        categories = self.world.documents.categories[docs]
        kept = self.world.askable[categories]
        users, amounts = users[kept], amounts[kept]
        return DailyShares(users, categories[kept], amounts / np.bincount(users, amounts)[users])


class Dynamics(Component):
    """A rule that changes users overnight, on the whole population's arrays.

    Only `update` may change anything: the other hooks may be called more than once, on blocks of users, in threads.

    Attributes:
        draws: Its own random stream.
        view: The model, as measures see it. In `setup` it has only `config`, `world`, `population` and their state.
    """

    def __init__(self, params: Any, model: Any, name: str) -> None:
        self.population: Population = model.population
        self.view = model.view
        self.draws: Draws = self.population.draws.stream("dynamics", name)
        super().__init__(params, model)

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        refuse_uncalled(cls, ("setup", "update", "appetite", "attractiveness", "skipping", "satisfaction"))

    def update(self, today: Experience) -> None:
        """Change the users, once the broker has learned from the day. Change arrays in place."""

    def appetite(self, users: Ints) -> Floats | None:
        """Return (users, categories) factors on these users' interests when an intent is drawn, or None for 1."""
        return None

    def attractiveness(self, users: Ints, docs: Ints, chances: Floats) -> Floats:
        """Return the chance of a click on (users, places) results once examined, given what it would otherwise be."""
        return chances

    def skipping(self, searches: Searches) -> Floats | None:
        """Return, for each of today's searches, the chance that its user ignores the results, or None for 0."""
        return None

    def satisfaction(self, searches: Searches, docs: Ints, gains: Floats) -> Floats | None:
        """Return, for searches whose (searches, places) results were ignored, the chance of being satisfied anyway."""
        return None

    def user_state(self, name: str, values: ArrayLike) -> Any:
        """Return a new array with a row for each user, which is also `view.user_state[name]` and `user.name`."""
        from metasearch_agents.users.agent import show_state  # it imports the cohorts, which name rules of drift

        population = self.population
        if population.users_have(name):
            raise InputError(f"dynamics '{self.params.kind}': users already have '{name}'. Rename one of the two.")
        show_state(name)
        population.user_state[name] = self._array(name, values, len(population), "users")
        return population.user_state[name]

    def document_state(self, name: str, values: ArrayLike) -> Any:
        """Return a new array with a row for each document, which is also `view.document_state[name]`."""
        state = self.population.document_state
        if name in state:
            raise InputError(f"dynamics '{self.params.kind}': documents already have '{name}'. Rename one of the two.")
        state[name] = self._array(name, values, len(self.population.world.published), "documents")
        return state[name]

    def _array(self, name: str, values: ArrayLike, rows: int, owners: str) -> np.ndarray:
        array = np.array(values)
        if array.shape[:1] != (rows,):
            raise InputError(f"dynamics '{self.params.kind}': '{name}' needs a value for each of {rows:,} {owners}.")
        return array
