"""What a click log can say of rankings that it did not show: bounds on their difference in clicks."""

import numpy as np
import polars as pl

from metasearch_agents.core.compute import Floats
from metasearch_sim.analysis.statistics import Interval, interval
from metasearch_sim.formats.clicks import ClickLog
from metasearch_sim.formats.runs import TrecRun

EXPONENTS = 0.5, 1.0, 1.5
"""Rank k is examined with the chance k^-e. A log of one ranking cannot tell e, so bounds cover all of these."""

METHOD = (
    "Bounds on the difference in clicks a search, with 95% sampling error by query. They allow any attractiveness for "
    "a result that the log never shows, and examination that falls as 1/rank to the power 0.5, 1 or 1.5."
)

_PAIR = "query", "doc"


class ClickBounds:
    """A log under the position-based model: a result's clicks are its attractiveness times its examinations.

    Attributes:
        logged: The `views` of each `query`, `doc` and `rank` on the log's own pages.
    """

    def __init__(self, log: ClickLog) -> None:
        rows = log.rows.select("search", "clicked", pl.col("rank").cast(pl.Int64), pl.col(_PAIR).cast(pl.String))
        self.logged = rows.group_by(*_PAIR, "rank").agg(views=pl.len().cast(float), clicks=pl.sum("clicked"))
        # A page that was short for lack of results had room for more.
        pages = rows.group_by("search", "query").agg(pl.max("rank"))
        length = pl.col("rank").clip(pl.col("rank").quantile(0.5, "higher").cast(pl.Int64))
        places = pages.select("query", rank=pl.int_ranges(1, length + 1)).explode("rank")
        self._places = places.group_by("query", "rank").agg(views=pl.len().cast(float))
        self._searches = pages.group_by("query").len().sort("query")

    def views(self, run: TrecRun) -> pl.DataFrame:
        """Return what `logged` would be, had the log's searches been answered by a run."""
        run = run.select(self._searches["query"].to_list()).top(int(self._places["rank"].to_numpy().max()))
        queries, ranks = self._searches["query"].gather(run.owners), np.arange(len(run.docs)) - run.starts[run.owners]
        return pl.DataFrame({"query": queries, "doc": run.docs, "rank": ranks + 1}).join(
            self._places, ["query", "rank"]
        )

    def difference(self, views: pl.DataFrame, baseline: pl.DataFrame) -> tuple[float, float]:
        """Return the least and the most by which the clicks a search of some `views` may exceed a baseline's."""
        changes = pl.concat([views, baseline.with_columns(-pl.col("views"))], how="diagonal")
        lows, highs = [], []
        for exponent in EXPONENTS:
            examined = (pl.col("views") * pl.col("rank").cast(float) ** -exponent).sum()
            shown = self.logged.group_by(_PAIR).agg(attractiveness=pl.sum("clicks") / examined)
            pairs = changes.group_by(_PAIR).agg(extra=examined).join(shown, _PAIR, "left")
            extra, known = pl.col("extra"), pl.col("extra") * pl.col("attractiveness")
            totals = pairs.group_by("query").agg(
                low=known.fill_null(extra.clip(None, 0)).sum(), high=known.fill_null(extra.clip(0)).sum()
            )
            totals = self._searches.join(totals, "query", "left", maintain_order="left").fill_null(0)
            lows.append(self._per_search(totals["low"].to_numpy()).low)
            highs.append(self._per_search(totals["high"].to_numpy()).high)
        return min(lows), max(highs)  # type: ignore[type-var, return-value]

    def _per_search(self, totals: Floats) -> Interval:
        """Return the interval of the queries' totals over their searches, by the delta method for a ratio."""
        searches = self._searches["len"].to_numpy()
        mean = totals.sum() / searches.sum()
        return interval((mean + (totals - mean * searches) / searches.mean()).round(12))
