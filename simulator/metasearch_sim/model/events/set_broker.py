"""The events that change the broker: `set` and `freeze`."""

from typing import Any

from pydantic import Field, TypeAdapter, ValidationError, ValidationInfo, field_validator

from metasearch_agents.core.errors import InputError
from metasearch_agents.core.parameters import describe
from metasearch_agents.core.registry import register
from metasearch_sim.broker.methods.saved import SUFFIX
from metasearch_sim.broker.settings import BrokerSettings
from metasearch_sim.formats.paths import InputFile
from metasearch_sim.model.event import Event
from metasearch_sim.model.scenario.overrides import Table, override
from metasearch_sim.model.scenario.schema import Scenario


@register("event", "set")
class SetBroker(Event):
    """Changes keys of `[broker]`, written as in an arm. A stage that keeps its kind keeps what it learned.

    Where two overlap, the one that started later wins.
    """

    class Params(Event.Params):
        broker: dict[str, Any] = Field({}, description="The keys to change, such as broker.merge = 'rrf'.")

        @field_validator("broker")
        @classmethod
        def _find_saved_merges(cls, changes: Any, info: ValidationInfo) -> Any:
            """Look for a saved merge beside the scenario now, as nothing knows that folder when the event begins."""
            if isinstance(changes, dict):
                return {key: cls._find_saved_merges(value, info) for key, value in changes.items()}
            if isinstance(changes, str) and changes.lower().endswith(SUFFIX):
                return str(TypeAdapter(InputFile).validate_python(changes, context=info.context))
            return changes

        def check(self, scenario: Scenario) -> None:
            if not self.broker:
                raise InputError("it changes nothing. Give it a key, such as broker.merge = 'rrf'.")
            if any(key.partition(".")[0] in ("categories", "accuracy") for key in self.broker):
                raise InputError("the broker's categories are fixed for a run. Compare them in two arms.")
            for step in filter(None, (self.start, self.stop)):
                try:
                    scenario.model_validate(dict(scenario, broker=_broker_table(scenario, step), events={}))
                except ValidationError as error:
                    raise InputError(f"from step {step}, {describe(error)}") from None

        def brokers(self, scenario: Scenario) -> list[BrokerSettings]:
            """Return the broker's settings from when this starts, and from when it stops."""
            steps = filter(None, (self.start, self.stop))
            return [BrokerSettings.model_validate(_broker_table(scenario, step)) for step in steps]

    def begin(self) -> None:
        self.model.configure(BrokerSettings.model_validate(_broker_table(self.view.config, self.view.steps)))

    end = begin


def _broker_table(scenario: Scenario, step: int) -> Table:
    """Return the scenario's broker with the changes that hold on a step."""
    tables = {"broker": scenario.broker.model_dump()}
    for event in SetBroker.Params.in_force(scenario, step):
        tables = override(tables, {f"broker.{key}": value for key, value in event.broker.items()})
    return tables["broker"]


@register("event", "freeze")
class Freeze(Event):
    """The broker and the experts learn nothing, but go on using what they know."""

    class Params(Event.Params):
        """A class of its own, so that `in_force` finds freezes alone."""

    def begin(self) -> None:
        self.view.broker.context.learning = not Freeze.Params.in_force(self.view.config, self.view.steps)

    end = begin
