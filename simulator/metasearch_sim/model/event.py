"""What an event is, and how one joins the search for the worst attack."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from metasearch_agents.core.errors import InputError, unknown
from metasearch_agents.core.registry import Component, Spec, refuse_uncalled
from metasearch_agents.users.cohort import Cohort
from metasearch_sim.model.scenario.schema import Scenario


@dataclass(frozen=True)
class Budget:
    """What an attacker has: a share of all searches for bots, and a share of the engines."""

    bots: float = 0.1
    engines: float = 0.34

    def __post_init__(self) -> None:
        for name, share, most in (("bots", self.bots, 0.95), ("engines", self.engines, 1)):
            if not 0 <= share <= most:
                raise InputError(f"--{name} is a share from 0 to {most}, such as 0.1, but is {share:g}.")


@dataclass(frozen=True)
class SearchSpace:
    """The forms of an event that `stress --search` may try.

    Attributes:
        spends: The part of the budget that it uses. An attack has at most one event for each part.
        strength: The parameters with which it uses all of that part. A larger value must use more.
        choices: The values to try for other parameters. The search starts from the first of each.
    """

    spends: Literal["bots", "engines"] | None = None
    strength: Mapping[str, float] = field(default_factory=dict)
    choices: Mapping[str, Sequence[Any]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.spends not in (None, "bots", "engines"):
            raise unknown("part of the budget", self.spends, ("bots", "engines"))
        for key, values in self.choices.items():
            if key in self.strength or isinstance(values, str) or not len(values):
                raise InputError(f"the choices for '{key}' must be a list of values, for a key that is no strength.")

    def open_to(self, budget: Budget) -> bool:
        """Return whether a budget has anything for the event to spend."""
        return self.spends is None or getattr(budget, self.spends) > 0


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
