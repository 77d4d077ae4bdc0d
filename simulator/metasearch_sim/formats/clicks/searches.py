"""Telling a log's searches apart, and checking that they can be pages of results.

A *visit* is the rows of one day that agree in their user, session, query and any id of the search. A *moment* is
the rows of a visit that have one time, or all of them if the search has an id.
"""

import numpy as np
import polars as pl

from metasearch_agents.core.errors import InputError
from metasearch_sim.formats.clicks.columns import PER_RESULT
from metasearch_sim.formats.clicks.lists import LISTING
from metasearch_sim.formats.clicks.log import note
from metasearch_sim.formats.tables import LINE

_KEYS = "arm", "replicate", "user", "session", "search", "turn", "query", "query_id"
_FEW = 0.05
"""The share of a log's rows that may be left out for making no sense. If there are more, it has been misread."""

_ENOUGH_TO_JUDGE = 20
_DWELL_SECONDS = 0.2, 1_800
"""The least and the most that a median dwell can be."""


def into_searches(name: str, rows: pl.DataFrame, simulated: bool) -> pl.DataFrame:
    """Return typed rows with `day` and a number for each `search`, sorted by the searches' times and then by rank.

    Where a search is known by its id, or by its user or session and its time to the minute, rows that repeat a result
    are one. Elsewhere a rank that comes again starts another search.
    """
    rows = _ranks_from_one(name, rows)
    if "time" in rows:
        rows = _clicks_with_their_impressions(rows)
    when = pl.col("time").dt.date().to_physical() if "time" in rows else pl.col("step") if "step" in rows else pl.lit(0)
    rows = rows.with_columns(day=(when - when.min() + 1).cast(pl.Int32)).drop("step", strict=False)
    rows = _sorted_by(rows, "time" if "time" in rows else "day")
    rows = rows.with_columns(visit=_first_alike(rows, *_KEYS, "day")).with_row_index("row")
    if "page" in rows:
        rows = _ranks_across_pages(rows)
    has_id = pl.col("search").is_not_null() if "search" in rows else pl.lit(False)
    known, moment = has_id, rows["visit"]
    if "time" in rows:
        moment = _first_alike(rows.with_columns(pl.when(~has_id).then("time")), "visit", "time")
        people = (pl.col(each).is_not_null() for each in ("user", "session") if each in rows)
        known |= pl.any_horizontal(False, *people) & (pl.col("time").dt.truncate("1h") != pl.col("time")).any()
    rows = rows.with_columns(moment=moment, known=known & (not simulated))
    follows = (pl.col("visit").diff() == 0) & (pl.col("rank").diff() == 1)
    if not rows["known"].any() and rows.select(((pl.col("rank") == 1) | follows).all(ignore_nulls=False)).item():
        rows = rows.with_columns(moment="row")  # each page is listed whole, so there is nothing to sort
    else:
        rows = _sorted_by(_by_rank(name, rows), "visit")
    return _numbered(name, rows).drop("row", "visit", "moment", "known", "page", LINE, LISTING, strict=False)


