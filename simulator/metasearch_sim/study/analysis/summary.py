"""What every study reports: the paired differences of `contrasts.csv`, and the figures of `summary.json`."""

import json
from collections import Counter
from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
import polars as pl

from metasearch_sim.study.analysis.figures import Figures
from metasearch_sim.study.analysis.statistics import LEVEL, holm, interval
from metasearch_sim.study.analysis_plan import Comparison
from metasearch_sim.study.changes import Point
from metasearch_sim.study.results.folder import Results
from metasearch_sim.study.study import Study

_COLUMNS = {
    **dict.fromkeys(("contrast", "measure"), str),
    **dict.fromkeys(("first_step", "last_step"), int),
    **dict.fromkeys(("arm", "baseline", "cohort", "versus"), str),
    **dict.fromkeys(("arm_mean", "baseline_mean", "difference", "low", "high", "p", "p_holm"), float),
    "significant": bool,
    "replicates": int,
    **dict.fromkeys(("over", "note"), str),
}
_IF_USED = {
    **dict.fromkeys(("versus_first_step", "versus_last_step"), int),
    "versus_point": str,
    **dict.fromkeys(("margin", "p_equivalent"), float),
    "equivalent": bool,
}

_FAVOURITES = 5


def contrast_table(figures: Figures) -> pl.DataFrame:
    """Return every contrast at every sweep point, from the finished runs.

    The tests for a difference are one family for Holm's correction, and the tests of equivalence another.
    """
    study = figures.study
    points = {tuple(each.values.values()): each for each in study.points}
    rows = [_as_row(each) | _compare(each, figures, points) for each in figures.comparisons]
    for row, p in zip(rows, holm([row["p"] for row in rows]), strict=True):
        row |= {"p_holm": p, "significant": None if p is None else p < LEVEL}
    bounded = [row for row in rows if "margin" in row]
    for row, p in zip(bounded, holm([row["p_equivalent"] for row in bounded]), strict=True):
        row |= {"p_equivalent": p, "equivalent": None if p is None else p < LEVEL}
    used = {name: kind for name, kind in _IF_USED.items() if any(name in row for row in rows)}
    return pl.DataFrame(rows, {key: type(value) for key, value in study.points[0].values.items()} | _COLUMNS | used)


def _as_row(comparison: Comparison) -> dict[str, Any]:
    row = comparison.point | {key: value for key, value in vars(comparison).items() if key in _COLUMNS}
    row["first_step"], row["last_step"] = comparison.window
    if comparison.versus_window:
        row["versus_first_step"], row["versus_last_step"] = comparison.versus_window
    if comparison.versus_point:
        row["versus_point"] = json.dumps(comparison.versus_point, ensure_ascii=False)
    return row


def _compare(comparison: Comparison, figures: Figures, points: dict[tuple[Any, ...], Point]) -> dict[str, Any]:
    arm, baseline = map(figures.sample, comparison.sides())
    sample = arm - baseline
    found, paired = sample.interval, np.isfinite(sample.values)
    over = "replicates" if sample.by_topic is None else "replicates and topics"
    notes = dict.fromkeys([*_missing_pairs(found.count, len(paired)), *_missed_events(comparison, points)])
    margin = comparison.margin
    return {
        "arm_mean": interval(arm.values[paired]).mean,
        "baseline_mean": interval(baseline.values[paired]).mean,
        "difference": found.mean,
        "low": found.low,
        "high": found.high,
        "p": found.p,
        "replicates": found.count,
        "over": None if found.p is None else over,
        "note": "; ".join(notes) or None,
    } | ({"margin": margin, "p_equivalent": found.p_within(margin)} if margin else {})


def _missing_pairs(pairs: int, planned: int) -> Iterator[str]:
    if pairs == 1:
        yield "no interval with one replicate"
    if pairs < planned:
        yield f"{pairs} of {planned} replicates have both runs finished and the measure defined"


def _missed_events(comparison: Comparison, points: dict[tuple[Any, ...], Point]) -> Iterator[str]:
    for arm, values in product((comparison.arm, comparison.baseline), ({}, comparison.versus_point)):
        point = points[tuple((comparison.point | values).values())]
        at = ", ".join(f"{key} = {value}" for key, value in point.values.items())
        for name, event in point.arms[arm].model_dump(include={"events"})["events"].items():
            if event["enabled"] and event["start"] > point.arms[arm].steps:
                yield f"the event {name} never happened{at and f' at {at}'}, as it starts after the last step"


def summarise(figures: Figures, contrasts: pl.DataFrame) -> dict[str, Any]:
    """Return the summary: how many runs finished, their figures, and the contrasts."""
    study, results = figures.study, figures.results
    statuses = Counter(results.runs["status"])
    return {
        "name": study.name,
        "finished": results.manifest["finished"],
        "measure": study.analysis.measure,
        "runs": {"planned": results.manifest["runs"]}
        | {status: statuses[status] for status in ("finished", "failed")}
        | ({"left_out": statuses["left out"]} if statuses["left out"] else {}),
        "figures": list(_figures(figures)),
        "preferences": list(_preferences(study, results)) if "preferences" in results else [],
        "contrasts": contrasts.to_dicts(),
    }


def _figures(figures: Figures) -> Iterator[dict[str, Any]]:
    """Yield each arm's and cohort's measures: at the start, at the end, and over the window."""
    study = figures.study
    for point in study.points:
        for arm, scenario in point.arms.items():
            first, window = min(scenario.log.every, scenario.steps), study.analysis.steps([scenario])
            for cohort, series in figures.series(point.values, arm).items():
                spans = ((first, first), (scenario.steps, scenario.steps), window)
                start, end, means = (series.means(*span, figures.replicates).T for span in spans)
                measures = {}
                for i, name in enumerate(figures.measures):
                    if np.isfinite(series.values[:, i]).any():
                        found = interval(means[i])
                        measures[name] = {"start": interval(start[i]).mean, "end": interval(end[i]).mean}
                        measures[name] |= {"mean": found.mean, "low": found.low, "high": found.high}
                yield {
                    "point": point.values,
                    "arm": arm,
                    "cohort": cohort,
                    "replicates": len(np.unique(series.replicates)),
                    "window": window,
                    "measures": measures,
                }


def _preferences(study: Study, results: Results) -> Iterator[dict[str, Any]]:
    point = study.points[0].values
    for arm, scenario in study.arms.items():
        rows = results.scan("preferences").filter(arm=arm, step=scenario.steps, **point)
        table = rows.drop_nulls(["true", "learned"]).collect()
        # Each replicate draws its own order of popularity, so a mean over them would describe no world.
        replicate = table["replicate"].min()
        table = table.filter(pl.col("replicate") == pl.min("replicate"))
        for (cohort,), own in table.partition_by("cohort", as_dict=True).items():
            favourites = {share: _favourites(own, share) for share in ("true", "learned")}
            whose = {"learned_by": by} if (by := own.row(0, named=True).get("learned_by")) else {}
            yield {"point": point, "arm": arm, "replicate": replicate, "cohort": cohort, **favourites, **whose}


def _favourites(rows: pl.DataFrame, share: str) -> dict[str, float]:
    """Return the largest shares, by category."""
    largest = rows.filter(pl.col(share) > 0).sort(-pl.col(share), "category").head(_FAVOURITES)
    return dict(largest.select("category", share).rows())
