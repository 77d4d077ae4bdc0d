"""The `[sweep]` table: every combination of some keys' values."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import Any

import numpy as np

from metasearch_agents.core.errors import InputError, unknown
from metasearch_sim.model.scenario.overrides import Key, leaves, split_key
from metasearch_sim.model.scenario.schema import Scenario
from metasearch_sim.study.layers import Layer, dotted, in_force

Label = bool | int | float | str
"""A swept value as it stands in the tables."""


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
