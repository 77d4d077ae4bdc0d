"""The roles that a log's columns may have, and finding the column for each."""

from collections.abc import Mapping
from dataclasses import dataclass

import polars as pl

from metasearch_agents.core.errors import InputError, unknown
from metasearch_sim.formats.tables import Columns, DataFrame, Source, named, parse_with_header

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


@dataclass(frozen=True)
class LogFile:
    """One file or data frame of a log.

    Attributes:
        rows: `LINE`, and a column of categorical text for each role that was found.
        titles: What the file calls the column of each role.
        unused: The names of its other columns.
    """

    source: Source
    rows: pl.DataFrame
    titles: dict[str, str]
    unused: list[str]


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
    return Columns([], list(aliases), aliases, chosen=barred | dict(chosen), lists=lists, dtype=pl.Categorical)


def read_roles(source: Source, contents: DataFrame | bytes | str, columns: Columns) -> LogFile:
    """Return the columns of one file that have a role, given what `tables.load` gave."""
    header, rows = parse_with_header(source, contents, columns)
    if rows.is_empty() and rows.width > 1:
        raise InputError(f"{named(source)} has no rows under its header.")
    titles = {role: header[place].strip() for role, place in columns.places(source, header).items()}
    return LogFile(source, rows, titles, [title for title in map(str.strip, header) if title not in titles.values()])


def check_chosen(name: str, files: list[LogFile], chosen: Mapping[str, str]) -> None:
    """Refuse a chosen name that none of the files has."""
    for role, title in chosen.items():
        if title and not any(role in file.titles for file in files):
            has = ", ".join(dict.fromkeys(each for file in files for each in (*file.titles.values(), *file.unused)))
            raise InputError(f"{name}: no column is called '{title}', to be the {role}. The columns are: {has:.500}.")


def describe_roles(files: list[LogFile], used: set[str]) -> str:
    """Return a sentence that says which column has which of the `used` roles, and which columns have none."""
    titles = [(role, title) for file in files for role, title in file.titles.items()]
    roles = dict.fromkeys(role if role == title else f"{role}={title}" for role, title in titles if role in used)
    spare = [title for role, title in titles if role not in used] + [each for file in files for each in file.unused]
    others = [f"{title:.40}" for title in dict.fromkeys(spare) if title and title.isprintable()]
    more = f" and {len(others) - 8} more" * (len(others) > 8)
    return f"read {', '.join(roles) or 'the format of Yandex'}" + f"; not used: {', '.join(others[:8])}{more}" * bool(
        others
    )
