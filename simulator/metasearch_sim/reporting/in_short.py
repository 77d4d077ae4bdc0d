"""The few plain lines that end a run: who got better pages, and whose picture of each cohort is right."""

from collections.abc import Callable, Iterator

from metasearch_sim.reporting.runs import Row, Runs, learner, statistic
from metasearch_sim.reporting.wording import listed

_MOST_ARMS = 6
_MOST_COHORTS = 4


def in_short(runs: Runs) -> Iterator[str]:
    """Yield the lines, for a study of a few arms with no sweep."""
    if not runs.points[0] and len(runs.arms) <= _MOST_ARMS:
        yield from (_pages(runs, row) for row in runs.contrasts if _compares_pages(runs, row))
        yield from pictures(runs)


def pictures(runs: Runs, name: Callable[[str], str] = str) -> Iterator[str]:
    """Yield two lines for each cohort, if arms picture it by different personalisers. The last arm with each counts."""
    rows = runs.results.summary.get("preferences", []) if runs.has_tastes and not runs.points[0] else []
    for cohort in list(dict.fromkeys(row["cohort"] for row in rows))[:_MOST_COHORTS]:
        own = list({learner(row): row for row in rows if row["cohort"] == cohort and row["arm"] in runs.arms}.values())
        errors = [_figure(runs, row["arm"], cohort, "profile_error", "end") for row in own]
        if len(own) < 2 or None in errors:
            continue
        ranked = sorted(zip(errors, (name(row["arm"]) for row in own), strict=True))
        others = listed(f"{error:.2f} in {arm}" for error, arm in ranked[1:])
        yield (
            f"Of the {name(cohort)} cohort, {ranked[0][1]} has the truest picture: "
            f"its error per user is {ranked[0][0]:.2f}, against {others} (0 is exact)."
        )
        alike = all(row["true"] == own[0]["true"] for row in own)
        views = (
            f"{name(row['arm'])} says {_top(row['learned'])}" + f" for {_top(row['true'])}" * (not alike) for row in own
        )
        truth = f" is {_top(own[0]['true'])}" * alike
        yield f"In replicate {own[0]['replicate']}, their top interest{truth}: {'; '.join(views)}."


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


def _figure(runs: Runs, arm: str, cohort: str, measure: str, which: str = "mean") -> float | None:
    own = (row for row in runs.figures if (row["arm"], row["cohort"]) == (arm, cohort))
    return next((statistic(row, measure, which) for row in own), None)


def _top(shares: dict[str, float]) -> str:
    return next((f"{category} ({share:.0%})" for category, share in shares.items()), "nothing")
