"""`metasearch-sim stress`."""

import json
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from metasearch_agents.core.errors import InputError
from metasearch_sim.cli.options import (
    Download,
    Force,
    Live,
    Plugins,
    Replay,
    Resume,
    ScenarioName,
    Scheduler,
    Seed,
    Settings,
    Workers,
)


def command(
    scenario: ScenarioName,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Left out: a new folder under results/.")] = None,
    merges: Annotated[
        list[str] | None,
        typer.Option("--merge", metavar="NAME,NAME", help="The merges to compare. Left out: the scenario's arms."),
    ] = None,
    attacks: Annotated[
        list[str] | None, typer.Option("--attack", metavar="NAME,NAME", help="Left out: the whole suite.")
    ] = None,
    breaking: Annotated[
        bool, typer.Option("--breaking", help="Also seek the least strength of each attack that costs 10%.")
    ] = False,
    search: Annotated[
        bool, typer.Option("--search", help="Also seek each merge's worst attack within a budget, and rank by it.")
    ] = False,
    bots: Annotated[
        float | None, typer.Option(metavar="SHARE", help="The budget's share of all searches. Left out: 0.1.")
    ] = None,
    engines: Annotated[
        float | None, typer.Option(metavar="SHARE", help="The budget's share of the engines. Left out: 0.34.")
    ] = None,
    fail_under: Annotated[
        float | None, typer.Option(metavar="NDCG", help="Exit with 1 if any merge's worst case is under this.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the summary as JSON, in place of the tables.")] = False,
    force: Force = False,
    resume: Resume = False,
    workers: Workers = None,
    scheduler: Scheduler = None,
    live: Live = False,
    download: Download = False,
    replay: Replay = None,
    seed: Seed = None,
    settings: Settings = None,
    plugins: Plugins = None,
) -> None:
    """Put merges through a suite of faults and attacks, and rank them by their worst case."""
    from metasearch_sim.api import prepare
    from metasearch_sim.cli.stress_summary import sections
    from metasearch_sim.cli.summary import print_tables
    from metasearch_sim.cli.waiting import in_view, run_in_view
    from metasearch_sim.execution import processes
    from metasearch_sim.reporting.wording import printable
    from metasearch_sim.results.destination import Destination, new_folder
    from metasearch_sim.scenario.overrides import parse_settings
    from metasearch_sim.stress_testing.api import StressFailed, check_gate, checked_budget
    from metasearch_sim.stress_testing.outputs import outputs, summary
    from metasearch_sim.stress_testing.plan import plan
    from metasearch_sim.stress_testing.trials import with_search

    if out is None and (force or resume):
        raise InputError("--force and --resume need the folder to act on. Give it with --out.")
    budget = checked_budget(search, bots, engines, fail_under)
    study = prepare(scenario, parse_settings(settings or ()), seed, plugins or (), replay, download=download)
    planned = plan(study, _names(merges), _names(attacks), breaking)
    folder = out.expanduser() if out else new_folder(replace(study, name=f"{study.name}-stress"), Path("results"))
    destination = Destination(folder, force, resume)
    with processes.Workers(workers) as pool:
        options: dict[str, Any] = {"workers": pool, "scheduler": scheduler}
        if budget:
            again = "--force" if force else "--resume"
            typer.echo(
                f"Searching. If the search is stopped, --out {folder} {again} carries on from its trials.", err=True
            )
            with in_view(destination, None, "Searching") as advance:
                planned = with_search(planned, budget, destination, on_steps=advance, **options)
        derive = partial(outputs, planned, folder, fail_under)
        results = run_in_view(planned.study, destination, live=live, replay=replay, derive=derive, **options)
    if as_json:
        typer.echo(json.dumps(summary(planned, results, results.manifest["finished"], fail_under), indent=2))
    else:
        print_tables(sections(results))
    typer.echo(f"\nResults are in {folder}. Open {folder / 'report.html'} for the heat map.", err=as_json)
    try:
        check_gate(planned, results, fail_under)
    except StressFailed as failure:
        typer.echo(printable(f"FAILED. {failure}"), err=True)
        raise typer.Exit(1) from None


def _names(lists: list[str] | None) -> list[str]:
    return [name.strip() for each in lists or () for name in each.split(",")]
