"""CSV and TSV text cut into cells, and CSV that is safe to open in a spreadsheet."""

import csv
import re
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl

from metasearch_agents.core.errors import InputError
from metasearch_sim.formats.files import written_whole
from metasearch_sim.formats.threads import map_ahead

LINE = "#line"
"""The column that says where each row starts in its file. Where there are no lines, it counts rows."""

_LONGEST_HEADER = 100_000
_SPARE_COLUMNS = 3
_PIECE_CHARACTERS = 1 << 22
_FORMULA = r"'*\s*[=+\-@]"
"""How a formula starts. Leading apostrophes are included so that adding one can be undone."""


def write_csv(frame: pl.DataFrame | pl.LazyFrame, path: Path) -> None:
    """Write a UTF-8 CSV file, whole or not at all, with an apostrophe before any text that a spreadsheet would run."""
    names = pl.Series(frame.collect_schema().names(), dtype=pl.String)
    text = pl.selectors.string() | pl.selectors.categorical() | pl.selectors.enum()
    pattern, marked = f"^({_FORMULA})", "'${1}"
    safe = frame.lazy().with_columns(text.cast(pl.String).str.replace(pattern, marked))
    with written_whole(path) as temporary:
        safe.rename(dict(zip(names, names.str.replace(pattern, marked), strict=True))).sink_csv(temporary)


def restored(text: pl.Expr) -> pl.Expr:
    """Return text without the apostrophes that `write_csv` put before it."""
    return text.str.replace(f"^'({_FORMULA})", "${1}")


def first_rows(text: str, count: int, usual: str = ",") -> Iterator[tuple[int, str, list[str]]]:
    """Yield the number, a separator and the cells of each of the first lines, for each separator that it holds.

    A line is always read with the `usual` one too, since a table may have only one column.
    """
    for number, line in enumerate(islice(re.finditer(".*\n?", text), count), 1):
        for separator in "\t,;|" if line[0].strip() else "":
            quoting: Any = csv.QUOTE_NONE if separator == "\t" else csv.QUOTE_MINIMAL
            cells = csv.reader([line[0][:_LONGEST_HEADER]], delimiter=separator, skipinitialspace=True, quoting=quoting)
            if len(row := next(cells)) > 1 or separator == usual:
                yield number, separator, row


def read_cells(name: str, text: str, skip: int, separator: str, width: int, dtypes: Mapping[int, Any]) -> pl.DataFrame:
    """Return `LINE` and some of `width` columns, named by their places, for the rows after the first `skip` lines.

    `dtypes` has the places to read, each with `pl.String` or `pl.Categorical`.
    """
    start = sum(len(line[0]) for line in islice(re.finditer(".*\n?", text), skip))
    if text.find('"', start) >= 0:
        text, start = _standard_quotes(name, text[start:] + "\n", skip, separator, width), 0
    names = [str(place) for place in range(width + _SPARE_COLUMNS)]
    spare = names[width:]
    schema = {str(place): dtype for place, dtype in dtypes.items()} | dict.fromkeys(spare, pl.String)

    def parse(numbered: tuple[int, str]) -> pl.DataFrame:
        above, piece = numbered
        cells = pl.read_csv(
            f"{separator.join(names)}\n{piece}".encode(),
            separator=separator,
            columns=list(schema),
            schema_overrides=schema,
            infer_schema=False,
            truncate_ragged_lines=True,
        )
        cells = cells.with_columns((_first_lines(piece, len(cells)) + skip + above + 1).alias(LINE))
        for line in cells.filter(pl.any_horizontal(pl.col(spare).str.strip_chars() != ""))[LINE].head(1):
            raise InputError(
                f"{name}, line {line}: there are more values than the {width} columns. "
                f"Quote any value with {separator!r} in it."
            )
        return cells.drop(spare)

    return pl.concat(map_ahead(parse, _pieces(text, start)))


def _pieces(text: str, start: int) -> Iterator[tuple[int, str]]:
    """Yield one or more pieces of the text from `start`, cut between rows, each after the count of lines above it."""
    above = 0
    while True:
        stop = text.find("\n", start + _PIECE_CHARACTERS) + 1 or len(text)
        while text.find('"', start, stop) >= 0 and text.count('"', start, stop) % 2:  # it would cut a quoted value
            stop = text.find("\n", text.find('"', stop)) + 1
        yield above, text[start:stop]
        if stop == len(text):
            return
        above, start = above + text.count("\n", start, stop), stop


def _first_lines(piece: str, rows: int) -> pl.Series:
    """Return the line, from 0, on which each row starts. A quoted value may hold line breaks."""
    if '"' not in piece or piece.count("\n") == rows:
        return pl.int_range(rows, dtype=pl.UInt32, eager=True)
    quotes = pl.Series(piece.split("\n")).str.count_matches('"', literal=True)
    return ((quotes.cum_sum() - quotes) % 2 == 0).arg_true().head(rows)


def _standard_quotes(name: str, body: str, skip: int, separator: str, width: int) -> str:
    """Return the text with its quotes as RFC 4180 has them, the only way that polars reads.

    Spreadsheets quote TSV, but most programs do not. So where every line has a whole row's tabs, no quote joins
    lines, nor cells unless a line has more. One that does not enclose its cell is part of the text.
    """
    end = re.escape(separator) + "\n"
    inside = '[^"]*'
    if separator == "\t" and all(line.count("\t") >= width - 1 for line in body.split("\n") if line.strip()):
        inside = '[^"\n]*' if re.search(f"(?m)^(?:[^\t\n]*\t){{{width}}}[^\n]*\\S", body) else '[^"\t\n]*'
    quoted = f'"{inside}(?:""{inside})*"'

    def mended(match: re.Match[str]) -> str:
        if match["stray"] is None:
            return match["padded"] + match["end"] if match["padded"] else match[0]
        if separator != "\t" and match["stray"].lstrip().startswith('"'):
            line = skip + 1 + body.count("\n", 0, match.start())
            raise InputError(f'{name}, line {line}: a quote is not closed. Inside quotes, write " as "".')
        return '"' + match["stray"].replace('"', '""') + '"' + match["end"]

    sound = f'(?:(?:{quoted}|[^"{end}]*)[{end}]){{1,1000}}'
    return re.sub(f"{sound}|(?: *(?P<padded>{quoted}) *|(?P<stray>[^{end}]*))(?P<end>[{end}])", mended, body)
