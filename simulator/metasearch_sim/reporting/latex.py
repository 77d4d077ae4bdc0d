"""Text as LaTeX."""

import re
import unicodedata
from itertools import groupby

from metasearch_sim.reporting.wording import printable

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


def _is_known(letter: str) -> bool:
    """Say whether pdfLaTeX can set a letter in any font encoding."""
    parts = unicodedata.normalize("NFD", letter)
    accented = letter < "\u0180" and parts[0].isascii() and all(accent in _ACCENTS for accent in parts[1:])
    return letter in _COMMANDS or accented
