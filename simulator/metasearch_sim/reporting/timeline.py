"""Figures by step, as means over replicates: of arms, of cohorts, and of each engine or expert."""

from collections.abc import Callable, Container, Iterator
from functools import cache, partial
from typing import Any

import polars as pl
import polars.selectors as cs

from metasearch_sim.model.measures.exposure import Publishers
from metasearch_sim.reporting.charts import (
    DIGITS,
    MOST_EVENTS,
    NEGLIGIBLE,
    Figure,
    axis,
    curves,
    heat_map,
    named_axis,
    over_time,
    spaced,
)
from metasearch_sim.reporting.panel import Menu, Panel, cohort_menu, measure_menu, run_menus
from metasearch_sim.reporting.runs import Row, Runs
from metasearch_sim.study.analysis.statistics import t_quantile

_MOST_STEPS = 200
MOST_ARMS = 28
_NO_ROWS = pl.DataFrame(schema={"step": pl.Int64, "mean": pl.Float64})
_FEW_ARMS = 3
_MOST_LINES = 10
_MOST_ROWS = 40
_DRAWN_ELSEWHERE = ("cohorts", "users")
_CAPTIONS = {"engines": "Several engines can return the same result, so their shares add up to more than 1. "}
LEADING = {
    "ndcg": ("quality", "Quality of the pages"),
    "profile_error": ("learning", "Error in the learned interests"),
}

Series = dict[tuple[Any, ...], pl.DataFrame]


class Means:
    """The curves of a study's tables. Each table is worked out for all its measures at once, and kept.

    Attributes:
        arms: Those that are drawn.
        logged: Every logged step.
    """

    def __init__(self, runs: Runs) -> None:
        self.runs, self.arms = runs, runs.arms[:MOST_ARMS]
        self.logged = runs.distinct("steps", "step")["step"].sort().to_list()
        self.by_step = cache(self._by_step)

    @property
    def thinning(self) -> str:
        """A sentence for a caption, if not every step is drawn."""
        total = len(self.logged)
        return f" About {_MOST_STEPS} of the {total:,} logged steps are drawn." if total > _MOST_STEPS else ""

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

    def of_users(self, cohort: str | None, point: int, baseline: str | None = None) -> Series:
        """Return the curves of one cohort or of all users, by measure and arm."""
        if cohort is None:
            return self.by_step("steps", "arm", point, baseline)
        return self.by_step("cohorts", "arm", point, baseline, cohort=cohort)

    def _by_step(self, table: str, by: str, point: int, baseline: str | None = None, **equal: str) -> Series:
        """Return `step`, `mean`, `low` and `high`, by measure and by the value of column `by`.

        With a `baseline`, each value is the difference from that arm's in the same replicate.
        """
        events = self.runs.schedule(point, self.arms)[:MOST_EVENTS]
        edges = [step for each in events for step in (each.start, each.stop) if step]
        steps = [*spaced(self.logged, _MOST_STEPS), *edges, *(step - 1 for step in edges)]
        rows = self.runs.scan(table, point, **equal).filter(pl.col("step").is_in(steps))
        values = rows.select(pl.col(by).cast(pl.String), "replicate", "step", self._numbers(by).cast(pl.Float64))
        values = values.unpivot(index=[by, "replicate", "step"], variable_name="measure")
        if baseline is not None:
            own = pl.col("arm") == baseline
            values = values.filter(~own).join(values.filter(own), ["measure", "replicate", "step"])
            values = values.with_columns(value=pl.col("value") - pl.col("value_right"))
        value = pl.col("value")
        means = (
            values.filter(value.is_finite())
            .group_by("measure", by, "step")
            .agg(mean=value.mean(), deviation=value.std(), count=pl.len())
            .collect(engine="streaming")
        )
        half = means["deviation"] / means["count"].sqrt() * t_quantile(means["count"].to_numpy() - 1.0)
        means = means.select("measure", by, "step", "mean", low=pl.col("mean") - half, high=pl.col("mean") + half)
        # The order of polars' sums varies. The first rounding keeps that from tipping the second.
        means = means.with_columns(cs.float().fill_nan(None).round(10).round_sig_figs(DIGITS))
        in_order = pl.col(by).str.extract(r"(\d{1,9})$").cast(pl.Int64, strict=False)  # web-2 before web-10
        return means.sort(pl.col(by).str.replace(r"\d+$", ""), in_order, by, "step").partition_by(
            "measure", by, as_dict=True
        )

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
        yield Panel(
            "contrast",
            "The two sides of a contrast",
            how,
            {"contrast": {name: name for name in rows}},
            lambda contrast: _sides(means, rows[contrast]),
            most=60,
            wide=True,
        )
    for measure, (name, title) in LEADING.items():
        if measure in measures:
            caption = f"{runs.column(measure).meaning} {how}"
            yield Panel(name, title, caption, menus, partial(_by_arm, means, measure), most=60, flat=flat[measure])
    others = {name: words for name, words in measures.items() if name not in LEADING and not flat[name]}
    yield Panel("measure", "A measure, by arm", how, {"measure": others | measures, **menus}, partial(_by_arm, means))
    if market := publisher_menu(measures, runs.title):
        overall = partial(_by_arm, means, cohort=None)
        own_menus, still = {"measure": _flat_last(market, flat), "point": points}, all(map(flat.get, market))
        yield Panel("publishers", "Publishers", how, own_menus, overall, most=60, flat=still)
    for measure in measures:
        if (own := runs.column(measure)).beside in measures:
            other = runs.column(own.beside)
            title, caption = f"{own.label} beside {other.label}", f"{own.meaning} {other.meaning} {how}"
            draw = partial(_together, means, [measure, own.beside])
            yield Panel(measure, title[0].upper() + title[1:], caption, {"arm": arms, "point": points}, draw, most=60)
    subtracted = [row["baseline"] for row in runs.contrasts if row["baseline"] != row["arm"]] or runs.arms[:1]
    if len(arms) > 1 and (baselines := {arm: arm for arm in subtracted if arm in arms}):
        yield Panel(
            "difference",
            "Difference from the baseline",
            f"Paired by replicate, so this can be clear where the arms' own bands overlap. {how}",
            {"measure": measures, "baseline": baselines, **menus},
            partial(_by_arm, means),
        )


