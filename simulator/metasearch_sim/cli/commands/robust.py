"""`metasearch-sim robust`."""

from typing import Annotated

import typer

from metasearch_sim.cli import options


def command(
    context: typer.Context,
    scenario: options.ScenarioName,
    out: options.Out = None,
    contrast: Annotated[str | None, typer.Option(metavar="NAME", help="Left out: each of them.")] = None,
    worlds: Annotated[
        int | None, typer.Option(metavar="N", help="Worlds in which all assumptions vary together. Left out: 20.")
    ] = None,
    force: options.Force = False,
    resume: options.Resume = False,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    live: options.Live = False,
    replay: options.Replay = None,
    download: options.Download = False,
    seed: options.Seed = None,
    settings: options.Settings = None,
    plugins: options.Plugins = None,
) -> None:
    """Rerun a study across what it merely assumes, and say whether each conclusion holds."""
    from metasearch_sim.api import design_keys
    from metasearch_sim.cli.experiment import conduct_in_view

    conduct_in_view(context.params, design_keys("robust", contrast=contrast, worlds=worlds))
