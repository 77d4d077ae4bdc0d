"""`metasearch-sim report`."""

from pathlib import Path
from typing import Annotated

import typer


def command(folder: Annotated[Path, typer.Argument(metavar="DIR", help="A results folder.")]) -> None:
    """Write report.html again, from the tables in a results folder."""
    from metasearch_sim.reporting.page import write_report

    typer.echo(f"The report is {write_report(folder)}")
