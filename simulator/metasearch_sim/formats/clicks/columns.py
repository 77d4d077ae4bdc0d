"""The columns that a click log may have, and how their text becomes numbers."""

from collections.abc import Callable

import numpy as np
import polars as pl

from metasearch_agents.core.errors import InputError
from metasearch_sim.formats.tables import LINE, Columns, Source, named, refuse_rows
from metasearch_sim.formats.values import numbers, times

_NAMES = {
    "query": "user_query query_text query_string search_term search_terms search_query keyword keywords term q",
    "query_id": "qid topic_id topic",
    "doc": "doc_id docno document_id document result_id item_id product_id object_id url_id url item sku result",
    "rank": "position pos ordinal result_rank result_position rank_position",
    "clicked": "click is_click is_clicked was_clicked has_click",
    "results": "docs doc_ids documents result_ids hits hit_ids urls items impressions ranking serp shown",
    "clicks": "clicked_docs clicked_doc_ids clicked_ids clicked_results clicked_urls clicked_items clicked_doc",
    "clicked_ranks": "clicked_positions click_positions click_ranks clicked_rank clicked_position click_position",
    "time": "timestamp @timestamp datetime event_time query_time created_at ts date",
    "date": "",
    "step": "day",
    "user": "user_id uid client_id visitor_id anon_id user_pseudo_id visitor",
    "session": "session_id sess_id sid visit_id",
    "search": "search_id serp_id impression_id request_id page_id",
    "dwell": "dwell_time dwell_seconds dwell_s dwell_sec time_on_page",
    "dwell_ms": "dwell_time_ms",
    "downloaded": "download",
    "vote": "",
    "grade": "relevance rel judgement judgment relevance_grade relevance_label",
    **dict.fromkeys(["gain", "turn", "arm", "replicate", "cohort", "propensity", "merged_rank"], ""),
}
COLUMNS = Columns([], list(_NAMES), {name: others.split() for name, others in _NAMES.items()})

FLAGS = {"true": 1, "yes": 1, "t": 1, "y": 1, "false": 0, "no": 0, "f": 0, "n": 0}
_BLANKS = ["na", "n/a", "nan", "null", "none", "-", "\\n"]
_NUMBERS = {
    "step": (0, 1e9, pl.Int32, "a whole number from 0"),
    "turn": (0, 1e9, pl.Int32, "a whole number from 0"),
    "rank": (0, 1e9, pl.Int32, "a whole number from 0"),
    "clicked": (0, 1, pl.Boolean, "0 or 1"),
    "downloaded": (0, 1, pl.Boolean, "0 or 1"),
    "vote": (-1, 1, pl.Int8, "-1, 0 or 1"),
    "dwell": (0, 1e9, pl.Float32, "seconds, written like 1012.5"),
    "dwell_ms": (0, 1e12, pl.Float32, "milliseconds"),
    "grade": (-1e3, 1e3, pl.Float32, "a number. If it is not a grade of relevance, rename its column"),
    "gain": (0, 1, pl.Float32, "from 0 to 1"),
}
_REQUIRED = ("query", "doc", "rank", "clicked")


def typed(source: Source, rows: pl.DataFrame) -> pl.DataFrame:
    """Return the rows of one file with their numbers and times read, given `LINE` and categorical columns."""
    if "query" not in rows and "query_id" in rows:
        rows = rows.rename({"query_id": "query"})
    for name in _REQUIRED:
        if name not in rows:
            others = ", ".join(COLUMNS.aliases[name][:3])
            raise InputError(
                f"{named(source)}: the column '{name}' (or {others}) is missing. A click log has a row for each "
                "result shown, with query, doc, rank and clicked; or for each search, with query, results and clicks."
            )
    for name in ("query", "doc", "rank", "time", "step"):
        if name in rows and rows[name].has_nulls():
            refuse_rows(source, rows, pl.col(name).is_null(), f"'{name}' is empty. Every row needs one.")
    if "time" in rows:
        rows = rows.with_columns(_times(source, rows)).drop("step", "date", strict=False)
    elif "date" in rows:
        return typed(source, rows.rename({"date": "time"}))
    elif "step" in rows and rows["step"].head(1).cast(pl.String).str.contains(r"\d[-/.]\w+[-/.]\d").all():
        return typed(source, rows.rename({"step": "time"}))
    rows = rows.with_columns(
        *(_numbers(source, rows, name) for name in _NUMBERS if name in rows),
        per_value(rows["query"], lambda text: text.str.replace_all(r"\s+", " ").cast(pl.Categorical)),
    )
    if "dwell_ms" in rows:
        rows = rows.with_columns(dwell=(pl.col("dwell_ms").cast(float) / 1000).cast(pl.Float32)).drop("dwell_ms")
    rank = pl.col("rank")
    return rows.drop(LINE).with_columns(rank + (rank == 0).any(), pl.col("clicked").fill_null(False))


def per_value(column: pl.Series, convert: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Return a categorical column converted. `convert` is given the text of each distinct value once."""
    distinct = column.drop_nulls().unique()
    codes = distinct.to_physical().to_numpy()
    places = np.zeros(codes.max(initial=0) + 1, np.uint32)
    places[codes] = np.arange(len(codes))
    return convert(distinct.cast(pl.String)).gather(pl.Series(places).gather(column.to_physical())).alias(column.name)


def _read(rows: pl.DataFrame, name: str, read: Callable[[pl.DataFrame], pl.Series]) -> pl.Series:
    """Convert a column with `read`, which gets its distinct values and may refuse one by its `LINE`."""

    def convert(text: pl.Series) -> pl.Series:
        try:
            return read(text.to_frame().with_row_index(LINE))
        except InputError:  # only now is it worth finding the true lines
            read(rows.select(LINE, name).unique(name, keep="first", maintain_order=True).drop_nulls().cast({name: str}))
            raise

    return per_value(rows[name], convert)


def _numbers(source: Source, rows: pl.DataFrame, name: str) -> pl.Series:
    """Read a column of numbers, or of yes and no. A blank is null."""
    least, most, dtype, wanted = _NUMBERS[name]

    def read(frame: pl.DataFrame) -> pl.Series:
        text = frame[name].str.to_lowercase()
        values = numbers(source, frame, name)
        values = values.fill_nan(None).fill_null(text.replace_strict(FLAGS, default=None, return_dtype=pl.Float64))
        good = values.is_between(least, most) & ((values % 1 == 0) | (dtype == pl.Float32))
        blank = text.is_in(_BLANKS) & (name not in ("rank", "step", "turn"))
        refuse_rows(
            source, frame, ~good.fill_null(False) & ~blank, f"'{name}' is {{{name}!r:.40}}, but must be {wanted}."
        )
        return values.cast(dtype)

    return _read(rows, name, read)


def _times(source: Source, rows: pl.DataFrame) -> pl.Series:
    """Read the column `time`, which may be a clock time beside a column `date`."""
    if "date" in rows and rows["time"].head(1).cast(pl.String).str.contains(r"^\d\d?:").all():
        rows = rows.with_columns(time=pl.concat_str("date", "time", separator=" ").cast(pl.Categorical))

    def read(frame: pl.DataFrame) -> pl.Series:
        values = times(source, frame, "time")
        message = "the time {time!r:.40} is not clear. Write it like 2024-01-31 09:30, or as Unix time. "
        refuse_rows(source, frame, values.is_null(), message + "If it counts days, call the column 'step'.")
        return values

    return _read(rows, "time", read)
