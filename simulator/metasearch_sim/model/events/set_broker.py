"""The events that change the broker: `set` and `freeze`."""

from collections.abc import Mapping
from itertools import product
from typing import Any

from pydantic import Field, TypeAdapter, ValidationError, ValidationInfo, field_validator

from metasearch_agents.core.errors import InputError, unknown
from metasearch_agents.core.parameters import Parameters, describe
from metasearch_agents.core.registry import register
from metasearch_sim.broker.methods.saved import SUFFIX
from metasearch_sim.broker.settings import BrokerSettings
from metasearch_sim.formats.paths import InputFile
from metasearch_sim.model.event import Event
from metasearch_sim.model.scenario.overrides import leaves, override
from metasearch_sim.model.scenario.schema import Scenario


@register("event", "set")
class SetBroker(Event):
    """Changes keys of `[broker]`, written as in an arm. A stage that keeps its kind keeps what it learned.

    With several brokers, `broker` changes them all. Where two events overlap, the one that started later wins.
    """

    class Params(Event.Params):
        broker: dict[str, Any] = Field({}, description="The keys to change, such as broker.merge = 'rrf'.")
        brokers: dict[str, dict[str, Any]] = Field({}, description="Changes to named brokers, after `broker`'s.")

        @field_validator("broker", "brokers")
        @classmethod
        def _find_saved_merges(cls, changes: Any, info: ValidationInfo) -> Any:
            """Look for a saved merge beside the scenario now, as nothing knows that folder when the event begins."""
            if isinstance(changes, dict):
                return {key: cls._find_saved_merges(value, info) for key, value in changes.items()}
            if isinstance(changes, str) and changes.lower().endswith(SUFFIX):
                return str(TypeAdapter(InputFile).validate_python(changes, context=info.context))
            return changes

        def check(self, scenario: Scenario) -> None:
            if not (tables := list(filter(None, (self.broker, *self.brokers.values())))):
                raise InputError("it changes nothing. Give it a key, such as broker.merge = 'rrf'.")
            if any(key.partition(".")[0] in ("categories", "accuracy") for table in tables for key in table):
                raise InputError("the broker's categories are fixed for a run. Compare them in two arms.")
            for name in self.brokers.keys() - scenario.brokers:
                raise InputError(f"brokers: {unknown('broker', name, scenario.brokers)} With one, write broker.KEY.")
            for step in filter(None, (self.start, self.stop)):
                try:
                    own = _settings(scenario, step)
                    scenario.model_validate(dict(scenario, events={}) | ({"brokers": own} if scenario.brokers else own))
                except ValidationError as error:
                    raise InputError(f"from step {step}, {describe(error)}") from None

        def settings(self, scenario: Scenario) -> list[BrokerSettings]:
            """Return every broker's settings from when this starts, and from when it stops."""
            return [own for step in (self.start, self.stop) if step for own in _settings(scenario, step).values()]

    def begin(self) -> None:
        for name, settings in _settings(self.view.config, self.view.steps).items():
            self.model.configure(settings, name)

    end = begin


def _settings(scenario: Scenario, step: int) -> dict[str, BrokerSettings]:
    """Return the scenario's brokers with the changes that hold on a step."""
    tables = {name: {"broker": own.model_dump()} for name, own in scenario.all_brokers.items()}
    for event, name in product(SetBroker.Params.in_force(scenario, step), tables):
        for changes in (event.broker, event.brokers.get(name, {})):
            tables[name] = override(tables[name], {f"broker.{key}": value for key, value in changes.items()})
    return {name: _OneBroker.model_validate(own).broker for name, own in tables.items()}


def reconfigured(scenario: Scenario, changes: Mapping[str, Any], step: int) -> tuple[Scenario, dict[str, Any]]:
    """Return the scenario with dotted keys of its brokers changed for good, and their settings on a step."""
    if any(key[0] not in ("broker", "brokers") for key, _ in leaves(changes)):
        raise InputError("only the keys of broker and brokers can be changed during a run.")
    try:
        event = SetBroker.Params(kind="set", start=max(step, 1), **override({}, changes))
        event.check(alone := scenario.model_copy(update={"events": {"": event}}))
    except ValidationError as error:
        raise InputError(describe(error)) from None
    own = _settings(alone, event.start)
    today = _settings(scenario.model_copy(update={"events": scenario.events | {"": event}}), event.start)
    return scenario.model_copy(update={"brokers": own} if scenario.brokers else own), today


class _OneBroker(Parameters):
    broker: BrokerSettings


@register("event", "freeze")
class Freeze(Event):
    """The brokers and the experts learn nothing, but go on using what they know."""

    class Params(Event.Params):
        """A class of its own, so that `in_force` finds freezes alone."""

    def begin(self) -> None:
        for broker in self.view.brokers.values():
            broker.context.learning = not Freeze.Params.in_force(self.view.config, self.view.steps)

    end = begin
