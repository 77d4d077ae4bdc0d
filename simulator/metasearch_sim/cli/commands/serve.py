"""`metasearch-sim serve`."""

import time
from contextlib import AsyncExitStack, suppress
from typing import Annotated

import typer

from metasearch_sim.cli.options import Download, Live, Plugins, ScenarioName, Seed, Settings


def command(
    scenario: ScenarioName,
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes any free port.")] = 8888,
    host: Annotated[str, typer.Option(help="The address to listen on. There is no login.")] = "127.0.0.1",
    step: Annotated[int, typer.Option(metavar="N", help="The step whose events are in force.")] = 1,
    live: Live = False,
    download: Download = False,
    seed: Seed = None,
    settings: Settings = None,
    plugins: Plugins = None,
) -> None:
    """Serve a scenario's broker and each of its engines, as a search page and in SearXNG's JSON format."""
    from metasearch_agents.core.errors import InputError
    from metasearch_sim.live.serving.server import serving
    from metasearch_sim.live.serving.service import SearchService
    from metasearch_sim.model.background import wait_for
    from metasearch_sim.model.scenario.overrides import parse_settings
    from metasearch_sim.study.api import prepare

    if not host.strip():  # which would mean every interface
        raise InputError("--host is empty. Leave it out to listen on 127.0.0.1.")
    study = prepare(scenario, parse_settings(settings or ()), seed, plugins or (), download=download)
    service = SearchService(study.runs[0].scenario, live, step)
    stack = AsyncExitStack()
    address = wait_for(stack.enter_async_context(serving(service, host, port)))
    with suppress(KeyboardInterrupt):
        typer.echo(
            f"Serving {study.name} at {address} until Ctrl-C. Open that in a browser, or ask for JSON:\n"
            f"  Merged:     {(address / 'search').with_query(q=service.examples[0], format='json')}\n"
            f"  One engine: {address}/engines/NAME/search, for {', '.join(service.engines)}"
        )
        while True:
            time.sleep(3600)
    wait_for(stack.aclose())
