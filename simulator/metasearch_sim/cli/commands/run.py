"""`metasearch-sim run`."""

from typing import Annotated, Literal

import typer

from metasearch_sim.cli import options


def command(
    context: typer.Context,
    scenario: options.ScenarioName,
    out: options.Out = None,
    force: options.Force = False,
    resume: options.Resume = False,
    format: Annotated[
        Literal["parquet", "csv"] | None, typer.Option(help="The tables' format. Left out: parquet.")
    ] = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    live: options.Live = False,
    replay: options.Replay = None,
    seed: options.Seed = None,
    settings: options.Settings = None,
    plugins: options.Plugins = None,
    download: options.Download = False,
) -> None:
    """Run a scenario, and write its results to a folder."""
    from metasearch_sim.cli.experiment import conduct_in_view

    conduct_in_view(context.params, {})
