"""Reading the files of a click log, and telling its searches apart."""

from collections.abc import Mapping, Sequence
from os import PathLike

import numpy as np
import polars as pl

from metasearch_agents.core.compute import Ints
from metasearch_agents.core.errors import InputError
from metasearch_sim.formats.clicks import ubi
from metasearch_sim.formats.clicks.cells import read_cells
from metasearch_sim.formats.clicks.columns import per_value, typed
from metasearch_sim.formats.clicks.lists import unpacked
from metasearch_sim.formats.clicks.log import ClickLog, note
from metasearch_sim.formats.clicks.yandex import is_yandex, read_yandex
from metasearch_sim.formats.tables import DataFrame, Source, load, named
from metasearch_sim.formats.topics import read_topics

Logs = Source | Sequence[Source]
"""A file or a data frame, or several that make one log."""

_OUR_COLUMNS = ("step", "user", "cohort", "propensity", "merged_rank")
"""Only our own `searches` table has all of these."""

_WORDING = r" ~[\d.]+$"
"""What that table adds to a query that was put in other words."""

_SEARCH_KEYS = ("arm", "replicate", "day", "user", "session", "search", "turn", "query", "query_id")


def read_clicks(logs: Logs, topics: Source | None = None, columns: Mapping[str, str] | None = None) -> ClickLog:
    """Return the log in some files or data frames.

    Args:
        logs: Each has a row for each result, a row for each search with lists of its results and clicks, UBI's
            queries or events, or the lines of one of Yandex's challenges.
        topics: A file of query ids and their text, through which the log's queries may be matched to others.
        columns: The log's own name for any of its columns, by role, as in `{"doc": "sku"}`.
    """
    sources = [logs] if isinstance(logs, str | PathLike | DataFrame) else list(logs)
    if not sources or not all(isinstance(each, str | PathLike | DataFrame) for each in sources):
        raise InputError("a click log is a file's path or a data frame, or a list of them.")
    name, rows = " and ".join(map(named, sources)), _rows(sources, columns or {})
    if rows["clicked"].all():
        cause = "every row is a click. Add the results that were shown and not clicked" if len(rows) else "it is empty"
        raise InputError(f"{name}: {cause}.")
    simulated = all(column in rows for column in _OUR_COLUMNS)
    if (runs := [column for column in ("arm", "replicate") if column in rows]) and (count := rows.n_unique(runs)) > 1:
        note(f"{name} holds {count:,} arms and replicates, which are read as one log. Filter it to learn from one.")
    day = pl.col("time").dt.date().to_physical() if "time" in rows else pl.col("step") if "step" in rows else pl.lit(0)
    rows = rows.with_columns(day=(day - day.min() + 1).cast(pl.Int32))
    given = frozenset(rows.columns)
    rows = _by_search(rows.drop("step", *_OUR_COLUMNS[2:], strict=False))
    if simulated:
        base = per_value(rows["query"], lambda text: text.str.replace(_WORDING, "").cast(pl.Categorical))
        rows = rows.with_columns(base, wording="query")
    return ClickLog(name, _with_users(rows), given, simulated, None if topics is None else _topics(topics))


def _rows(sources: list[Source], chosen: Mapping[str, str]) -> pl.DataFrame:
    """Return the typed rows of every source, one after another."""
    tables = [(source, _table(source, chosen)) for source in sources]
    parts = [typed(source, _results(source, table)) for source, table in tables if not ubi.is_ubi(table)]
    if records := [(source, table) for source, table in tables if ubi.is_ubi(table)]:
        parts.append(typed(records[0][0], ubi.joined(*map(list, zip(*records, strict=True)))))
    for column in ("time", "step"):
        if len({column in part for part in parts}) > 1:
            raise InputError(
                f"only some of {', '.join(map(named, sources))} have a '{column}'. Give it in all or none."
            )
    return pl.concat(parts, how="diagonal")


def _table(source: Source, chosen: Mapping[str, str]) -> pl.DataFrame:
    contents = load(source)
    if isinstance(contents, str) and is_yandex(contents):
        return read_yandex(source, contents)
    return read_cells(source, contents, chosen)


def _results(source: Source, table: pl.DataFrame) -> pl.DataFrame:
    """Return a table with a row for each result. Some names mean one thing there, and another in a list."""
    for plain, other in (("query", "user_query"), ("results", "hit_ids")):
        if plain not in table and other in table:
            table = table.rename({other: plain})
    if "results" in table and not ("doc" in table and "rank" in table):
        return unpacked(source, table)
    return table.rename({"clicks": "clicked"}) if "clicks" in table and "clicked" not in table else table


def _by_search(rows: pl.DataFrame) -> pl.DataFrame:
    """Number the searches in the order of their times, and sort the rows by search and rank."""
    when = "time" if "time" in rows else "day"
    if not rows[when].is_sorted():
        rows = rows.sort(when, maintain_order=True)
    keys = rows.select(pl.col(name).to_physical() for name in _SEARCH_KEYS if name in rows).hash_rows()
    visits = keys.rle_id()
    if visits[-1] + 1 > keys.gather(visits.is_first_distinct().arg_true()).n_unique():  # some are interleaved
        firsts = keys.to_frame("key").with_row_index().select(pl.first("index").over("key")).to_series()
        order = np.argsort(firsts.to_numpy(), kind="stable")
        rows, visits = rows[order], firsts.gather(order).rle_id()
    rows = rows.with_columns(search=visits)
    if (searches := _runs(visits.to_numpy(), rows["rank"].to_numpy())) is not None:
        rows = rows.with_columns(search=searches)
    else:
        rows = rows.with_columns(repeat=pl.int_range(pl.len(), dtype=pl.Int32).over("search", "rank"))
        rows = rows.sort("search", "repeat", "rank").with_columns(search=pl.struct("search", "repeat").rle_id())
    return rows.drop("repeat", strict=False)


def _runs(visits: Ints, ranks: Ints) -> Ints | None:
    """Return each row's search if every visit lists its pages one by one from the top, or else None.

    A visit is the rows that agree in all of `_SEARCH_KEYS`. In it, a rank that comes again is another search.
    """
    opens = np.append(True, visits[1:] != visits[:-1])
    again = np.append(False, ranks[1:] <= ranks[:-1]) & ~opens
    gaps = np.append(False, ranks[1:] > ranks[:-1] + 1) & ~opens
    if (ranks[again] != ranks[opens][visits[again]]).any() or np.isin(visits[gaps], visits[again]).any():
        return None
    return np.cumsum(opens | again, dtype=np.uint32) - np.uint32(1)


def _with_users(rows: pl.DataFrame) -> pl.DataFrame:
    """Let each session, or else each search, that names no user be by a user of its own."""
    if "user" in rows and not rows["user"].has_nulls():
        return rows
    heads = rows.filter(pl.col("search").diff().ne_missing(0))
    names = [pl.format(f"{column} {{}}", column) for column in ("session", "search") if column in rows]
    users = heads.select(pl.coalesce(*([pl.col("user").cast(pl.String)] if "user" in rows else []), *names)).to_series()
    return rows.with_columns(user=users.cast(pl.Categorical).gather(rows["search"]))


def _topics(source: Source) -> pl.DataFrame:
    topics = read_topics(source)
    if "id" not in topics:
        raise InputError(f"{named(source)} gives its queries no ids. A topics file has an id and a text for each.")
    return topics.select("id", "query").drop_nulls()
