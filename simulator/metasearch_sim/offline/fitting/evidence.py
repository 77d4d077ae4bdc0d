"""A click log arranged for fitting: a table of its searches, one of its clicks, and its pages as arrays."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from metasearch_agents.core.compute import Bools, Floats, Ints
from metasearch_agents.core.errors import InputError
from metasearch_agents.messages.pages import Rows
from metasearch_sim.formats.clicks import ClickLog
from metasearch_sim.formats.judgements import Qrels
from metasearch_sim.formats.tables import per_value

NO_PAIR = -1
_GRADE_CLASSES = 4


@dataclass(frozen=True)
class LoggedPages(Rows):
    """A row for each page and a column for each place on it."""

    queries: Ints
    """The number of each page's query."""
    pairs: Ints
    """The number of each result's (query, document) pair, or `NO_PAIR` where nothing was shown."""
    clicks: Bools
    gains: Floats
    """From 0 to 1, or NaN for a result that has no grade."""

    @classmethod
    def of(cls, results: pl.DataFrame, queries: Ints) -> "LoggedPages":
        """Return the pages of some `results` (`page`, `place`, `pair`, `clicked`, `gain`), given each page's query.

        `pair` is any number that tells one (query, document) pair from another.
        """
        page, place = results["page"].to_numpy(), results["place"].to_numpy()
        shape, at = (len(queries), place.max() + 1), (page, place)
        pages = cls(queries, np.full(shape, NO_PAIR, np.int32), np.zeros(shape, bool), np.full(shape, np.nan, "f4"))
        pages.pairs[at] = results["pair"].rank("dense").to_numpy() - 1
        pages.clicks[at], pages.gains[at] = results["clicked"].to_numpy(), results["gain"].to_numpy()
        return pages

    @property
    def shown(self) -> Bools:
        """Which places hold a result."""
        return self.pairs != NO_PAIR

    @property
    def depth(self) -> int:
        """The number of places on a page."""
        return self.pairs.shape[1]

    def pair_grades(self) -> Ints:
        """Return a class for each pair: 0 if it has no grade, and from 1 up by its mean gain."""
        graded, size = ~np.isnan(self.gains), self.pairs.max() + 1
        views = np.bincount(self.pairs[graded], minlength=size)
        means = np.bincount(self.pairs[graded], self.gains[graded], size) / views.clip(1)
        return (np.rint(means * _GRADE_CLASSES) + (views > 0)).astype(np.int8)

    def last_clicks(self) -> Ints:
        """Return the rank of each page's lowest click, or 0 if it has none."""
        return (self.clicks * np.arange(1, self.depth + 1, dtype=np.int16)).max(axis=1)

    def distances(self) -> Ints:
        """Return each result's rank minus that of the last click above it, or its rank if there is none."""
        ranks = np.arange(1, self.depth + 1, dtype=np.int16)
        above = np.zeros(self.clicks.shape, np.int16)
        above[:, 1:] = np.maximum.accumulate(self.clicks * ranks, axis=1)[:, :-1]
        return ranks - above


def knot_weights(gains: Floats, knots: int) -> Floats:
    """Return (gains, knots): the weights that interpolate between so many evenly spaced gains from 0 to 1."""
    return (1 - abs(gains[:, None] * (knots - 1) - np.arange(knots))).clip(0)


SESSION_GAP_MINUTES = 30
_DEEPEST, _LEAST_REACH = 20, 0.25
"""Click models cover at most so many places, and only those that this share of the pages reaches."""

_TOP_GRADE_SHARE = 0.02
_LEAST_GRADED_CLICKS = 20


