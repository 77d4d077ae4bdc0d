"""A click log: a row for each result shown, with `time, user, query, doc, rank, clicked`."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from metasearch_agents.core.compute import Bools, Ints
from metasearch_agents.core.errors import InputError
from metasearch_agents.messages.lists import NO_DOC, Lists
from metasearch_agents.messages.pages import Feedback, Signals
from metasearch_agents.messages.pool import Pool
from metasearch_sim.formats.tables import MissingColumn, read_table, refuse_rows

NOT_TRUTH = "clicks follow position and appeal as well as relevance, so they cannot stand in for judgements"

_REQUIRED = ("user", "query", "doc", "rank", "clicked")
_SIGNALS = ("dwell", "downloaded", "vote")
_RUN = ("arm", "replicate")
_FLAGS = {"true": 1, "yes": 1, "t": 1, "y": 1, "false": 0, "no": 0, "f": 0, "n": 0}
_RANGES = {
    "step": (0, 1e9, "a whole number from 0"),
    "rank": (0, 1e9, "a whole number from 0"),
    "clicked": (0, 1, "0 or 1"),
    "dwell": (0, 1e9, "seconds, written like 1012.5"),
    "downloaded": (0, 1, "0 or 1"),
    "vote": (-1, 1, "-1, 0 or 1"),
}
_DAY = 86_400
_UNIX_DAYS = 7_305, 47_482  # the years 1990 to 2099
_COMPACT_TIME = r"^((?:19|20)\d\d)(\d\d)(\d\d)(?:T?\d{6}Z?)?$"
_ISO_TIME = r"^(\d{4})[-/](\d\d?)[-/](\d\d?)(?:[T ]|$)"


@dataclass(frozen=True)
class ClickLog:
    """The rows of a log, in the order of their days and then of their searches.

    Attributes:
        rows: `day` (from 1), `search` (a number), `user`, `query`, `doc`, `rank` (from 1) and the signals.
        simulated: Whether this is one of our own `searches` tables, whose users are a scenario's.
    """

    path: Path
    rows: pl.DataFrame
    simulated: bool

    def distinct(self, column: str) -> list[str]:
        """Return the sorted values of `user`, `query` or `doc`."""
        return self.rows[column].unique().sort().to_list()

    def numbered(self, column: str, names: Sequence[str]) -> Ints:
        """Return the place in `names` of each row's value, or -1."""
        return (
            self.rows[column].cast(pl.Enum(names), strict=False).to_physical().cast(pl.Int32).fill_null(-1).to_numpy()
        )

    def known(self, column: str, names: Sequence[str]) -> "ClickLog":
        """Keep the rows whose `query` or `doc` is among `names`."""
        kept = self.numbered(column, names) >= 0
        if not kept.any():
            raise InputError(
                f"{self.path}: no '{column}', such as {self.rows[column][0]!r}, is among those in use, "
                f"such as {next(iter(names), '')!r}. Name them in the same way."
            )
        return self._keep(kept, f"their '{column}', such as {self.rows[column][int(kept.argmin())]!r}, is unknown")

    def first_pages(self, page: int) -> "ClickLog":
        """Keep the rows down to rank `page`."""
        kept = self.rows["rank"].to_numpy() <= page
        if not kept.any():
            raise InputError(f"{self.path}: every rank is past {page}. A rank is a place on the page, from 1.")
        return self._keep(kept, f"they lie past rank {page}")

    def _keep(self, kept: Bools, why: str) -> "ClickLog":
        if not kept.all():
            _note(f"{self.path}: {(~kept).sum():,} of {len(kept):,} rows are left out, as {why}.")
        return replace(self, rows=self.rows.filter(kept))

    def feedback(self, lists: Lists, accounts: Ints, queries: Ints, docs: Ints, page: int) -> Iterator[Feedback]:
        """Yield each day's feedback, as if the pages had been made from `lists`, which must hold every query.

        `accounts`, `queries` and `docs` number each row. A place for which there is no row holds `NO_DOC`.
        """
        column = {name: self.rows[name].to_numpy() for name in ("day", "search", "rank", "clicked", *_SIGNALS)}
        for start, stop in pairwise([*np.flatnonzero(np.diff(column["day"], prepend=0)), len(self.rows)]):
            today = np.arange(start, stop)
            _, firsts, views = np.unique(column["search"][today], return_index=True, return_inverse=True)
            signals, at = (
                Signals.blank(np.full((len(firsts), page), NO_DOC, np.int32)),
                (views, column["rank"][today] - 1),
            )
            signals.docs[at], signals.clicks[at] = docs[today], column["clicked"][today]
            signals.dwell[at], signals.downloads[at] = column["dwell"][today], column["downloaded"][today]
            signals.plus[at], signals.minus[at] = column["vote"][today] > 0, column["vote"][today] < 0
            order = np.argsort(accounts[today[firsts]], kind="stable")
            heads, step = today[firsts[order]], int(column["day"][start])
            asked, rows = np.unique(queries[heads], return_inverse=True)
            yield Feedback(
                step=step,
                accounts=accounts[heads],
                queries=queries[heads],
                offsets=np.zeros(len(heads), np.int32),
                results=signals[order],
                recommended=Signals.blank(np.empty((len(heads), 0), np.int32)),
                pool=Pool(_some(lists, np.searchsorted(lists.queries, asked), step)),
                rows=rows.astype(np.int32),
            )


