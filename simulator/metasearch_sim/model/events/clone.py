"""The `clone` event."""

from itertools import cycle

from pydantic import Field

from metasearch_agents.adversaries.clone import Clone
from metasearch_agents.core.registry import register
from metasearch_agents.engines.agent import MAX_ENGINES
from metasearch_sim.model.event import Budget, SearchSpace
from metasearch_sim.model.events.attack import neutral_names
from metasearch_sim.model.events.faults import EngineEvent, Order
from metasearch_sim.model.scenario.schema import Scenario


@register("event", "clone")
class Cloning(EngineEvent):
    """Copies of a poor engine join, as `engine-9`, `engine-10` and so on. Several originals take turns.

    A copy has its original's weight in the merge, unless `weights` names it.
    """

    class Params(EngineEvent.Params):
        copies: int = Field(4, ge=0, le=MAX_ENGINES, description="How many copies join.")
        pick: Order = Field("worst", description=EngineEvent.Params.model_fields["pick"].description)

    @classmethod
    def search_space(cls, budget: Budget, scenario: Scenario) -> SearchSpace:
        """Return a space in which the copies are at most the budget's share of all engines, copies included."""
        honest = len(scenario.engine_names)
        copies = sum(each / (honest + each) <= budget.engines for each in range(1, MAX_ENGINES - honest + 1))
        return SearchSpace("engines", {"copies": copies}, {"pick": ("worst", "best")})

    def prepare(self) -> None:
        names = neutral_names("engine", [engine.name for engine in self.view.engines], self.params.copies)
        self.clones = [Clone(self.model, name, Clone.Params()) for name in names]
        self.view.engines.extend(self.clones)

    def begin(self) -> None:
        for clone, original in zip(self.clones, cycle(self.chosen())):
            clone.original, clone.listed = original, True
        self.model.weigh_as({clone.name: clone.original.name for clone in self.clones if clone.listed})

    def end(self) -> None:
        for clone in self.clones:
            clone.listed = False
