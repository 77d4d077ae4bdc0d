"""Granting a study the servers that it names, or a recording of them."""

from abc import abstractmethod
from collections.abc import Iterable
from pathlib import Path
from typing import Self

import polars as pl

from metasearch_agents.core.errors import InputError
from metasearch_agents.engines.agent import EngineAgent
from metasearch_sim.results.folder import Results, load
from metasearch_sim.scenario.schema import Scenario, numbered
from metasearch_sim.simulation.access import Access, Clients


class ServerTable(EngineAgent.Params):
    """The table of an engine that contacts a server."""

    @property
    @abstractmethod
    def contact(self) -> str:
        """The host that would be contacted, and the key that it would be sent, in words."""

    @classmethod
    @abstractmethod
    def clients(cls, engines: list[tuple[str, Self]]) -> Clients:
        """Return the clients of some named engines. This contacts nothing."""


def grant(scenarios: Iterable[Scenario], live: bool = False, replay: str | Path | None = None) -> Access:
    """Return the access that some scenarios need, or refuse them. This contacts nothing."""
    scenarios = list(scenarios)
    engines = _server_engines(scenarios)
    if live and replay is not None:
        raise InputError("give --live or --replay, not both.")
    if replay is not None:
        if not engines:
            raise InputError("--replay answers http engines, and this scenario has none.")
        if "replies" not in load(replay):
            raise InputError(f"{replay} holds no replies. Give --replay the results of a run with --live.")
        return Access(recording=Path(replay).expanduser().absolute())
    if engines and not live:
        raise refusal(scenarios)
    return Access(engines[0][1].clients(engines) if engines else None)


def refusal(scenarios: Iterable[Scenario]) -> InputError:
    """Return the error for scenarios that would contact servers without permission."""
    return InputError(
        f"this scenario would contact {', '.join(contacts(scenarios))}. Nothing was sent. "
        "Allow it with --live (live=True in Python), or run it from a recording with --replay DIR."
    )


def contacts(scenarios: Iterable[Scenario]) -> list[str]:
    """Return the hosts that `--live` would contact, each with the key that it would be sent."""
    return sorted({table.contact for _, table in _server_engines(scenarios)})


def silent_engines(results: Results) -> str | None:
    """Return what to tell the user if, in some arm, a server failed every request. None if there is no such."""
    if "replies" not in results:
        return None
    silent = (
        results.scan("replies")
        .filter(~pl.col("status").is_in(["ok", "partial"]).any().over("engine", "arm", *results.manifest["sweep"]))
        .group_by("engine", maintain_order=True)
        .agg(pl.col("arm", "problem").first())
        .collect()
    )
    said = [f"engine {engine} never answered in arm {arm}: {problem}" for engine, arm, problem in silent.rows()]
    advice = "The figures say nothing of such an engine. Mend it or disable it, and run again with --force."
    return "\n".join([*said, advice]) if said else None


def _server_engines(scenarios: Iterable[Scenario]) -> list[tuple[str, ServerTable]]:
    distinct = {id(scenario): scenario for scenario in scenarios}.values()
    engines = (engine for scenario in distinct for engine in numbered(scenario.engines))
    return [(name, table) for name, table, _ in engines if isinstance(table, ServerTable)]
