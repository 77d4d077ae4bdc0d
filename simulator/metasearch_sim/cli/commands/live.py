"""`search`, `serve` and `view`, which let a person try a scenario."""

import time
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from typing import Annotated

import typer

from metasearch_agents.core.errors import InputError
from metasearch_sim.cli.options import Force, Live, Replay, ScenarioOptions

Step = Annotated[int, typer.Option(metavar="N", help="The step whose events are in force.")]


def search_command(
    chosen: ScenarioOptions,
    query: Annotated[str | None, typer.Argument(metavar="[QUERY]", help="Any text.")] = None,
    queries: Annotated[Path | None, typer.Option(metavar="FILE", help="Many queries, in place of QUERY.")] = None,
    runs: Annotated[Path | None, typer.Option(metavar="FOLDER", help="Write each engine's run of them here.")] = None,
    replay: Replay = None,
    force: Force = False,
    page: Annotated[int, typer.Option(min=1, metavar="N", help="Which page of the merged list.")] = 1,
    step: Step = 1,
    live: Live = False,
) -> None:
    """Send one query through a scenario's broker and print the results, or many to its engines and write runs."""
    from metasearch_sim.live.remote.replies import as_text
    from metasearch_sim.live.serving.runs import write_runs
    from metasearch_sim.live.serving.service import SearchService
    from metasearch_sim.model.background import wait_for
    from metasearch_sim.reporting.wording import printable

    if queries and runs and (query, page, step) == (None, 1, 1):
        lines, whole = write_runs(chosen.study().runs[0].scenario, queries, runs, live, replay, force)
        typer.echo("\n".join(map(printable, lines)))
        raise typer.Exit(0 if whole else 1)
    if query is None or queries or runs or replay:
        raise InputError("give either a QUERY, with any --page and --step, or --queries FILE --runs FOLDER.")
    if not query.strip():
        raise InputError("the query is empty. Give some words, in quotes.")
    service = SearchService(chosen.study().runs[0].scenario, live, step, wait_for_hosts=True)
    answer = wait_for(service.search(as_text(query)))
    wait_for(service.close())
    for line in answer.lines(page, service.settings.page, service.examples):
        typer.echo(printable(line))
    if not answer.answered:
        raise typer.Exit(1)


def serve_command(
    chosen: ScenarioOptions,
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes any free port.")] = 8888,
    host: Annotated[str, typer.Option(help="The address to listen on. There is no login.")] = "127.0.0.1",
    step: Step = 1,
    live: Live = False,
) -> None:
    """Serve a scenario's broker and each of its engines, as a search page and in SearXNG's JSON format."""
    from metasearch_sim.live.serving.server import serving
    from metasearch_sim.live.serving.service import SearchService
    from metasearch_sim.model.background import wait_for

    if not host.strip():  # which would mean every interface
        raise InputError("--host is empty. Leave it out to listen on 127.0.0.1.")
    study = chosen.study()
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


def view_command(
    chosen: ScenarioOptions,
    arm: Annotated[str | None, typer.Option(metavar="NAME", help="Left out: the first contrast's.")] = None,
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="0 takes a free one.")] = 8765,
    live: Live = False,
) -> None:
    """Watch an arm beside its baseline in the browser, a day at a time. Needs the viz extra."""
    from metasearch_sim.live.viewer import server as view_server

    view_server.configure()

    from metasearch_sim.live.viewer.page import page
    from metasearch_sim.live.viewer.pairs import pairs_of
    from metasearch_sim.study.servers import grant

    study = chosen.study()
    pairs = pairs_of(study, arm, live)
    access = grant((side for pair in pairs.values() for side in pair.sides.values()), live)
    view_server.serve(page(study.name, pairs, access), port)
