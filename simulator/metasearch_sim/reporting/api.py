"""The report and its figures, for Python programs and notebooks."""

from pathlib import Path
from typing import Any

import plotly.graph_objects as go

from metasearch_agents.core.errors import unknown
from metasearch_sim.reporting.page import panels, write_report
from metasearch_sim.reporting.paper.folder import write_paper
from metasearch_sim.reporting.runs import Runs
from metasearch_sim.study.execution.conduct import analysed
from metasearch_sim.study.results.folder import Results, load


def report(folder: str | Path, paper: str | Path | None = None) -> Path:
    """Write `report.html` into a results folder, and return its path. A killed study is reported as far as it got.

    Args:
        folder: The results of any command that writes them.
        paper: A folder for LaTeX tables, PDF and SVG figures, and the methods. This needs the `paper` extra.
    """
    results = analysed(load(folder))
    if paper is not None:
        write_paper(results, Path(paper).expanduser())
    return write_report(folder, results)


def figure(results: Results | str | Path, name: str = "quality", **choice: Any) -> go.Figure:
    """Return one of the report's figures.

    Args:
        results: What `run` or `load` returned, or a results folder.
        name: The figure, such as `quality`, `difference` or `tree`.
        **choice: Values for its menus, such as `measure="coverage"`, `arm="plain"` or `cohort="fans"`.
            `point` takes the values of swept keys: `point={"users.*.drift": 0.05}`.
    """
    results = analysed(results if isinstance(results, Results) else load(results))
    by_name = {panel.name: panel for panel in panels(results)}
    if name not in by_name:
        raise unknown("figure", name, by_name)
    menus = by_name[name].menus
    for key, value in choice.items():
        if key not in menus:
            raise unknown(f"{name} menu", key, menus)
        if key == "point":
            choice[key] = Runs(results).find(value)
        elif value not in menus[key]:
            raise unknown(key, value, map(str, menus[key]))
    return go.Figure(by_name[name].draw(**by_name[name].defaults | choice))
