"""The measures by step: arm against arm, and cohort against cohort."""

from collections.abc import Container, Iterator
from functools import partial

from metasearch_sim.model.measures.exposure import Publishers
from metasearch_sim.reporting.charts import curves
from metasearch_sim.reporting.means import MOST_ARMS, NO_ROWS, Means
from metasearch_sim.reporting.panel import ALL_USERS, Menu, Panel, cohort_menu, measure_menu, run_menus
from metasearch_sim.reporting.schedule import schedule
from metasearch_sim.reporting.style import Figure

_LEADING = {
    "ndcg": ("quality", "Quality of the pages"),
    "profile_error": ("learning", "Error in the learned interests"),
}


def measure_panels(means: Means) -> Iterator[Panel]:
    """Yield the two leading measures, and then any measure and its difference from a contrast's baseline."""
    runs = means.runs
    measures = measure_menu(means.measures("steps"), runs.measure)
    if not measures:
        return
    arms, points = run_menus(runs, "steps").values()
    cohorts = runs.distinct("cohorts", "cohort")["cohort"] if "cohorts" in runs.results else ()
    menus = {"cohort": cohort_menu(cohorts), "point": points}
    how = "One replicate, so no intervals."
    if runs.distinct("steps", "replicate").height > 1:
        how = "Means over replicates, with 95% intervals, which may run past the axis."
    how += means.thinning
    if len(runs.arms) > MOST_ARMS:
        how += f" Only the first {MOST_ARMS} of {len(runs.arms)} arms are drawn."
    for measure, (name, title) in _LEADING.items():
        if measure in measures:
            caption = f"{runs.column(measure).meaning} {how}"
            yield Panel(name, title, caption, menus, partial(_by_arm, means, measure), most=60)
    others = {name: words for name, words in measures.items() if name not in _LEADING}
    yield Panel("measure", "A measure, by arm", how, {"measure": others | measures, **menus}, partial(_by_arm, means))
    if market := publisher_menu(measures):
        overall = partial(_by_arm, means, cohort=None)
        yield Panel("publishers", "Publishers", how, {"measure": market, "point": points}, overall, most=60)
    subtracted = [row["baseline"] for row in runs.contrasts if row["baseline"] != row["arm"]] or runs.arms[:1]
    if len(arms) > 1 and (baselines := {arm: arm for arm in subtracted if arm in arms}):
        yield Panel(
            "difference",
            "Difference from the baseline",
            f"Paired by replicate, so this can be clear where the arms' own bands overlap. {how}",
            {"measure": measures, "baseline": baselines, **menus},
            partial(_by_arm, means),
        )


def publisher_menu(logged: Container[str]) -> Menu:
    """Return a menu of the logged measures that are about publishers."""
    return {name: name for name in Publishers.columns if name in logged}


def by_cohort(means: Means, measure: str, arm: str, point: int = 0) -> Figure:
    """Draw one arm's measure for all users and, if there are several, for each cohort."""
    series = {ALL_USERS: means.by_step("steps", "arm", point).get((measure, arm), NO_ROWS)}
    cohorts = means.runs.distinct("cohorts", "cohort")["cohort"]
    if len(cohorts) > 1:
        found = means.by_step("cohorts", "cohort", point, arm=arm)
        series |= {cohort: found.get((measure, cohort), NO_ROWS) for cohort in cohorts}
    return curves(series, means.runs.column(measure).title, schedule(means.runs, point, [arm]))


def _by_arm(means: Means, measure: str, cohort: str | None, point: int, baseline: str | None = None) -> Figure:
    paired = baseline is not None
    if cohort is None:
        found = means.by_step("steps", "arm", point, baseline)
    else:
        found = means.by_step("cohorts", "arm", point, baseline, cohort=cohort)
    series = {arm: found.get((measure, arm), NO_ROWS) for arm in means.arms}
    title = "difference in " * paired + means.runs.column(measure).title
    return curves(series, title, schedule(means.runs, point, means.arms), about_zero=paired)
