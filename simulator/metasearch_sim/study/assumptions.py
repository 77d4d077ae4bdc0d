"""The `[assumptions]` table, with which a scenario changes, adds or drops what `robust` varies."""

from collections.abc import Mapping
from typing import Any

from metasearch_agents.core.assumptions import Plausible
from metasearch_agents.core.errors import InputError, unknown
from metasearch_sim.model.scenario.overrides import Key, leaves, split_key
from metasearch_sim.model.scenario.schema import Scenario
from metasearch_sim.study.document import blaming
from metasearch_sim.study.layers import Layer, dotted

Declared = dict[Key, Plausible | None]
"""Plausible values by key. None drops every assumption that starts with the key."""

_NOT_ASSUMED = ("description", "steps", "seed", "replicates", "measures", "log")


def read_assumptions(table: Any, changes: Layer) -> Declared:
    """Return what the table declares, with the changes from `--set`, where `assumptions={}` clears it."""
    if not isinstance(table, Mapping) or changes.get((), {}) != {}:
        raise InputError('assumptions: write a table, such as "users.*.clicks" = ["dbn", "perfect"].')
    entries: Layer = {}
    for key, value in [*([] if () in changes else leaves(table)), *changes.items()]:
        if key:
            key = (*split_key(key[0]), *key[1:])
            if key[-1] in ("low", "high") and len(key) > 1 and not isinstance(value, list | tuple | bool):
                ends = entries.get(key[:-1])
                key, value = key[:-1], (ends if isinstance(ends, dict) else {}) | {key[-1]: value}
            entries[key] = value
    return {key: _plausible(key, value) for key, value in entries.items()}


def _plausible(key: Key, value: Any) -> Plausible | None:
    with blaming(f"assumptions: {dotted(key)}"):
        tables = [name for name in Scenario.model_fields if name not in _NOT_ASSUMED]
        if key[0] not in ("*", *tables):
            raise unknown("table", key[0], tables)
        if value is False:
            return None
        if isinstance(value, dict):
            return Plausible(**value)
        if isinstance(value, list | tuple):
            return Plausible(among=tuple(value))
        raise InputError(f"write a list of values, {{ low = 0, high = 1 }}, or false to drop it, not {value!r}.")
