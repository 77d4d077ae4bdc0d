"""Paired differences between arms, cohorts, windows and sweep points: the rows of `contrasts.csv`."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from metasearch_sim.study.analysis.figures import Figures
from metasearch_sim.study.analysis.statistics import LEVEL, holm, interval
from metasearch_sim.study.analysis_plan import Comparison
from metasearch_sim.study.sweep import Point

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
    arm, baseline = figures.sides(comparison)
    sample = arm.plus(baseline, -1)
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
    for side in comparison.sides():
        for term in side:
            scenario = points[tuple(term.point.values())].arms[term.arm]
            for name, event in scenario.model_dump(include={"events"})["events"].items():
                if event["enabled"] and event["start"] > scenario.steps:
                    at = ", ".join(f"{key} = {value}" for key, value in term.point.items())
                    yield f"the event {name} never happened{at and f' at {at}'}, as it starts after the last step"
