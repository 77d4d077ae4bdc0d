"""Tables as people save them, and CSV that is safe to open in a spreadsheet."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import Any, Protocol, TypeVar, runtime_checkable

import polars as pl

from metasearch_agents.core.encodings import decode
from metasearch_agents.core.errors import InputError
from metasearch_sim.formats.delimited import LINE, first_rows, read_cells
from metasearch_sim.formats.files import ZIP, format_suffix, read_bytes, unfenced, written_whole

Frame = TypeVar("Frame", pl.DataFrame, pl.LazyFrame)

_PARQUET, _OLD_WORKBOOK = b"PAR1", b"\xd0\xcf\x11\xe0"
JSON_START = re.compile(r'\s*(\{\s*["}]|\[\s*[{\]])')

_WITHOUT_LINES = ".parquet", ".xlsx", ".xls", ".ods", ".json"
_ROWS_SEARCHED_FOR_HEADER = 50
_CONTROL_CODES = r"\x1b\[[0-9;]*m|[\p{Cc}--\s]"
_FORMULA = r"'*\s*[=+\-@]"
"""How a formula starts. Leading apostrophes are included so that adding one can be undone."""


@runtime_checkable
class DataFrame(Protocol):
    """A polars or pandas data frame."""

    @property
    def columns(self) -> Any: ...

    @property
    def shape(self) -> Any: ...

    def __getitem__(self, name: Any, /) -> Any: ...


Source = str | PathLike[str] | DataFrame
"""A file's path, or a data frame."""


class MissingColumn(InputError):
    """A table lacks a column that is needed. `header` has the names of those that it holds."""

    def __init__(self, message: str, header: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.header = list(header)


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
    """

    wanted: Sequence[str]
    optional: Sequence[str] = ()
    aliases: Mapping[str, Sequence[str]] = field(default_factory=dict)
    headless: Sequence[str] = ()
    first_of: Sequence[str] = ()
    chosen: Mapping[str, str] = field(default_factory=dict)

    def found(self, header: Sequence[Any]) -> dict[str, int]:
        """Return the place in `header` of each column that it has."""
        keys = [_key(str(title)) for title in header]
        places = {name: keys.index(_key(own)) for name, own in self.chosen.items() if own and _key(own) in keys}
        names, taken = [name for name in (*self.wanted, *self.optional) if name not in self.chosen], {*places.values()}
        places |= {
            name: keys.index(key) for name in names if (key := _key(name)) in keys and keys.index(key) not in taken
        }
        for name in names:
            for key in map(_key, self.aliases.get(name, ())):
                if key in keys and keys.index(key) not in places.values():
                    places.setdefault(name, keys.index(key))
        return places

    def places(self, source: Source, header: Sequence[Any]) -> dict[str, int]:
        """Return what `found` does, unless a wanted column is missing or one comes twice."""
        places, keys = self.found(header), [_key(str(title)) for title in header]
        for name in self.wanted:
            if name not in places:
                others = ", ".join(alias for alias in self.aliases.get(name, ()) if alias != name)
                others = others and f" (or {others})"
                has = ", ".join(str(title)[:40] for title in header[:30] if title)
                message = f"{named(source)}: the column '{name}'{others} is missing. Its columns are: {has}."
                raise MissingColumn(message, list(map(str, header)))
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


def load(source: Source) -> DataFrame | bytes | str:
    """Return a frame as it is, the bytes of a Parquet file or a workbook, or any other file's text."""
    return contents_of(source, source if isinstance(source, DataFrame) else read_bytes(Path(source)))


def contents_of(source: Source, data: DataFrame | bytes) -> DataFrame | bytes | str:
    """Return what `load` does, given a frame or a file's bytes."""
    if isinstance(data, bytes) and not data.startswith((_PARQUET, ZIP, _OLD_WORKBOOK)):
        return unfenced(decode(Path(named(source)), data))
    return data


def parse_table(source: Source, contents: DataFrame | bytes | str, columns: Columns) -> pl.DataFrame:
    """Return what `read_table` does, given what `load` gave."""
    try:
        if isinstance(contents, str):
            frame = (_from_json if JSON_START.match(contents) else _from_text)(source, contents, columns)
        elif not isinstance(contents, bytes):
            frame = _from_frame(source, contents, columns)
        elif contents.startswith(_PARQUET):
            header = list(pl.read_parquet_schema(contents))
            needed = sorted(set(columns.places(source, header).values()))
            frame = _from_frame(source, pl.read_parquet(contents, columns=needed), columns)
        else:
            frame = _from_workbook(source, contents, columns)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError, UnicodeError) as error:
        raise InputError(f"{named(source)} is cut short or damaged ({str(error).splitlines()[0]}).") from None
    values = pl.exclude(LINE)
    frame = frame.with_columns(values.str.replace_all(_CONTROL_CODES, "").str.strip_chars().replace("", None))
    return frame.filter(pl.any_horizontal(values.is_not_null())).cast({LINE: pl.Int64})


def tidied(text: pl.Expr) -> pl.Expr:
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


def parse_json(source: Source, text: str, line: int = 1) -> Any:
    """Return the JSON value that starts on `line`. Its numbers stay as they were written, since they may be ids."""
    try:
        return _JSON.decode(text)
    except json.JSONDecodeError as error:
        raise InputError(f"{source}, line {line + error.lineno - 1}: bad JSON ({error.msg}).") from None
    except RecursionError:
        raise InputError(f"{source}, line {line}: bad JSON (nested too deeply).") from None


