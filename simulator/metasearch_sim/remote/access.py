"""Granting a study the servers that it names, or a recording of them."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from yarl import URL

from metasearch_agents.core.errors import InputError
from metasearch_sim.remote.endpoint import Endpoint
from metasearch_sim.remote.hosts import Host, host_of
from metasearch_sim.remote.recording import open_recording
from metasearch_sim.scenario.schema import Scenario, numbered
from metasearch_sim.simulation.access import Access

if TYPE_CHECKING:
    from metasearch_sim.remote.client import Client


class Network:
    """The clients of a whole study. Its runs share them, and so share each host's limits and good replies."""

    def __init__(self, engines: list[tuple[str, Endpoint]]) -> None:
        from metasearch_sim.remote.client import Client

        sharing = defaultdict(list)
        for _, endpoint in engines:
            sharing[host_of(endpoint)].append(endpoint)
        hosts = {name: Host(endpoints) for name, endpoints in sharing.items()}
        self._clients = {
            (name, each.model_dump_json()): Client(name, each, hosts[host_of(each)]) for name, each in engines
        }

    def client(self, name: str, endpoint: Endpoint) -> "Client":
        """Return the client of one of the study's engines."""
        return self._clients[name, endpoint.model_dump_json()]


def grant(scenarios: Iterable[Scenario], live: bool = False, replay: str | Path | None = None) -> Access:
    """Return the access that some scenarios need, or refuse them. This contacts nothing."""
    scenarios = list(scenarios)
    engines = _http_engines(scenarios)
    if live and replay is not None:
        raise InputError("give --live or --replay, not both.")
    if replay is not None:
        if not engines:
            raise InputError("--replay answers http engines, and this scenario has none.")
        open_recording(Path(replay))
        return Access(recording=Path(replay).absolute())
    if engines and not live:
        raise refusal(scenarios)
    return Access(Network(engines) if engines else None)


def refusal(scenarios: Iterable[Scenario]) -> InputError:
    """Return the error for scenarios that would contact servers without leave."""
    return InputError(
        f"this scenario would contact {', '.join(contacts(scenarios))}. Nothing was sent. "
        "Allow it with --live (live=True in Python), or run it from a recording with --replay DIR."
    )


def contacts(scenarios: Iterable[Scenario]) -> list[str]:
    """Return the hosts that `--live` would contact, each with the key that it would be sent."""
    return sorted(
        {
            str(URL(each.url).origin()) + (f" (with the key in {each.key_env})" if each.key_env else "")
            for _, each in _http_engines(scenarios)
        }
    )


def _http_engines(scenarios: Iterable[Scenario]) -> list[tuple[str, Endpoint]]:
    distinct = {id(scenario): scenario for scenario in scenarios}.values()
    return [
        (name, spec)
        for scenario in distinct
        for name, spec, _ in numbered(scenario.engines)
        if isinstance(spec, Endpoint)
    ]
