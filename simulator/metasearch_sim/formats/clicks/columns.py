"""A log's columns: which one has which role, and how their text becomes ids, numbers and times."""

from collections.abc import Callable, Mapping

import polars as pl

from metasearch_agents.core.errors import InputError, unknown
from metasearch_sim.formats.clicks.log import note
from metasearch_sim.formats.tables import LINE, Columns, Source, per_value, refuse_rows, row_error, tidied
from metasearch_sim.formats.values import numbers, times

_NAMES = {
    "query": "query_text query_string search_term search_terms search_query keyword keywords term q",
    "query_id": "qid topic_id topic",
    "doc": "doc_id docno document_id document result_id item_id product_id object_id url_id url item sku result "
    "event_attributes.object.object_id",
    "rank": "position pos ordinal result_rank result_position rank_position "
    "event_attributes.position.ordinal event_attributes.position event_attributes.rank",
    "clicked": "click is_click is_clicked was_clicked has_click",
    "event": "event_type event_name action",
    "results": "docs doc_ids documents result_ids hits urls items impressions ranking serp shown",
    "clicks": "clicked_docs clicked_doc_ids clicked_ids clicked_results clicked_urls clicked_items clicked_doc",
    "clicked_ranks": "clicked_positions click_positions click_ranks clicked_rank clicked_position click_position",
    "page": "page_number page_no page_num page_index result_page results_page query_attributes.page",
    "time": "timestamp @timestamp datetime event_time event_timestamp event_datetime timestamp_utc timestamp_ms "
    "time_utc query_time searched_at occurred_at created_at logged_at derived_tstamp collector_tstamp server_time ts",
    "date": "event_date",
    "step": "day",
    "user": "user_id uid",
    "client": "client_id user_pseudo_id visitor_id anonymous_id anon_id distinct_id domain_userid idvisitor visitor",
    "session": "session_id ga_session_id $session_id domain_sessionid sess_id sid visit_id idvisit "
    "event_attributes.session_id",
    "search": "search_id serp_id impression_id request_id",
    "dwell": "dwell_time dwell_seconds dwell_s dwell_sec time_on_page",
    "dwell_ms": "dwell_time_ms dwell_millis",
    "downloaded": "download",
    "vote": "",
    "grade": "relevance rel judgement judgment relevance_grade relevance_label",
    "gain": "",
    "category": "category_name category_path category_id item_category product_category",
}
"""For each role, the other names that its column goes by, the surest first."""

_FIXED = {
    "hit_ids": "query_response_hit_ids query_response_object_ids query_response_objects_ids",
    "older_rank": "event_attributes.position.ordinal.index event_attributes.position.index",
    **dict.fromkeys(["action_name", "user_query"], ""),
    **dict.fromkeys(["turn", "arm", "replicate", "cohort", "propensity", "merged_rank", "original_query", "fresh"], ""),
}
"""The same for the columns that only UBI or our own `searches` table has."""

PER_RESULT = "grade", "gain", "dwell", "dwell_ms", "downloaded", "vote"
CLICK_ROLES = "clicked", "clicks", "clicked_ranks", "event"

_RIVALS = (
    CLICK_ROLES,
    ("dwell", "dwell_ms"),
    ("doc", "results"),
    ("rank", "older_rank"),
    ("query", "user_query"),
    ("time", "step"),
    ("user", "client"),
)
"""Roles that say the same thing. Where the user names one, the others are not looked for."""


def log_columns(chosen: Mapping[str, str]) -> Columns:
    """Return the columns to look for, given the names that the user has chosen for some roles."""
    for role in chosen:
        if role not in _NAMES:
            raise InputError(unknown("role of a column", role, _NAMES))
    barred = {role: "" for rivals in _RIVALS if any(map(chosen.get, rivals)) for role in rivals}
    if chosen.get("user") == "":
        barred["client"] = ""
    aliases = {role: names.split() for role, names in (_NAMES | _FIXED).items()}
    lists = "results", "hit_ids", *CLICK_ROLES, *PER_RESULT
    names = barred | dict(chosen)
    return Columns([], list(aliases), aliases, first_of=["category"], chosen=names, lists=lists, dtype=pl.Categorical)


