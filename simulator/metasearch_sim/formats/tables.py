"""Tables as people save them, read into columns of text."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import numpy as np
import polars as pl

from metasearch_agents.core.encodings import decode
from metasearch_agents.core.errors import InputError
from metasearch_sim.formats.delimited import LINE, Texts, first_rows, read_cells, restored
from metasearch_sim.formats.files import ZIP, format_suffix, read_bytes, unfenced
from metasearch_sim.formats.objects import DEEP, LIST, from_frame, from_records, json_records

_PARQUET, _OLD_WORKBOOK = b"PAR1", b"\xd0\xcf\x11\xe0"
JSON_START = re.compile(r'(\s*(#|//).*\n){0,50}\s*(\{\s*["}]|\[\s*[{\]])')

_WITHOUT_LINES = ".parquet", ".xlsx", ".xls", ".ods", ".json"
_ROWS_SEARCHED_FOR_HEADER = 50
_CONTROL_CODES = r"\x1b\[[0-9;]*m|[\p{Cc}--\s]"


@runtime_checkable
class DataFrame(Protocol):
    """A polars or pandas data frame."""

    columns: Any

    def __len__(self) -> int: ...

    def __getitem__(self, name: Any, /) -> Any: ...


Source = str | PathLike[str] | DataFrame
"""A file's path, or a data frame."""

Contents = DataFrame | bytes | str
"""A data frame, the bytes of a Parquet file or a workbook, or any other file's text."""


class MissingColumn(InputError):
    """A table lacks a column that is needed."""


@dataclass(frozen=True)
class Columns:
    """The columns to read from a table. Names match in any letter case, and with or without spaces, `-` and `_`.

    Attributes:
        wanted: Those that it must have.
        optional: Those that it may have.
        aliases: The other names that a column goes by, the surest first.
        headless: What the columns are in a file of that many which has no header, and starts with an id that
            holds a digit.
        first_of: Those in which a list stands for its first item.
        chosen: The names that the user has given for some. No other is tried, so an empty one finds nothing.
        lists: Those that may hold lists, which become text in brackets, with tabs between the items. If there
            are any, a record in place of a value is not refused, but taken as its fields.
        dtype: `pl.Categorical` for a long table whose values repeat. It takes four bytes a value.
    """

    wanted: Sequence[str]
    optional: Sequence[str] = ()
    aliases: Mapping[str, Sequence[str]] = field(default_factory=dict)
    headless: Sequence[str] = ()
    first_of: Sequence[str] = ()
    chosen: Mapping[str, str] = field(default_factory=dict)
    lists: Sequence[str] = ()
    dtype: Any = pl.String

    def found(self, header: Sequence[Any]) -> dict[str, int]:
        """Return the place in `header` of each column that it has: by a chosen name, its own, or else an alias."""
        keys = [_key(str(title)) for title in header]
        places: dict[str, int] = {}
        for (name, _), key in self._titles.items():
            if key in keys and (name in self.chosen or keys.index(key) not in places.values()):
                places.setdefault(name, keys.index(key))
        return places

    def needs(self, title: str) -> bool:
        """Tell whether `title` could be one of the columns or, if it ends in a dot, a record that holds one."""
        own, dot = _key(title), "." * bool(self.lists)
        return any((key + dot).startswith(own) if own.endswith(".") else key == own for key in self._titles.values())

    @cached_property
    def _titles(self) -> dict[tuple[str, str], str]:
        """The key of each title that each column may have, in the order in which they are tried."""
        free = [name for name in (*self.wanted, *self.optional) if name not in self.chosen]
        aliases = [(name, alias) for name in free for alias in self.aliases.get(name, ())]
        pairs = *self.chosen.items(), *zip(free, free, strict=True), *aliases
        return {(name, title): _key(title) for name, title in pairs if title}

    def places(self, source: Source, header: Sequence[Any]) -> dict[str, int]:
        """Return the place in `header` of each column. Refuse it if a wanted one is missing, or one comes twice."""
        places, keys = self.found(header), [_key(str(title)) for title in header]
        for name in self.wanted:
            if name not in places:
                title, *others = (own for each, own in self._titles if each == name)
                wanted = f"'{title}' (or {', '.join(others)})" if others else f"'{title}'"
                has = ", ".join(str(title)[:40] for title in header[:30] if title)
                raise MissingColumn(f"{named(source)}: the column {wanted} is missing. Its columns are: {has}.")
        for place in places.values():
            if (count := keys.count(keys[place])) > 1:
                raise InputError(f"{named(source)} has {count} columns called '{header[place]}'. Keep one.")
        return {name: places[name] for name in (*self.wanted, *self.optional) if name in places}


