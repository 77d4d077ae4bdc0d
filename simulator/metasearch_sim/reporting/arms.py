"""A study's arms in words: what the scenario says of each, and the settings in which they differ."""

import json
from collections.abc import Container, Mapping
from typing import Any

from metasearch_sim.model.scenario.overrides import Key, leaves
from metasearch_sim.reporting.runs import Runs
from metasearch_sim.reporting.wording import listed, named
from metasearch_sim.study.parts import brokers_of, layers

Tree = Mapping[str, Any]

_LONGEST_VALUE = 200


def arms_in_words(runs: Runs) -> dict[str, str]:
    """Return a sentence on each of several arms, from the first contrast's. Without an `about`, it gives settings."""
    first, said = runs.arms[0], {}
    for arm in runs.leading_arms if len(runs.arms) > 1 else ():
        own = (
            _outline(runs.scenario(0, arm))
            if arm == first
            else f"Compared with {named(first)}, it {difference(runs, arm)}."
        )
        said[arm] = about(runs, arm) or own
    return said


def about(runs: Runs, arm: str) -> str:
    """Return the scenario's own sentence on an arm, if it has one."""
    return runs.scenario(0, arm).get("about", "")


def difference(runs: Runs, arm: str) -> str:
    """Return how an arm differs from the first, such as `added events.outage and set broker.page = 5`."""
    before, after = (dict(leaves(runs.scenario(0, each) | {"about": ""})) for each in (runs.arms[0], arm))
    added, gone = _only_in(after, before), _only_in(before, after)
    tables = {key[:end] for key in after for end in range(len(key))}
    gone += [key for key in before if _is_dropped_entry(key, before, after, tables)]
    implied = {(*part, "enabled") for part in added if after.get((*part, "enabled"))}
    implied |= {(*part, "kind") for part in added if after.get((*part, "kind")) == part[-1]}
    differing = {
        ".".join(key): value for key, value in after.items() if before.get(key) != value and key not in implied
    }
    said = [f"added {'.'.join(part)}" for part in added] + [f"left out {'.'.join(part)}" for part in gone]
    said += [f"set {settings_in_words(differing)}"] * bool(differing)
    return listed(said or ["changed nothing"])


def _outline(scenario: Tree) -> str:
    """Return a sentence on how each broker merges and personalises."""
    sentences = []
    for name, broker in brokers_of(scenario).items():
        stages = [part_in_words(each) for each in broker["personalise"].values() if each["enabled"]]
        subject = f"The broker {named(name)}" if scenario.get("brokers") else "The broker"
        merge = next(layers(broker["merge"]), {"kind": "rrf"})["kind"]
        personal = f"personalises by {listed(stages)}" if stages else "does not personalise"
        sentences.append(f"{subject} merges by {named(merge)}, and {personal}.")
    return " ".join(sentences)


def _only_in(keys: Mapping[Key, Any], others: Mapping[Key, Any]) -> list[Key]:
    """Return the parts among some keys that the others lack."""
    parts = [key[:-1] for key in keys if key[-1] == "kind" and key not in others]
    return [part for part in parts if part[:-1] not in parts]


def _is_dropped_entry(key: Key, before: Container[Key], after: Container[Key], tables: Container[Key]) -> bool:
    """Say whether a key has left a plain table that is still there, such as a cohort's interests."""
    return key not in after and key not in tables and key[:-1] in tables and (*key[:-1], "kind") not in before


def part_in_words(spec: Tree, omit: str = "") -> str:
    """Return a part's name with its parameters, and then those of the parts that it builds on."""
    words = []
    for layer in layers(spec):
        own = given({key: value for key, value in layer.items() if key not in ("kind", "enabled", "base", omit)})
        words.append(named(layer["kind"]) + f" ({settings_in_words(own)})" * bool(own))
    return " over ".join(words)


def given(values: Tree) -> Tree:
    return {key: value for key, value in values.items() if value not in (None, "", [], {})}


def settings_in_words(values: Tree) -> str:
    """Return `key = value, key = value`. A value that is a part is written as one."""
    said = []
    for key, value in values.items():
        if isinstance(value, Mapping) and "kind" in value:
            said.append(f"{key} = {part_in_words(value) or 'none'}")
        else:
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            said.append(f"{key} = {text}" if len(text) <= _LONGEST_VALUE else f"{key} as in the manifest")
    return ", ".join(said)
