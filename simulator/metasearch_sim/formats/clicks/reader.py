"""Reading the files of a click log, and saying what was understood."""

from collections.abc import Mapping, Sequence
from multiprocessing import parent_process
from os import PathLike
from typing import NamedTuple

import polars as pl

from metasearch_agents.core.errors import InputError
from metasearch_sim.formats.clicks import ubi
from metasearch_sim.formats.clicks.columns import CLICK_ROLES, log_columns, typed, with_nulls
from metasearch_sim.formats.clicks.lists import unpacked
from metasearch_sim.formats.clicks.log import ClickLog, note
from metasearch_sim.formats.clicks.searches import check_pages, into_searches
from metasearch_sim.formats.clicks.visits import Visits, first_visits
from metasearch_sim.formats.clicks.yandex import is_yandex, read_yandex
from metasearch_sim.formats.reformulations import with_reformulations
from metasearch_sim.formats.tables import LINE, Columns, DataFrame, Source, load, named, parse_with_header
from metasearch_sim.formats.topics import read_topics

Logs = Source | Sequence[Source]
"""A file or a data frame, or several that make one log."""

_OUR_COLUMNS = ("step", "user", "cohort", "propensity", "merged_rank")
"""Only our own `searches` table has all of these."""

_REQUIRED = "query", "doc", "rank", "clicked"
_STAND_INS = {
    "query": ("user_query", "query_id"),
    "results": ("hit_ids",),
    "clicked": ("clicks", "event", "action_name"),
}
"""For some roles, those that take their place in a file that lacks them."""

_OF_PAGES = {"query", *_STAND_INS["query"]}, {"rank", "older_rank", "results", "hit_ids"}, {*CLICK_ROLES, "action_name"}
"""A log of pages of results has one role of each set."""


class _File(NamedTuple):
    """One file or data frame of a log. `rows` has a column for each role found, and `titles` the file's name for it."""

    source: Source
    rows: pl.DataFrame
    titles: dict[str, str]
    header: list[str]


def read_clicks(logs: Logs, topics: Source | None = None, columns: Mapping[str, str] | None = None) -> ClickLog:
    """Return the log in some files or data frames. A warning says in two lines how it was understood.

    Args:
        logs: Each has a row for each result, a row for each search with lists of its results and clicks, UBI's
            queries or events, or the lines of one of Yandex's challenges.
        topics: A file of query ids and their text, through which the log's queries may be matched to others.
        columns: The log's own name for any of its columns, by role, as in `{"doc": "sku"}`.
    """
    return _click_log(*_read_files(logs, {"category": "", **(columns or {})}), topics)[0]


def read_log(
    logs: Logs, topics: Source | None = None, columns: Mapping[str, str] | None = None
) -> tuple[ClickLog | None, Visits | None]:
    """Return a log's pages of results, as `read_clicks` does, and its users' visits. It may have only one of them."""
    name, files = _read_files(logs, columns or {})
    roles = {role for file in files for role in file.rows.columns}
    if "category" not in roles or all(roles & each for each in _OF_PAGES):
        log, rows = _click_log(name, files, topics)
        if log.simulated and (rows["day"].diff() > 1).any():
            note(f"{name}: its categories are not used, as not every step was logged. Run it with log.every = 1.")
            return log, None
        return log, first_visits(name, rows)
    rows = _joined(name, [_visit_rows(file) for file in files])
    roles_read = _described(files, {*rows.columns, "client", "date", "event"})
    note(f"{name}: {roles_read}.\nIt lacks queries, ranks or clicks, so it can tell only of interests.")
    if visits := first_visits(name, rows.rename({"step": "day"}, strict=False)):
        return None, visits
    raise InputError(f"{name}: no visit has both a user and a category. Check the columns that were read.")


