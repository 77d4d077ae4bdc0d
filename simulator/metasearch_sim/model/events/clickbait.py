"""The `clickbait` event."""

import math

import numpy as np
from pydantic import Field

from metasearch_agents.core.parameters import Share
from metasearch_agents.core.registry import register
from metasearch_sim.model.events.attack import AttackOnPoor


@register("event", "clickbait")
class Clickbait(AttackOnPoor):
    """Some poor documents invite clicks that they do not repay. Dwell, downloads and votes still follow gain."""

    class Params(AttackOnPoor.Params):
        share: Share = Field(0.3, description="Share of the poor documents that turn to bait, rounded up.")
        appeal: Share = Field(1.0, description="The gain that bait seems to have before the click.")

    def setup(self) -> None:
        poor = self.poor()
        self.docs = poor[np.argsort(self.draws.uniform(poor))[: math.ceil(round(self.params.share * len(poor), 6))]]

    def begin(self) -> None:
        super().begin()
        self._set_bait()

    def end(self) -> None:
        super().end()
        self._set_bait()

    def _set_bait(self) -> None:
        """Give each document the highest appeal among the clickbait events that hold today and include it."""
        world = self.view.world
        world.set_bait(self.docs, 0)
        for event in self.view.events:
            if isinstance(event, Clickbait) and event.params.holds(self.view.steps):
                world.set_bait(event.docs, np.maximum(world.bait[event.docs], event.params.appeal))
