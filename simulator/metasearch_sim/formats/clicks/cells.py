"""One file or data frame of a click log, as columns of categorical text, which take four bytes a value."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from metasearch_agents.core.errors import InputError
from metasearch_sim.formats.clicks import ubi
from metasearch_sim.formats.clicks.columns import COLUMNS
from metasearch_sim.formats.clicks.lists import SEPARATOR
from metasearch_sim.formats.delimited import first_rows
from metasearch_sim.formats.tables import (
    JSON_START,
    LINE,
    Columns,
    DataFrame,
    Source,
    named,
    parse_json,
    parse_table,
    row_error,
)
from metasearch_sim.formats.threads import map_ahead

_COLUMNS = replace(COLUMNS, optional=[*ubi.ALIASES, *COLUMNS.optional], aliases={**COLUMNS.aliases, **ubi.ALIASES})
_BATCH_ROWS, _BATCH_CHARACTERS, _FIRST_CHARACTERS = 250_000, 1 << 22, 1 << 20


def read_cells(source: Source, contents: DataFrame | bytes | str, chosen: Mapping[str, str]) -> pl.DataFrame:
    """Return `LINE` and the columns that a log may have, given what `tables.load` gave.

    A list becomes text in brackets, and a field of a record a column with a dotted name.
    """
    roles = replace(_COLUMNS, chosen=chosen)
    if isinstance(contents, bytes) and contents.startswith(b"PAR1"):
        try:
            schema = pl.read_parquet_schema(contents)
            records = [place for place, dtype in enumerate(schema.values()) if dtype == pl.Struct]
            contents = pl.read_parquet(contents, columns=sorted({*roles.found(list(schema)).values(), *records}))
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            raise InputError(f"{named(source)} is cut short or damaged ({str(error).splitlines()[0]}).") from None
    if isinstance(contents, str):
        batches = (_json_batches if JSON_START.match(contents) else _text_batches)(source, contents, roles)
    elif isinstance(contents, bytes):
        batches = iter([parse_table(source, contents, roles)])
    else:
        batches = _frame_batches(source, contents, roles)
    table = pl.concat(
        [batch.cast({pl.String: pl.Categorical, pl.Int64: pl.UInt32}) for batch in batches], how="diagonal"
    )
    if table.is_empty() and table.width > 1:
        raise InputError(f"{named(source)} has no rows under its header.")
    return table


def _text_batches(source: Source, text: str, roles: Columns) -> Iterator[pl.DataFrame]:
    """Parse delimited text piece by piece, in threads, with the lines down to its header before each piece."""
    pieces = _pieces(text)
    start, _ = next(pieces)
    yield (first := parse_table(source, start, roles))
    above = start.split("\n", first[LINE][0] - 1)[:-1] if len(start) < len(text) else []
    header = "".join(f"{line}\n" for line in above)

    def parse(numbered: tuple[str, int]) -> pl.DataFrame:
        piece, lines = numbered[0], numbered[1] - len(above)
        try:
            batch = _plain(header, piece, roles)
            batch = parse_table(source, header + piece, roles) if batch is None else batch
        except InputError as error:
            raise _moved(error, lines) from None
        return batch.with_columns(pl.col(LINE) + lines)

    yield from map_ahead(parse, pieces)


def _pieces(text: str) -> Iterator[tuple[str, int]]:
    """Yield the text cut between rows, with the number of lines before each piece. There is always one."""
    start = lines = 0
    while not start or start < len(text):
        stop = text.find("\n", start + (_BATCH_CHARACTERS if start else _FIRST_CHARACTERS)) + 1 or len(text)
        while text.find('"', start, stop) >= 0 and text.count('"', start, stop) % 2 and stop < len(text):
            # It would cut a quoted value.
            stop = text.find("\n", text.find('"', stop) % len(text)) + 1 or len(text)
        yield text[start:stop], lines
        start, lines = stop or 1, lines + text.count("\n", start, stop)


def _plain(header: str, piece: str, roles: Columns) -> pl.DataFrame | None:
    """Return what `parse_table` would, several times as fast, or None if it might have to mend or refuse the piece."""
    top = header.rstrip("\n").rpartition("\n")[2]
    _, separator, titles = max(first_rows(top, 1), key=lambda row: len(roles.found(row[2])))
    edge, blank = f"[{separator}\n]", rf"[\s--[{separator}\n]]"
    untidy = rf""""|[\p{{Cc}}--[\t\n]]|(^|{edge})({blank}|')|{blank}({edge}|$)|(^|\n)[{separator}]*\n"""
    if top in piece or pl.Series([piece]).str.contains(untidy).item():
        return None
    try:
        schema = dict.fromkeys(map(str, range(len(titles))), pl.Categorical)
        cells = pl.read_csv(piece.encode(), has_header=False, separator=separator, schema=schema)
    except pl.exceptions.PolarsError:
        return None
    columns = {name: pl.nth(place) for name, place in roles.found(titles).items()}
    return cells.select(pl.int_range(pl.len()).alias(LINE) + header.count("\n") + 1, **columns)


