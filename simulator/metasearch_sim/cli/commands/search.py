"""`metasearch-sim search`."""

from typing import TYPE_CHECKING, Annotated

import typer

from metasearch_sim.cli.options import Live, Plugins, ScenarioName, Seed, Settings

if TYPE_CHECKING:
    from collections.abc import Iterator

    from metasearch_sim.serving.desk import Answer, Desk


def command(
    scenario: ScenarioName,
    query: Annotated[str, typer.Argument(metavar="QUERY", help="Any text.")],
    page: Annotated[int, typer.Option(min=1, metavar="N", help="Which page of the merged list.")] = 1,
    step: Annotated[int, typer.Option(metavar="N", help="The step whose events are in force.")] = 1,
    live: Live = False,
    seed: Seed = None,
    settings: Settings = None,
    plugins: Plugins = None,
) -> None:
    """Send one query through a scenario's broker. Print the merged results, and how each engine did."""
    from metasearch_agents.core.errors import InputError
    from metasearch_sim.api import prepare
    from metasearch_sim.remote.replies import as_text
    from metasearch_sim.reporting.wording import printable
    from metasearch_sim.scenario.overrides import parse_settings
    from metasearch_sim.serving.desk import Desk
    from metasearch_sim.simulation.background import wait_for

    if not query.strip():
        raise InputError("the query is empty. Give some words, in quotes.")
    study = prepare(scenario, parse_settings(settings or ()), seed, plugins or ())
    desk = Desk(study.runs[0].scenario, live, step, patient=True)
    answer = wait_for(desk.search(as_text(query)))
    wait_for(desk.close())
    for line in _lines(desk, answer, page):
        typer.echo(printable(line))
    if not answer.heard:
        raise typer.Exit(1)


def _lines(desk: "Desk", answer: "Answer", page: int) -> "Iterator[str]":
    from metasearch_agents.messages.lists import Status
    from metasearch_sim.serving.desk import explain

    if answer.borrowed:
        yield f"Simulated engines answered the nearest query that they know: {answer.borrowed}"
    first = (page - 1) * desk.settings.page
    for rank, (hit, score, ranks) in enumerate(desk.results(answer, first, desk.settings.page), first + 1):
        yield f"{rank:>3}. {hit.title or hit.id or hit.url}"
        yield f"     {hit.url}"
        yield f"     {score:.3f} from {', '.join(f'{engine} #{place}' for engine, place in ranks.items())}"
    if not answer.heard:
        yield "No engine answered."
    elif len(answer.docs) <= first:
        yield f"No results on page {page}. The world's queries are like: {'; '.join(desk.examples)}"
    yield ""
    width = max(map(len, desk.engines))
    for number, engine in enumerate(desk.engines):
        status = answer.status[number]
        took = f"{answer.elapsed[number] * 1000:,.0f} ms" if status <= Status.FAILED else ""
        yield f"{engine:<{width}}  {took:>8}  {explain(status, answer.problems.get(engine, ''))}"