def _flat_last(menu: Menu, flat: dict[str, bool]) -> Menu:
    return {name: menu[name] for name in sorted(menu, key=flat.__getitem__)}


def _is_drawn_by_arm(contrast: Row, runs: Runs) -> bool:
    """Say whether a contrast is as easy to see in a leading measure's figure of all arms."""
    return contrast["measure"] in LEADING and contrast["cohort"] is None and len(runs.arms) <= _FEW_ARMS


def _sides(means: Means, contrast: Row) -> Figure:
    """Draw a contrast's measure in its two arms, for the users whom it is about."""
    arms = [arm for arm in means.runs.arms if arm in (contrast["baseline"], contrast["arm"])]
    measure, series = contrast["measure"], {}
    for cohort in [contrast["cohort"], *filter(None, [contrast["versus"]])]:
        found = means.of_users(cohort, 0)
        for arm in arms if contrast["versus"] else means.runs.arms:  # an empty series keeps the next one's colour
            name = f"{arm} ({cohort})" if cohort else arm
            series[name] = found.get((measure, arm), _NO_ROWS) if arm in arms else _NO_ROWS
    return curves(series, means.runs.title(measure), means.runs.schedule(0, arms))


def publisher_menu(logged: Container[str], title: Callable[[str], str] = str) -> Menu:
    """Return a menu of the logged measures that are about publishers."""
    return {name: title(name) for name in Publishers.columns if name in logged}