def read_clicks(path: Path) -> ClickLog:
    """Read a log. When one user sees one rank of one query again on the same day, that is another search."""
    rows = read_table(path, _REQUIRED, ("time", "step", *_RUN, *_SIGNALS))
    simulated = "time" not in rows.columns
    if simulated and "step" not in rows.columns:
        raise MissingColumn(f"{path}: there is no column 'time'. A click log has: time, {', '.join(_REQUIRED)}.")
    if rows.is_empty():
        raise InputError(f"{path} has no rows under its header.")
    for name in ("step" if simulated else "time", *_REQUIRED):
        refuse_rows(path, rows, pl.col(name).is_null(), f"'{name}' is empty. Every row needs one.")
    rank, clicked = _number(path, rows, "rank"), _number(path, rows, "clicked") > 0
    if clicked.all():
        raise InputError(f"{path}: every row is a click. Add the results that were shown and not clicked.")
    if simulated and (runs := len(rows.select(pl.selectors.by_name(_RUN, require_all=False)).unique())) > 1:
        _note(f"{path} holds {runs:,} arms and replicates, which are read as one log. Filter it to learn from one.")
    rows = rows.select(
        pl.col("step" if simulated else "time").alias("time"),
        "user",
        pl.col("query").str.replace_all(r"\s+", " "),
        "doc",
        rank=(rank + int((rank == 0).any())).cast(pl.Int64),
        clicked=clicked,
        dwell=_number(path, rows, "dwell"),
        downloaded=_number(path, rows, "downloaded") > 0,
        vote=_number(path, rows, "vote"),
        day=_number(path, rows, "step") if simulated else _days(path, rows),
    )
    visit = ["day", "user", "query"]
    rows = rows.sort("time", maintain_order=True)  # so that the rows of one search stay together
    rows = rows.with_columns(
        day=(pl.col("day") - pl.col("day").min() + 1).cast(pl.Int64), repeat=pl.int_range(pl.len()).over(*visit, "rank")
    ).sort(*visit, "repeat", "rank")
    return ClickLog(path, rows.with_columns(search=pl.struct(*visit, "repeat").rle_id()), simulated)


def _number(path: Path, rows: pl.DataFrame, name: str) -> pl.Series:
    """Read a column of numbers or of yes and no. A column or a value that is absent is 0."""
    if name not in rows.columns:
        return pl.zeros(len(rows), eager=True)
    text = rows[name].fill_null("0")
    flags = text.str.to_lowercase().replace_strict(_FLAGS, default=None, return_dtype=pl.Float64)
    values = text.cast(pl.Float64, strict=False).fill_null(flags)
    least, most, wanted = _RANGES[name]
    good = values.is_between(least, most) & ((values % 1 == 0) | (name == "dwell"))
    refuse_rows(path, rows, ~good.fill_null(False), f"'{name}' is {{{name}!r:.40}}, but must be {wanted}.")
    return values


def _days(path: Path, rows: pl.DataFrame) -> pl.Series:
    """Read each time's day: the date as written, or that of a Unix time in seconds or a finer unit."""
    number = pl.col("time").cast(pl.Float64, strict=False)
    unix = number / 1000 ** ((number.clip(1e9).log10() - 8) // 3) // _DAY
    written = (
        pl.col("time")
        .str.replace(_COMPACT_TIME, "$1-$2-$3")
        .str.extract(_ISO_TIME, 0)
        .str.replace(_ISO_TIME, "$1-$2-$3")
        .str.to_date("%Y-%m-%d", strict=False)
    )
    days = rows.select(pl.coalesce(written.to_physical(), pl.when(unix.is_between(*_UNIX_DAYS)).then(unix))).to_series()
    refuse_rows(
        path,
        rows,
        days.is_null(),
        "the time {time!r:.40} is not clear. Write it year first, as 2024-01-31 09:30, or as Unix time. "
        "If it counts days, call the column 'step'.",
    )
    return days


def _some(lists: Lists, rows: Ints, step: int) -> Lists:
    arrays: Iterator[Any] = (
        each.take(rows, axis=1) for each in (lists.docs, lists.scores, lists.status, lists.elapsed)
    )
    return Lists(step, lists.engines, lists.queries[rows], *arrays)


@lru_cache
def _note(message: str) -> None:
    """Warn once, however many runs use the log."""
    logging.getLogger(__name__).warning(message)
