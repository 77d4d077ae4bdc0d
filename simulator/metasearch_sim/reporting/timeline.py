"""Figures by step, as means over replicates: of arms, of cohorts, and of each engine or expert."""

import re
from collections.abc import Callable, Container, Iterator
from functools import cache, partial
from statistics import fmean

import polars as pl
import polars.selectors as cs

from metasearch_sim.model.measures.exposure import Publishers
from metasearch_sim.reporting import charts
from metasearch_sim.reporting.charts import NEGLIGIBLE, Curve, Figure
from metasearch_sim.reporting.panel import Menu, Panel, cohort_menu, measure_menu, run_menus
from metasearch_sim.reporting.runs import Row, Runs
from metasearch_sim.study.analysis.statistics import t_quantile

_MOST_STEPS = 200
MOST_ARMS = 28
_FEW_ARMS = 3
_MOST_LINES = 10
_MOST_ROWS = 40
_DRAWN_ELSEWHERE = ("steps", "cohorts", "users")
_CAPTIONS = {
    "engines": "Several engines can return the same result, so their shares add up to more than 1. ",
    "opinions": "Each day's column shows where the users' opinions lie, and is brightest where most do. ",
}
LEADING = {
    "ndcg": ("quality", "Quality of the pages"),
    "profile_error": ("learning", "Error in the learned interests"),
}

Series = dict[tuple[str, str], Curve]


class Means:
    """The curves of a study's tables. Each table is worked out for all its measures at once, and kept.

    Attributes:
        arms: Those that are drawn.
        logged: Every logged step.
        thinning: A sentence for a caption, if not every step is drawn.
    """

    def __init__(self, runs: Runs) -> None:
        self.runs, self.arms = runs, runs.arms[:MOST_ARMS]
        self.logged = runs.distinct("steps", "step")["step"].sort().to_list()
        total = len(self.logged)
        self.thinning = f" About {_MOST_STEPS} of the {total:,} logged steps are drawn." * (total > _MOST_STEPS)
        self.by_step = cache(self._by_step)

    def measures(self, table: str, *keys: str) -> dict[str, bool]:
        """Return a table's numeric columns, but for `keys` and those that are always 0, and whether each is flat.

        A flat one is the same throughout each replicate: on every step, in every arm and for every agent.
        """
        values, rows = self._numbers(*keys).as_expr().cast(pl.Float64), self.runs.results.scan(table)
        spreads = rows.group_by("replicate").agg(values.max() - values.min()).drop("replicate").max()
        largest, spread = pl.collect_all([rows.select(values.abs().max()), spreads], engine="streaming")
        return {
            column.name: len(self.logged) > 1 and spread[column.name].item() < NEGLIGIBLE
            for column in largest
            if (column.item() or 0) > NEGLIGIBLE
        }

    def curve(self, measure: str, arm: str, cohort: str | None, point: int, baseline: str | None = None) -> Curve:
        """Return a measure in one arm, for one cohort or for all users. It is empty if that was not logged."""
        table, equal = ("steps", {}) if cohort is None else ("cohorts", {"cohort": cohort})
        return self.by_step(table, "arm", point, baseline, **equal).get((measure, arm), ())

    def _by_step(self, table: str, by: str, point: int, baseline: str | None = None, **equal: str) -> Series:
        """Return the curves by measure and by the value of column `by`. Only those by arm have intervals.

        With a `baseline`, each value is the difference from that arm's in the same replicate.
        """
        events = self.runs.schedule(point, self.arms)[: charts.MOST_EVENTS]
        edges = [step for each in events for step in (each.start, each.stop) if step]
        steps = [*charts.spaced(self.logged, _MOST_STEPS), *edges, *(step - 1 for step in edges)]
        rows = self.runs.scan(table, point, **equal).filter(pl.col("step").is_in(steps))
        values = rows.select(pl.col(by).cast(pl.String), "replicate", "step", self._numbers(by).cast(pl.Float64))
        values = values.unpivot(index=[by, "replicate", "step"], variable_name="measure")
        if baseline is not None:
            own = pl.col("arm") == baseline
            values = values.filter(~own).join(values.filter(own), ["measure", "replicate", "step"])
            values = values.with_columns(value=pl.col("value") - pl.col("value_right"))
        value, mean = pl.col("value"), pl.col("mean")
        groups = values.filter(value.is_finite()).group_by("measure", by, "step")
        means = groups.agg(mean=value.mean(), error=value.std() / pl.len().sqrt(), count=pl.len())
        found = means.sort("step").collect(engine="streaming")
        half = found["error"] * t_quantile(found["count"].to_numpy() - 1.0) if by == "arm" else pl.lit(None, pl.Float64)
        found = found.select("measure", by, "step", mean, low=mean - half, high=mean + half)
        # The order of polars' sums varies. The first rounding keeps that from tipping the second.
        found = found.with_columns(cs.float().fill_nan(None).round(10).round_sig_figs(charts.DIGITS))
        return dict(found.rows_by_key(["measure", by]))

    def _numbers(self, *keys: str) -> cs.Selector:
        return cs.numeric() - cs.by_name("replicate", "step", *keys, *self.runs.points[0], require_all=False)