def _by_arm(means: Means, measure: str, cohort: str | None, point: int, baseline: str | None = None) -> Figure:
    paired, found = baseline is not None, means.of_users(cohort, point, baseline)
    series = {arm: found.get((measure, arm), _NO_ROWS) for arm in means.arms}
    title = "difference in " * paired + means.runs.column(measure).title
    return curves(series, title, means.runs.schedule(point, means.arms), about_zero=paired)


def _together(means: Means, measures: list[str], arm: str, point: int) -> Figure:
    found, columns = means.by_step("steps", "arm", point), {name: means.runs.column(name) for name in measures}
    series = {own.label: found.get((name, arm), _NO_ROWS) for name, own in columns.items()}
    first, second = columns.values()
    shared = " ".join(word for word in first.label.split() if word in second.label.split())
    title = first._replace(label=shared or "value").title
    return curves(series, title, means.runs.schedule(point, [arm]))


def agent_panels(means: Means) -> Iterator[Panel]:
    """Yield the trust in experts, and each table that has a row per step and agent.

    Such a table is named after its agents' column, as `engines` is after `engine`. If that column holds
    fractions, they are the middles of a histogram's bins.
    """
    runs, how = means.runs, f"Means over replicates.{means.thinning}"
    for table in sorted(set(runs.results) - {*_DRAWN_ELSEWHERE, "steps"}):
        agent, columns = table.removesuffix("s"), runs.results.scan(table).collect_schema()
        if {agent, "step", "arm"} <= set(columns) and (measures := means.measures(table, agent)):
            menu = measure_menu(measures, "share", partial(runs.title, table=table))
            yield Panel(
                table,
                table.capitalize(),
                _CAPTIONS.get(table, "") + how,
                {"measure": _flat_last(menu, measures), **run_menus(runs, table)},
                partial(_by_agent, means, table, agent),
                flat=all(measures.values()),
                most=96,
                wide=True,
            )
    if "trust" in runs.results and (measures := means.measures("trust")):
        yield Panel(
            "trust",
            "Trust in experts",
            f"The confidence that a cohort's profiles place in each expert. {how}",
            {"cohort": {name: name for name in runs.distinct("trust", "cohort")["cohort"]}, **run_menus(runs, "trust")},
            partial(_by_agent, means, "trust", "expert", "confidence"),
            flat=measures.get("confidence", True),
            most=24,
            wide=True,
        )


def _by_agent(means: Means, table: str, agent: str, measure: str, point: int, **equal: str) -> Figure:
    found = means.by_step(table, agent, point, **equal)
    series = {name: rows.select("step", "mean") for (each, name), rows in found.items() if each == measure}
    events, title = means.runs.schedule(point, [equal["arm"]]), means.runs.column(measure, table).title
    if series and means.runs.results.scan(table).collect_schema()[agent].is_float():
        bins = sorted(series, key=float)
        steps, cells = _cells(series, bins)
        figure = heat_map(cells, [], title, x=steps, y=list(map(float, bins)), zmin=0)
        figure["layout"]["yaxis"] = axis(means.runs.column(agent, table).title)
        return over_time(figure, steps[-1], events)
    if len(series) <= _MOST_LINES:
        return curves(series, title, events)
    largest = sorted(series, key=lambda name: -series[name]["mean"].to_numpy().mean())[:_MOST_ROWS]
    steps, cells = _cells(series, largest)
    which = f"the {len(largest)} highest of {len(series)}" if len(series) > _MOST_ROWS else "highest first"
    figure = heat_map(cells, largest, title, x=steps)
    figure["layout"]["yaxis"] = named_axis(f"{agent} ({which})", largest, autorange="reversed")
    figure["layout"]["height"] = max(320, 110 + 17 * len(largest))
    return over_time(figure, steps[-1], events)


def _cells(series: dict[str, pl.DataFrame], names: list[str]) -> tuple[list[int], list[list[float | None]]]:
    """Return the steps of some named series, and a row of means for each name."""
    steps = sorted({step for name in names for step in series[name]["step"]})
    return steps, [list(map(dict(series[name].iter_rows()).get, steps)) for name in names]
