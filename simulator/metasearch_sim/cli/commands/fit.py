"""`metasearch-sim fit`."""

from pathlib import Path
from typing import Annotated

import typer

from metasearch_sim.cli.run_options import ColumnNames, parse_columns


def command(
    logs: Annotated[list[Path], typer.Argument(metavar="LOG...", help="The files of one click log.")],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the habits here, and a page of figures beside them.")
    ] = None,
    test: Annotated[
        list[Path] | None,
        typer.Option(metavar="LOG", help="Score on this log, not on a held-out quarter. May be repeated."),
    ] = None,
    qrels: Annotated[Path | None, typer.Option(metavar="FILE", help="Judgements of the log's results.")] = None,
    topics: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Queries' ids and text, to match the log to the judgements.")
    ] = None,
    column: ColumnNames = None,
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="pbm, ubm, dcm, sdbn or dbn; left out, the scores decide.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace a file that is not as fit left it.")] = False,
) -> None:
    """Fit users' habits to a click log."""
    from metasearch_sim.offline.fitting.api import fit

    columns = parse_columns(column)
    typer.echo(fit(logs, out, test=test or None, qrels=qrels, topics=topics, columns=columns, model=model, force=force))
    if out is None:
        typer.echo("\nGive --out habits.toml to keep these habits.")
    else:
        from metasearch_sim.offline.fitting.page import beside

        typer.echo(f"\nThe habits are in {out}. Give a cohort: habits = '{out}'")
        typer.echo(f"Every number, and real against simulated behaviour: {beside(out)}")
