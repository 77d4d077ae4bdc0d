"""CSV and TSV text, cut into cells."""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

import polars as pl

from metasearch_agents.core.errors import InputError

LINE = "#line"
"""The column that says where each row starts in its file. Where there are no lines, it counts rows."""

_LONGEST_HEADER = 100_000
_SPARE_COLUMNS = 3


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


def read_cells(name: str, text: str, skip: int, separator: str, width: int) -> pl.DataFrame:
    """Return `LINE` and `width` columns of text, for the rows after the first `skip` lines."""
    body = text.split("\n", skip)[-1] if text.count("\n") >= skip else ""
    if '"' in body:
        body = _standard_quotes(name, body + "\n", skip, separator, width)
    names = [str(place) for place in range(width + _SPARE_COLUMNS)]
    data = f"{separator.join(names)}\n{body}".encode()
    cells = pl.read_csv(data, separator=separator, infer_schema=False, truncate_ragged_lines=True)
    lines = 1 + pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True))
    cells = cells.select((skip + 1 + lines.cum_sum() - lines).alias(LINE), pl.all())
    for line in cells.filter(pl.any_horizontal(pl.col(names[width:]).str.strip_chars() != ""))[LINE].head(1):
        raise InputError(
            f"{name}, line {line}: there are more values than the {width} columns. "
            f"Quote any value with {separator!r} in it."
        )
    return cells.drop(names[width:])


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
