"""Tuning from a click log: grades from its clicks, and bounds on the clicks of rankings that it did not show."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np
import polars as pl

from metasearch_agents.core.compute import Bools, Floats
from metasearch_agents.core.errors import InputError
from metasearch_agents.core.registry import Spec
from metasearch_sim.formats.clicks import NOT_TRUTH, ClickLog
from metasearch_sim.formats.runs import TrecRun, all_queries, stack
from metasearch_sim.offline.batch.merging import taught
from metasearch_sim.offline.batch.scoring import Judge
from metasearch_sim.offline.evaluation.measures import parse_measure
from metasearch_sim.offline.evaluation.scoreboard import TESTS, Scoreboard
from metasearch_sim.offline.fitting.em import fit_pbm
from metasearch_sim.offline.fitting.evidence import LoggedPages
from metasearch_sim.offline.tuning.objective import Objective
from metasearch_sim.offline.tuning.trials import readable
from metasearch_sim.offline.tuning.validation import Tuner
from metasearch_sim.study.analysis.statistics import Interval, interval

_DEEPEST = 20
_FEW_MOVED = 0.1
_EXPONENTS = 0.5, 1.0, 1.5
"""Rank k is examined with the chance k^-e. A log of one ranking cannot tell e, so bounds cover all of these."""

_METHOD = (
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
        for exponent in _EXPONENTS:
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


class ClickEvidence:
    """What a log says of the results that it shows: each one's attractiveness, which stands in for a grade.

    That is its clicks per look, with examination from the position-based click model. Every result gets one more look,
    without a click, so that thin evidence leans to the ranking that made the log and not to a stray click far down.
    A result that was never shown is skipped: to count it as irrelevant would teach a merge only to copy that ranking.

    Attributes:
        log: The rows whose queries and documents the runs have.
        grades: `{query: {doc: clicks per look}}`, for the queries that have a click.
        notes: Why the grades may mislead.
    """

    def __init__(self, log: ClickLog, runs: Mapping[str, TrecRun]) -> None:
        queries = all_queries(runs)
        docs = pl.concat([run.docs for run in runs.values()]).unique().sort().to_list()
        self._pages = log.known("query", queries).first_pages(_DEEPEST)
        self.log = log = self._pages.known("doc", docs)
        keys = log.numbered("query", queries).astype(np.int64) * len(docs) + log.numbered("doc", docs)
        keys, pairs = np.unique(keys, return_inverse=True)
        page, place = log.rows["search"].rle_id().to_numpy(), log.rows["rank"].to_numpy().astype(np.int32) - 1
        clicked = log.rows["clicked"].to_numpy()
        if not clicked.any():
            raise InputError(f"{log.name} has no click on any result of the runs, so there is nothing to tune on.")

        results = {"page": page, "place": place, "pair": pairs, "clicked": clicked, "gain": np.nan}
        pages = LoggedPages.of(pl.DataFrame(results), np.zeros(page[-1] + 1, np.int32))
        examination = np.ravel(fit_pbm(pages, np.zeros(len(keys), np.int8)).examination)
        looks = np.bincount(pairs, examination[place] / examination.max())
        rates = np.bincount(pairs, _worth(log.rows)) / (looks + 1)

        grades: dict[str, dict[str, float]] = {}
        for key, rate in zip(keys.tolist(), rates.tolist(), strict=True):
            grades.setdefault(queries[key // len(docs)], {})[docs[key % len(docs)]] = rate
        self.grades = {query: own for query, own in grades.items() if any(own.values())}

        self.notes = []
        ranks_seen = np.bincount(np.unique(pairs * _DEEPEST + place) // _DEEPEST)
        if (moved := (ranks_seen > 1).mean()) < _FEW_MOVED:
            self.notes.append(
                f"Only {moved:.0%} of the log's results were shown at more than one rank, so position bias is "
                "partly guessed. Check the merge on judgements or with live users before you rely on it."
            )

    def bounded(self, scoreboard: Scoreboard, runs: Mapping[str, TrecRun], merges: Mapping[str, TrecRun]) -> Scoreboard:
        """Return a scoreboard with bounds on clicks in place of its tests, which would favour the logged ranking.

        `merges` has `rrf`, and each merge's run has every query of the log.
        """
        bounds, best = ClickBounds(self._pages), scoreboard.tests.filter(merge="rrf")["against"][0]
        views = {name: bounds.views(run) for name, run in merges.items()}
        baselines = ("RRF", views["rrf"]), (best, bounds.views(runs[best])), ("the log", bounds.logged)
        rows = [
            ("clicks a search", name, against, None, *bounds.difference(own, baseline), None)
            for name, own in views.items()
            for against, baseline in baselines
            if own is not baseline
        ]
        note = (
            f"Means over the queries with clicks ({len(self.grades):,}), among the results that the log shows. "
            f"The gain is clicks per look, which favours the ranking that made the log: {NOT_TRUTH}."
        )
        return Scoreboard(scoreboard.scores, pl.DataFrame(rows, TESTS, orient="row"), note, _METHOD)

    def judge(self, names: Sequence[str], depth: int | None) -> Judge:
        """Return a judge that skips the results which the log never shows."""
        measures = list(map(parse_measure, names))
        if any(each.NAME != "nDCG" or each.params.keys() - {"cutoff", "judged_only"} for each in measures):
            raise InputError("clicks give no grades, so they can be scored only by plain nDCG, such as nDCG@10.")
        return Judge(self.grades, [str(each(judged_only=True)) for each in measures], depth)


def _worth(rows: pl.DataFrame) -> Floats:
    """Return what each row's click counts: from 0 for the log's shortest dwell to 2 for its longest, or 1 without."""
    dwell = pl.col("dwell") if "dwell" in rows else pl.repeat(0, pl.len())
    known = pl.when(pl.col("clicked") & (dwell > 0)).then(dwell)
    return rows.select(((2 * known.rank() - 1) / known.count()).fill_null(1) * pl.col("clicked")).to_series().to_numpy()


def learning_tuner(objective: Objective, spec: Spec, runs: Mapping[str, TrecRun], log: ClickLog) -> Tuner:
    """Return a tuner that lets a merge read the training queries' searches, and keeps what carries over to new ones."""
    queries = all_queries(runs)
    lists, names = stack(runs, queries)

    def fit(training: Bools) -> dict[str, Any]:
        held = log.numbered("query", list(compress(objective.queries, ~training))) >= 0
        (merge,), _ = taught([spec], lists, queries, names, replace(log, rows=log.rows.filter(~held)))
        table = dict(merge.for_new_queries())
        if weights := table.get("weights"):
            table["weights"] = dict(zip(weights, readable(np.array([*weights.values()], float)), strict=True))
        return table

    return fit
