"""Interests that follow what people read."""

import numpy as np

from metasearch_agents.core.compute import map_blocks
from metasearch_agents.core.registry import register
from metasearch_agents.users.dynamics.part import Dynamics, Experience


@register("dynamics", "drift")
class Drift(Dynamics):
    """Reading reinforces: interests ← (1 - drift - anchor)·interests + drift·consumed + anchor·first interests.

    A user without a click has no drift that day.
    """

    def update(self, today: Experience) -> None:
        users = self.population
        interests, initial, drift, anchor = users.interests, users.initial, users.drift, users.anchor
        if not (drift.any() or anchor.any()):
            return
        clicked = np.bincount(today.consumed.users, minlength=len(users)) > 0
        keep = (1 - drift * clicked - anchor).clip(0).astype(np.float32)

        def fade(block: slice) -> None:
            interests[block] *= keep[block, None]
            if anchor[block].any():
                interests[block] += anchor[block, None].astype(np.float32) * initial[block]

        map_blocks(fade, len(users))
        today.consumed.add_to(interests, drift)
