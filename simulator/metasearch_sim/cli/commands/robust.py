"""`metasearch-sim robust`."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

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
    contrast: Annotated[str | None, typer.Option(metavar="NAME", help="Left out: each of them.")] = None,
    worlds: Annotated[
        int | None, typer.Option(metavar="N", help="Worlds in which all assumptions vary together. Left out: 20.")
    ] = None,
    force: Force = False,
    resume: Resume = False,
    workers: Workers = None,
    scheduler: Scheduler = None,
    live: Live = False,
    replay: Replay = None,
    download: Download = False,
    seed: Seed = None,
    settings: Settings = None,
    plugins: Plugins = None,
) -> None:
    """Rerun a study across what it merely assumes, and say whether each conclusion holds."""
    from metasearch_sim.api import prepare
    from metasearch_sim.cli.summary import print_summary
    from metasearch_sim.cli.waiting import run_in_view
    from metasearch_sim.results.destination import Destination, new_folder
    from metasearch_sim.robustness.plan import LOGGED, plan
    from metasearch_sim.robustness.tables import tables
    from metasearch_sim.scenario.overrides import parse_settings

    if out is None and (force or resume):
        raise InputError("--force and --resume need the folder to act on. Give it with --out.")
    study = prepare(scenario, parse_settings(settings or ()), seed, plugins or (), replay, download)
    planned = plan(study, contrast, worlds)
    folder = out.expanduser() if out else new_folder(replace(study, name=f"{study.name}-robust"), Path("results"))
    destination = Destination(folder, force, resume)
    typer.echo(f"Doing {len(planned.study.runs):,} runs.", err=True)
    options = {"workers": workers, "scheduler": scheduler, "live": live, "replay": replay}
    print_summary(run_in_view(planned.study, destination, derive=partial(tables, planned), tables=LOGGED, **options))
    typer.echo(f"\nResults are in {folder}. Open {folder / 'report.html'} for the specification curves.")
