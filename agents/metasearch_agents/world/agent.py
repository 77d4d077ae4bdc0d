"""What the agents that a scenario makes have in common."""

from difflib import get_close_matches
from functools import cache
from typing import Any, Self

import mesa

from metasearch_agents.core.errors import InputError
from metasearch_agents.core.registry import Spec

SET_BY_CONSTRUCTORS = frozenset(("model", "unique_id", "pos", "population", "index", "name", "params", "number"))
_FIXED = (
    "the params of an engine, an expert or a publisher are fixed for a run. Set the key in the scenario, or use an "
    "event such as outage, slowdown, degrade or slant."
)


class AgentTable(Spec):
    """The parameters that some agents share. They cannot be changed, as much is worked out from them only once."""

    _checked = False

    def _validated(self) -> Self:
        self._checked = True
        return self

    def __setattr__(self, name: str, value: Any) -> None:
        if name in type(self).model_fields and self._checked:
            raise InputError(f"'{name}' cannot be set: {_FIXED}")
        super().__setattr__(name, value)


class ScenarioAgent(mesa.Agent):
    """An agent of one of the scenario's tables. It refuses a new attribute that looks like a setting but is none."""

    model: Any = None
    removed = False

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "params" and hasattr(self, name):
            raise InputError(_FIXED)
        checked = name not in SET_BY_CONSTRUCTORS and getattr(self.model, "built", False)
        if (
            checked
            and not (hasattr(type(self), name) or hasattr(self, name))
            and (meant := _nearest(name, self._settings()))
        ):
            advice = f"Did you mean '{meant}'?" if meant != name else "It is a key of its table in the scenario."
            raise InputError(
                f"setting '{name}' on one {type(self).__name__} would change nothing. {advice} "
                "To keep a value of your own under this name, give it a default in your class."
            )
        object.__setattr__(self, name, value)

    def remove(self) -> None:
        """Leave the model, and take no further part in it."""
        self.removed = True
        super().remove()

    def _settings(self) -> tuple[str, ...]:
        return tuple(type(self.params).model_fields)


class EventAgent(mesa.Agent):
    """An attacker that an event brings in, and that only the event can stop."""

    def remove(self) -> None:
        raise InputError(f"a {type(self).__name__} acts while its event holds. To end that, give the event a stop.")


@cache
def _nearest(name: str, settings: tuple[str, ...]) -> str | None:
    return None if name.startswith("_") else next(iter(get_close_matches(name.casefold(), settings, 1, 0.8)), None)
