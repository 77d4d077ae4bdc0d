"""What a part of the users' dynamics is."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from metasearch_agents.core.compute import Floats, Ints
from metasearch_agents.core.draws import Draws
from metasearch_agents.core.errors import InputError
from metasearch_agents.core.hooks import refuse_uncalled
from metasearch_agents.core.registry import Component
from metasearch_agents.users.agent import show_state
from metasearch_agents.users.dynamics.experience import Experience

if TYPE_CHECKING:
    from metasearch_agents.users.population import Population

USUAL = ("drift", "boredom", "leaving")
"""The parts that run, in this order, before any that a scenario adds. Each is idle while its rates are 0."""


class Dynamics(Component):
    """A rule that changes users overnight, on the whole population's arrays.

    `appetite` and `attractiveness` are called on blocks of users, in threads, so they must change nothing.

    Attributes:
        draws: Its own random stream.
    """

    def __init__(self, params: Any, model: Any, name: str) -> None:
        self.population: Population = model.population
        self.draws: Draws = self.population.draws.stream("dynamics", name)
        super().__init__(params, model)

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        refuse_uncalled(cls, ("setup", "update", "appetite", "attractiveness"))

    def update(self, today: Experience) -> None:
        """Change the users, once the broker has learned from the day. Change arrays in place."""

    def appetite(self, users: Ints) -> Floats | None:
        """Return (users, categories) factors on these users' interests when an intent is drawn, or None for 1."""
        return None

    def attractiveness(self, users: Ints, docs: Ints, chances: Floats) -> Floats:
        """Return the chance of a click on (users, places) results once examined, given what it would otherwise be."""
        return chances

    def user_state(self, name: str, values: ArrayLike) -> Any:
        """Return a new array with a row for each user, which is also `view.user_state[name]` and `user.name`."""
        population = self.population
        if any(hasattr(population.agents[own.start], name) for own in population.members() if own.start < own.stop):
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
