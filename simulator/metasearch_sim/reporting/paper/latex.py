"""Text and tables as LaTeX. They need the packages booktabs and tabularx."""

import re
import unicodedata
from itertools import groupby

from metasearch_sim.reporting.tables import Table
from metasearch_sim.reporting.wording import printable

_ROWS_PER_FLOAT = 24
_LETTERS_PER_COLUMN = 56
_ACCENTS = "\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327"
_COMMANDS = {
    **{sign: f"\\{sign}" for sign in "#$%&{}"},
    **{sign: f"{{{sign}}}" for sign in "[]*"},  # after the end of a row they would be its arguments
    **{letter: letter for letter in "ßæÆøØłŁ"},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "|": r"\textbar{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    '"': r"\texttt{\char34}",
    "`": r"\texttt{\char18}",
    "_": r"\_\allowbreak{}",
    "/": r"/\allowbreak{}",
    "\u2068": "",
    "\u2069": "",
    "“": "``",
    "”": "''",
    "‘": "`",
    "’": "'",
    "–": "--",
    "—": "---",
    "…": r"\dots{}",
    "†": r"\dag{}",
    "×": r"$\times$",
    "·": r"$\cdot$",
    "±": r"$\pm$",
    "−": "$-$",
    "²": "$^2$",
    "≤": r"$\le$",
    "≥": r"$\ge$",
    "‖": r"$\|$",
    "Σ": r"$\Sigma$",
    "α": r"$\alpha$",
    "β": r"$\beta$",
    "γ": r"$\gamma$",
    "φ": r"$\phi$",
}


def escaped(text: object) -> str:
    """Return LaTeX that prints a text as it is.

    XeLaTeX and LuaLaTeX get letters outside the Latin script as they are. pdfLaTeX, which would stop at them,
    prints their code points.
    """
    pieces = []
    for known, run in groupby(printable(text), _is_known):
        letters = "".join(run)
        if known:
            letters = "".join(_COMMANDS.get(letter, letter) for letter in letters.replace("--", "-\0-"))
            letters = re.sub(r"(?<=[a-z]\.)(?=[a-z])", r"\\allowbreak{}", letters.replace("\0", "{}"))
            pieces.append(re.sub(r"(?<![^\s(])-(?=\d)", "$-$", letters))
        else:
            points = " ".join(f"U+{ord(letter):04X}" for letter in letters)
            pieces.append(rf"\ifdefined\Umathcode{{}}{letters}\else{{[{points}]}}\fi{{}}")
    return "".join(pieces)


def floats(table: Table) -> str:
    """Return a table as one float across the page, or as several if it is long."""
    columns = [name for name in table.rows[0] if name not in table.minor]
    widths = {name: max(len(str(cell)) for cell in (name, *(row[name] for row in table.rows))) for name in columns}
    wrapped = [name for name in columns if name not in table.numeric and widths[name] > 10]
    letters = sum(widths.values()) + 2 * len(columns)
    plain = {name: "r" if name in table.numeric else "l" for name in columns}
    if letters > 2 * _LETTERS_PER_COLUMN and wrapped:
        layout = "".join(r">{\raggedright\arraybackslash}X" if name in wrapped else plain[name] for name in columns)
        begin, end = rf"\begin{{tabularx}}{{\linewidth}}{{{layout}}}", r"\end{tabularx}"
    else:
        begin, end = rf"\begin{{tabular}}{{{''.join(plain.values())}}}", r"\end{tabular}"
    kind, lines = "table*" if letters > _LETTERS_PER_COLUMN else "table", []
    for first in range(0, len(table.rows), _ROWS_PER_FLOAT):
        rows = [[row[name] for name in columns] for row in table.rows[first : first + _ROWS_PER_FLOAT]]
        header, *body = (" & ".join(map(escaped, cells)) + r" \\" for cells in (columns, *rows))
        caption = rf"\caption{{{escaped(table.caption)}}}\label{{tab:{table.name}}}"
        lines += [
            rf"\begin{{{kind}}}\centering\footnotesize\setlength{{\tabcolsep}}{{4pt}}",
            rf"\caption{{Table~\ref{{tab:{table.name}}}, continued.}}" if first else caption,
            *(begin, r"\toprule", header, r"\midrule", *body, r"\bottomrule", end),
            rf"\end{{{kind}}}",
        ]
    return "\n".join(lines)


def _is_known(letter: str) -> bool:
    """Say whether pdfLaTeX can set a letter in any font encoding."""
    parts = unicodedata.normalize("NFD", letter)
    accented = letter < "\u0180" and parts[0].isascii() and all(accent in _ACCENTS for accent in parts[1:])
    return letter in _COMMANDS or accented