def _moved(error: InputError, lines: int) -> InputError:
    """Return an error about a piece of a file, with the line that it names counted from the file's start."""
    return InputError(re.sub(r"(?<=, line )\d+", lambda line: str(int(line[0]) + lines), str(error), count=1))


def _frame_batches(source: Source, frame: DataFrame, roles: Columns) -> Iterator[pl.DataFrame]:
    if not isinstance(frame, pl.DataFrame):
        frame = _from_pandas(frame)
    while records := [name for name, dtype in frame.schema.items() if dtype == pl.Struct]:
        frame = frame.unnest(records, separator=".")
    frame = frame.select(pl.nth(place) for place in sorted(set(roles.found(frame.columns).values())))
    items = pl.element().cast(pl.String).fill_null("")
    lists = [
        pl.format("[{}]", pl.col(name).cast(pl.List(dtype.inner)).list.eval(items).list.join(SEPARATOR)).alias(name)
        for name, dtype in frame.schema.items()
        if isinstance(dtype, pl.List | pl.Array) and not dtype.inner.is_nested()
    ]
    for start in range(0, max(len(frame), 1), _BATCH_ROWS):
        batch = parse_table(source, frame.slice(start, _BATCH_ROWS).with_columns(lists), roles)
        yield batch.with_columns(pl.col(LINE) + start)


def _from_pandas(frame: Any) -> pl.DataFrame:
    """Convert a pandas frame, whose objects may be lists or records, without needing PyArrow."""
    columns: dict[str, Any] = {}
    for name, column in frame.items():
        if column.dtype.kind in "biuf" and column.to_numpy().dtype != object:
            columns[str(name)] = column.to_numpy()
        else:
            values = column.to_numpy(object, na_value=None).tolist()
            columns |= pl.DataFrame(
                [dict(_flat({str(name): each})) for each in values], infer_schema_length=None
            ).to_dict()
    return pl.DataFrame(columns)


def _json_batches(source: Source, text: str, roles: Columns) -> Iterator[pl.DataFrame]:
    rows: list[dict[str, Any]] = []

    def batch() -> pl.DataFrame:
        frame = pl.DataFrame(rows, infer_schema_length=None)
        table = parse_table(source, frame, roles)
        return table.with_columns(frame["line of the file"].gather(table[LINE] - 1).alias(LINE))

    for line, record in _records(source, text):
        if not isinstance(record, dict):
            raise row_error(source, line, "this is not a JSON object. Write one {...} for each row.")
        if len(rows) == _BATCH_ROWS:
            yield batch()
            rows.clear()
        rows.append({"line of the file": line, **dict(_flat(record.get("_source", record)))})
    if not rows:
        raise InputError(f"{named(source)} is empty.")
    yield batch()


def _records(source: Source, text: str) -> Iterator[tuple[int, Any]]:
    """Yield the numbered records of JSON Lines, of an array, or of a reply of OpenSearch's `_search`."""
    if re.match(r"\s*(\[|\{\s*\n|\{\s*\"(took|_scroll_id)\")", text):
        whole = parse_json(source, text)
        hits = whole.get("hits") if isinstance(whole, dict) else {"hits": whole}
        yield from enumerate(hits.get("hits", []) if isinstance(hits, dict) else [whole], 1)
    else:
        for line, each in enumerate(re.finditer(".*\n?", text), 1):
            if each[0].strip():
                yield line, parse_json(source, each[0], line)


def _flat(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str | None]]:
    for key, value in record.items():
        if isinstance(value, str) or value is None:
            yield prefix + key, value
        elif isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
        elif isinstance(value, list | tuple | np.ndarray):
            yield prefix + key, f"[{SEPARATOR.join('' if item is None else str(item) for item in value)}]"
        else:
            yield prefix + key, str(value)
