"""People who tire of what they read."""

import numpy as np

from metasearch_agents.core.compute import Floats, Ints
from metasearch_agents.core.registry import register
from metasearch_agents.users.dynamics.part import Dynamics, Experience


@register("dynamics", "boredom")
class Boredom(Dynamics):
    """Reading tires: fatigue ← min(1, (1 - recovery)·fatigue + boredom·consumed).

    Intents are drawn in proportion to interests·(1 - fatigue). There is no `fatigue` until someone can be bored.
    """

    fatigue: Floats | None = None

    def update(self, today: Experience) -> None:
        users = self.population
        if self.fatigue is None and users.boredom.any():
            self.fatigue = self.user_state("fatigue", np.zeros((len(users), len(users.world.taxonomy)), np.float32))
        if self.fatigue is not None:
            self.fatigue *= (1 - users.recovery).astype(np.float32)[:, None]
            today.consumed.add_to(self.fatigue, users.boredom)
            np.minimum(self.fatigue, 1, out=self.fatigue)

    def appetite(self, users: Ints) -> Floats | None:
        return None if self.fatigue is None else 1 - self.fatigue[users]
