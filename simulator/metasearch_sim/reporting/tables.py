"""A table for people to read, as text, Markdown, HTML or LaTeX. It imports nothing heavy."""

import html
import re
import textwrap
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from rich.cells import cell_len

from metasearch_agents.core.errors import unknown
from metasearch_sim.reporting.latex import escaped
from metasearch_sim.reporting.wording import printable

MOST_ROWS = 200
"""The rows that a report shows of one table."""

_LETTERS_OF_PROSE = 45
_ROWS_PER_FLOAT = 24
_LETTERS_PER_PAGE_COLUMN = 56


@dataclass(frozen=True)
class Table:
    """Rows under a header. In every style, each cell is shown as plain text.

    Attributes:
        caption: How to read the table. Text and Markdown keep its line breaks.
        title: A line above the table. In LaTeX, it starts the caption.
        name: Its file and its label in a paper's folder.
        numeric: The columns that HTML and LaTeX align on the right.
        minor: The columns that LaTeX leaves out, for want of room.
    """

    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    caption: str = ""
    title: str = ""
    name: str = ""
    numeric: Collection[str] = ()
    minor: Collection[str] = ()

    @classmethod
    def of(cls, records: Sequence[Mapping[str, object]], caption: str = "", **others: Any) -> "Table":
        """Return the table of some records that have the same keys."""
        header = list(records[0]) if records else []
        return cls(header, [[record[key] for key in header] for record in records], caption, **others)

    def render(self, style: str = "text") -> str:
        """Return the table as `text`, `markdown`, `html` or `latex`."""
        styles = {"text": self.text, "markdown": self._markdown, "html": self._html, "latex": self._latex}
        if style not in styles:
            raise unknown("format", style, styles)
        return styles[style]()

    def text(self, width: int | None = None) -> str:
        """Return the table in aligned columns. To fit a `width`, the widest columns are folded."""
        cells = self._cells()
        widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
        while width and sum(widths) + 2 * (len(widths) - 1) > width and max(widths) > 1:
            widths[widths.index(max(widths))] -= 1
        lines = [printable(self.title)] if self.title else []
        for row in cells:
            folded = map(_folded, row, widths)
            lines += ["  ".join(map(_padded, line, widths)).rstrip() for line in zip_longest(*folded, fillvalue="")]
        return "\n".join([*lines, "", *self._caption_lines()]).rstrip()

    def _cells(self) -> list[list[str]]:
        return [list(map(printable, row)) for row in (self.header, *self.rows)]

    def _caption_lines(self) -> list[str]:
        return [printable(line) for line in self.caption.split("\n") if line]

    def _markdown(self) -> str:
        header, *body = ("| " + " | ".join(map(_in_markdown, row)) + " |" for row in self._cells())
        table = "\n".join([header, "|---" * len(self.header) + "|", *body])
        return "\n\n".join([table, *map(_in_markdown, self._caption_lines())])

    def _html(self) -> str:
        prose = {column[0] for column in zip(*self._cells(), strict=True) if max(map(len, column)) > _LETTERS_OF_PROSE}
        kinds = dict.fromkeys(prose, ' class="prose"') | dict.fromkeys(self.numeric, ' class="number"')
        classes = [kinds.get(name, "") for name in self.header]

        def line(tag: str, row: list[str]) -> str:
            cells = (f"<{tag}{kind}>{html.escape(cell)}</{tag}>" for kind, cell in zip(classes, row, strict=True))
            return f"<tr>{''.join(cells)}</tr>\n"

        header, *body = self._cells()
        return f"<h3>{html.escape(self.title)}</h3>\n" * bool(self.title) + (
            f'<div class="scrolls" tabindex="0" role="region" aria-label="Table of {html.escape(self.name)}">\n'
            f"<table><thead>{line('th', header)}</thead><tbody>{''.join(line('td', row) for row in body)}</tbody>"
            f'</table></div>\n<p class="aside">{html.escape(self.caption)}</p>'
        )

    def _latex(self) -> str:
        """Return one float, or several if the table is long.

        It needs the package booktabs. A paper's table, which has a name, folds its words with tabularx if it is wide.
        """
        columns = [column for column in zip(*self._cells(), strict=True) if column[0] not in self.minor]
        # pdfLaTeX spells a letter that it lacks as U+ and its number.
        widths = [max(len(cell) + 6 * escaped(cell).count("U+") for cell in column) for column in columns]
        letters = sum(widths) + 2 * len(widths)
        folds = self.name and letters > 2 * _LETTERS_PER_PAGE_COLUMN
        layout = "".join(
            "r" if column[0] in self.numeric else r">{\raggedright\arraybackslash}X" if folds and width > 10 else "l"
            for column, width in zip(columns, widths, strict=True)
        )
        tabular, span = ("tabularx", r"{\linewidth}") if "X" in layout else ("tabular", "")
        kind = "table*" if letters > _LETTERS_PER_PAGE_COLUMN else "table"
        header, *body = (" & ".join(map(escaped, row)) + r" \\" for row in zip(*columns, strict=True))
        label = rf"\label{{tab:{self.name}}}" if self.name else ""
        caption, lines = escaped(". ".join(filter(None, (self.title, self.caption)))), []
        for first in range(0, len(body), _ROWS_PER_FLOAT):
            lines += [
                rf"\begin{{{kind}}}\centering\footnotesize\setlength{{\tabcolsep}}{{4pt}}",
                r"\caption{The table before, continued.}" if first else rf"\caption{{{caption}}}{label}",
                rf"\begin{{{tabular}}}{span}{{{layout}}}",
                *(r"\toprule", header, r"\midrule", *body[first : first + _ROWS_PER_FLOAT], r"\bottomrule"),
                rf"\end{{{tabular}}}",
                rf"\end{{{kind}}}",
            ]
        return "\n".join(lines)


def _folded(cell: str, width: int) -> list[str]:
    return [cell] if cell_len(cell) <= width else textwrap.wrap(cell, width, break_on_hyphens=False)


def _padded(cell: str, width: int) -> str:
    return cell + " " * (width - cell_len(cell))


def _in_markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", " ".join(text.split()))
