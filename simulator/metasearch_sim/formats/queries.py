"""The query file: what people ask of a corpus."""

from pathlib import Path

import numpy as np
import polars as pl

from metasearch_agents.core.errors import InputError
from metasearch_agents.world.text.mining import Asked
from metasearch_sim.formats.corpus import Corpus
from metasearch_sim.formats.tables import refuse_rows, tidied
from metasearch_sim.formats.taxonomy import find_categories
from metasearch_sim.formats.topics import read_topics
from metasearch_sim.formats.values import numbers

MAX_QUERIES = 200_000
_OPTIONAL = ("category", "popularity", "document")


def read_queries(path: Path, corpus: Corpus) -> list[Asked]:
    """Return the queries of a file, with any `category`, `popularity` and `document` that its table gives them.

    The result is sorted, so that the order of the rows changes nothing.
    """
    frame = read_topics(path, _OPTIONAL)
    weights = popularity_of(path, frame) if "popularity" in frame and len(frame) else None
    frame = frame.with_columns(pl.lit(None, pl.String).alias(name) for name in _OPTIONAL if name not in frame)
    document = pl.col("document")
    if not corpus.has_ids:
        message = "the documents have no column of ids, so none can be named. Add one, or name it in world.fields."
        refuse_rows(path, frame, document.is_not_null(), message)
    frame = frame.with_columns(
        number=find_categories(path, frame, corpus.taxonomy),
        weight=weights,
        target=document.replace_strict(corpus.ids, range(len(corpus.ids)), default=None, return_dtype=pl.Int32),
    )
    _check_count(path, frame["query"].n_unique())
    message = "no document has the id '{document}'. Correct it, or leave it empty."
    refuse_rows(path, frame, document.is_not_null() & pl.col("target").is_null(), message)
    message = "'{query}' has another document on an earlier row. Give its rows the same one, or none."
    refuse_rows(path, frame, document.ne_missing(document.first().over("query")), message)
    stocked = corpus.taxonomy.paths[np.unique(corpus.text.categories)].any(axis=0)
    message = "no document lies in or under '{category}'. Choose another category, or leave it empty."
    refuse_rows(path, frame, pl.col("number").is_in(np.flatnonzero(~stocked).tolist()), message)
    rows = frame.select("query", pl.col("number").replace(-1, None), "weight", "target").sort(pl.all())
    return [Asked(*row) for row in rows.iter_rows()]


def read_named_queries(path: Path) -> dict[str, str]:
    """Return the text of each query by the name that it has in a run: its id, or without ids the text itself."""
    frame, name = read_topics(path), pl.col("id")
    frame = frame.with_columns(id=tidied(name) if "id" in frame else "query")
    refuse_rows(path, frame, name.is_null(), "the id is empty. Give every query one.")
    refuse_rows(path, frame, name.str.contains(r"^#|\p{Cc}"), "{id!r} cannot name a query in a run. Give a plain id.")
    message = "the id '{id}' has another text on an earlier row."
    refuse_rows(path, frame, pl.col("query") != pl.col("query").first().over(name), message)
    _check_count(path, frame["id"].n_unique())
    return dict(frame.select("id", "query").iter_rows())


def _check_count(path: Path, count: int) -> None:
    if not 0 < count <= MAX_QUERIES:
        raise InputError(f"{path} has {count:,} distinct queries. Give from 1 to {MAX_QUERIES:,}.")


def popularity_of(path: Path, frame: pl.DataFrame) -> pl.Series:
    """Return the column `popularity` of some queries as numbers, if every row has one that can be used."""
    frame, weight = frame.with_columns(weight=numbers(path, frame, "popularity")), pl.col("weight")
    refuse_rows(path, frame, pl.col("popularity").is_null(), "the popularity is empty. Give every row one.")
    message = "the popularity '{popularity}' is not a number from 0 to 1e15. Write it like 1200 or 0.5."
    refuse_rows(path, frame, ~weight.is_between(0, 1e15).fill_null(False), message)
    if not frame["weight"].sum():
        raise InputError(f"{path}: every popularity is 0. Give some query more.")
    total = pl.col("query").str.contains(r"(?i)\b(total|sum)\b") & weight.is_close(weight.sum() / 2, rel_tol=1e-3)
    refuse_rows(path, frame, total, "'{query}' looks like the sum of the other rows. Remove it.")
    return frame["weight"]
