"""Where the runs ended up: diversity against quality, and the sweep. The figures are those of `summary.json`."""

from collections.abc import Iterable, Iterator
from typing import Any

from metasearch_sim.reporting.charts import (
    ABOUT_ZERO,
    DIGITS,
    NEGLIGIBLE,
    Figure,
    axis,
    axis_range,
    compose,
    grid,
    inert,
    look,
)
from metasearch_sim.reporting.design import presenter
from metasearch_sim.reporting.panel import ALL_USERS, Menu, Panel, cohort_menu, measure_menu, run_menus
from metasearch_sim.reporting.runs import Row, Runs, statistic
from metasearch_sim.reporting.tables import MOST_ROWS, Table
from metasearch_sim.reporting.timeline import MOST_ARMS
from metasearch_sim.reporting.wording import number, shortened

_DIVERSITY = ("shown_entropy", "interest_entropy", "coverage", "exposure_gini", "homogenisation")


def diversity_panels(runs: Runs) -> Iterator[Panel]:
    """Yield diversity against quality, if the study measured both."""
    figures = runs.figures
    telling = [name for name in _DIVERSITY if _tells_apart(_of(figures, None), name)]
    if telling and any(_final(row, "ndcg") is not None for row in figures):
        yield Panel(
            "diversity",
            "Diversity against quality",
            f"Means over {runs.window}. Bars are 95% intervals over replicates, and may run past the axes."
            + (" Each mark is a sweep point." if runs.points[0] else ""),
            {"measure": measure_menu(telling, title=runs.title), "cohort": _cohorts(figures)},
            lambda measure, cohort: _trade_off(runs, _of(figures, cohort), measure),
            wide=True,
        )


def sweep_panels(runs: Runs) -> Iterator[Panel]:
    """Yield the heat maps of a sweep: its contrasts, and its measures."""
    figures = runs.figures
    measures = {name: None for row in figures for name in row["measures"] if _final(row, name) is not None}
    if not runs.points[0] or not measures:
        return
    sweep = _SweepMaps(runs)
    late = any(runs.misses_an_event(point, arm) for point in runs.points for arm in runs.arms)
    dagger = " At a point marked †, an event never happened." * late
    if contrasts := [sweep.contrast(row) for row in runs.contrasts if row["difference"] is not None]:
        subjects = {row["measure"] for row in contrasts}
        title = f"difference in {runs.column(min(subjects)).title}" if len(subjects) == 1 else "difference"
        yield Panel(
            "sweep-contrasts",
            "Contrasts across the sweep",
            "Paired differences. A star marks one that is significant at 5% after Holm's correction." + dagger,
            sweep.menus("contrast", (row["contrast"] for row in contrasts)),
            lambda **choice: sweep.draw(contrasts, "contrast", title, choice, **ABOUT_ZERO),
            wide=True,
        )

    def draw(measure: str, cohort: str | None, **choice: Any) -> Figure:
        rows = [row | {"z": _final(row, measure)} for row in _of(figures, cohort)]
        return sweep.draw(rows, "arm", runs.column(measure).title, choice)

    menus = {"measure": measure_menu(measures, runs.measure, runs.title), "cohort": _cohorts(figures)}
    yield Panel(
        "sweep",
        "Measures across the sweep",
        f"Means over {runs.window} and over replicates.{dagger}",
        menus | sweep.menus("arm", run_menus(runs, "steps")["arm"]),
        draw,
        wide=True,
    )


def means_tables(runs: Runs) -> Iterator[Table]:
    """Yield each arm's means of the primary measure and of nDCG, unless the design asks a question of its own."""
    several = len(_cohorts(runs.figures)) > 1
    figures = [row for row in runs.figures if several or row["cohort"] is None]
    if not figures or presenter(runs.results).question:
        return

    def cell(row: Row, measure: str) -> str:
        mean, low, high = (statistic(row, measure, key) for key in ("mean", "low", "high"))
        return number(mean) + ("" if low is None else f" ± {number((high - low) / 2)}")

    measures = list(dict.fromkeys((runs.measure, "ndcg")))
    rows = [
        {short: row["point"][key] for key, short in runs.short.items()}
        | {"Arm": row["arm"], "Users": row["cohort"] or ALL_USERS}
        | {runs.title(measure): cell(row, measure) for measure in measures}
        for row in figures[:MOST_ROWS]
    ]
    caption = f"Means over {runs.window}. After ± is half of the 95% interval, where there are replicates."
    more = f" These are the first {MOST_ROWS} of {len(figures):,} rows." * (len(figures) > MOST_ROWS)
    yield Table.of(rows, caption + more, name="means", numeric=list(map(runs.title, measures)))