@dataclass(frozen=True)
class LogEvidence:
    """What a log holds. Row `n` of `searches` is page `n`.

    Attributes:
        searches: `part` (0, or 1 for a test log), `day`, `user`, `query`, `wording`, `later` (whether it is a
            page after the first), `clicks`, and `session` and `turn` if sessions can be told. All are numbers.
        clicks: `page`, `doc` and `gain`, with any of `dwell`, `downloaded` and `vote`.
        knots: At how many evenly spaced gains a habit can be fitted: 0 without grades, 2 for binary ones, or 3.
        given: The columns that the log had.
        notes: What was done to the log that its owner might not expect.
    """

    name: str
    searches: pl.DataFrame
    clicks: pl.DataFrame
    pages: LoggedPages
    knots: int
    given: frozenset[str]
    simulated: bool
    notes: list[str]

    def without_test_log(self) -> "LogEvidence":
        """Return the part that habits may be fitted to."""
        if (count := (self.searches["part"] == 0).sum()) == len(self.searches):
            return self
        clicks = self.clicks.filter(pl.col("page") < count)
        return replace(self, searches=self.searches[:count], clicks=clicks, pages=self.pages[:count])


def gather(logs: list[ClickLog], qrels: Qrels | None) -> LogEvidence:
    """Return the evidence in a log and, if there is one, the test log after it."""
    notes: list[str] = []
    searches, results, pages = [], [], 0
    for part, log in enumerate(logs):
        rows = _once_each(log, notes).with_columns(_grades(log, qrels))
        rows = rows.filter("kept").drop("kept") if "kept" in rows else rows
        page = rows["search"].rle_id()
        starts = np.flatnonzero(np.diff(page.to_numpy(), prepend=-1))
        heads, sizes = rows[starts], np.diff(starts, append=len(rows))
        skipped = (heads["rank"] - 1) * (heads["rank"] > pl.Series(sizes))  # a later page counts from its own top
        searches.append(_searches(log, heads, part).with_columns(part=part, later=skipped > 0))
        results.append(
            rows.select(
                pl.selectors.by_name("clicked", "gain", "grade", "dwell", "downloaded", "vote", require_all=False),
                doc=per_value(rows["doc"], pl.Series.hash),
                page=page + pages,
                place=rows["rank"] - 1 - skipped.gather(page),
            )
        )
        pages += len(starts)
    table, rows = pl.concat(searches, how="diagonal"), _with_gains(pl.concat(results, how="diagonal"), notes)
    reach = np.bincount(rows["place"].clip(0, _DEEPEST).to_numpy())[:_DEEPEST]
    depth = np.flatnonzero(reach >= _LEAST_REACH * reach.max())[-1] + 1
    if deep := (rows["place"] >= depth).sum():
        notes.append(f"{deep:,} results past place {depth} of their page are left out of the click models.")
    clicks = rows.filter("clicked")
    if clicks.is_empty():
        raise InputError(f"{logs[0].name} has no clicks, so there is nothing to fit.")
    knots = min(rows["gain"].drop_nulls().n_unique(), 3)
    if knots < 2 or clicks["gain"].count() < _LEAST_GRADED_CLICKS:
        notes += ["The grades are not used: they are all alike, or cover too few clicks."] * bool(knots)
        knots, rows, clicks = 0, *(each.with_columns(gain=pl.lit(None, pl.Float32)) for each in (rows, clicks))
    shallow = rows.filter(pl.col("place") < depth) if deep else rows
    queries = table["query"].rank("dense").to_numpy().astype(np.int32) - 1
    pairs = queries.astype(np.uint64).take(shallow["page"].to_numpy()) << np.uint64(38)  # a query's lie together
    pairs |= shallow["doc"].to_numpy() >> np.uint64(26)  # what is left of the document's hash
    arrays = LoggedPages.of(shallow.with_columns(pair=pairs), queries)
    table = table.with_columns(clicks=np.bincount(clicks["page"].to_numpy(), minlength=pages))
    return LogEvidence(logs[0].name, table, clicks, arrays, knots, logs[0].given, logs[0].simulated, notes)


