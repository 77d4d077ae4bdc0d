"""The changes that `--set`, the arms and the sweep make to a scenario, and which of them prevails."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import product
from math import prod
from typing import Any

import numpy as np

from metasearch_agents.core.errors import InputError, unknown
from metasearch_sim.model.scenario.overrides import Key, Table, as_broker, leaves, override, split_key
from metasearch_sim.model.scenario.schema import Scenario

Layer = dict[Key, Any]
"""Values by key."""
Label = bool | int | float | str
"""A swept value as it stands in the tables."""

ABOUT_THE_STUDY = ("arms", "sweep", "analysis", "assumptions", "design")
_NAMED_TABLES = (
    ("dynamics",),
    ("users",),
    ("engines",),
    ("experts",),
    ("publishers",),
    ("events",),
    ("broker", "personalise"),
)


def dotted(key: Key) -> str:
    """Write a key as a user would."""
    return ".".join(f'"{part}"' if "." in part or "'" in part else part for part in key)


def as_changes(layer: Layer) -> Table:
    """Return a layer in the form that `override` takes."""
    return {dotted(key): value for key, value in layer.items()}


def under(layer: Layer, *start: str) -> Layer:
    """Return the part of a layer whose keys begin with `start`, without that beginning."""
    return {key[len(start) :]: value for key, value in layer.items() if key[: len(start)] == start}


class Changes:
    """`--set` edits the file, an arm overrides that, and a sweep changes what the arm leaves open.

    Attributes:
        settings: The changes from `--set` to the keys of a run.
        arms: By name, the changes in the file, and those from `--set arms.NAME.KEY`.
    """

    def __init__(self, arms: Any, settings: Layer, tables: Table) -> None:
        """Read `[arms]`, beside the file's other `tables`. Without any there is one arm, `main`."""
        self.settings = {key: value for key, value in settings.items() if key[0] not in ABOUT_THE_STUDY}
        self._tables, edits = tables, under(settings, "arms")
        if (
            not isinstance(arms, Mapping)
            or not all(isinstance(arm, Mapping) for arm in arms.values())
            or any(len(key) < 2 and value != {} for key, value in edits.items())
        ):
            raise InputError("arms: each arm is a table of the keys it changes, such as [arms.plain].")
        added = [key[0] for key in edits if key and key[0] not in (*arms, "*")]
        for name in added:
            if get_close_matches(name.casefold(), map(str.casefold, arms), cutoff=0.85):
                raise InputError(f"arms: {unknown('arm', name, arms)} To add one, give it a distinct name.")
        edits = {key: value for key, value in edits.items() if len(key) > 1}
        self.arms = {
            name: (dict(leaves(arms.get(name, {}))), under(edits, "*") | under(edits, name))
            for name in [*arms, *added] or ["main"]
        }
        for name, layers in self.arms.items():
            if any(key[0] in ("replicates", *ABOUT_THE_STUDY) for layer in layers for key in layer):
                shared = ", ".join(("replicates", *ABOUT_THE_STUDY))
                raise InputError(f"arms.{name}: all arms share {shared}. Set those at the top.")

    def layers(self, arm: str, swept: Layer) -> list[Layer]:
        """Return the changes that make an arm at a sweep point, in order."""
        own = self.arms[arm]
        shared = {
            key: value
            for key, value in swept.items()
            if key[0] != "arms"
            and not any(key in layer or (*key, "kind") in layer for layer in own)
            and not self._belongs_to_others(arm, key)
        }
        # The arm goes first to make the tables that the sweep reaches into, and again to prevail over any *.
        again = [shared, *own] if shared else []
        return [self.settings, *own, *again, under(swept, "arms", arm)]

    def check_effect(self, merged: Mapping[str, Table], swept: Layer) -> None:
        """Refuse a set or swept key that no arm keeps, given each arm's tables at a sweep point."""
        for key in swept:
            if key[0] == "arms" and (len(key) < 3 or key[1] not in self.arms):
                raise InputError(f"sweep: write arms.NAME.KEY: {unknown('arm', dotted(key[1:2]), self.arms)}")
        shared = dict(leaves(as_changes({key: value for key, value in swept.items() if key[0] != "arms"})))
        edits: list[tuple[Key, Layer, list[Table]]] = [
            ((), self.settings, list(merged.values())),
            (("sweep",), shared, list(merged.values())),
            *((("arms", arm), own, [merged[arm]]) for arm, (_, own) in self.arms.items()),
        ]
        # A key may well do nothing at a point, or in a study, that disables its table on purpose.
        disables = any(key[-1] == "enabled" for layer in (swept, *(each[1] for each in edits)) for key in layer)
        for start, layer, where in edits:
            for key, value in layer.items():
                versions = (version for each in where for version in _by_broker(each))
                if not any(_holds(each if disables else in_force(each), key, value) for each in versions):
                    in_sweep = f"sweep.{dotted(key)}=[...] or " if swept and layer is not shared else ""
                    raise InputError(
                        f"{dotted((*start, *key))}: changing this does nothing, as its table is disabled, or "
                        f"the sweep, every arm or every broker replaces it. Set {in_sweep}arms.NAME.{dotted(key)}."
                    )

    def _belongs_to_others(self, arm: str, key: Key) -> bool:
        """Say whether a key lies in a stage, an event or the like that other arms add, and this one lacks."""
        family = key[: {"broker": 2, "brokers": 3}.get(key[0], 1)]
        always_there = family in (("users",), ("engines",)) and not self._tables.get(key[0])
        if as_broker(family) not in _NAMED_TABLES or always_there:
            return False
        table = key[: len(family) + 1]

        def adds(*layers: Layer) -> bool:
            start = family if table[-1] == "*" else table
            return any(each[: len(start)] == start for layer in layers for each in layer)

        has_it = _holds(self._tables, table, {}) or adds(self.settings, *self.arms[arm])
        return not has_it and any(adds(*layers) for layers in self.arms.values())


