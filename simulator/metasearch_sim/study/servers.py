"""The servers that a study names: access to them or to a recording, and which of them never answered."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Self

import polars as pl

from metasearch_agents.core.errors import InputError
from metasearch_agents.engines.agent import EngineAgent
from metasearch_sim.model.access import Access
from metasearch_sim.model.scenario.schema import Scenario, numbered
from metasearch_sim.study.results.folder import Results


class ServerTable(EngineAgent.Params):
    """The table of an engine that contacts a server."""

    @property
    @abstractmethod
    def contact(self) -> str:
        """The host that would be contacted, and the key that it would be sent, in words."""

    @classmethod
    @abstractmethod
    def access(cls, engines: list[tuple[str, Self]], recording: Path | None) -> Access:
        """Return access to a recording of some named engines, or without one to their servers."""


def grant(scenarios: Iterable[Scenario], live: bool = False, replay: str | Path | None = None) -> Access:
    """Return the access that some scenarios need, or refuse them. This contacts nothing."""
    scenarios = list(scenarios)
    engines = _server_engines(scenarios)
    if live and replay is not None:
        raise InputError("give --live or --replay, not both.")
    if replay is not None and not engines:
        raise InputError("--replay answers http engines, and this scenario has none.")
    if engines and not live and replay is None:
        raise refusal(scenarios)
    recording = None if replay is None else Path(replay).expanduser().absolute()
    return engines[0][1].access(engines, recording) if engines else Access()


def refusal(scenarios: Iterable[Scenario]) -> InputError:
    """Return the error for scenarios that would contact servers without permission."""
    return InputError(
        f"this scenario would contact {', '.join(contacts(scenarios))}. Nothing was sent. "
        "Allow it with --live (live=True in Python), or run it from a recording with --replay DIR."
    )


def contacts(scenarios: Iterable[Scenario]) -> list[str]:
    """Return the hosts that `--live` would contact, each with the key that it would be sent."""
    return sorted({table.contact for _, table in _server_engines(scenarios)})


def _server_engines(scenarios: Iterable[Scenario]) -> list[tuple[str, ServerTable]]:
    distinct = {id(scenario): scenario for scenario in scenarios}.values()
    engines = (engine for scenario in distinct for engine in numbered(scenario.engines))
    return [(name, table) for name, table, _ in engines if isinstance(table, ServerTable)]


def scenario_of(manifest: Mapping[str, Any], run: Mapping[str, Any]) -> dict[str, Any]:
    """Return every key of the scenario of a run, given its arm and its values of the swept keys."""
    points = (point for point in manifest["points"] if point["values"].items() <= run.items())
    return next(points, manifest)["scenario"][run["arm"]]


def silent_engines(results: Results) -> str | None:
    """Return what to tell the user if a server failed every request of an arm, or else None.

    An engine that an `outage` names from the first step to the last is meant to fail, and is left out.
    """
    if "replies" not in results:
        return None
    arms = results.scan("replies").group_by("engine", "arm", *results.manifest["sweep"], maintain_order=True)
    found = arms.agg(pl.first("problem"), answered=pl.col("status").is_in(["ok", "partial"]).any())
    said: dict[str, str] = {}
    for row in found.filter(answered=False).collect().iter_rows(named=True):
        if not _always_out(row["engine"], scenario_of(results.manifest, row)):
            said.setdefault(row["engine"], "engine {engine} never answered in arm {arm}: {problem}".format(**row))
    advice = "The figures say nothing of such an engine. Mend it or disable it, and run again with --force."
    return "\n".join([*said.values(), advice]) if said else None


def _always_out(engine: str, scenario: Mapping[str, Any]) -> bool:
    outages = (event for event in scenario["events"].values() if event["enabled"] and event["kind"] == "outage")
    lasting = (each for each in outages if each["start"] <= 1 and scenario["steps"] < (each["stop"] or float("inf")))
    return any(engine in (each["engines"] or ()) and each["rate"] == 1 for each in lasting)