def check_pages(name: str, rows: pl.DataFrame) -> None:
    """Refuse searches that cannot be pages of results, and dwell that cannot be in the unit that was assumed."""
    ranks, starts = rows["rank"].to_numpy(), rows["search"].diff().ne_missing(0).arg_true().to_numpy().astype(int)
    sizes = np.diff(starts, append=len(rows))
    tops, spans = ranks[starts], ranks[starts + sizes - 1] - ranks[starts] + 1
    if len(starts) < _ENOUGH_TO_JUDGE:
        return
    later_page = (tops > sizes) & (sizes > 1)
    broken = ((tops > tops.min()) & ~later_page) | (2 * sizes < spans)
    if broken.mean() > 0.25 or later_page.mean() > 0.9 or (sizes == 1).mean() > 0.9:
        raise InputError(
            f"{name}: these cannot be pages of results, as most searches have one result, skip ranks or lack the top. "
            f"There would be {len(starts):,} searches of {sizes.mean():.1f} results. The rows of a search must agree "
            "in their query, user, session and search. If one of those differs from row to row, name another column "
            "or none, as in --column search=."
        )
    clicks = np.add.reduceat(rows["clicked"].to_numpy(), starts, dtype=np.int32)
    if clicks[clicks == sizes].sum() > 0.9 * clicks.sum():
        raise InputError(
            f"{name}: the clicks would be searches of their own. A click's row must have the query, user, session "
            "and search of its impression. Leave out a column that differs, as in --column session=."
        )
    if (rows["doc"] == rows["doc"].shift()).sum() > 0.9 * (len(rows) - len(starts)):
        raise InputError(f"{name}: the results of a search all have the same doc. Give --column doc=NAME.")
    dwell = rows["dwell"].filter(rows["dwell"] > 0).to_numpy() if "dwell" in rows else np.empty(0)
    if len(dwell) and not _DWELL_SECONDS[0] <= (median := np.median(dwell)) <= _DWELL_SECONDS[1]:
        raise InputError(
            f"{name}: the median dwell would be {median:,.3f} seconds. Give --column dwell_ms=NAME if its unit is "
            "milliseconds, --column dwell=NAME if it is seconds, or --column dwell= to leave it out."
        )


def _sorted_by(rows: pl.DataFrame, column: str) -> pl.DataFrame:
    return rows if rows[column].is_sorted() else rows.sort(column, maintain_order=True)


def _hashes(rows: pl.DataFrame, *columns: str) -> pl.Series:
    return rows.select(pl.col(each).to_physical() for each in columns if each in rows).hash_rows()


def _first_alike(rows: pl.DataFrame, *columns: str) -> pl.Series:
    """Return for each row the number of the first that agrees with it in those of the columns that there are."""
    keys = _hashes(rows, *columns)
    starts = keys.ne_missing(keys.shift()).arg_true()
    runs = pl.DataFrame({"key": keys.gather(starts), "start": starts})
    return runs.select(pl.first("start").over("key")).to_series().gather(keys.rle_id())


def _set_aside(name: str, rows: pl.DataFrame, bad: pl.Expr, group: str, fault: str, fix: str) -> pl.DataFrame:
    """Leave out each `group` that has a `bad` row and say so, or refuse the log if they are more than a few."""
    if (found := rows.filter(bad)).is_empty():
        return rows
    kept = rows.remove(pl.col(group).is_in(found[group].implode()))
    count, first = len(rows) - len(kept), found.row(0, named=True)
    fault = f"{name}: {fault}, as at rank {first['rank']} of {first['query']!r:.60} on line {first[LINE]}."
    if count > _FEW * len(rows):
        raise InputError(f"{fault} {fix}")
    note(f"{fault} Such searches are left out: {count:,} of {len(rows):,} rows.")
    return kept


def _ranks_from_one(name: str, rows: pl.DataFrame) -> pl.DataFrame:
    """Add 1 to ranks that count from 0. A few rows at rank 0, such as a banner's, are left out instead."""
    rank = pl.col("rank")
    if (zeros := rows.filter(rank == 0)).is_empty():
        return rows
    upper = rows.filter(rank <= 1)
    tops = upper.group_by(_hashes(upper, *_KEYS).alias("key")).agg(rank.min())["rank"].to_numpy()
    where, ones = f"as for {zeros['doc'][0]!r:.60} on line {zeros[LINE][0]}", len(upper) - len(zeros)
    if len(zeros) < ones and len(zeros) <= max(_FEW * ones, 1):
        note(f"{name}: ranks count from 1, so rows at rank 0 are left out, {where}: {len(zeros):,} of {len(rows):,}.")
        return rows.filter(rank > 0)
    if tops.mean() > _FEW:
        raise InputError(f"{name}: some searches count ranks from 1, and some from 0, {where}. Count all in one way.")
    return rows.with_columns(rank + 1)


