"""Asking only a few engines: by lot, unless a subclass knows better."""

import numpy as np
from pydantic import Field

from metasearch_agents.core.compute import Bools, Floats, Ints
from metasearch_agents.core.draws import key_of
from metasearch_agents.core.registry import Spec, register
from metasearch_sim.broker.stages import Selector


@register("selector", "random")
class FewEngines(Selector):
    """Ask a few engines, drawn anew for each query and day: the control for any other selection.

    An engine that cannot be asked today gives way to the next.
    """

    class Params(Spec):
        engines: int = Field(4, ge=1, description="How many engines are asked each query.")

    def preferred(self, step: int, queries: Ints) -> Ints:
        """Return (queries, engines): the engines' numbers, best first."""
        return np.argsort(self.lots(queries, step), axis=1)

    def choose(self, step: int, queries: Ints) -> Bools:
        order = self.preferred(step, queries)
        available = self.context.available[order]
        # Those passed over count as chosen, so that the broker records why they gave no answer.
        wanted = available.cumsum(axis=1) - available < self.params.engines
        chosen = np.empty(order.shape, bool)
        np.put_along_axis(chosen, order, wanted, axis=1)
        return np.ascontiguousarray(chosen.T)

    def lots(self, queries: Ints, *stream: str | int) -> Floats:
        """Return (queries, engines) uniform numbers, keyed by the engines' names and not by their order."""
        names = np.array([key_of(name) % 2**31 for name in self.context.engines])
        draws = self.context.draws.stream("selection", *stream)
        return draws.uniform(queries, np.broadcast_to(names, (len(queries), len(names))))