def _once_each(log: ClickLog, notes: list[str]) -> pl.DataFrame:
    """Return the rows, with one copy of each simulated search marked `kept`. Arms have common random numbers."""
    if not log.simulated:
        return log.rows
    keys = [name for name in ("replicate", "day", "user", "turn") if name in log.rows]
    session = [name for name in keys if name != "turn"]
    rows = log.rows.with_columns(kept=pl.col("search") == pl.col("search").min().over(keys))
    if "arm" in rows:
        rows = rows.with_columns(pl.col("kept") & (pl.col("arm") == pl.col("arm").first().over(session)))
    if not rows["kept"].all():
        notes.append(f"{log.name} has the same users' days in several arms or sweep points. Only the first is used.")
    return rows


def _grades(log: ClickLog, qrels: Qrels | None) -> list[pl.Series]:
    """Return the columns `grade` and `gain` as the judgements have them, if there are any."""
    if qrels is None:
        return []
    judged = [(query, doc, grade) for query, docs in qrels.items() for doc, grade in docs.items()]
    table = pl.DataFrame(judged, {"query": pl.Categorical, "doc": pl.Categorical, "grade": pl.Float32}, orient="row")
    shown = pl.DataFrame([log.named_as(list(qrels)), log.rows["doc"]])
    grades = shown.join(table, ["query", "doc"], "left", maintain_order="left")["grade"]
    if not grades.count():
        raise InputError(
            f"{log.name}: no result is judged. It has the query {log.rows['query'][0]!r} and the document "
            f"{log.rows['doc'][0]!r}, where the judgements have {judged[0][0]!r} and {judged[0][1]!r}. "
            "Name them in the same way, or give a topics file of the queries' ids and text."
        )
    return [grades, pl.repeat(None, len(grades), dtype=pl.Float32, eager=True).alias("gain")]


def _with_gains(rows: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
    """Turn grades into gains. Grades too rare to tell anything count as the highest of the others."""
    if "gain" in rows and rows["gain"].count():
        return rows
    if "grade" not in rows or not (positive := rows["grade"].filter(rows["grade"] > 0)).count():
        return rows.with_columns(gain=pl.lit(None, pl.Float32))
    top = max(np.quantile(rows["grade"].drop_nulls(), 1 - _TOP_GRADE_SHARE, method="lower"), positive.to_numpy().min())
    notes.append(f"A grade of 0 or less is a gain of 0, and one of {top:g} or more is a gain of 1.")
    return rows.with_columns(gain=(pl.col("grade") / top).clip(0, 1)).drop("grade")


def _searches(log: ClickLog, heads: pl.DataFrame, part: int) -> pl.DataFrame:
    """Return the table of a log's searches, given the first row of each. A replicate has a world of its own."""
    world = ["replicate"] if "replicate" in heads else []

    def number(*columns: str) -> pl.Expr:
        return pl.struct(pl.col(*world, *columns).cast(pl.String)).hash()

    wording = "wording" if log.simulated else "query"
    table = heads.with_columns(user=number("user"), query=number("query"), wording=number(wording))
    if "session" in log.given and heads["session"].count():
        alone = pl.col("search").cast(pl.Int64) - 2**32
        session = pl.struct("user", pl.col("session").to_physical().cast(pl.Int64).fill_null(alone))
    elif "user" in log.given and "time" in heads:
        pause = pl.col("time").diff() > pl.duration(minutes=SESSION_GAP_MINUTES)
        session = pl.struct("user", pause.fill_null(False).cum_sum().over("user"))
    elif {"user", "step"} <= log.given:
        session = pl.struct("user", "day")
    else:
        return table.select("day", "user", "query", "wording")
    table = table.with_columns(session=session.hash(part))
    turn = pl.col("turn" if "turn" in heads else "search").rank("ordinal").over("session")
    kept = pl.selectors.by_name("day", "user", "query", "wording", "session", "fresh", require_all=False)
    return table.select(kept, turn=turn)