def _read_files(logs: Logs, chosen: Mapping[str, str]) -> tuple[str, list[_File]]:
    """Return what messages call a log, and its files."""
    sources = [logs] if isinstance(logs, str | PathLike | DataFrame) else list(logs)
    if not sources or not all(isinstance(each, str | PathLike | DataFrame) for each in sources):
        raise InputError("a click log is a file's path or a data frame, or a list of them.")
    names = list(dict.fromkeys(map(named, sources)))
    name = " and ".join(names) if len(names) <= 3 else f"{names[0]} and {len(names) - 1:,} more files"
    columns, files = log_columns(chosen), list[_File]()
    for file in (_read_file(source, columns) for source in sources):
        if any(file.rows.equals(other.rows) for other in files):
            note(f"{named(file.source)} is left out, as it has the same rows as an earlier file.")
        else:
            files.append(file)
    for role, title in chosen.items():
        if title and not any(role in file.titles for file in files):
            has = ", ".join(dict.fromkeys(each for file in files for each in file.header))
            raise InputError(f"{name}: no column is called '{title}', to be the {role}. The columns are: {has:.500}.")
    return name, files


def _read_file(source: Source, columns: Columns) -> _File:
    if isinstance(contents := load(source), str) and is_yandex(contents):
        return _File(source, read_yandex(source, contents), {}, [])
    header, rows = parse_with_header(source, contents, columns)
    if rows.is_empty() and rows.width > 1:
        raise InputError(f"{named(source)} has no rows under its header.")
    header = [title.strip() for title in header]
    titles = {role: header[place] for role, place in columns.places(source, header).items()}
    return _File(source, with_nulls(rows), titles, header)


def _click_log(name: str, files: list[_File], topics: Source | None) -> tuple[ClickLog, pl.DataFrame]:
    """Return the log in some files, and its rows without the users that are made up. `files` is emptied."""
    rows, roles = _rows(name, files)
    files.clear()
    simulated = all(column in rows for column in _OUR_COLUMNS)
    if (runs := [column for column in ("arm", "replicate") if column in rows]) and (count := rows.n_unique(runs)) > 1:
        note(f"{name} holds {count:,} arms and replicates, which are read as one log. Filter it to learn from one.")
    given = frozenset([*rows.columns, "day"])
    try:
        rows = into_searches(name, rows.drop(_OUR_COLUMNS[2:], strict=False), simulated)
        if rows["clicked"].all():
            raise InputError(f"{name}: every row is a click. Add the results that were shown and not clicked.")
        if not simulated:
            check_pages(name, rows)
    except InputError as error:
        raise InputError(f"{error} We {roles}.") from None
    if parent_process() is None:  # a study's workers read the log again
        searches = rows["search"][-1] + 1
        note(
            f"{name}: {roles}.\n{searches:,} searches, with {len(rows) / searches:.1f} results and "
            f"{rows['clicked'].sum() / searches:.2f} clicks a search. If that is wrong, give --column ROLE=NAME."
        )
    if simulated:
        rows = with_reformulations(rows).rename({"query": "wording", "original_query": "query"})
        rows = rows.cast({"query": pl.Categorical})
    return ClickLog(name, _with_users(rows), given, simulated, None if topics is None else _topics(topics)), rows


def _rows(name: str, files: list[_File]) -> tuple[pl.DataFrame, str]:
    """Return a typed row for each result in the files, and a sentence that says which columns were used."""
    parts, used = [], set()
    for file in (file for file in files if not ubi.is_ubi(file.rows)):
        table, roles = _results(file)
        parts.append(typed(file.source, table, _REQUIRED[:3]))
        used |= roles
    if records := [file.rows for file in files if ubi.is_ubi(file.rows)]:
        parts.append(typed(name, ubi.joined(name, records), _REQUIRED[:3]))
        used |= {*ubi.ROLES, "client"}
    if (rows := _joined(name, parts)).is_empty():
        raise InputError(f"{name}: it is empty.")
    return rows.with_columns(pl.col("clicked").fill_null(False)), _described(files, used)


