"""A study's assumptions, and the plausible worlds that give them other values."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from pydantic import BaseModel

from metasearch_agents.core.assumptions import Plausible, mark_of
from metasearch_agents.core.draws import Draws
from metasearch_agents.core.errors import InputError, unknown
from metasearch_agents.core.registry import Spec
from metasearch_sim.model.scenario.overrides import Key
from metasearch_sim.model.scenario.schema import Scenario
from metasearch_sim.study.analysis_plan import Comparison
from metasearch_sim.study.changes import Layer, dotted
from metasearch_sim.study.document import Recipe
from metasearch_sim.study.study import Declared

_NAMED_BY_USER = ("users", "engines", "experts", "publishers", "brokers")
_NOT_SIMULATED = ("description", "about", "seed", "replicates", "measures", "log", "mask_accounts")

AS_WRITTEN, TOGETHER = "as written", "all together"
_SEEDS_APART = 1_000_003


@dataclass(frozen=True)
class Assumption:
    """A key, in which `*` stands for every name, and its plausible values.

    Attributes:
        declared: Whether the scenario gives the values, and not the part that has the key.
    """

    key: Key
    plausible: Plausible
    declared: bool = False

    @property
    def name(self) -> str:
        """The key as a user would write it."""
        return dotted(self.key)

    def values_in(self, scenario: Scenario) -> dict[Key, Any]:
        """Return what a scenario has at each key that this assumption covers."""
        return {
            key: value
            for key, value, mark in _parameters(scenario, along=self.key)
            if len(key) == len(self.key) and (mark or self.declared)
        }


def assumptions(scenarios: Sequence[Scenario], declared: Declared) -> list[Assumption]:
    """Return the assumptions that the parts of some scenarios mark, as `declared` changes them."""
    parameters = [each for scenario in scenarios for each in _parameters(scenario)]
    for wanted, plausible in declared.items():
        if not any(_starts_with(key, wanted) and (len(key) == len(wanted) or not plausible) for key, *_ in parameters):
            names = dict.fromkeys(dotted(_for_every_name(key)) for key, _, mark in parameters if mark)
            raise InputError(f"assumptions: {unknown('key', dotted(wanted), names)} Any key in force can be added.")
    own = [Assumption(key, plausible, True) for key, plausible in declared.items() if plausible]
    marked = {_for_every_name(key): mark for key, _, mark in parameters if mark}
    replaced = [key for key, plausible in declared.items() if not plausible]
    kept = [
        Assumption(key, mark)
        for key, mark in marked.items()
        if not any(_starts_with(key, each) for each in replaced)
        and not any(len(each.key) == len(key) and _starts_with(key, each.key) for each in own)
    ]
    return kept + own


def is_about(comparison: Comparison, assumption: Assumption, points: Sequence[Mapping[str, Recipe]]) -> bool:
    """Say whether an assumption is part of a contrast's design, so that to vary it would ask another question.

    It is if the contrast's arms or the sweep set it, or differ in it through another key. It is also if the
    contrast singles out a cohort that differs in it, or if the study's engines, say, were made to differ in it.
    """
    sides = [point[arm] for point in points for arm in (comparison.arm, comparison.baseline)]
    if any(_starts_with(key, assumption.key) for side in sides for key in side.own_keys):
        return True
    alike: dict[Key, list[Any]] = defaultdict(list)
    for side in sides:
        for key, value in assumption.values_in(side.scenario).items():
            alike[assumption.key if _meant_to_differ(comparison, assumption, key) else key].append(value)
    return any(value != values[0] for values in alike.values() for value in values)


def held_fixed(arms: Iterable[tuple[Scenario, Sequence[Scenario]]]) -> list[str]:
    """Return every key that no world changes, given each scenario as written and what it is in those worlds.

    A table is named in place of its keys if none of them changes.
    """
    keys: dict[Key, Any] = {}
    moved: set[Key] = set()
    for written, others in arms:
        own = {key: value for key, value, _ in _parameters(written) if key[0] not in _NOT_SIMULATED}
        keys |= own
        for other in others:
            theirs = {key: value for key, value, _ in _parameters(other)}
            moved |= {key for key, value in own.items() if key not in theirs or theirs[key] != value}
    fixed = [key for key in keys if key not in moved and key[-1] != "enabled" and (len(key) == 1 or key[:-1] in moved)]
    for_some = set(map(_for_every_name, moved))
    return list(
        dict.fromkeys(dotted(key if _for_every_name(key) in for_some else _for_every_name(key)) for key in fixed)
    )


def _meant_to_differ(comparison: Comparison, assumption: Assumption, key: Key) -> bool:
    """Say whether a difference between this key's table and its siblings would be part of the design."""
    if key[0] != "users":
        return not assumption.declared
    return key[1] in (comparison.cohort, comparison.versus) if comparison.versus else comparison.cohort is not None


def _parameters(table: Any, at: Key = (), along: Key = ()) -> Iterator[tuple[Key, Any, Plausible | None]]:
    """Yield every key in force, with its value and its mark. Given `along`, only those that lead to that key."""
    entries: Mapping[str, Any] = table if isinstance(table, Mapping) else {}
    marks = {}
    if isinstance(table, BaseModel):
        disabled = isinstance(table, Spec) and not table.enabled  # it gives way to its base, if it has one
        entries, marks = {name: value for name, value in table if not disabled or name == "base"}, _marks(type(table))
    if isinstance(table, Scenario) and table.brokers:  # each of which has all the keys of [broker]
        entries = {name: value for name, value in entries.items() if name != "broker"}
    for name, value in entries.items():
        if not along or _starts_with(along, (*at, name)):
            mark = marks.get(name)
            yield (*at, name), value, mark if mark and (not mark.where or getattr(table, mark.where)) else None
            yield from _parameters(value, (*at, name), along)


@cache
def _marks(model: type[BaseModel]) -> dict[str, Plausible | None]:
    return {name: mark_of(field) for name, field in model.model_fields.items()}


def _for_every_name(key: Key) -> Key:
    return (key[0], "*", *key[2:]) if key[0] in _NAMED_BY_USER and len(key) > 1 else key


def _starts_with(key: Key, start: Key) -> bool:
    """Say whether a key starts with another. A `*` in either stands for any name."""
    return len(key) >= len(start) and all("*" in pair or pair[0] == pair[1] for pair in zip(key, start, strict=False))


@dataclass(frozen=True)
class PlausibleWorld:
    """Values for some assumptions. Each `number` has seeds of its own, and 0 has the study's."""

    values: dict[Assumption, Any]
    number: int = 0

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
