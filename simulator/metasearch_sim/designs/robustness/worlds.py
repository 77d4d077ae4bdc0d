"""Plausible worlds: the values that assumptions are given, and the scenarios that follow from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import BaseModel

from metasearch_agents.core.draws import Draws
from metasearch_sim.designs.robustness.assumptions import Assumption
from metasearch_sim.model.scenario.overrides import Key
from metasearch_sim.model.scenario.schema import Scenario
from metasearch_sim.study.document import Recipe
from metasearch_sim.study.layers import Layer
from metasearch_sim.study.sweep import as_label

AS_WRITTEN, TOGETHER = "as written", "all together"
_SEEDS_APART = 1_000_003


@dataclass(frozen=True)
class WorldLabel:
    """A plausible world as the tables name it: its `number`, and the text of each assumption's value."""

    number: int
    values: dict[str, str]

    @property
    def columns(self) -> tuple[str, str]:
        """Its `assumption` and `value` in the table `robust`."""
        return (TOGETHER, str(self.number)) if self.number else next(iter(self.values.items()), (AS_WRITTEN, ""))

    def __str__(self) -> str:
        return f"world {self.number}" if self.number else " = ".join(filter(None, self.columns))


@dataclass(frozen=True)
class PlausibleWorld:
    """Values for some assumptions.

    Attributes:
        number: From 1 for a world that varies them all together, which has seeds of its own. Otherwise 0.
    """

    values: dict[Assumption, Any]
    number: int = 0

    @property
    def label(self) -> WorldLabel:
        """Its name in the results."""
        return WorldLabel(self.number, {each.name: as_label(value) for each, value in self.values.items()})

    def scenario(self, recipe: Recipe, fixed: Sequence[Assumption]) -> Scenario:
        """Return what a scenario becomes in this world, with the `fixed` assumptions kept as they were written."""
        scenario = written = recipe.scenario
        layers: list[Layer] = []
        # Outer keys go first: the choice of a click model decides which parameters there are to vary.
        for depth in sorted({len(each.key) for each in self.values}):
            level = {each: value for each, value in self.values.items() if len(each.key) == depth}
            layers.append(_layer(scenario, level))
            scenario = recipe.with_changes(*layers)
        moved = {
            key: value.model_dump() if isinstance(value, BaseModel) else value
            for each in fixed
            for key, value in each.values_in(written).items()
            if each.values_in(scenario).get(key, value) != value
        }
        scenario = recipe.with_changes(*layers, moved) if moved else scenario
        return scenario.model_copy(update={"seed": written.seed + self.number * _SEEDS_APART})


def one_at_a_time(assumption: Assumption) -> list[PlausibleWorld]:
    """Return a world for each listed value, or for each end of the range."""
    plausible = assumption.plausible
    return [PlausibleWorld({assumption: value}) for value in plausible.among or (plausible.low, plausible.high)]


def all_together(assumptions: Sequence[Assumption], count: int, written: Sequence[Scenario]) -> list[PlausibleWorld]:
    """Return a Latin hypercube: each range is cut into `count` equal parts, and each part falls to one world.

    The draws are keyed by the assumption's name, so that to drop one leaves the others' values as they were.
    """
    columns: dict[Assumption, list[Any]] = {}
    for each in assumptions:
        draws = Draws.root(written[0].seed, 0).stream("assumption", each.name)
        shares = (draws.stream("part").permutation(count) + draws.stream("within").uniform(count)) / count
        low, high, among = each.plausible.low, each.plausible.high, each.plausible.among
        whole = all(type(value) is int for scenario in written for value in each.values_in(scenario).values())
        if low is None or high is None:
            columns[each] = [among[int(share * len(among))] for share in shares]
        elif whole:
            columns[each] = [int(np.floor(low + share * (high - low + 1))) for share in shares]
        else:
            columns[each] = [min(max(float(f"{low + share * (high - low):.4g}"), low), high) for share in shares]
    return [
        PlausibleWorld({each: column[place] for each, column in columns.items()}, place + 1) for place in range(count)
    ]


def _layer(scenario: Scenario, values: dict[Assumption, Any]) -> Layer:
    """Return the changes that give assumptions these values wherever the scenario has their keys."""
    changes = {key: value for each, value in values.items() for key in each.values_in(scenario)}
    # A cohort's click model may come from its habits, and then the file has no table in which to change one key.
    parts: dict[Key, Any] = {
        key[:3]: scenario.users[key[1]].model_dump()[key[2]] for key in changes if key[0] == "users" and len(key) > 3
    }
    return parts | changes
