"""Relevance judgements (qrels), as TREC, BEIR, MS MARCO, ranx, Quepid and OpenSearch write them."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from metasearch_agents.core.errors import InputError
from metasearch_sim.formats.objects import parse_json
from metasearch_sim.formats.records import DOC_NAMES, QUERY_NAMES, parse_records
from metasearch_sim.formats.tables import Columns, Source, load, named, refuse_rows
from metasearch_sim.formats.values import numbers

Qrels = dict[str, dict[str, float]]
"""Each judged document's grade, by query. A whole grade is an `int`."""

MAX_GRADE = 1_000

_RATINGS = "judgmentRatings"
_ALIASES = {
    "query_id": QUERY_NAMES,
    "doc_id": DOC_NAMES,
    "grade": ("relevance", "rating", "label", "rel", "judgement", "judgment", "score"),
    "intent": ("intent_id", "subtopic", "subtopic_id"),
}
_COLUMNS = Columns(("query_id", "doc_id", "grade"), ("intent", "iteration"), _ALIASES)
_FIELDS = {4: ("query_id", "iteration", "doc_id", "grade"), 3: ("query_id", "doc_id", "grade")}


def read_judgements(source: Source | Mapping[Any, Mapping[Any, float]]) -> pl.DataFrame:
    """Return the columns `query`, `intent`, `doc` and `grade`, with a row for each distinct judgement.

    `intent` is null unless the judgements are by subtopic. A row with no grade is a document that nobody has
    judged yet, as Quepid lists them, and is left out.

    Args:
        source: A file, a data frame, or `{query: {doc: grade}}`.
    """
    if isinstance(source, Mapping):
        for query in (query for query, docs in source.items() if not hasattr(docs, "items")):
            raise InputError(f"the judgements of {query!r} need {{document: grade}}, but are {source[query]!r:.60}.")
        rows = [(str(query), str(doc), str(grade)) for query, docs in source.items() for doc, grade in docs.items()]
        source = pl.DataFrame(rows, ["query_id", "doc_id", "grade"], orient="row")
    contents = load(source)
    if isinstance(contents, str) and f'"{_RATINGS}"' in contents:
        contents = _from_workbench(source, parse_json(source, contents))
    frame = parse_records(source, contents, _COLUMNS, _FIELDS).drop_nulls("grade")
    if frame.is_empty():
        raise InputError(f"{named(source)} has no grades. Judge some documents.")
    frame = frame.with_columns(query="query_id", intent=_intents(frame), doc="doc_id", text="grade")
    frame = frame.with_columns(grade=numbers(source, frame, "grade"))
    grade, key = pl.col("grade"), ["query", "intent", "doc"]
    refuse_rows(source, frame, pl.col("doc").is_null(), "the document is empty. Fill it in or remove the row.")
    message = f"the grade {{text!r:.40}} is not a number within ±{MAX_GRADE:,}."
    refuse_rows(source, frame, ~(grade.abs() <= MAX_GRADE).fill_null(False), message)
    frame = frame.with_columns(first=grade.first().over(key))
    message = "{doc!r} already has the grade {first:g} for {query!r}. Keep one."
    refuse_rows(source, frame, grade != pl.col("first"), message)
    return frame.select(*key, "grade").unique(key, maintain_order=True)


def read_qrels(source: Source | Mapping[Any, Mapping[Any, float]]) -> Qrels:
    """Return `{query: {doc: grade}}`. A document that is judged for several intents has its best grade."""
    best = read_judgements(source).group_by("query", "doc", maintain_order=True).agg(pl.max("grade"))
    qrels: Qrels = {}
    for query, doc, grade in best.rows():
        qrels.setdefault(query, {})[doc] = int(grade) if grade.is_integer() else grade
    return qrels


def _from_workbench(source: Source, body: Any) -> pl.DataFrame:
    """Return the ratings of OpenSearch's Search Relevance Workbench: a list as it is sent, or as the server's hits."""
    try:
        lists = [hit["_source"] for hit in body["hits"]["hits"]] if "hits" in body else [body.get("_source", body)]
        queries = [query for each in lists for query in each[_RATINGS]]
        rows = [(query["query"], each["docId"], each["rating"]) for query in queries for each in query["ratings"]]
        return pl.DataFrame(rows, dict.fromkeys(["query_id", "doc_id", "grade"], pl.String), orient="row")
    except (AttributeError, KeyError, TypeError, pl.exceptions.PolarsError):
        raise InputError(
            f"{named(source)}: each of the {_RATINGS} needs a 'query', and 'ratings' with a 'docId' and a 'rating'."
        ) from None


def _intents(frame: pl.DataFrame) -> pl.Expr:
    """Return the intents. TREC's second field is one if it varies in a query, unless it is TREC-COVID's round."""
    if "intent" in frame:
        return pl.col("intent")
    field = pl.col("iteration")
    rounds = field.str.contains(r"^\d+(\.5)?$").all() & field.str.ends_with(".5").any()
    if "iteration" in frame and frame.select((field.n_unique().over("query_id") > 1).any() & ~rounds).item():
        return field
    return pl.lit(None, pl.String)
