"""The `slant` event."""

from pydantic import Field

from metasearch_agents.core.errors import InputError
from metasearch_agents.core.registry import register
from metasearch_sim.model.events.faults import EngineEvent
from metasearch_sim.model.scenario.schema import Scenario


@register("event", "slant")
class Slanting(EngineEvent):
    """Engines start to favour documents of one stance. It needs `[opinions]`."""

    class Params(EngineEvent.Params):
        slant: float = Field(0.3, ge=-10, le=10, description="What is added to their slant.")

        def check(self, scenario: Scenario) -> None:
            super().check(scenario)
            if not scenario.has_opinions:
                raise InputError("documents have no stance for an engine to favour. Add [opinions].")

    def begin(self) -> None:
        self._slanted = self.chosen()
        for engine in self._slanted:
            engine.slant += self.params.slant

    def end(self) -> None:
        for engine in self._slanted:
            engine.slant -= self.params.slant