def read_table(source: Source, wanted: Sequence[str], optional: Sequence[str] = (), **options: Any) -> pl.DataFrame:
    """Return `LINE`, the `wanted` columns and those `optional` ones that a table has, as text and named as asked.

    The table is a data frame, or a file of CSV, TSV, JSON Lines, a JSON array, Parquet or a workbook, known by its
    contents. Values are trimmed and lose any terminal control codes. An empty one is null, and a row with only
    nulls is left out. `options` are the other fields of `Columns`.
    """
    return parse_table(source, load(source), Columns(wanted, optional, **options))


def load(source: Source, data: bytes = b"") -> Contents:
    """Return the contents of a file, whose bytes may have been read already, or a data frame as it is."""
    if isinstance(source, DataFrame):
        return source
    data = data or read_bytes(Path(source))
    return data if data.startswith((_PARQUET, ZIP, _OLD_WORKBOOK)) else unfenced(decode(Path(source), data))


def parse_table(source: Source, contents: Contents, columns: Columns) -> pl.DataFrame:
    """Return `LINE` and the `columns` of a table that has been loaded, cleaned as in `read_table`."""
    return parse_with_header(source, contents, columns)[1]


def parse_with_header(source: Source, contents: Contents, columns: Columns) -> tuple[list[str], pl.DataFrame]:
    """Return the names of all the source's columns, and the table."""
    try:
        if isinstance(contents, str) and not JSON_START.match(contents):
            header, frame = _from_text(source, contents, columns)
        elif isinstance(contents, bytes) and not contents.startswith(_PARQUET):
            header, frame = _from_workbook(source, contents, columns)
        else:
            header, frame = _from_objects(source, contents, columns)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError, UnicodeError) as error:
        raise InputError(f"{named(source)} is cut short or damaged ({str(error).splitlines()[0]}).") from None
    frame = frame.with_columns(per_value(column, _trimmed) for column in frame.drop(LINE))
    return header, frame.filter(pl.any_horizontal(pl.exclude(LINE).is_not_null())) if frame.width > 1 else frame


