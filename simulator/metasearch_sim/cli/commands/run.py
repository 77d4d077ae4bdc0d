"""`metasearch-sim run`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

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


class Format(StrEnum):
    parquet = "parquet"
    csv = "csv"


def command(
    scenario: ScenarioName,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Left out: a new folder under results/.")] = None,
    force: Force = False,
    resume: Resume = False,
    table_format: Annotated[
        Format | None, typer.Option("--format", help="The tables' format. Left out: parquet.")
    ] = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    live: Live = False,
    replay: Replay = None,
    seed: Seed = None,
    settings: Settings = None,
    plugins: Plugins = None,
    download: Download = False,
) -> None:
    """Run a scenario, and write its results to a folder."""
    from metasearch_sim.api import prepare
    from metasearch_sim.cli.summary import print_summary
    from metasearch_sim.cli.waiting import run_in_view
    from metasearch_sim.results.destination import Destination, latest_folder, new_folder
    from metasearch_sim.scenario.overrides import parse_settings

    study = prepare(scenario, parse_settings(settings or ()), seed, plugins or (), replay, download)
    usual = Path("results")
    folder = out.expanduser() if out else latest_folder(study, usual) if force or resume else None
    if folder is None:  # there is nothing to replace or carry on, and nor may there come to be
        folder, force, resume = new_folder(study, usual), force and resume, force and resume
    destination = Destination(folder, force, resume, table_format and table_format.value)  # type: ignore[arg-type]
    print_summary(run_in_view(study, destination, workers=workers, scheduler=scheduler, live=live, replay=replay))
    typer.echo(f"\nResults are in {folder}. Open {folder / 'report.html'} for the pictures.")
