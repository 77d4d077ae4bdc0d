"""What an event is."""

from typing import TYPE_CHECKING, Any, ClassVar, Self

from pydantic import Field, model_validator

from metasearch_agents.core.errors import InputError
from metasearch_agents.core.registry import Component, Spec, refuse_uncalled
from metasearch_agents.users.cohort import Cohort
from metasearch_sim.model.scenario.schema import Scenario
from metasearch_sim.model.search_space import Budget, SearchSpace

if TYPE_CHECKING:
    from metasearch_sim.model.model import MetaSearchModel


class Event(Component):
    """Something that holds from the morning of `start` until the morning of `stop`.

    The model's arrays never change size, so whatever an event will add is made before the first step and
    kept out of sight until its day. `setup` and `cohorts` see only `view.world`; `prepare` also sees the
    users, the engines and the experts, but not yet the broker.

    Attributes:
        name: The name of its `[events.NAME]` table.
        view: The world, the agents and the broker.
        model: The Mesa model, which new agents need.
    """

    class Params(Spec):
        adds_accounts: ClassVar[bool] = False
        """Whether it brings bots or other visitors. All the arms of its study then mask their accounts."""

        start: int = Field(1, ge=1, description="The first step on which it holds.")
        stop: int | None = Field(None, ge=2, description="The first step on which it no longer holds.")

        @model_validator(mode="after")
        def _check_order(self) -> Self:
            if self.stop is not None and self.stop <= self.start:
                raise InputError(f"stop ({self.stop}) must come after start ({self.start}).")
            return self

        def holds(self, step: int) -> bool:
            """Return whether the event is in force on a step."""
            return self.enabled and self.start <= step and (self.stop is None or step < self.stop)

        @classmethod
        def in_force(cls, scenario: Scenario, step: int) -> list[Self]:
            """Return the events of this kind that hold on a step, by their start and then as they were written."""
            holding = [each for each in scenario.events.values() if isinstance(each, cls) and each.holds(step)]
            return sorted(holding, key=lambda each: each.start)

    def __init__(self, params: Spec, model: "MetaSearchModel", name: str) -> None:
        self.name, self.model, self.view = name, model, model.view
        self.draws = model.draws.stream("event", name)
        super().__init__(params, model)

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        refuse_uncalled(cls, ("setup", "cohorts", "prepare", "begin", "step", "end"))

    @classmethod
    def search_space(cls, budget: Budget, scenario: Scenario) -> SearchSpace | None:
        """Return the forms in which `stress --search` may try this event, or None to stay out of the search."""
        return None

    def cohorts(self) -> dict[str, Cohort]:
        """Return any cohorts that the population must hold beside the scenario's."""
        return {}

    def prepare(self) -> None:
        """Add to `view.engines`, `view.experts` or `model.visitors`, or hide what is still to come."""

    def begin(self) -> None:
        """Act on the morning of `start`."""

    def step(self) -> None:
        """Act on every morning on which it holds, after any events have begun."""

    def end(self) -> None:
        """Act on the morning of `stop`."""
