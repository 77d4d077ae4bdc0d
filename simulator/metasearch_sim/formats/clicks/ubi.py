"""User Behavior Insights (UBI), the schema of OpenSearch's and Elasticsearch's `ubi_queries` and `ubi_events`."""

import polars as pl

from metasearch_agents.core.errors import InputError
from metasearch_sim.formats.clicks.columns import CLICK_ROLES, counts_from_zero, read_numbers
from metasearch_sim.formats.clicks.lists import items
from metasearch_sim.formats.clicks.log import note
from metasearch_sim.formats.tables import LINE

_OF_A_SEARCH = "user_query", "time", "user", "session"
ROLES = *_OF_A_SEARCH, "query_id", "hit_ids", "action_name", "doc", "rank", "older_rank", "page"
"""Those that are read from UBI's records."""


def is_ubi(table: pl.DataFrame) -> bool:
    """Tell whether a table holds UBI's queries, its events or both."""
    own = any(name in table for name in ("hit_ids", "action_name", "user_query"))
    return own and "query_id" in table and not any(name in table for name in CLICK_ROLES)


def joined(name: str, tables: list[pl.DataFrame]) -> pl.DataFrame:
    """Return a row for each result of each query, clicked if an event of that query says so.

    A query's results are its hits or, if it lists none, its `impression` events. Its text, time, user and session
    are its own or, failing that, those of its earliest event.
    """
    tables = [table.with_columns(items(table["hit_ids"])) if "hit_ids" in table else table for table in tables]
    records = pl.concat(tables, how="diagonal")
    if "action_name" not in records:
        raise InputError(f"{name}: these are UBI records, but none are events. Give both files.")
    if "user_query" not in records and "query" in records:
        records = records.rename({"query": "user_query"})
    schema = dict.fromkeys(ROLES, pl.Categorical()) | {"hit_ids": pl.List(pl.Categorical)}
    records = pl.concat([records, pl.DataFrame(schema=schema)], how="diagonal")
    records = records.with_columns(rank=pl.coalesce("rank", "older_rank"))
    records = records.with_columns(read_numbers(name, records, each) for each in ("rank", "page"))
    records = records.with_columns(action=pl.col("action_name").cast(pl.String).str.to_lowercase())
    records = records.sort(pl.col("action").is_not_null(), "page", "time", maintain_order=True)
    hits, action = _hits(records.filter(pl.col("hit_ids").list.len() > 0).drop_nulls("query_id")), pl.col("action")
    seen = records.filter(action == "impression").drop_nulls("query_id").join(hits, "query_id", "anti")
    seen = seen.unique(["query_id", "doc", "rank"], keep="first", maintain_order=True)
    rows = pl.concat([hits, seen.select(LINE, "query_id", "doc", pl.col("rank") + counts_from_zero(seen["rank"]))])
    if rows.is_empty() or not records["user_query"].count():
        raise InputError(
            f"{name}: these are UBI records, but none are queries with their user_query and query_response_hit_ids, "
            "or impression events of such queries. Give both files."
        )
    rows = rows.with_columns(clicked=_clicked(name, rows, records.filter(action.str.contains("click"))))
    kept = [each for each in _OF_A_SEARCH if records[each].count()]
    searches = records.group_by("query_id").agg(pl.col(kept).drop_nulls().first())
    rows = rows.join(searches, "query_id", "left", maintain_order="left")
    return rows.rename({"query_id": "search", "user_query": "query"})


def _hits(queries: pl.DataFrame) -> pl.DataFrame:
    """Return a row for each hit. Later records with a query's id and text are its later pages, which go on counting."""
    queries = queries.filter(pl.col("user_query").eq_missing(pl.first("user_query").over("query_id")))
    hits = queries.select(LINE, "query_id", doc="hit_ids").explode("doc")
    hits = hits.unique(["query_id", "doc"], keep="first", maintain_order=True)
    return hits.with_columns(rank=pl.int_range(1, pl.len() + 1, dtype=pl.Int32).over("query_id"))


def _clicked(name: str, rows: pl.DataFrame, clicks: pl.DataFrame) -> pl.Series:
    """Return whether each result was clicked. A click names its result by id or, failing that, by position."""
    shown = rows.select("query_id", "doc", "rank").with_row_index()
    by_doc = clicks.join(shown, ["query_id", "doc"], suffix="_shown")
    by_rank = clicks.filter(pl.col("doc").is_null()).join(shown, "query_id", "semi")
    shifts = by_doc["rank_shown"] - by_doc["rank"]
    shift = (shifts == 1).sum() > (shifts == 0).sum() if shifts.count() else counts_from_zero(by_rank["rank"])
    by_rank = by_rank.with_columns(pl.col("rank") + shift).join(shown, ["query_id", "rank"])
    if (lost := len(clicks) - len(clicks.join(shown, ["query_id", "doc"], "semi")) - len(by_rank)) > 0:
        fault = f"{name}: {lost:,} of {len(clicks):,} clicks are"
        if 2 * lost > len(clicks):
            raise InputError(f"{fault} on no result of a logged query. Check that their query_id and object_id match.")
        note(f"{fault} left out, as they are on no result of a logged query.")
    return shown["index"].is_in(pl.concat([by_doc["index"], by_rank["index"]]).implode())
