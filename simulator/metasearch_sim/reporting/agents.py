"""What each engine, expert or publisher did, by step."""

from collections.abc import Iterator
from functools import partial

import polars as pl

from metasearch_sim.reporting.charts import curves, heat_map, named_axis, over_time
from metasearch_sim.reporting.means import Means
from metasearch_sim.reporting.panel import Panel, measure_menu, run_menus
from metasearch_sim.reporting.schedule import schedule
from metasearch_sim.reporting.style import NEGLIGIBLE, Figure

_MOST_LINES = 10
_MOST_ROWS = 40
_DRAWN_ELSEWHERE = ("cohorts", "users")
_CAPTIONS = {"engines": "Several engines can return the same result, so their shares add up to more than 1. "}


def agent_panels(means: Means) -> Iterator[Panel]:
    """Yield the trust in experts, and each table that has a row per step and agent.

    Such a table is named after its agents' column, as `engines` is after `engine`.
    """
    runs, how = means.runs, f"Means over replicates.{means.thinning}"
    for table in sorted(set(runs.results) - {*_DRAWN_ELSEWHERE, "steps"}):
        agent, columns = table.removesuffix("s"), runs.results.scan(table).collect_schema()
        if {agent, "step", "arm"} <= set(columns) and (measures := means.measures(table, agent)):
            yield Panel(
                table,
                table.capitalize(),
                _CAPTIONS.get(table, "") + how,
                {"measure": measure_menu(measures, "share"), **run_menus(runs, table)},
                partial(_by_agent, means, table, agent),
                most=96,
                wide=True,
            )
    if "trust" in runs.results and means.measures("trust"):
        confidence = pl.col("confidence")
        spread = runs.results.scan("trust").select(confidence.max() - confidence.min()).collect(engine="streaming")
        if spread.item() < NEGLIGIBLE:
            how = "It was the same for every expert throughout: the yoda personaliser would learn it."
        yield Panel(
            "trust",
            "Trust in experts",
            f"The confidence that a cohort's profiles place in each expert. {how}",
            {"cohort": {name: name for name in runs.distinct("trust", "cohort")["cohort"]}, **run_menus(runs, "trust")},
            partial(_by_agent, means, "trust", "expert", "confidence"),
            most=24,
            wide=True,
        )


def _by_agent(means: Means, table: str, agent: str, measure: str, point: int, **equal: str) -> Figure:
    found = means.by_step(table, agent, point, **equal)
    series = {name: rows.select("step", "mean") for (each, name), rows in found.items() if each == measure}
    events, title = schedule(means.runs, point, [equal["arm"]]), means.runs.column(measure, table).title
    if len(series) <= _MOST_LINES:
        return curves(series, title, events)
    largest = sorted(series, key=lambda name: -series[name]["mean"].to_numpy().mean())[:_MOST_ROWS]
    steps = sorted({step for name in largest for step in series[name]["step"]})
    cells = [list(map(dict(series[name].iter_rows()).get, steps)) for name in largest]
    which = f"the {len(largest)} highest of {len(series)}" if len(series) > _MOST_ROWS else "highest first"
    figure = heat_map(cells, largest, title, x=steps)
    figure["layout"]["yaxis"] = named_axis(f"{agent} ({which})", largest, autorange="reversed")
    figure["layout"]["height"] = max(320, 110 + 17 * len(largest))
    return over_time(figure, steps[-1], events)