def _joined(name: str, parts: list[pl.DataFrame]) -> pl.DataFrame:
    for column in ("time", "step"):
        if len({column in part for part in parts}) > 1:
            raise InputError(f"only some of {name} have a '{column}'. Give it in all or none.")
    return pl.concat(parts, how="diagonal")


def _described(files: list[_File], used: set[str]) -> str:
    """Return a sentence that says which column has which of the `used` roles, and which columns have none."""
    titles = {(role, title): None for file in files for role, title in file.titles.items() if role in used}
    roles = ", ".join(role if role == title else f"{role}={title}" for role, title in titles)
    header, read = dict.fromkeys(title for file in files for title in file.header), {title for _, title in titles}
    others = [f"{title:.40}" for title in header if title and title not in read and title.isprintable()]
    more = f" and {len(others) - 8} more" if len(others) > 8 else ""
    unused = f"; not used: {', '.join(others[:8])}{more}" if others else ""
    return f"read {roles or 'the format of Yandex'}{unused}"


def _visit_rows(file: _File) -> pl.DataFrame:
    """Return the typed rows of a file that has no pages of results."""
    table = file.rows
    clock = [each for each in ("time", "date") if each in table] or ["step" if "step" in table else "time"]
    if absent := next((role for role in ("user", *clock, "category") if role not in table), None):
        raise _missing(file, absent)
    if "event" in table:
        table = table.remove(pl.col("event").cast(pl.String).str.to_lowercase().is_in(["impression", "shown"]))
    return typed(file.source, table.select(LINE, "user", *clock, "category", *{"clicked"} & set(table.columns)), ())


def _missing(file: _File, role: str) -> InputError:
    return InputError(
        f"{named(file.source)}: the column '{role}' is missing. Name it with --column {role}=NAME. Its "
        f"columns are: {', '.join(file.header):.500}. A click log has a row for each "
        "result shown, with query, doc, rank and clicked; or for each search, with query, results and clicks. "
        "To fit interests alone, user, time and category are enough."
    )


def _results(file: _File) -> tuple[pl.DataFrame, set[str]]:
    """Return a file's table with a row for each result, and the roles that went into it."""
    table = file.rows
    listed = ("results" in table or "hit_ids" in table) and not ("doc" in table and "rank" in table)
    spare = {"doc", "rank", "event"} if listed else {"results", "hit_ids", "clicked_ranks"}
    for role, others in _STAND_INS.items():
        for other in (each for each in others if each in table and each not in spare):
            if role not in table:
                table = table.rename({other: role})
            elif other != "query_id":
                spare.add(other)
    if "page" in table and not table["page"].head(100).cast(pl.String).str.contains(r"^\d").any():
        spare.add("page")  # it is an address or a title
    spare |= {"step"} if "time" in table or "date" in table else set()
    spare |= {"dwell"} if "dwell_ms" in table else set()
    if not all(each in table for each in _OUR_COLUMNS):
        spare |= {*_OUR_COLUMNS[2:], "original_query", "fresh"}
    table = table.drop(spare, strict=False)
    table = unpacked(file.source, table) if listed else table
    if absent := next((role for role in _REQUIRED if role not in table), None):
        raise _missing(file, absent)
    return table, set(file.titles) - spare


def _with_users(rows: pl.DataFrame) -> pl.DataFrame:
    """Let each session, or else each search, that names no user be by a user of its own."""
    if "user" in rows and not rows["user"].has_nulls():
        return rows
    heads = rows.filter(pl.col("search").diff().ne_missing(0))
    names = [pl.format(f"{column} {{}}", column) for column in ("session", "search") if column in rows]
    users = heads.select(pl.coalesce(*([pl.col("user").cast(pl.String)] if "user" in rows else []), *names)).to_series()
    return rows.with_columns(user=users.cast(pl.Categorical).gather(rows["search"]))


def _topics(source: Source) -> pl.DataFrame:
    topics = read_topics(source, needed=())
    if "id" not in topics:
        raise InputError(f"{named(source)} gives its queries no ids. A topics file has an id and a text for each.")
    return topics.select("id", "query").drop_nulls()
