"""The registered parts that a study uses, what each says of itself, and which are not ours."""

import hashlib
import inspect
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from typing import Any

from metasearch_agents.core.registry import REGISTRY, summary
from metasearch_sim.broker.plugins import BUILT_IN
from metasearch_sim.model.scenario.overrides import override
from metasearch_sim.model.scenario.schema import Scenario

Table = Mapping[str, Any]


def describe_parts(scenarios: Iterable[Table]) -> dict[str, dict[str, Any]]:
    """Describe each registered part of some dumped scenarios, by `family name`.

    Each has a `summary` and `sources`. A measure also has the words for its `columns`, by table and name.
    """
    parts: dict[str, dict[str, Any]] = {}
    for family, name in dict.fromkeys(part for scenario in scenarios for part in parts_of(scenario)):
        if cls := REGISTRY[family].get(name):
            part = parts[f"{family} {name}"] = {"summary": summary(cls), "sources": sources(cls)}
            if family == "measure":
                part["columns"] = {
                    table: {column: words._asdict() for column, words in own.items()}
                    for table, own in cls.declared().items()
                }
    return parts


def sources(cls: type) -> list[str]:
    """Return the works that a part cites.

    Each is a paragraph that starts with `Source:`, in its docstring or, if that has none, in its module's.
    """
    for docstring in (cls.__doc__, getattr(inspect.getmodule(cls), "__doc__", None)):
        if found := re.findall(r"^Source:(.+?)(?=\n\n|\nSource:|\Z)", inspect.cleandoc(docstring or ""), re.M | re.S):
            return [" ".join(source.split()) for source in found]
    return []


def brokers_of(scenario: Table) -> Table:
    """Return a dumped scenario's named brokers, or else the one called `broker`."""
    return scenario.get("brokers") or {"broker": scenario["broker"]}


def parts_of(scenario: Table) -> Iterator[tuple[str, str]]:
    """Yield the family and name of each part that a dumped scenario uses, even if only after a `set` event."""
    written = brokers_of(scenario)
    brokers = list(written.values())
    for event in scenario["events"].values():
        if event["enabled"] and event["kind"] == "set":
            for name, own in written.items():
                changes = event["broker"] | event.get("brokers", {}).get(name, {})
                brokers.append(override({"broker": own}, {f"broker.{key}": changes[key] for key in changes})["broker"])
    cohorts = [cohort for cohort in scenario["users"].values() if cohort["count"]]
    families = {
        "world": [scenario["world"]],
        "clicks": [cohort["clicks"] for cohort in cohorts],
        "behaviour": [cohort["behaviour"] for cohort in cohorts],
        "drift_rule": [cohort.get("drift_rule") for cohort in cohorts if cohort["drift"]],
        **{family: scenario[f"{family}s"].values() for family in ("engine", "expert", "event", "measure")},
        "dynamics": [*scenario.get("dynamics", {}).values(), scenario.get("opinions")],
        "publisher": scenario.get("publishers", {}).values(),
        "routing": [scenario.get("routing")],
        "selector": [broker["select"] for broker in brokers],
        "merge": [broker["merge"] for broker in brokers],
        "personaliser": [{"kind": name} | each for broker in brokers for name, each in broker["personalise"].items()],
    }
    for family, specs in families.items():
        for spec in specs:
            yield from ((family, each["kind"]) for each in layers(spec))


def layers(spec: Table | str | None) -> Iterator[Table]:
    """Yield a dumped part and the bases that it builds on, leaving out any that is disabled or has a count of 0."""
    while spec:
        spec = {"kind": spec} if isinstance(spec, str) else spec
        if spec.get("enabled", True) and spec.get("count", 1) and "kind" in spec:
            yield spec
        spec = spec.get("base")


def outside_parts(scenario: Scenario) -> dict[tuple[str, str], type]:
    """Return, by family and name, the plug-ins named anywhere in the scenario, even in an event's changes."""
    outside = {
        (family, name): cls for family, own in REGISTRY.items() for name, cls in own.items() if cls not in BUILT_IN
    }
    text = json.dumps(scenario.model_dump(mode="json")) if outside else ""
    return {key: cls for key, cls in outside.items() if json.dumps(key[1]) in text}


@cache
def code_hash(cls: type) -> str:
    """Return the SHA-256 of the source of a class's methods, which Python keeps even for a notebook's."""
    return hashlib.sha256("".join(_sources(cls)).encode()).hexdigest()


def _sources(cls: type) -> Iterator[str]:
    methods: list[Any] = [each for each in vars(cls).values() if inspect.isfunction(each)]
    wrapped = [each for method in methods for each in inspect.getclosurevars(method).nonlocals.values()]
    for function in filter(inspect.isfunction, methods + wrapped):
        with suppress(OSError):  # typed at a prompt
            yield inspect.getsource(function)
