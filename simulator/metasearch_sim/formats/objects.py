"""JSON records and data frames, whose values have types, turned into columns of text.

A field of a record inside a record becomes a column with a dotted name. A list becomes `LIST`, followed by its
items in brackets with tabs between them. Anything deeper becomes `DEEP`. Trimming removes both, as control codes.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from metasearch_agents.core.errors import InputError
from metasearch_sim.formats.delimited import LINE

DEEP, LIST = "\x1d", "\x1e"

Needed = Callable[[str], bool]
"""Tells by its name whether a column is worth reading. With a dot at its end, the name is that of a record."""

_AS_WRITTEN: Any = {"parse_int": str, "parse_float": str, "parse_constant": lambda _: None}
_RECORDS = json.JSONDecoder(**_AS_WRITTEN)
_ONE_VALUE = re.compile(r'\s*(\[|\{\s*\n|\{\s*"(took|_scroll_id)")')
_LISTS = list, tuple, np.ndarray
_BATCH_ROWS = 50_000


def parse_json(source: object, text: str) -> Any:
    """Return the JSON value in a file. Its numbers stay as they were written, since they may be ids."""

    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(found := dict(pairs)) < len(pairs):
            for key in (key for key, value in pairs if value != found[key]):
                raise InputError(f"{source}: the key {key!r:.60} comes twice, with different values. Keep one.")
        return found

    return _decoded(source, text, 1, json.JSONDecoder(object_pairs_hook=without_repeats, **_AS_WRITTEN))


def _decoded(source: object, text: str, line: int, decoder: json.JSONDecoder = _RECORDS) -> Any:
    try:
        return decoder.decode(text)
    except json.JSONDecodeError as error:
        raise InputError(f"{source}, line {line + error.lineno - 1}: bad JSON ({error.msg}).") from None
    except RecursionError:
        raise InputError(f"{source}, line {line}: bad JSON (nested too deeply).") from None


def json_records(name: str, text: str) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield the numbered records of JSON Lines, of an array, or of a reply of OpenSearch's `_search`.

    They are taken one by one, as polars needs each key to keep its type, and does not say where a fault lies.
    """
    if _ONE_VALUE.match(text):
        whole = _decoded(name, text, 1)
        hits = whole.get("hits") if isinstance(whole, dict) else {"hits": whole}
        unit, records = "row", iter(enumerate(hits.get("hits", []) if isinstance(hits, dict) else [whole], 1))
    else:
        lines = enumerate((match[0] for match in re.finditer(".*\n?", text)), 1)
        unit, records = "line", ((line, _decoded(name, each, line)) for line, each in lines if each.strip())  # type: ignore[assignment]
    for line, record in records:
        if not isinstance(record, dict):
            raise InputError(f"{name}, {unit} {line}: this is not a JSON object. Write one {{...}} for each row.")
        yield line, record | record["_source"] if isinstance(record.get("_source"), dict) else record


def from_records(records: Iterable[tuple[int, dict[str, Any]]], needed: Needed) -> tuple[list[str], pl.DataFrame]:
    """Return the names of the fields of some numbered records, and `LINE` with the text of those that are needed."""
    header: dict[str, None] = {}

    @lru_cache(4096)
    def fields(prefix: str, keys: tuple[str, ...]) -> list[tuple[str, str, bool]]:
        names = {key: f"{prefix}{key}" for key in keys}
        header.update(dict.fromkeys(names.values()))
        return [(key, name, needed(f"{name}.")) for key, name in names.items() if needed(name) or needed(f"{name}.")]

    def flatten(record: dict[str, Any], prefix: str, row: dict[str, Any]) -> dict[str, Any]:
        for key, name, opened in fields(prefix, tuple(record)):
            if isinstance(value := record[key], str):
                row[name] = value
            elif opened and isinstance(value, dict):
                flatten(value, f"{name}.", row)
            else:
                row[name] = _text(value)
        return row

    rows, batches = (flatten(record, "", {LINE: line}) for line, record in records), []
    while batch := list(islice(rows, _BATCH_ROWS)):
        batches.append(pl.DataFrame(batch, {LINE: pl.UInt32, **dict.fromkeys(filter(needed, header), pl.String)}))
    cells = pl.concat([pl.DataFrame(schema={LINE: pl.UInt32}), *batches], how="diagonal")
    return list(header), cells


def from_frame(frame: Any, needed: Needed) -> tuple[list[str], pl.DataFrame]:
    """Return the names of a polars or pandas frame's columns, and `LINE` with the text of those that are needed.

    It needs no PyArrow.
    """
    header, cells = [], {LINE: pl.int_range(1, len(frame) + 1, dtype=pl.UInt32, eager=True)}
    columns = [(each.name, each) for each in frame] if isinstance(frame, pl.DataFrame) else list(frame.items())
    for title, column in columns:
        header.append(name := str(title))
        if not (needed(name) or needed(f"{name}.")):
            continue
        column = column if isinstance(column, pl.Series) else _from_pandas(column)
        if column.dtype == pl.Struct and needed(f"{name}."):
            columns += [(f"{name}.{field.name}", field) for field in column.struct.unnest()]
        elif isinstance(column.dtype, pl.List | pl.Array) and not (inner := column.dtype.inner).is_nested():
            items = column.cast(pl.List(inner)).list.eval(_as_text(pl.element(), inner).fill_null(""))
            cells[name] = f"{LIST}[" + items.list.join("\t") + "]"
        elif column.dtype.is_nested() or column.dtype == pl.Object:
            inside, own = from_records(enumerate({name: value} for value in column.to_list()), needed)
            header += inside[1:]
            cells |= own.drop(LINE).to_dict()
        else:
            cells[name] = column.to_frame("it").select(_as_text(pl.first(), column.dtype)).to_series()
    return header, pl.DataFrame(cells)


def _from_pandas(column: Any) -> pl.Series:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return pl.Series(column.to_numpy())
    values = column.to_numpy(object, na_value=None).tolist()
    nested = any(issubclass(kind, (dict, *_LISTS)) for kind in set(map(type, values)))
    return pl.Series(values, dtype=pl.Object if nested else None, strict=False)


def _as_text(values: pl.Expr, dtype: Any) -> pl.Expr:
    """Return values as text. Ids become floats in a pandas column with gaps, so 7.0 is written 7."""
    text = values.cast(pl.String)
    return text.str.strip_suffix(".0").replace("NaN", None) if dtype.is_float() else text


def _text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, _LISTS) and not any(isinstance(item, (dict, *_LISTS)) for item in value):
        return f"{LIST}[" + "\t".join([_text(item) or "" for item in value]) + "]"
    if isinstance(value, (dict, *_LISTS)):
        return DEEP
    return str(value).lower() if isinstance(value, bool) else str(value).removesuffix(".0")
