"""A table of findings, which the report shows as HTML and `--paper` writes as LaTeX."""

from dataclasses import dataclass
from typing import Any

MOST_ROWS = 200


@dataclass(frozen=True)
class Table:
    """Rows of text by column.

    Attributes:
        name: Its file's name in a paper's folder.
        numeric: The columns that hold numbers.
        minor: The columns for which a paper has no room.
    """

    name: str
    rows: list[dict[str, Any]]
    numeric: list[str]
    caption: str
    minor: tuple[str, ...] = ()
