"""Where the runs ended up: diversity against quality, and the sweep. The figures are those of `summary.json`."""

import math
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from metasearch_sim.reporting.charts import ABOUT_ZERO, NEGLIGIBLE, Figure, axis, axis_range, compose, grid, look, marks
from metasearch_sim.reporting.panel import ALL_USERS, Menu, Panel, cohort_menu, measure_menu, run_menus
from metasearch_sim.reporting.runs import Row, Runs, half_interval, statistic
from metasearch_sim.reporting.tables import MOST_ROWS, Table
from metasearch_sim.reporting.timeline import MOST_ARMS
from metasearch_sim.reporting.wording import number, shortened

_DIVERSITY = ("shown_entropy", "interest_entropy", "coverage", "exposure_gini", "homogenisation")


def diversity_panels(runs: Runs) -> Iterator[Panel]:
    """Yield diversity against quality, if the study measured both."""
    overall = _of(runs, None)
    telling = [name for name in _DIVERSITY if _tells_apart(_known(overall, name))]
    if telling and _known(overall, "ndcg"):
        caption = f"Means over {runs.window}. Bars are 95% intervals over replicates, and may run past the axes."
        caption += " Each mark is a sweep point." if runs.points[0] else ""
        menus = {"measure": measure_menu(telling, title=runs.title), "cohort": _cohorts(runs)}
        yield Panel("diversity", "Diversity against quality", caption, menus, partial(_trade_off, runs), wide=True)


def _trade_off(runs: Runs, measure: str, cohort: str | None) -> Figure:
    rows, sides, traces = _of(runs, cohort), {"x": measure, "y": "ndcg"}, []
    for place, (arm, name) in enumerate(shortened(runs.arms[:MOST_ARMS], 40).items()):
        points = [
            {side: statistic(row, each) for side, each in sides.items()}
            | {f"error_{side}": half_interval(row, each) for side, each in sides.items()}
            | {"words": runs.in_words(row["point"])}
            for row in rows
            if row["arm"] == arm
        ]
        traces.append(marks(name, look(place)["marker"], points))
    x, y = (
        axis(runs.title(each), **axis_range(_known(rows, each), _known(rows, each, "low") + _known(rows, each, "high")))
        for each in sides.values()
    )
    return compose(traces, xaxis=x, yaxis=y, showlegend=True)


def sweep_panels(runs: Runs) -> Iterator[Panel]:
    """Yield the heat maps of a sweep: its contrasts, and its measures."""
    measures = {name: None for row in runs.figures for name in row["measures"] if statistic(row, name) is not None}
    if not runs.points[0] or not measures:
        return
    late = any(runs.misses_an_event(point, arm) for point in runs.points for arm in runs.arms)
    dagger = " At a point marked †, an event never happened." * late
    if contrasts := [row | {"z": row["difference"]} for row in runs.contrasts if row["difference"] is not None]:
        subjects = {row["measure"] for row in contrasts}
        title = f"difference in {runs.title(min(subjects))}" if len(subjects) == 1 else "difference"
        caption = "Paired differences. A star marks one that is significant at 5% after Holm's correction." + dagger
        menus = _sweep_menus(runs, "contrast", (row["contrast"] for row in contrasts))
        draw = partial(_sweep_map, runs, contrasts, "contrast", title, ABOUT_ZERO)
        yield Panel("sweep-contrasts", "Contrasts across the sweep", caption, menus, draw, wide=True)

    def draw_measure(measure: str, cohort: str | None, **choice: Any) -> Figure:
        rows = [row["point"] | {"arm": row["arm"], "z": statistic(row, measure)} for row in _of(runs, cohort)]
        return _sweep_map(runs, rows, "arm", runs.title(measure), {}, **choice)

    menus = {"measure": measure_menu(measures, runs.measure, runs.title), "cohort": _cohorts(runs)}
    menus |= _sweep_menus(runs, "arm", run_menus(runs, "steps")["arm"])
    caption = f"Means over {runs.window} and over replicates.{dagger}"
    yield Panel("sweep", "Measures across the sweep", caption, menus, draw_measure, wide=True)


def _sweep_menus(runs: Runs, by: str, names: Iterable[str]) -> dict[str, Menu]:
    """Return the menus for what the two axes of `_sweep_map` leave out."""
    slices: dict[str, int] = {}
    for place, point in enumerate(runs.points):
        slices.setdefault(runs.in_words(dict(list(point.items())[2:])), place)
    menus: dict[str, Menu] = {"point": {place: words for words, place in slices.items()}}
    return menus | ({by: {name: name for name in names}} if len(runs.points[0]) > 1 else {})


def _sweep_map(runs: Runs, rows: list[Row], by: str, title: str, colours: Row, point: int, **chosen: str) -> Figure:
    """Draw each row's `z` by the first two swept keys or, if there is only one, by that and the column `by`."""
    across, down = [*runs.points[0], by][:2]
    wanted = dict(list(runs.points[point].items())[2:]) | chosen
    cells = {(str(row[across]), str(row[down])): row for row in rows if wanted.items() <= row.items()}
    values = runs.results.manifest["sweep"] | {by: dict.fromkeys(row[by] for row in cells.values())}
    x, y = ((runs.short.get(key, key), list(map(str, values[key]))) for key in (across, down))
    signs = {
        place: "*" * bool(row.get("significant")) + "†" * runs.misses_an_event(row, row["arm"])
        for place, row in cells.items()
    }
    text = {"text": [[signs.get((i, j), "") for i in x[1]] for j in y[1]]} if any(signs.values()) else {}
    return grid({place: row["z"] for place, row in cells.items()}, x, y, title, **colours, **text)


def means_table(runs: Runs) -> Table:
    """Return each arm's means of the primary measure and of nDCG."""
    figures = runs.figures if len(_cohorts(runs)) > 1 else _of(runs, None)

    def cell(row: Row, measure: str) -> str:
        half = half_interval(row, measure)
        return number(statistic(row, measure)) + ("" if half is None else f" ± {number(half)}")

    titles = {measure: runs.title(measure) for measure in (runs.measure, "ndcg")}
    rows = [
        {short: row["point"][key] for key, short in runs.short.items()}
        | {"Arm": row["arm"], "Users": row["cohort"] or ALL_USERS}
        | {title: cell(row, measure) for measure, title in titles.items()}
        for row in figures[:MOST_ROWS]
    ]
    caption = f"Means over {runs.window}. After ± is half of the 95% interval, where there are replicates."
    more = f" These are the first {MOST_ROWS} of {len(figures):,} rows." * (len(figures) > MOST_ROWS)
    return Table.of(rows, caption + more, name="means", numeric=titles.values())


def _of(runs: Runs, cohort: str | None) -> list[Row]:
    return [row for row in runs.figures if row["cohort"] == cohort]


def _cohorts(runs: Runs) -> Menu:
    return cohort_menu(row["cohort"] for row in runs.figures if row["cohort"] is not None)


def _known(rows: list[Row], measure: str, which: str = "mean") -> list[float]:
    return [value for row in rows if (value := statistic(row, measure, which)) is not None]


def _tells_apart(values: list[float]) -> bool:
    """Say whether a measure's values differ visibly between arms or points or, if there is only one, from 0."""
    least, most = min(values if len(values) > 1 else [0]), max(values, default=0)
    return not math.isclose(least, most, rel_tol=1e-3, abs_tol=NEGLIGIBLE)
