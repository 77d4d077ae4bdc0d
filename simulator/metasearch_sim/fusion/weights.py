"""Merges in which one engine may count for more than another."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, TypeVar

import numpy as np
from pydantic import Field

from metasearch_agents.core.compute import Floats
from metasearch_agents.core.errors import InputError, unknown
from metasearch_agents.core.parameters import Parameters
from metasearch_agents.core.registry import Spec
from metasearch_sim.fusion.merge import Merge

P = TypeVar("P", bound=Parameters)

BY_ENGINE = "by engine"
"""Marks a parameter that is a list of engines' names or a table by them. One called `weights` needs no mark."""


def with_copies(spec: P, originals: Mapping[str, str]) -> P:
    """Return a broker's or a merge's parameters, extended to clones. `originals` names each clone's engine.

    A clone gets its original's weight and other settings by engine, unless it has its own.
    """
    changes: dict[str, Any] = {}
    for key, value in spec:
        by_engine = key == "weights" or BY_ENGINE in type(spec).model_fields[key].metadata
        if isinstance(value, Spec):
            changes[key] = with_copies(value, originals)
        elif by_engine and isinstance(value, dict):
            changes[key] = value | {new: value.get(new, value[old]) for new, old in originals.items() if old in value}
        elif by_engine and isinstance(value, list):
            changes[key] = value + [new for new, old in originals.items() if old in value and new not in value]
    return spec.model_copy(update={key: value for key, value in changes.items() if value != getattr(spec, key)})


class Weighted(Merge):
    """A merge that takes a weight for each engine, by name."""

    pure = True

    class Params(Spec):
        weights: dict[str, Annotated[float, Field(ge=0, le=1e9)]] = Field(
            {}, description="A weight for each engine, by name. One that is left out weighs 1."
        )

        def check(self, scenario: Any) -> None:
            """Refuse a wrong name before any work. Clones get their names later, and are checked then."""
            if all(event.kind != "clone" for event in scenario.events.values()):
                self.of(scenario.engine_names)

        def of(self, engines: Sequence[str]) -> Floats:
            """Return the weight of each of these engines."""
            for name in self.weights:
                if name not in engines:
                    raise InputError(f"weights: {unknown('engine', name, engines)}")
            weights = np.array([self.weights.get(name, 1.0) for name in engines])
            if self.weights and not weights.any():
                raise InputError("weights: give at least one engine a weight above 0.")
            return weights

    def weights(self, engines: Sequence[str]) -> Floats:
        """Return the weight of each of these engines."""
        return self.params.of(engines)
