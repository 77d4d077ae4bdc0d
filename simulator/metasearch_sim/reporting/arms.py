"""A study's arms in words: what the scenario says of each, and the settings in which they differ."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from metasearch_sim.reporting.runs import Runs
from metasearch_sim.reporting.wording import listed, named
from metasearch_sim.study.parts import brokers_of, layers

Tree = Mapping[str, Any]

_LONGEST_VALUE = 200
_GONE = object()


def arms_in_words(runs: Runs) -> dict[str, str]:
    """Return a sentence on each of several arms, from the first contrast's. Without an `about`, it gives settings."""

    def settings(arm: str) -> str:
        return _outline(runs.scenario(0, arm)) if arm == runs.arms[0] else difference(runs, arm, "it")

    return {arm: about(runs, arm) or settings(arm) for arm in runs.leading_arms if len(runs.arms) > 1}


def about(runs: Runs, arm: str) -> str:
    """Return the scenario's own sentence on an arm, if it has one."""
    return runs.scenario(0, arm).get("about", "")


def difference(runs: Runs, arm: str, subject: str = "") -> str:
    """Return a sentence on the settings in which an arm differs from the first."""
    sides = [runs.scenario(0, each) for each in (runs.arms[0], arm)]
    unused = ("about", "broker") if all(side.get("brokers") for side in sides) else ("about",)
    before, after = ({key: side[key] for key in side if key not in unused} for side in sides)
    changed = dict(_changes(before, after))
    said = [f"left out {key}" for key, value in changed.items() if value is _GONE]
    if kept := {key: value for key, value in changed.items() if value is not _GONE}:
        said.append(f"set {settings_in_words(kept)}")
    subject = subject or f"the arm {named(arm)}"
    return f"Compared with {named(runs.arms[0])}, {subject} {listed(said or ['changed nothing'])}."


def _changes(before: Tree, after: Tree, at: str = "") -> Iterator[tuple[str, Any]]:
    """Yield each dotted key that differs, with its new value. A part that is new, or of another kind, is one value."""
    for key in {**before, **after}:
        old, new = before.get(key), after.get(key, _GONE)
        if isinstance(old, Mapping) and isinstance(new, Mapping) and old.get("kind") == new.get("kind"):
            yield from _changes(old, new, f"{at}{key}.")
        elif old != new:
            yield at + key, new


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
