"""Options of the commands that read runs and click logs: `fuse`, `tune` and `fit`."""

from enum import StrEnum
from typing import Annotated, Any

import typer

from metasearch_agents.core.errors import InputError

Orders = Annotated[
    list[str] | None,
    typer.Option("--order", metavar="RUN=ascending", help="For a run whose least score is its best. May be repeated."),
]
ColumnNames = Annotated[
    list[str] | None,
    typer.Option("--column", metavar="ROLE=NAME", help="Name a column of the log, as in doc=sku. May be repeated."),
]


class Style(StrEnum):
    """How a table is printed."""

    text = "text"
    markdown = "markdown"
    latex = "latex"


Format = Annotated[Style, typer.Option("--format", help="How to print the scores.")]


def parse_orders(orders: list[str] | None) -> dict[str, Any]:
    """Return what `--order` says of each run."""
    if any("=" not in each for each in orders or ()):
        raise InputError("--order takes a run's name and its order, as in dense=ascending.")
    return dict(each.rsplit("=", 1) for each in orders or ())


def parse_columns(columns: list[str] | None) -> dict[str, str]:
    """Return the name that `--column` gives for each role."""
    if any("=" not in each for each in columns or ()):
        raise InputError("--column takes a role and the name of its column, as in doc=sku.")
    return dict(each.split("=", 1) for each in columns or ())