FLAGS = {"true": 1, "yes": 1, "t": 1, "y": 1, "false": 0, "no": 0, "f": 0, "n": 0}
_EVENTS = {"click": 1, "clicked": 1, "impression": 0, "view": 0, "shown": 0}
_CLICKED = ["1", *(word for word, flag in (FLAGS | _EVENTS).items() if flag)]

_NO_QUERY = ["NULL", "NaN", "\\N", "<NA>", "#N/A", "(not set)", "(not provided)"]
"""What exports write for a missing value, and people do not search for."""

_NO_VALUE = [*_NO_QUERY, "NA", "N/A", "NaT", "None", "(none)", "(null)", "nil", "undefined", "-"]
_MISSING = {
    "doc": _NO_VALUE,
    "category": (*_NO_QUERY, "N/A", "None", "-"),
    **dict.fromkeys(["rank", "time", "date", "step"], (*_NO_VALUE, "total", "totals", "grand total", "sum")),
    **dict.fromkeys(["query_id", "search", "session", "user", "client"], (*_NO_VALUE, "unknown", "anonymous", "-1")),
}
"""For some roles, the words that stand for no value, in any usual letter case."""

_NUMBERS = {
    "step": (0, 1e9, pl.Int32, "a whole number from 0"),
    "turn": (0, 1e9, pl.Int32, "a whole number from 0"),
    "rank": (0, 1e9, pl.Int32, "a whole number from 0"),
    "page": (0, 1e4, pl.Int32, "a whole number from 0. If it is not the page of results, give --column page="),
    "clicked": (0, 1, pl.Boolean, "0 or 1"),
    "downloaded": (0, 1, pl.Boolean, "0 or 1"),
    "fresh": (0, 1, pl.Boolean, "0 or 1"),
    "vote": (-1, 1, pl.Int8, "-1, 0 or 1"),
    "dwell": (-1e9, 1e9, pl.Float32, "seconds, written like 1012.5"),
    "dwell_ms": (-1e12, 1e12, pl.Float32, "milliseconds"),
    "grade": (-1e3, 1e3, pl.Float32, "a number. If it is not a grade of relevance, give --column grade="),
    "gain": (0, 1, pl.Float32, "from 0 to 1"),
}


def with_nulls(rows: pl.DataFrame) -> pl.DataFrame:
    """Return a file's rows with null for each word that stands for no value. A client stands in for a missing user."""
    for name in filter(rows.__contains__, _MISSING):
        words = [case(word) for word in _MISSING[name] for case in (str, str.lower, str.upper, str.title)]
        if (missing := rows[name].is_in(words)).any():
            rows = rows.with_columns(pl.when(~missing).then(name))
    queries = [rows[name] for name in ("query", "user_query") if name in rows]
    rows = rows.with_columns(per_value(each, lambda text: tidied(text.replace(_NO_QUERY, None))) for each in queries)
    if "client" in rows:
        rows = rows.with_columns(user=pl.coalesce(name for name in ("user", "client") if name in rows)).drop("client")
    return rows


def typed(source: Source, rows: pl.DataFrame, needed: tuple[str, ...]) -> pl.DataFrame:
    """Return a file's rows with their numbers and times read, without those that lack a time or a `needed` value."""
    if "date" in rows and "time" not in rows:
        rows = rows.rename({"date": "time"})
    elif "step" in rows and _first_matches(rows["step"], r"\d[-/.]\w+[-/.]\d"):
        rows = rows.rename({"step": "time"})
    for name in (*needed, "time", "step"):
        if name in rows and rows[name].has_nulls():
            rows = _complete(source, rows, name)
    if "time" in rows:
        rows = rows.with_columns(_times(source, rows)).drop("date", strict=False)
    unread = [name for name in _NUMBERS if rows.schema.get(name) == pl.Categorical]
    rows = rows.with_columns(read_numbers(source, rows, name) for name in unread)
    if "dwell_ms" in rows:
        rows = rows.with_columns(dwell=(pl.col("dwell_ms").cast(float) / 1000).cast(pl.Float32)).drop("dwell_ms")
    if "dwell" in rows:  # exports write -1 where it was not measured
        rows = rows.with_columns(dwell=pl.when(pl.col("dwell") >= 0).then("dwell"))
    return rows


