"""User Behavior Insights (UBI), the schema of OpenSearch's and Elasticsearch's `ubi_queries` and `ubi_events`."""

import polars as pl

from metasearch_agents.core.errors import InputError
from metasearch_sim.formats.clicks.lists import unpacked
from metasearch_sim.formats.clicks.log import note
from metasearch_sim.formats.tables import LINE, Source, named

ALIASES = {
    "hit_ids": ("query_response_hit_ids", "query_response_object_ids", "query_response_objects_ids"),
    "action_name": (),
    "event_doc": ("event_attributes.object.object_id",),
    "event_rank": ("event_attributes.position.ordinal",),
    "user_query": (),
}
"""The fields that UBI has beyond a plain log's. The first two tell its queries and its events."""


def is_ubi(table: pl.DataFrame) -> bool:
    """Tell whether a table holds UBI's queries, its events or both."""
    return "query_id" in table and ("hit_ids" in table or "action_name" in table)


def joined(sources: list[Source], tables: list[pl.DataFrame]) -> pl.DataFrame:
    """Return a row for each hit of each query. It is clicked if an event of that query says so.

    A click is an event with "click" in its `action_name`. It names its result by `object_id` or, failing that, by
    `ordinal`, which counts from 1 unless some event has 0.
    """
    records, names = pl.concat(tables, how="diagonal"), " and ".join(map(named, sources))
    if "hit_ids" not in records or "action_name" not in records:
        lacking = "queries, with their query_response_hit_ids" if "hit_ids" not in records else "events"
        raise InputError(f"{names}: these are UBI records, but none are {lacking}. Give both files.")
    absent = [name for name in ("event_doc", "event_rank", "user_query") if name not in records]
    records = records.with_columns(pl.lit(None, pl.Categorical).alias(name) for name in absent)
    kept = [name for name in ("time", "user", "session") if name in records]
    queries = records.filter(pl.col("hit_ids").is_not_null()).unique("query_id", keep="first", maintain_order=True)
    text = pl.col("user_query").fill_null("(no query)")
    queries = queries.select(LINE, "query_id", *kept, query=text, results="hit_ids", clicked_ranks=None)
    rows = unpacked(sources[0], queries.drop(name for name in kept if not queries[name].count()))
    clicks = records.filter(pl.col("action_name").cast(pl.String).str.contains("(?i)click"))
    ordinal = pl.col("event_rank").cast(pl.String).cast(pl.Int32, strict=False)
    base = records.select((ordinal == 0).any()).item()
    by_doc = clicks.select("query_id", doc="event_doc").drop_nulls()
    by_rank = clicks.filter(pl.col("event_doc").is_null())
    by_rank = by_rank.select("query_id", rank=(ordinal + base).cast(pl.String).cast(pl.Categorical)).drop_nulls()
    found = rows.with_row_index()
    hit = pl.concat(found.join(each, each.columns)["index"] for each in (by_doc, by_rank))
    if lost := sum(len(each.join(rows, each.columns, "anti")) for each in (by_doc, by_rank)):
        note(f"{names}: {lost:,} of {len(clicks):,} clicks are left out, as they are on no hit of a logged query.")
    clicked = pl.when(pl.int_range(pl.len(), dtype=pl.UInt32).is_in(hit.implode())).then(pl.lit("1"))
    return rows.with_columns(clicked=clicked.cast(pl.Categorical), search="query_id").drop("query_id")