def per_value(column: pl.Series, convert: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Return a column of text converted. If it is categorical, `convert` gets each value once, and text stays so."""
    if column.dtype == pl.String:
        return convert(column)
    present = np.bincount(column.to_physical().drop_nulls().to_numpy()) > 0
    text = pl.Series(column.name, np.flatnonzero(present), pl.UInt32).cat.to(pl.Categorical).cast(pl.String)
    if (converted := convert(text)).dtype == pl.String:
        if converted.equals(text):
            return column
        converted = converted.cast(pl.Categorical)
    return converted.gather(pl.Series(present.cumsum() - 1).gather(column.to_physical())).alias(column.name)


def tidied(text: Texts) -> Texts:
    """Return a query or a label in one spelling: with accents composed, and single plain spaces between its words."""
    return text.str.normalize("NFC").str.replace_all(r"\s+", " ").str.strip_chars().replace("", None)


def named(source: Source) -> str:
    """Return what messages call a source."""
    return "the data frame" if isinstance(source, DataFrame) else str(source)


def row_error(source: Source, line: int, message: object) -> InputError:
    """Return the error for a bad value in the row whose `LINE` is `line`."""
    rows = isinstance(source, DataFrame) or format_suffix(Path(source)) in _WITHOUT_LINES
    return InputError(f"{named(source)}, {'row' if rows else 'line'} {line}: {message}")


def refuse_rows(source: Source, frame: pl.DataFrame, bad: pl.Expr | pl.Series, message: str) -> None:
    """Raise for the first row that is `bad`, if any. `{column}` in `message` stands for its value there."""
    for row in frame.filter(bad).head(1).iter_rows(named=True):
        raise row_error(source, row[LINE], message.format_map(row))


def _key(name: str) -> str:
    return re.sub(r'[\s_"-]', "", name.casefold())


def _trimmed(text: pl.Series) -> pl.Series:
    text = text.str.replace_all(_CONTROL_CODES, "").str.strip_chars()
    return text.set(text == "", None)


def _from_objects(source: Source, contents: Contents, columns: Columns) -> tuple[list[str], pl.DataFrame]:
    """Read JSON, Parquet or a data frame. Keys that are one name spelled in two ways make one column."""
    if isinstance(contents, str):
        header, cells = from_records(json_records(named(source), contents), columns.needs)
        spellings = {_key(title): [each for each in header if _key(each) == _key(title)] for title in cells.columns[1:]}
        cells = cells.with_columns(pl.coalesce(titles) for titles in spellings.values())
        header = [title for title in header if spellings.get(_key(title), [title])[0] == title]
    elif isinstance(contents, bytes):
        titles = list(pl.read_parquet_schema(contents))
        needed = [title for title in titles if columns.needs(title) or columns.needs(f"{title}.")]
        header, cells = from_frame(pl.scan_parquet(contents).select(needed).collect(), columns.needs)
        header = titles + header[len(needed) :]
    else:
        header, cells = from_frame(contents, columns.needs)
    filled = {title for title in cells.columns if cells[title].count()}
    opened = {title.rpartition(".")[0] for title in header} - filled
    header = [title for title in header if title not in opened and (title in cells or not columns.needs(title))]
    frame = cells.select(LINE, **{name: cells[header[place]] for name, place in columns.places(source, header).items()})
    firsts = [pl.col(name).str.replace(f"(?s)^{LIST}.([^\t]*).*.$", "$1") for name in columns.first_of if name in frame]
    frame = frame.with_columns(firsts)
    for name in frame.columns[1:]:
        nested = (frame[name] == DEEP) | frame[name].str.starts_with(LIST) & (name not in columns.lists)
        refuse_rows(source, frame, nested, f"expected one value, but '{name}' holds lists or records.")
    return header, frame.with_columns(pl.exclude(LINE).cast(columns.dtype))


def _from_workbook(source: Source, data: bytes, columns: Columns) -> tuple[list[str], pl.DataFrame]:
    """Read the first sheet among those that have the most of the columns."""
    import fastexcel

    try:
        book = fastexcel.read_excel(data)
        sheets = [book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string") for name in book.sheet_names]
    except fastexcel.FastExcelError as error:
        raise InputError(f"{source} is damaged, or not a workbook ({str(error).splitlines()[0]}).") from None
    rows = [
        (line, sheet, [cell or "" for cell in row])
        for sheet in (each.to_polars() for each in sheets)
        for line, row in enumerate(sheet.head(_ROWS_SEARCHED_FOR_HEADER).rows(), 1)
        if any(row)
    ]
    line, sheet, header = _header(source, rows, columns)
    cells = sheet.select(pl.nth(place).cast(columns.dtype).alias(str(place)) for place in range(sheet.width))
    return header, _picked(source, cells.with_row_index(LINE, 1).slice(line), header, columns)


def _from_text(source: Source, text: str, columns: Columns) -> tuple[list[str], pl.DataFrame]:
    usual = "\t" if format_suffix(Path(named(source))) == ".tsv" else ","
    line, separator, header = _header(source, list(first_rows(text, _ROWS_SEARCHED_FOR_HEADER, usual)), columns)
    places = sorted({*columns.places(source, header).values(), *range(len(header))[:2]})
    cells = read_cells(named(source), text, line, separator, len(header), dict.fromkeys(places, columns.dtype))
    frame = _picked(source, cells, header, columns)
    marked = frame.drop(LINE) if "'" in text else ()
    return header, frame.with_columns(per_value(column, restored) for column in marked)


def _header(source: Source, rows: list[tuple[int, Any, list[str]]], columns: Columns) -> tuple[int, Any, list[str]]:
    """Return the first of some numbered rows that names the most columns, or `headless` in place of a header."""
    if not rows:
        raise InputError(f"{source} is empty.")
    best = max(rows, key=lambda row: (len(columns.found(row[2])), -row[0], len(row[2])))
    if len(columns.found(best[2])) < 1 + (best[0] > rows[0][0]):
        for line, where, cells in rows:
            width = len(columns.headless)
            if line == rows[0][0] and 0 < width <= len(cells) and not any(cells[width:]) and re.search(r"\d", cells[0]):
                return line - 1, where, list(columns.headless)
    return best


def _picked(source: Source, cells: pl.DataFrame, header: list[str], columns: Columns) -> pl.DataFrame:
    """Pick the columns from the cells under a header, which files that were joined end to end repeat."""
    titles = {str(place): title for place, title in enumerate(header) if title and str(place) in cells}
    if titles and len(header) > 1:
        cells = cells.remove(pl.col(place).is_in([own, f" {own}", own.strip()]) for place, own in titles.items())
    return cells.select(LINE, **{name: pl.col(str(place)) for name, place in columns.places(source, header).items()})