def read_numbers(source: Source, rows: pl.DataFrame, name: str) -> pl.Series:
    """Return a column of numbers, or of yes and no. A word for a missing value is null."""
    least, most, dtype, wanted = _NUMBERS[name]
    words = FLAGS | _EVENTS if name == "clicked" else FLAGS

    def read(frame: pl.DataFrame) -> pl.Series:
        text = frame[name].str.to_lowercase()
        values = numbers(source, frame, name)
        values = values.fill_nan(None).fill_null(text.replace_strict(words, default=None, return_dtype=pl.Float64))
        good = values.is_between(least, most) & ((values % 1 == 0) | (dtype == pl.Float32))
        bad = ~good.fill_null(False) & ~text.is_in([word.lower() for word in _NO_VALUE])
        refuse_rows(source, frame, bad, f"'{name}' is {{{name}!r:.40}}, but must be {wanted}.")
        return values.cast(dtype)

    return _read(rows, name, read)


def counts_from_zero(ordinals: pl.Series) -> bool:
    """Tell whether 0 is the top, which is then about as common as 1, and not a stray."""
    return 4 * (ordinals == 0).sum() > (ordinals == 1).sum()


def _complete(source: Source, rows: pl.DataFrame, name: str) -> pl.DataFrame:
    """Leave out the rows in which a column is empty, such as a row of totals, and say so."""
    empty, clicked = rows.filter(pl.col(name).is_null()), pl.col("clicked").cast(pl.String).str.to_lowercase()
    clicks, lost = (len(each.filter(clicked.is_in(_CLICKED))) if "clicked" in rows else 0 for each in (rows, empty))
    fault = row_error(source, empty[LINE][0], f"'{name}' is empty")
    if 2 * len(empty) > len(rows) or 2 * lost > max(clicks, 2):
        most = "rows" if 2 * len(empty) > len(rows) else "clicks"
        raise InputError(f"{fault}, as in most {most}. Every row needs one.")
    note(f"{fault}. Such rows are left out: {len(empty):,} of {len(rows):,}.")
    return rows.drop_nulls(name)


def _first_matches(column: pl.Series, pattern: str) -> bool:
    return bool(column.head(1).cast(pl.String).str.contains(pattern).any())


def _read(rows: pl.DataFrame, name: str, read: Callable[[pl.DataFrame], pl.Series]) -> pl.Series:
    """Convert a column with `read`, which gets its distinct values and may refuse one by its `LINE`."""

    def convert(text: pl.Series) -> pl.Series:
        try:
            return read(text.to_frame().with_row_index(LINE))
        except InputError:  # only now is it worth finding the true lines
            read(rows.select(LINE, name).unique(name, keep="first", maintain_order=True).drop_nulls().cast({name: str}))
            raise

    return per_value(rows[name], convert)


def _times(source: Source, rows: pl.DataFrame) -> pl.Series:
    """Read the column `time`, which may be a clock time beside a column `date`."""
    if "date" in rows and _first_matches(rows["time"], r"^\d\d?:"):
        joined = pl.concat_str("date", "time", separator=" ", ignore_nulls=True)
        rows = rows.with_columns(time=joined.cast(pl.Categorical))

    def read(frame: pl.DataFrame) -> pl.Series:
        values = times(source, frame, "time")
        message = "the time {time!r:.40} is not clear. Write it like 2024-01-31 09:30, or as Unix time. "
        refuse_rows(source, frame, values.is_null(), message + "If it counts days, give --column step=NAME.")
        return values

    return _read(rows, "time", read)