def _by_broker(tables: Table) -> list[Table]:
    """Return a scenario's tables once for each named broker, with its changes made to `[broker]`."""
    changed = [
        override({"broker": tables.get("broker", {})}, {"broker": own}) for own in tables.get("brokers", {}).values()
    ]
    return [tables | each for each in changed] or [tables]


def in_force(tables: Table) -> Table:
    """Return a scenario's tables without the keys of disabled ones, unless an event could enable them."""

    def pruned(table: Any) -> Any:
        if not isinstance(table, dict):
            return table
        kept = ("enabled", "base") if table.get("enabled") is False else table
        return {key: pruned(value) for key, value in table.items() if key in kept}

    return pruned(tables) | {key: tables.get(key) for key in ("broker", "brokers") if tables.get("events")}


def _holds(table: Any, key: Key, value: Any) -> bool:
    """Say whether a value is at a key. A name stands for the table of that kind, and {} for any table."""
    table = {"kind": table} if isinstance(table, str) and key else table
    if not isinstance(table, dict):
        return not key and (table is value or table == value)
    if not key:
        return value in ({}, table.get("kind"))
    return any(_holds(inner, key[1:], value) for name, inner in table.items() if key[0] in ("*", name))


@dataclass(frozen=True)
class Point:
    """The arms at one combination of the swept keys' values."""

    values: dict[str, Label]
    arms: dict[str, Scenario]


class Sweep:
    """Lists of values by key. The last key changes fastest. Without keys there is one point."""

    def __init__(self, table: Any, changes: Layer) -> None:
        """Read the table, and the changes to it from `--set`, where `sweep={}` clears it."""
        if not isinstance(table, Mapping):
            raise InputError('sweep: write a table of lists, such as "users.*.drift" = [0, 0.01].')
        self._values: dict[Key, Any] = dict(leaves(table))
        for key, values in changes.items():
            if key:
                self._values[(*split_key(key[0]), *key[1:])] = values
            elif values == {}:
                self._values.clear()
            else:
                raise InputError("sweep: name a key, as in sweep.steps=[10, 20], or clear it with sweep={}.")
        self._values = {key: _listed(key, values) for key, values in self._values.items()}
        self._labels = {dotted(key): _labels(key, values) for key, values in self._values.items()}
        self.size = prod(map(len, self._values.values()))

    def __iter__(self) -> Iterator[tuple[dict[str, Label], Layer]]:
        """Yield each point's labels by column, and its values by key."""
        both = (product(*each.values()) for each in (self._labels, self._values))
        for labels, values in zip(*both, strict=True):
            yield dict(zip(self._labels, labels, strict=True)), dict(zip(self._values, values, strict=True))

    def check_effect(self, points: Sequence[Mapping[str, Scenario]]) -> None:
        """Refuse a key with two values that give the same arms everywhere, given each point's arms."""
        states = [
            hash(repr([in_force(each.model_dump()) for each in arms.values()])) for arms in points if self._labels
        ]
        for name, labels in self._labels.items():
            by_label: dict[Label, list[int]] = {label: [] for label in labels}
            for (point, _), state in zip(self, states, strict=True):
                by_label[point[name]].append(state)
            seen: dict[tuple[int, ...], Label] = {}
            for label, own in by_label.items():
                if (earlier := seen.setdefault(tuple(own), label)) != label:
                    raise InputError(
                        f"sweep: {name}: {earlier!r} and {label!r} give the same runs. Either every arm sets "
                        "this key itself, or its table is disabled, or another swept key replaces it."
                    )


def labels_of(wanted: Mapping[str, Any], points: Sequence[Point]) -> dict[str, Label]:
    """Return some swept keys' values as they stand in the tables, given them as a scenario writes them."""
    found = {}
    for key, value in leaves(wanted):
        if not points[0].values:
            raise InputError("it names a sweep point, but nothing is swept. Add a [sweep], or disable the contrast.")
        name = dotted((*split_key(key[0]), *key[1:]))
        if name not in points[0].values:
            raise unknown("swept key", name, points[0].values)
        labels = list(dict.fromkeys(point.values[name] for point in points))
        matches = [each for each in labels if each in (value, as_label(value))]
        if not matches:
            raise InputError(f"{name} is never {value!r}. Choices: {', '.join(map(str, labels))}.")
        found[name] = matches[0]
    return found


def as_label(value: Any) -> str:
    """Return a value as text for a table: itself, or its JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def _listed(key: Key, values: Any) -> list[Any]:
    if key[0] in ("replicates", "analysis", "assumptions", "design", "sweep", "description"):
        raise InputError(f"sweep: {dotted(key)} belongs to the whole study, so it cannot be swept.")
    values = values if isinstance(values, list | tuple | range) else np.asarray(values).tolist()
    if not isinstance(values, list | tuple | range) or not values:
        raise InputError(f"sweep: {dotted(key)} needs a list of values, such as [0, 0.1], but is {values!r}.")
    return list(values)


def _labels(key: Key, values: list[Any]) -> list[Label]:
    """Return values of one type, which can share a column."""
    types = {float if isinstance(value, float) else type(value) for value in values}
    labels: list[Label]
    if types in ({bool}, {int}):
        labels = values
    elif types <= {int, float}:
        labels = list(map(float, values))
    else:
        labels = list(map(as_label, values))
    if len(set(labels)) < len(labels):
        raise InputError(f"sweep: {dotted(key)} lists a value twice. For repeats, raise replicates.")
    return labels
