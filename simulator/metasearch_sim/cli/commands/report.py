"""`metasearch-sim report`."""

from pathlib import Path
from typing import Annotated

import typer

from metasearch_sim.cli.options import Plugins


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A results folder.")],
    paper: Annotated[
        Path | None,
        typer.Option(
            metavar="FOLDER", help="Also write LaTeX tables, figures and methods here. Needs the paper extra."
        ),
    ] = None,
    plugins: Plugins = None,
) -> None:
    """Write report.html again, from the tables in a results folder."""
    from metasearch_sim.broker.plugins import load
    from metasearch_sim.reporting.api import report

    load(plugins or (), packages=())
    typer.echo(f"The report is {report(folder, paper)}")
    if paper is not None:
        typer.echo(f"The files for a paper are in {paper}. To see them together, compile preview.tex there.")