_JSON = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)


def defuse(frame: Frame) -> Frame:
    """Put an apostrophe before any text that a spreadsheet would run."""
    names = pl.Series(frame.collect_schema().names(), dtype=pl.String)
    text = pl.selectors.string() | pl.selectors.categorical() | pl.selectors.enum()
    pattern, marked = f"^({_FORMULA})", "'${1}"
    frame = frame.with_columns(text.cast(pl.String).str.replace(pattern, marked))
    return frame.rename(dict(zip(names, names.str.replace(pattern, marked), strict=True)))


def restore(frame: Frame) -> Frame:
    """Take off the apostrophes that `defuse` put before values."""
    return frame.with_columns(pl.selectors.string().str.replace(f"^'({_FORMULA})", "${1}"))


def write_csv(frame: pl.DataFrame | pl.LazyFrame, path: Path) -> None:
    """Write a UTF-8 CSV file, whole or not at all, in which no text can become a formula."""
    with written_whole(path) as temporary:
        defuse(frame.lazy()).sink_csv(temporary)


def _key(name: str) -> str:
    return re.sub(r'[\s_"-]', "", name.casefold())


def _from_frame(source: Source, frame: DataFrame, columns: Columns) -> pl.DataFrame:
    header, values = list(frame.columns), {}
    for name, place in columns.places(source, header).items():
        column = frame[header[place]]
        if not isinstance(column, pl.Series):
            column = pl.Series(column.to_numpy(object, na_value=None).tolist(), strict=False)
        if name in columns.first_of and column.dtype == pl.List:
            column = column.list.first()
        if column.dtype.is_nested() or column.dtype == pl.Object:
            raise InputError(f"{named(source)}: the column '{name}' holds lists or records. Give one value a row.")
        text = column.cast(pl.String)
        values[name] = text.str.strip_suffix(".0").replace("NaN", None) if column.dtype.is_float() else text
    return pl.DataFrame(values).with_row_index(LINE, 1)


def _from_json(source: Source, text: str, columns: Columns) -> pl.DataFrame:
    """Take the records one by one. polars needs each key to keep its type, and does not say where a fault lies."""
    seen: dict[str, str] = {}
    names = list(dict.fromkeys([*columns.wanted, *columns.optional]))

    @lru_cache
    def keys_of(keys: tuple[str, ...]) -> list[str | None]:
        seen.update((_key(key), key) for key in keys)
        places = columns.found(keys)
        return [keys[places[name]] if name in places else None for name in names]

    def cells(line: int, record: Any) -> Iterator[Any]:
        if not isinstance(record, dict):
            raise row_error(source, line, "this is not a JSON object. Write one {...} for each row.")
        for name, value in zip(names, map(record.get, keys_of(tuple(record))), strict=True):
            if isinstance(value, list) and name in columns.first_of:
                value = value[0] if value else None
            if isinstance(value, list | dict):
                raise row_error(source, line, f"expected one value, but found {json.dumps(value)[:60]}.")
            yield str(value).lower() if isinstance(value, bool) else value

    lines = ((line, each) for line, each in enumerate(text.split("\n"), 1) if each.strip())
    records: Any = ((line, parse_json(source, each, line)) for line, each in lines)
    if re.match(r"\s*\[", text):
        records = enumerate(parse_json(source, text), 1)
    rows = [(line, *cells(line, record)) for line, record in records]
    frame = pl.DataFrame(rows, {LINE: pl.Int64, **dict.fromkeys(names, pl.String)}, orient="row")
    return frame.select(LINE, *columns.places(source, list(seen.values())))


def _from_workbook(source: Source, data: bytes, columns: Columns) -> pl.DataFrame:
    """Read the first sheet among those that have the most of the columns."""
    import fastexcel

    try:
        book = fastexcel.read_excel(data)
        sheets = [
            book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
            for name in book.sheet_names
        ]
    except fastexcel.FastExcelError as error:
        raise InputError(f"{source} is damaged, or not a workbook ({str(error).splitlines()[0]}).") from None
    rows = [
        (line, sheet, [cell or "" for cell in row])
        for sheet in sheets
        for line, row in enumerate(sheet.head(_ROWS_SEARCHED_FOR_HEADER).rows(), 1)
        if any(row)
    ]
    line, sheet, header = _header(source, rows, columns)
    return _chosen(source, sheet.with_row_index(LINE, 1).slice(line), header, columns)


def _from_text(source: Source, text: str, columns: Columns) -> pl.DataFrame:
    usual = "\t" if format_suffix(Path(named(source))) == ".tsv" else ","
    line, separator, header = _header(source, list(first_rows(text, _ROWS_SEARCHED_FOR_HEADER, usual)), columns)
    columns.places(source, header)
    return restore(_chosen(source, read_cells(named(source), text, line, separator, len(header)), header, columns))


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


def _chosen(source: Source, cells: pl.DataFrame, header: list[str], columns: Columns) -> pl.DataFrame:
    """Pick the columns from the cells under a header, which files that were joined end to end repeat."""
    if len(header) > 1:
        same = (pl.nth(place).fill_null("").str.strip_chars() == title.strip() for place, title in enumerate(header, 1))
        cells = cells.remove(*same)
    return cells.select(LINE, **{name: pl.nth(place + 1) for name, place in columns.places(source, header).items()})
