"""`metasearch-sim explain`."""

from pathlib import Path
from typing import Annotated

import typer


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A results folder.")],
    user: Annotated[int, typer.Option(metavar="N", help="A sampled user; the first is 0.")],
    step: Annotated[int, typer.Option(metavar="N", help="The day, from 1.")],
    arm: Annotated[str | None, typer.Option(metavar="NAME", help="Left out: the last arm.")] = None,
    replicate: Annotated[int, typer.Option(metavar="N", help="From 1.")] = 1,
    point: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=VALUE", help="A swept key's value; left out, its first. May be repeated."),
    ] = None,
) -> None:
    """Show why one user got one day's page, and what they did with it."""
    from metasearch_sim.model.scenario.overrides import parse_settings
    from metasearch_sim.reporting.explanation import explain

    typer.echo(explain(folder, user, step, arm=arm, replicate=replicate, point=parse_settings(point or ())))