def measure_panels(means: Means) -> Iterator[Panel]:
    """Yield the contrasts, the two leading measures, and then any measure and its difference from a baseline."""
    runs, flat = means.runs, means.measures("steps")
    primary = runs.first_contrast.get("measure", runs.measure)
    flat |= {primary: False} if primary in flat else {}  # that nothing changed is then the answer
    measures = _flat_last(measure_menu(flat, primary, runs.title), flat)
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
    if (first := runs.first_contrast) and not runs.points[0] and not _is_drawn_by_arm(first, runs):
        rows = {row["contrast"]: row for row in runs.contrasts if {row["arm"], row["baseline"]} <= set(runs.arms)}
        own_menus = {"contrast": {name: name for name in rows}}
        yield Panel("contrast", "The two sides of a contrast", how, own_menus, partial(_sides, means, rows), wide=True)
    for measure, (name, title) in LEADING.items():
        if measure in measures:
            caption = f"{runs.column(measure).meaning} {how}"
            yield Panel(name, title, caption, menus, partial(_by_arm, means, measure), most=60, flat=flat[measure])
    others = {name: words for name, words in measures.items() if name not in LEADING and not flat[name]}
    yield Panel("measure", "A measure, by arm", how, {"measure": others | measures, **menus}, partial(_by_arm, means))
    if market := publisher_menu(measures, runs.title):
        overall = partial(_by_arm, means, cohort=None)
        market_menus, still = {"measure": _flat_last(market, flat), "point": points}, all(map(flat.get, market))
        yield Panel("publishers", "Publishers", how, market_menus, overall, most=60, flat=still)
    for measure in measures:
        if (own := runs.column(measure)).beside in measures:
            other = runs.column(own.beside)
            title, caption = f"{own.label} beside {other.label}", f"{own.meaning} {other.meaning} {how}"
            draw = partial(_together, means, [measure, own.beside])
            yield Panel(measure, title[0].upper() + title[1:], caption, {"arm": arms, "point": points}, draw, most=60)
    subtracted = [row["baseline"] for row in runs.contrasts if row["baseline"] != row["arm"]] or runs.arms[:1]
    if len(arms) > 1 and (baselines := {arm: arm for arm in subtracted if arm in arms}):
        caption = f"Paired by replicate, so this can be clear where the arms' own bands overlap. {how}"
        menus = {"measure": measures, "baseline": baselines, **menus}
        yield Panel("difference", "Difference from the baseline", caption, menus, partial(_by_arm, means))


def _flat_last(menu: Menu, flat: dict[str, bool]) -> Menu:
    return {name: menu[name] for name in sorted(menu, key=flat.__getitem__)}


def _is_drawn_by_arm(contrast: Row, runs: Runs) -> bool:
    """Say whether a contrast is as easy to see in a leading measure's figure of all arms."""
    return contrast["measure"] in LEADING and contrast["cohort"] is None and len(runs.arms) <= _FEW_ARMS


def _sides(means: Means, contrasts: dict[str, Row], contrast: str) -> Figure:
    """Draw a contrast's measure in its two arms, for the users whom it is about."""
    row, series = contrasts[contrast], {}
    arms = [arm for arm in means.runs.arms if arm in (row["baseline"], row["arm"])]
    for cohort in [row["cohort"], *filter(None, [row["versus"]])]:
        for arm in arms if row["versus"] else means.runs.arms:  # an empty series keeps the next one's colour
            name = f"{arm} ({cohort})" if cohort else arm
            series[name] = means.curve(row["measure"], arm, cohort, 0) if arm in arms else ()
    return charts.curves(series, means.runs.title(row["measure"]), means.runs.schedule(0, arms))


