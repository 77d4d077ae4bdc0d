"""The `freeze` event."""

from metasearch_agents.core.registry import register
from metasearch_sim.events.overlap import in_force
from metasearch_sim.simulation.event import Event


@register("event", "freeze")
class Freeze(Event):
    """The broker and the experts learn nothing, but go on using what they know."""

    class Params(Event.Params):
        pass

    def begin(self) -> None:
        model = self.model
        model.broker.context.learning = not in_force(model.config.events.values(), Freeze.Params, model.steps)

    end = begin
