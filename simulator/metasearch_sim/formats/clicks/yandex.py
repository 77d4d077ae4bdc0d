"""The logs of Yandex's two challenges, which have a line for each query and for each click.

Relevance Prediction (2011):    SESSION TIME Q QUERY REGION URL...
                                SESSION TIME C URL
Personalized Web Search (2013): SESSION M DAY USER
                                SESSION TIME Q SERP QUERY TERMS URL,DOMAIN...
                                SESSION TIME C SERP URL

Yandex did not disclose the unit of TIME, so no dwell can be had from it.
"""

import re

import polars as pl

from metasearch_sim.formats.clicks.log import note
from metasearch_sim.formats.tables import LINE, Source, named, refuse_rows

_START = re.compile(r"\s*\S+[\t ]+(M[\t ]+\d+[\t ]+\S+[\t ]*\n|\d+[\t ]+[QT][\t ]+\S+[\t ]+\S+[\t ]+\S)")


def is_yandex(text: str) -> bool:
    """Tell whether some text starts as one of these logs does."""
    return bool(_START.match(text))


def read_yandex(source: Source, text: str) -> pl.DataFrame:
    """Return a row for each result. A query of 2011 is named QUERY_REGION, as Yandex judged them by region."""
    lines = pl.DataFrame({"text": text.split("\n")}).with_row_index(LINE, 1)
    lines = lines.select(LINE, fields=pl.col("text").str.extract_all(r"\S+").cast(pl.List(pl.Categorical)))
    fields, size = pl.col("fields").list, pl.col("fields").list.len()
    second, third = (fields.get(place, null_on_oob=True) for place in (1, 2))
    kind = pl.when(second == "M").then(second).otherwise(third)
    lines = lines.filter(size > 0).with_columns(session=fields.first(), kind=kind)
    queries, clicks, sessions = (lines.filter(kind=each) for each in "QCM")
    personal = bool(len(sessions)) or "," in queries["fields"].head(1).list.last().cast(pl.String).str.join().item()
    least = pl.col("kind").replace_strict({"M": 4, "C": 4 + personal, "Q": 6 + personal, "T": 7}, default=None)
    refuse_rows(source, lines, (size < least).fill_null(True), "this is not a line of Yandex's log format.")
    if personal:
        urls = fields.slice(6).list.eval(pl.element().cast(pl.String).str.split(",").list.first().cast(pl.Categorical))
        rows = queries.select(LINE, "session", page=fields.get(3), query=fields.get(4), doc=urls)
        clicks = clicks.select(LINE, "session", page=fields.get(3), doc=fields.get(4))
        if len(sessions):
            people = sessions.select("session", step=fields.get(2), user=fields.get(3)).unique("session")
            rows = rows.join(people, "session", "left", maintain_order="left")
    else:
        name = pl.concat_str(fields.get(3), fields.get(4), separator="_").cast(pl.Categorical)
        rows = queries.select(LINE, "session", query=name, query_id=fields.get(3), doc=fields.slice(5))
        clicks = clicks.select(LINE, "session", doc=fields.get(3))
    rows = rows.with_columns(rank=pl.int_ranges(1, pl.col("doc").list.len() + 1, dtype=pl.Int32)).explode("doc", "rank")
    # A click belongs to the latest page of its session that showed its URL.
    keys = clicks.columns[1:]
    shown = rows.select(LINE, *keys).with_row_index().join(clicks, keys, "semi", maintain_order="left")
    hits = clicks.join_asof(shown, on=LINE, by=keys, check_sortedness=False)["index"]
    if lost := hits.null_count():
        fault = "clicks are left out, as they are on no result that was shown"
        note(f"{named(source)}: {lost:,} of {len(hits):,} {fault}.")
    return rows.with_columns(clicked=pl.row_index().is_in(hits.implode())).drop("page", strict=False)
