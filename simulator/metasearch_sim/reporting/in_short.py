"""A few plain lines: who got better pages, and whose picture of each cohort is right."""

from collections.abc import Callable, Iterator
from itertools import groupby
from typing import Any

from metasearch_sim.reporting.charts import NEGLIGIBLE
from metasearch_sim.reporting.runs import Row, Runs, learner, statistic
from metasearch_sim.reporting.wording import listed

_MOST_ARMS = 6
_MOST_COHORTS = 4


def in_short(runs: Runs) -> Iterator[str]:
    """Yield the lines that end a run, for a study of a few arms with no sweep."""
    if not runs.points[0] and len(runs.arms) <= _MOST_ARMS:
        yield from (_pages(runs, row) for row in runs.contrasts if _compares_pages(runs, row))
        yield from pictures(runs)


def pictures(runs: Runs, name: Callable[[str], str] = str) -> Iterator[str]:
    """Yield what each personaliser learned of each cohort, in the first of the leading arms that has it."""
    rows = runs.results.summary.get("preferences", []) if runs.has_tastes else []
    places = {arm: place for place, arm in enumerate(runs.leading_arms)}
    # Version 0.1.0 names no replicate: it averaged these over worlds with different favourites.
    rows = sorted((row for row in rows if row["arm"] in places and "replicate" in row), key=lambda r: places[r["arm"]])
    for cohort in list(dict.fromkeys(row["cohort"] for row in rows))[:_MOST_COHORTS]:
        by_learner: dict[str, Row] = {}
        for row in (row for row in rows if row["cohort"] == cohort):
            by_learner.setdefault(learner(row), row)
        errors = {row["arm"]: _figure(runs, row["arm"], cohort, "profile_error", "end") for row in by_learner.values()}
        if len(errors) > 1 and None not in errors.values():
            best, *others = sorted(errors, key=errors.__getitem__)
            against = listed(f"{errors[arm]:.2f} in {name(arm)}" for arm in others)
            yield (
                f"Of the {name(cohort)} cohort, {name(best)} has the truest picture: "
                f"its error per user is {errors[best]:.2f}, against {against} (0 is exact)."
            )
        clear = (row for row in by_learner.values() if _top(row["true"]) and _top(row["learned"]))
        for (replicate, truth), own in groupby(clear, lambda row: (row["replicate"], _top(row["true"]))):
            views = listed(f"{name(row['arm'])} learned {_top(row['learned'])}" for row in own)
            yield f"In replicate {replicate}, the true top interest of {name(cohort)} is {truth}. The arm {views}."


def _top(shares: dict[str, float]) -> str:
    """Return the largest share in words, or nothing if the next is as large, as in an empty tree."""
    first, second, *_ = *shares.values(), 0, 0
    return f"{next(iter(shares))} ({first:.0%})" if first - second > NEGLIGIBLE else ""


def _compares_pages(runs: Runs, row: Row) -> bool:
    """Say whether a contrast is of two arms' nDCG for all users, over the window of the summary's figures."""
    plain = not any(row.get(key) for key in ("cohort", "versus", "versus_first_step"))
    timed = all(list(each["window"]) == [row["first_step"], row["last_step"]] for each in runs.figures)
    return plain and timed and row["measure"] == "ndcg" and row["difference"] is not None and row["arm"] in runs.arms


def _pages(runs: Runs, row: Row) -> str:
    arm, baseline, gains = row["arm"], row["baseline"], []
    for cohort in dict.fromkeys(each["cohort"] for each in runs.figures if each["cohort"]):
        ours, theirs = (_figure(runs, each, cohort, "ndcg") for each in (arm, baseline))
        gains += [] if ours is None or theirs is None else [f"{cohort} {ours - theirs:+.3f}"]
    verdict = f"{'better' if row['difference'] > 0 else 'worse'} than in"
    if row["p"] is None and row["difference"]:
        verdict = f"in this one replicate {verdict}"
    elif not row["significant"]:
        verdict = "not shown to differ from those in"
    split = f" ({', '.join(gains)})" if 1 < len(gains) <= _MOST_COHORTS else ""
    means = f"nDCG {row['arm_mean']:.3f} against {row['baseline_mean']:.3f}"
    return f"Pages in {arm} were {verdict} {baseline}: {means}{split}."


def _figure(runs: Runs, arm: str, cohort: str, measure: str, which: str = "mean") -> Any:
    own = (row for row in runs.figures if (row["arm"], row["cohort"]) == (arm, cohort))
    return next((statistic(row, measure, which) for row in own), None)
