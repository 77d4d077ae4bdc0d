"""What an event is."""

from typing import TYPE_CHECKING, Self

from pydantic import Field, model_validator

from metasearch_agents.core.errors import InputError
from metasearch_agents.core.registry import Component, Spec
from metasearch_agents.users.cohort import Cohort

if TYPE_CHECKING:
    from metasearch_sim.scenario.schema import Scenario
    from metasearch_sim.simulation.model import MetaSearchModel


class Event(Component):
    """Something that holds from the morning of `start` until the morning of `stop`.

    The model's arrays never change size, so whatever an event will add is made before the first step and
    kept out of sight until its day. `setup` and `cohorts` see only `model.world`; `prepare` also sees the
    users, the engines and the experts, but not yet the broker.

    Attributes:
        name: The name of its `[events.NAME]` table.
    """

    class Params(Spec):
        start: int = Field(1, ge=1, description="The first step on which it holds.")
        stop: int | None = Field(None, ge=2, description="The first step on which it no longer holds.")

        @model_validator(mode="after")
        def _check_order(self) -> Self:
            if self.stop is not None and self.stop <= self.start:
                raise InputError(f"stop ({self.stop}) must come after start ({self.start}).")
            return self

        def check(self, scenario: "Scenario") -> None:
            """Raise an InputError if the event does not fit the rest of the scenario."""

    def __init__(self, params: Spec, model: "MetaSearchModel", name: str) -> None:
        self.name, self.model = name, model
        self.draws = model.draws.stream("event", name)
        super().__init__(params, model)

    def cohorts(self) -> dict[str, Cohort]:
        """Return any cohorts that the population must hold beside the scenario's."""
        return {}

    def prepare(self) -> None:
        """Add to `model.engines`, `model.experts` or `model.visitors`, or hide what is still to come."""

    def begin(self) -> None:
        """Act on the morning of `start`."""

    def end(self) -> None:
        """Act on the morning of `stop`."""
