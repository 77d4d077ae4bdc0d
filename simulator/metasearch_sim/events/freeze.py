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
        view = self.view
        view.broker.context.learning = not in_force(view.config.events.values(), Freeze.Params, view.steps)

    end = begin