class _SweepMaps:
    """Heat maps of the first swept key against the second or, if there is only one, against arms or contrasts."""

    def __init__(self, runs: Runs) -> None:
        self.runs, self.values = runs, runs.results.manifest["sweep"]
        self.drawn, self.held = list(self.values)[:2], list(self.values)[2:]

    def menus(self, by: str, names: Iterable[str]) -> dict[str, Menu]:
        """Return the menus for what the two axes leave out."""
        slices: dict[str, int] = {}
        for place, point in enumerate(self.runs.points):
            slices.setdefault(self.runs.in_words({key: point[key] for key in self.held}), place)
        point_menu = {"point": {place: words for words, place in slices.items()}}
        return point_menu | ({by: {name: name for name in names}} if len(self.drawn) == 2 else {})

    def contrast(self, row: Row) -> Row:
        """Return a row of `contrasts.csv` in the shape that `draw` takes."""
        point = {key: row[key] for key in self.values}
        return row | {"point": point, "z": _rounded(row["difference"]), "mark": "*" * bool(row["significant"])}

    def draw(self, rows: list[Row], by: str, title: str, choice: Row, **trace: Any) -> Figure:
        """Draw the `z` of the rows that match a choice from `menus`."""
        fixed = {key: self.runs.points[choice["point"]][key] for key in self.held}
        rows = [row for row in rows if fixed.items() <= row["point"].items() and row[by] == choice.get(by, row[by])]
        x = self.drawn[0], self.values[self.drawn[0]]
        if len(self.drawn) == 2:
            y = self.drawn[1], self.values[self.drawn[1]]
        else:
            y = by, list(dict.fromkeys(row[by] for row in rows))
        cells = {(row["point"][x[0]], row["point"].get(y[0], row[by])): row for row in rows}
        marks = [[self._mark(cells[i, j]) if (i, j) in cells else "" for i in x[1]] for j in y[1]]
        if any(map(any, marks)):
            trace |= {"text": marks, "hovertemplate": "%{y}, %{x}: %{z}%{text}<extra></extra>"}
        x, y = ((self.runs.short.get(key, key), values) for key, values in (x, y))
        return grid({place: row["z"] for place, row in cells.items()}, x, y, title, **trace)

    def _mark(self, row: Row) -> str:
        return row.get("mark", "") + "†" * self.runs.misses_an_event(row["point"], row["arm"])


def _trade_off(runs: Runs, figures: list[Row], measure: str) -> Figure:
    traces, names = [], shortened(runs.arms[:MOST_ARMS], 40)
    for place, arm in enumerate(names):
        rows = [row for row in figures if row["arm"] == arm]
        trace = {"type": "scatter", "mode": "markers", "name": inert(names[arm], 400), **look(place)}
        for side, name in (("x", measure), ("y", "ndcg")):
            trace[side] = [_final(row, name) for row in rows]
            ends = [(_final(row, name, "low"), _final(row, name, "high")) for row in rows]
            halves = [None if low is None or high is None else _rounded((high - low) / 2) for low, high in ends]
            trace[f"error_{side}"] = {"array": halves, "thickness": 1, "width": 3}
        traces.append(trace | {"hovertext": [inert(runs.in_words(row["point"]), 120) for row in rows]})

    def scale(name: str) -> dict[str, Any]:
        ends = (_final(row, name, end) for row in figures for end in ("low", "high"))
        return axis(runs.column(name).title, **axis_range((_final(row, name) for row in figures), ends))

    return compose(traces, xaxis=scale(measure), yaxis=scale("ndcg"), showlegend=True)


def _of(figures: list[Row], cohort: str | None) -> list[Row]:
    return [row for row in figures if row["cohort"] == cohort]


def _cohorts(figures: list[Row]) -> Menu:
    return cohort_menu(row["cohort"] for row in figures if row["cohort"] is not None)


def _tells_apart(figures: list[Row], measure: str) -> bool:
    """Say whether a measure differs between arms or points or, if there is only one, from 0."""
    values = [value for row in figures if (value := _final(row, measure)) is not None]
    return bool(values) and (max(values) - min(values) if len(values) > 1 else abs(values[0])) > NEGLIGIBLE


def _final(row: Row, measure: str, which: str = "mean") -> float | None:
    return _rounded(statistic(row, measure, which))


def _rounded(value: float | None) -> float | None:
    return None if value is None else float(f"{value:.{DIGITS}g}")
