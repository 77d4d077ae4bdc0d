"""Tables for the terminal, Markdown and LaTeX."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from metasearch_agents.core.errors import unknown

STYLES = ("text", "markdown", "latex")

_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "*": "{*}"} | {
    each: f"\\{each}" for each in "&%$#_{}"
}


@dataclass(frozen=True)
class Table:
    """Rows of text under a header, and a note that says how to read them."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str

    def render(self, style: str = "text") -> str:
        """Return the table in one of `STYLES`. LaTeX needs the package booktabs."""
        cells = [self.header, *self.rows]
        if style == "text":
            widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
            return "\n".join([*("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells), "", self.note])
        if style == "markdown":
            head, *body = ("| " + " | ".join(map(_markdown, row)) + " |" for row in cells)
            return "\n".join([head, "|---" * len(self.header) + "|", *body, "", _markdown(self.note)])
        if style == "latex":
            head, *body = (" & ".join(map(_latex, row)) + r" \\" for row in cells)
            start = [r"\begin{table}", r"\centering", rf"\caption{{{_latex(self.note)}}}"]
            start += [rf"\begin{{tabular}}{{{'l' * len(self.header)}}}", r"\toprule", head, r"\midrule"]
            return "\n".join([*start, *body, r"\bottomrule", r"\end{tabular}", r"\end{table}"])
        raise unknown("format", style, STYLES)


def _markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", " ".join(text.split()))


def _latex(text: str) -> str:
    escaped = "".join(_LATEX.get(letter, letter) for letter in " ".join(text.split()))
    return re.sub(r"(?<!\S)-(?=\d)", "$-$", escaped)
