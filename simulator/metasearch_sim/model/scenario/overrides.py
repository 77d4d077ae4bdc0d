"""Changing a scenario's keys, from `--set`, an arm or a sweep."""

import math
import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from difflib import get_close_matches
from functools import lru_cache
from typing import Any

from metasearch_agents.core.errors import InputError, unknown
from metasearch_agents.core.parameters import Parameters
from metasearch_agents.core.registry import REGISTRY, OneOf, Spec
from metasearch_agents.users.cohort import Cohort
from metasearch_sim.broker.settings import BrokerSettings

Table = dict[str, Any]
Key = tuple[str, ...]

_PART = r"""\s*(?:"([^"]*)"|'([^']*)'|([^."']+?))\s*(?:\.|$)"""
_NAME_IS_KIND = (("dynamics",), ("events",), ("measures",), ("broker", "personalise"))
_MAY_BE_EMPTY = (("dynamics",), ("experts",), ("publishers",), ("events",), ("brokers",), ("broker", "personalise"))
_NAMED_BY_USER = (("users",), ("engines",), ("experts",), ("publishers",), ("brokers",))
_USUAL_KINDS = {"experts": "curator", "publishers": "steady"}


def split_key(dotted: str) -> Key:
    """Split `users.a.interests."cs.LG"` at the dots that are not quoted."""
    if not re.fullmatch(f"(?:{_PART})+", dotted):
        raise InputError(f"'{dotted}' is not a dotted key such as broker.merge.")
    return tuple("".join(groups) for groups in re.findall(_PART, dotted))


def parse_settings(settings: Iterable[str]) -> Table:
    """Read `KEY=VALUE` texts. A value is TOML, or else plain text."""
    parsed = {}
    for setting in settings:
        key, equals, text = setting.partition("=")
        if not equals:
            raise InputError(f"--set {setting}: write it as KEY=VALUE, such as steps=10.")
        try:
            parsed[key.strip()] = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            parsed[key.strip()] = text.strip()
    return parsed


def leaves(changes: Mapping[str, Any]) -> list[tuple[Key, Any]]:
    """Flatten changes into keys and values. Only the outermost keys are dotted: deeper ones may be categories."""

    def walk(key: Key, value: Any) -> Iterator[tuple[Key, Any]]:
        if isinstance(value, Mapping) and value:
            for name, inner in value.items():
                yield from walk((*key, name), inner)
        else:
            yield key, value

    return [leaf for dotted, value in changes.items() for leaf in walk(split_key(dotted), value)]


def override(document: Table, changes: Mapping[str, Any]) -> Table:
    """Return a copy of a scenario's tables with some keys changed.

    Tables merge key by key, and `*` stands for every name. `merge = "x"` means `{kind = "x"}`. A new kind drops
    the old one's parameters, so kinds are set first. `{}` empties the experts, the events and the like.
    """
    parts = _parts_by_key(*(cls.Params for family in REGISTRY.values() for cls in family.values()))
    flat = [
        ((*key, "kind") if isinstance(value, str) and key[-1] in parts else key, value)
        for key, value in leaves(changes)
    ]
    _check_new_names(document, flat)
    result = _copied(document)
    for key, _ in flat:  # stages run in the order written, so they are made in that order
        if key[0] == "brokers" and len(key) > 1 and key[1] != "*":  # brokers too
            _assign(result, (), key[:2], {}, parts)
        if (own := as_broker(key))[:2] == ("broker", "personalise") and len(own) > 2 and own[2] != "*":
            _assign(result, (), key[: len(key) - len(own) + 3], {}, parts)
    for key, value in sorted(flat, key=lambda leaf: len(leaf[0]) if leaf[0][-1] == "kind" else math.inf):
        _assign(result, (), key, value, parts)
    return result


def as_broker(key: Key) -> Key:
    """Return a key of `[brokers.NAME]` as the same key of `[broker]`, and any other as it is."""
    return ("broker", *key[2:]) if key[:1] == ("brokers",) and len(key) > 1 else key


def _copied(value: Any) -> Any:
    return {key: _copied(inner) for key, inner in value.items()} if isinstance(value, Mapping) else value


@lru_cache(maxsize=1)
def _parts_by_key(*registered: type[Spec]) -> dict[str, str | None]:
    """Return the default kind under each key that holds something registered, such as `merge` and `base`."""
    models: list[type[Parameters]] = [BrokerSettings, Cohort, *registered]
    fields = [(key, field) for model in models for key, field in model.model_fields.items()]
    return {"world": "generated", "network": "small-world"} | {
        key: mark.default for key, field in fields for mark in field.metadata if isinstance(mark, OneOf)
    }


def _assign(table: Table, at: Key, key: Key, value: Any, parts: dict[str, str | None]) -> None:
    name, rest = key[0], key[1:]
    if name == "*":
        if not table:
            raise InputError(f"{'.'.join(at + key)}: the * matches nothing, since {'.'.join(at)} is empty.")
        for each in list(table):
            _assign(table, at, (each, *rest), value, parts)
    elif not rest and value == {} and as_broker((*at, name)) in _MAY_BE_EMPTY:
        table[name] = {}
    elif rest or value == {}:
        inner = table.get(name)
        if not isinstance(inner, dict):
            inner = table[name] = {"kind": inner} if name in parts and isinstance(inner, str) else {}
        if rest:
            _assign(inner, (*at, name), rest, value, parts)
    else:
        if name == "kind" and at:
            usual = at[-1] if as_broker(at)[:-1] in _NAME_IS_KIND else _USUAL_KINDS.get(at[0]) or parts.get(at[-1])
            if table.get("kind", usual or value) != value:
                table.clear()
        table[name] = value


def _check_new_names(document: Table, flat: list[tuple[Key, Any]]) -> None:
    """Refuse a cohort, an engine or an expert that is more likely a misspelling than an addition."""
    given = {key[:3] for key, _ in flat}
    for key, _ in flat:
        known = document.get(key[0])
        if key[:1] not in _NAMED_BY_USER or len(key) < 3 or not isinstance(known, dict) or key[1] in (*known, "*"):
            continue
        looks_known = get_close_matches(key[1].casefold(), map(str.casefold, known), cutoff=0.85)
        if key[0] == "brokers" and looks_known:
            raise InputError(f"brokers: {unknown('broker', key[1], known)} To add one, give it a distinct name.")
        kind_given = key[0] == "brokers" or (*key[:2], "kind") in given
        if known and not kind_given and (looks_known or (*key[:2], "count") not in given):
            raise InputError(
                f"{key[0]}: {unknown('name', key[1], known)} To add one, give it a count and a distinct name."
            )
