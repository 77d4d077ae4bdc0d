"""CSV and TSV text cut into cells, and CSV that is safe to open in a spreadsheet."""

import csv
import re
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import polars as pl

from metasearch_agents.core.errors import InputError
from metasearch_sim.formats.files import written_whole

LINE = "#line"
"""The column that says where each row starts in its file. Where there are no lines, it counts rows."""

Texts = TypeVar("Texts", pl.Expr, pl.Series)

_LONGEST_HEADER = 100_000
_SPARE_COLUMNS = 3
_OF_ANY_WIDTH: Any = {"has_header": False, "missing_columns": "insert", "extra_columns": "ignore"}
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


def restored(text: Texts) -> Texts:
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
    if quoted := text.find('"', start) >= 0:
        text = "\n" * skip + _standard_quotes(name, text[start:] + "\n", skip, separator, width)
    schema = {str(place): dtypes.get(place, pl.String) for place in range(width + _SPARE_COLUMNS)}
    rows = pl.scan_csv(data := text.encode(), separator=separator, skip_lines=skip, schema=schema, **_OF_ANY_WIDTH)
    overfull = pl.any_horizontal(pl.col(list(schema)[width:]).str.strip_chars() != "")
    cells = rows.select(*map(str, dtypes), overfull=overfull).with_row_index(LINE, skip + 1).collect(engine="streaming")
    if quoted:
        cells = cells.with_columns(pl.Series(LINE, _first_lines(data)[skip:][: len(cells)], pl.UInt32))
    for line in cells.filter("overfull")[LINE].head(1):
        fix = f"Quote any value with {separator!r} in it."
        raise InputError(f"{name}, line {line}: there are more values than the {width} columns. {fix}")
    return cells.drop("overfull")


def _first_lines(data: bytes) -> np.ndarray:
    """Return the line on which each row starts. A line break after an odd number of quotes is inside a value."""
    breaks, quotes = (np.flatnonzero(np.frombuffer(data, np.uint8) == ord(sign)) for sign in '\n"')
    return np.append(1, np.flatnonzero(quotes.searchsorted(breaks) % 2 == 0) + 2)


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
