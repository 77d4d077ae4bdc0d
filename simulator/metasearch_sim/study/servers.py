"""Granting a study the servers that it names, or a recording of them."""

from abc import abstractmethod
from collections.abc import Iterable
from pathlib import Path
from typing import Self

from metasearch_agents.core.errors import InputError
from metasearch_agents.engines.agent import EngineAgent
from metasearch_sim.model.access import Access
from metasearch_sim.model.scenario.schema import Scenario, numbered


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
