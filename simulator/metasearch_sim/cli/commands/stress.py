"""`metasearch-sim stress`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from metasearch_sim.cli.options import Download, Force, Live, Plugins, Replay, ScenarioName, Seed, Settings


def command(
    scenario: ScenarioName,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the results.")],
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
    force: Force = False,
    resume: Annotated[bool, typer.Option("--resume", help="Keep the finished runs, and do the rest.")] = False,
    workers: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="Runs at a time. Left out: one a core, if they are small."),
    ] = None,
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
    from metasearch_sim.cli.summary import print_sections
    from metasearch_sim.cli.waiting import run_in_view
    from metasearch_sim.results.destination import Destination
    from metasearch_sim.scenario.overrides import parse_settings
    from metasearch_sim.stress_testing.plan import plan
    from metasearch_sim.stress_testing.tables import tables

    study = prepare(scenario, parse_settings(settings or ()), seed, plugins or (), replay, download=download)
    planned, folder = plan(study, _names(merges), _names(attacks), breaking), out.expanduser()
    destination = Destination(folder, force, resume)
    results = run_in_view(
        planned.study, destination, workers=workers, live=live, replay=replay, derive=partial(tables, planned)
    )
    print_sections(sections(results))
    typer.echo(f"\nResults are in {folder}. Open {folder / 'report.html'} for the heat map.")


def _names(lists: list[str] | None) -> list[str]:
    return [name.strip() for each in lists or () for name in each.split(",")]