def publisher_menu(logged: Container[str], title: Callable[[str], str] = str) -> Menu:
    """Return a menu of the logged measures that are about publishers."""
    return {name: title(name) for name in Publishers.columns if name in logged}


def _by_arm(means: Means, measure: str, cohort: str | None, point: int, baseline: str | None = None) -> Figure:
    series, paired = {arm: means.curve(measure, arm, cohort, point, baseline) for arm in means.arms}, bool(baseline)
    title = "difference in " * paired + means.runs.title(measure)
    return charts.curves(series, title, means.runs.schedule(point, means.arms), about_zero=paired)


def _together(means: Means, measures: list[str], arm: str, point: int) -> Figure:
    first, second = map(means.runs.column, measures)
    series = {means.runs.column(name).label: means.curve(name, arm, None, point) for name in measures}
    shared = " ".join(word for word in first.label.split() if word in second.label.split())
    return charts.curves(series, first._replace(label=shared or "value").title, means.runs.schedule(point, [arm]))


def agent_panels(means: Means) -> Iterator[Panel]:
    """Yield the trust in experts, and each table that has a row per step and agent.

    Such a table is named after its agents' column, as `engines` is after `engine`. If that column holds
    fractions, they are the middles of a histogram's bins.
    """
    runs, how = means.runs, f"Means over replicates.{means.thinning}"
    for table in sorted(set(runs.results).difference(_DRAWN_ELSEWHERE)):
        agent = "expert" if table == "trust" else table.removesuffix("s")
        columns = runs.results.scan(table).collect_schema()
        if not ({agent, "step", "arm"} <= set(columns) and (flat := means.measures(table, agent))):
            continue
        menus, draw = run_menus(runs, table), partial(_by_agent, means, table, agent)
        if table == "trust":
            menus = {"cohort": {name: name for name in runs.distinct(table, "cohort")["cohort"]}} | menus
            caption = f"The confidence that a cohort's profiles place in each expert. {how}"
            draw, still = partial(draw, "confidence"), flat.get("confidence", True)
            yield Panel(table, "Trust in experts", caption, menus, draw, most=24, wide=True, flat=still)
        else:
            first = "clicks" if table == "brokers" and "tests" in runs.results else "share"  # a test fixes the shares
            menus = {"measure": _flat_last(measure_menu(flat, first, partial(runs.title, table=table)), flat)} | menus
            caption = _CAPTIONS.get(table, "") + how
            yield Panel(table, table.capitalize(), caption, menus, draw, most=96, wide=True, flat=all(flat.values()))


def _by_agent(means: Means, table: str, agent: str, measure: str, point: int, **equal: str) -> Figure:
    """Draw a line for each of a few agents, and otherwise a heat map."""
    runs, found = means.runs, means.by_step(table, agent, point, **equal)
    series = {name: found[measure, name] for name in sorted((n for each, n in found if each == measure), key=_natural)}
    events, title = runs.schedule(point, [equal["arm"]]), runs.title(measure, table)
    binned = series and runs.results.scan(table).collect_schema()[agent].is_float()
    if not binned and len(series) <= _MOST_LINES:
        return charts.curves(series, title, events)
    cells = {(step, float(name) if binned else name): mean for name in series for step, mean, *_ in series[name]}
    steps = sorted({step for step, _ in cells})
    if binned:
        figure = charts.heat_map(cells, steps, sorted(map(float, series)), title, zmin=0)
        figure["layout"]["yaxis"] = charts.axis(runs.title(agent, table))
    else:
        rows = sorted(series, key=lambda name: -fmean(mean for _, mean, *_ in series[name]))[:_MOST_ROWS]
        which = f"the {len(rows)} highest of {len(series)}" if len(series) > _MOST_ROWS else "highest first"
        figure = charts.heat_map(cells, steps, rows, title)
        figure["layout"]["yaxis"] = charts.named_axis(f"{agent} ({which})", rows, autorange="reversed")
        figure["layout"]["height"] = max(320, 110 + 17 * len(rows))
    return charts.over_time(figure, steps[-1], events)


def _natural(name: str) -> str:
    """Return a key by which web-2 comes before web-10."""
    return re.sub(r"\d+$", lambda number: number[0].zfill(9), name)
