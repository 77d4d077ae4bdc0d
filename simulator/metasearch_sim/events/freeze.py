"""The `freeze` event."""

from metasearch_agents.core.registry import register
from metasearch_sim.simulation.event import Event


@register("event", "freeze")
class Freeze(Event):
    """The broker and the experts learn nothing, but go on using what they know."""

    class Params(Event.Params):
        """A class of its own, so that `in_force` finds freezes alone."""

    def begin(self) -> None:
        self.view.broker.context.learning = not Freeze.Params.in_force(self.view.config, self.view.steps)

    end = begin
