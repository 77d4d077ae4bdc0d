"""The folds of a cross-validation, as people keep them."""

import re
from collections.abc import Iterator, Mapping
from os import PathLike
from typing import Any

import numpy as np
import polars as pl

from metasearch_agents.core.errors import InputError
from metasearch_sim.formats.objects import parse_json
from metasearch_sim.formats.records import QUERY_NAMES, parse_records
from metasearch_sim.formats.tables import Columns, DataFrame, load, refuse_rows, tidied

_COLUMNS = Columns(("query_id", "fold"), aliases={"query_id": (*QUERY_NAMES, "id"), "fold": ("fold_id", "split")})
_JSON = re.compile(r'\s*[\[{](?![\s{]*"(?i:fold|split|id|qid|query|topic)(_id|_text)?"\s*:)')
"""How JSON starts unless it is a table, whose first key names a column."""
_LINE_OF_IDS = re.compile(r"\s*([\w.-]*\d[\w.-]*[ \t,;]+){2}[\w.-]*\d")


def read_folds(source: Any) -> dict[str, str]:
    """Return the name of the fold in which each query is held out.

    `source` is a table of queries and folds, a file with a line of ids for each fold, or, in JSON or as it is:
    `{query: fold}`, `{fold: queries}`, or a list of the folds' queries.
    """
    contents = load(source) if isinstance(source, str | PathLike | DataFrame) else source
    if isinstance(contents, str) and _JSON.match(contents):
        contents = parse_json(source, contents)
    elif isinstance(contents, str) and _LINE_OF_IDS.match(contents):
        contents = [re.findall(r"[^\s,;]+", line) for line in contents.strip().splitlines()]
    if isinstance(contents, str | bytes | DataFrame):
        frame = parse_records(source, contents, _COLUMNS, {2: _COLUMNS.wanted})
        frame = frame.filter(pl.col("fold").str.to_lowercase().ne_missing("fold"))
        refuse_rows(source, frame, pl.col("fold").is_null(), "the fold is empty. Fill it in.")
    else:
        frame = pl.DataFrame(list(_pairs(contents)), dict.fromkeys(_COLUMNS.wanted, pl.String), orient="row")
    folds: dict[str, str] = {}
    for query, fold in frame.select(tidied(pl.col("query_id")).fill_null(""), "fold").iter_rows():
        if fold.lower().startswith("train"):
            raise InputError(f"folds: '{fold}' is part of a split. Give each query the fold in which it is held out.")
        if folds.setdefault(query, fold) != fold:
            raise InputError(f"folds: the query '{query}' is in both '{folds[query]}' and '{fold}'. Keep it in one.")
    return folds


def _pairs(folds: Any) -> Iterator[tuple[str, str]]:
    """Yield (query, fold). Of a fold that is given as its training and test queries, the test ones are its own."""
    if not isinstance(folds, Mapping | list | tuple):
        raise InputError(f"folds must be a whole number, a file, a list of lists or a dict, but is {folds!r:.40}.")
    for name, own in folds.items() if isinstance(folds, Mapping) else enumerate(folds, 1):
        if isinstance(own, Mapping):
            parts = own.get("predict", own)  # where Capreolus keeps them
            own = parts.get("test", parts.get("testing")) if isinstance(parts, Mapping) else None
        elif isinstance(folds, Mapping) and isinstance(own, str | int | np.integer):
            name, own = own, [name]
        if not isinstance(own, list | tuple | set | range | np.ndarray):
            raise InputError(f"folds: '{name}' needs a list of queries, alone or under the key 'test'.")
        yield from ((str(query), str(name)) for query in own)