def _clicks_with_their_impressions(rows: pl.DataFrame) -> pl.DataFrame:
    """In a log with a later row for each click, give that row the time at which its result was last shown."""
    time, clicked = pl.col("time"), pl.col("clicked")
    alone = clicked & time.ne_missing(time.shift()) & time.ne_missing(time.shift(-1))
    lone, total = rows.select(lone=alone.sum(), total=clicked.sum()).row(0)
    if lone <= 0.1 * total:
        return rows
    events = rows.select("time", "clicked", result=_hashes(rows, *_KEYS, "page", "rank", "doc")).with_row_index()
    events = events.sort("time")
    shown = events.filter(~clicked).select("result", "time", shown="time")
    clicks = events.filter(clicked).join_asof(shown, on="time", by="result", check_sortedness=False).drop_nulls()
    if len(clicks) < 0.9 * total:
        return rows
    return rows.with_columns(rows["time"].clone().scatter(clicks["index"], clicks["shown"]))


def _ranks_across_pages(rows: pl.DataFrame) -> pl.DataFrame:
    """Where ranks start again on each page, make them go on counting."""
    page, rank = pl.col("page"), pl.col("rank")
    rows = rows.with_columns((page - page.min().clip(0, 1)).fill_null(0))
    if not rows.select(((page > 0) & (rank == 1)).any()).item():
        return rows
    size = pl.when((page == 0).any().over("visit")).then(rank.max().over("visit")).otherwise(rank.max())
    return rows.with_columns(rank + page * size)


def _by_rank(name: str, rows: pl.DataFrame) -> pl.DataFrame:
    """Sort each moment by rank, with one row a result. One that is not `known` and repeats a rank stays as it is."""
    place = pl.col("moment").cast(pl.Int64) * 2**32 + pl.col("rank")
    if rows.select((place.diff() > 0).all()).item():
        return rows
    rows = rows.with_columns(place=place)
    if rows["known"].any():
        slot = ["place", LISTING] if LISTING in rows else ["place"]
        twin = rows.select(pl.col("known") & pl.col("place").is_duplicated()).to_series()
        signals = pl.col(each for each in ("clicked", *PER_RESULT) if each in rows)
        twins = rows.filter(twin).with_columns(signals.max().over(*slot, "doc"))
        twins = twins.unique([*slot, "doc"], keep="first", maintain_order=True)
        if repeats := twin.sum() - len(twins):
            note(f"{name}: {repeats:,} of {len(rows):,} rows repeat a result of their search, which is counted once.")
        clashes = twins.filter(pl.struct(slot).is_duplicated())["row"].implode()
        rows = _sorted_by(pl.concat([rows.filter(~twin), twins]), "row")
        fix = "Give --column page=NAME if ranks restart on each page, or --column search=NAME to tell searches apart."
        rows = _set_aside(
            name, rows, pl.col("row").is_in(clashes), "moment", "a search has two results at one rank", fix
        )
    place, moment = pl.col("place"), pl.col("moment")
    repeating = rows.filter(~place.is_first_distinct())["moment"].unique().implode()
    rows = rows.with_columns(place - pl.col("rank") * moment.is_in(repeating))
    return _sorted_by(rows, "place").drop("place")


def _numbered(name: str, rows: pl.DataFrame) -> pl.DataFrame:
    """Number the searches, given the rows visit by visit. All the rows of a search get the time of its first."""
    rank, opens = pl.col("rank"), pl.col("visit").diff().ne_missing(0)
    again = ~opens & (rank <= rank.shift())
    if rows.select(again.any()).item():
        fix = "Give --column search=NAME, or the users and their times, or list each search's results from the top."
        fault = "a rank comes again out of order, so it is not clear which search it belongs to"
        rows = _set_aside(name, rows, again & (rank != pl.when(opens).then(rank).forward_fill()), "visit", fault, fix)
    if "time" in rows:
        rows = rows.with_columns(pl.when(opens | again).then("time").forward_fill())
    rows = rows.with_columns(search=pl.when(opens).then("moment").when(again).then("row").forward_fill())
    return _sorted_by(rows, "search").with_columns(pl.col("search").rle_id())
