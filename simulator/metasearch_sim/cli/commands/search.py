"""`metasearch-sim search`."""

from typing import TYPE_CHECKING, Annotated

import typer

from metasearch_sim.cli.options import Download, Live, Plugins, ScenarioName, Seed, Settings

if TYPE_CHECKING:
    from collections.abc import Iterator

    from metasearch_sim.live.serving.answers import Answer
    from metasearch_sim.live.serving.service import SearchService


def command(
    scenario: ScenarioName,
    query: Annotated[str, typer.Argument(metavar="QUERY", help="Any text.")],
    page: Annotated[int, typer.Option(min=1, metavar="N", help="Which page of the merged list.")] = 1,
    step: Annotated[int, typer.Option(metavar="N", help="The step whose events are in force.")] = 1,
    live: Live = False,
    download: Download = False,
    seed: Seed = None,
    settings: Settings = None,
    plugins: Plugins = None,
) -> None:
    """Send one query through a scenario's broker. Print the results, and what each engine added to their scores."""
    from metasearch_agents.core.errors import InputError
    from metasearch_sim.live.remote.replies import as_text
    from metasearch_sim.live.serving.service import SearchService
    from metasearch_sim.model.background import wait_for
    from metasearch_sim.model.scenario.overrides import parse_settings
    from metasearch_sim.reporting.wording import printable
    from metasearch_sim.study.api import prepare

    if not query.strip():
        raise InputError("the query is empty. Give some words, in quotes.")
    study = prepare(scenario, parse_settings(settings or ()), seed, plugins or (), download=download)
    service = SearchService(study.runs[0].scenario, live, step, wait_for_hosts=True)
    answer = wait_for(service.search(as_text(query)))
    wait_for(service.close())
    for line in _lines(service, answer, page):
        typer.echo(printable(line))
    if not answer.answered:
        raise typer.Exit(1)


def _lines(service: "SearchService", answer: "Answer", page: int) -> "Iterator[str]":
    from metasearch_sim.live.serving.answers import engine_reports

    if answer.nearest_query:
        yield f"Simulated engines answered the nearest query that they know: {answer.nearest_query}"
    first = (page - 1) * service.settings.page
    for rank, result in enumerate(service.results(answer, first, service.settings.page), first + 1):
        yield f"{rank:>3}. {result.hit.title or result.hit.id or result.hit.url}"
        yield f"     {result.hit.url}"
        yield f"     {result.score_in_words()}"
    if not answer.answered:
        yield "No engine answered."
    elif answer.total <= first:
        yield f"No results on page {page}. The world's queries are like: {'; '.join(service.examples)}"
    yield ""
    width = max(map(len, service.engines))
    for engine in engine_reports(service.engines, answer):
        yield f"{engine.name:<{width}}  {engine.time:>8}  {engine.status}"
