"""Paired differences between arms: the rows of `contrasts.csv`."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from metasearch_agents.core.compute import Floats
from metasearch_sim.analysis.run_measures import Figures
from metasearch_sim.analysis.statistics import LEVEL, holm, interval
from metasearch_sim.results.folder import Results
from metasearch_sim.study.analysis import Comparison
from metasearch_sim.study.study import Point, Study

_COLUMNS = {
    **dict.fromkeys(("contrast", "measure"), str),
    **dict.fromkeys(("first_step", "last_step"), int),
    **dict.fromkeys(("arm", "baseline", "cohort", "versus"), str),
    **dict.fromkeys(("arm_mean", "baseline_mean", "difference", "low", "high", "p", "p_holm"), float),
    "significant": bool,
    "replicates": int,
    **dict.fromkeys(("over", "note"), str),
}


def contrast_table(study: Study, results: Results, figures: Figures) -> pl.DataFrame:
    """Work out every contrast at every sweep point, from the finished runs. They are one family for Holm."""
    rows: list[dict[str, Any]] = [
        point.values | vars(comparison) | _compare(comparison, point, results, figures)
        for point in study.points
        for comparison in study.analysis.comparisons(point.arms)
    ]
    for row, p in zip(rows, holm([row["p"] for row in rows]), strict=True):
        row |= {"p_holm": p, "significant": None if p is None else p < LEVEL}
    return pl.DataFrame(rows, {key: type(value) for key, value in study.points[0].values.items()} | _COLUMNS)


def _compare(comparison: Comparison, point: Point, results: Results, figures: Figures) -> dict[str, Any]:
    def means(arm: str, cohort: str | None) -> Floats:
        series = figures.of(point, arm).get(cohort)
        if series is None or comparison.measure not in figures.measures:
            return np.full(figures.replicates, np.nan)
        every_measure = series.means(comparison.first_step, comparison.last_step, figures.replicates)
        return every_measure[:, figures.measures.index(comparison.measure)]

    arm, baseline = (
        np.sum([sign * means(side, cohort) for sign, cohort in _cohorts(comparison)], axis=0)
        for side in (comparison.arm, comparison.baseline)
    )
    paired = np.isfinite(arm - baseline)
    by_topic = _by_topic(comparison, point, results, figures.replicates)
    found = interval(arm - baseline, by_topic)
    over = "replicates" if by_topic is None else "replicates and topics"
    return {
        "arm_mean": interval(arm[paired]).mean,
        "baseline_mean": interval(baseline[paired]).mean,
        "difference": found.mean,
        "low": found.low,
        "high": found.high,
        "p": found.p,
        "replicates": found.count,
        "over": None if found.p is None else over,
        "note": _note(found.count, figures.replicates),
    }


def _cohorts(comparison: Comparison) -> Iterator[tuple[int, str | None]]:
    """Yield the cohorts that make one side of a comparison, each with its sign."""
    yield 1, comparison.cohort
    if comparison.versus is not None:
        yield -1, comparison.versus


def _by_topic(comparison: Comparison, point: Point, results: Results, replicates: int) -> Floats | None:
    """Return (replicates, topics): how far each topic pulls each replicate's difference, if that is logged.

    A topic pulls a mean by its share of the searches times its own mean's distance from it.
    """
    if "topics" not in results or comparison.measure not in results.scan("topics").collect_schema():
        return None
    value = pl.col(comparison.measure)
    rows = results.scan("topics").filter(
        pl.col("step").is_between(comparison.first_step, comparison.last_step),
        pl.col("arm").is_in([comparison.arm, comparison.baseline]),
        value.is_not_null(),
        **point.values,
    )
    cohorts = pl.selectors.by_name("cohort", require_all=False)  # held-out topics have none
    table = rows.select("arm", "replicate", cohorts, "searches", value, pl.col("query").rank("dense")).collect()
    if table["arm"].n_unique() < 2:
        return None
    pulls = np.zeros((2, replicates, table["query"].n_unique()))
    for side, arm in zip(pulls, (comparison.arm, comparison.baseline), strict=True):
        for sign, cohort in _cohorts(comparison):
            own = table.filter(arm=arm, **({} if cohort is None else {"cohort": cohort}))
            runs, topics = own["replicate"].to_numpy() - 1, own["query"].to_numpy() - 1
            values, searches = own[comparison.measure].to_numpy(), own["searches"].to_numpy()
            shares = searches / np.bincount(runs, searches)[runs]
            np.add.at(side, (runs, topics), sign * shares * (values - np.bincount(runs, shares * values)[runs]))
    return pulls[0] - pulls[1]


def _note(pairs: int, planned: int) -> str | None:
    notes = ["no interval with one replicate"] if pairs == 1 else []
    if pairs < planned:
        notes.append(f"{pairs} of {planned} replicates have both runs finished and the measure defined")
    return "; ".join(notes) or None
