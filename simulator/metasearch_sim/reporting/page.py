"""The report: which figures a study has, and one offline HTML file of as many of their variants as fit."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from importlib.resources import files
from itertools import product
from pathlib import Path
from typing import Any

from jinja2 import StrictUndefined, Template
from jinja2.utils import htmlsafe_json_dumps

from metasearch_sim.formats.files import written_whole
from metasearch_sim.reporting.brokers import size_panels
from metasearch_sim.reporting.charts import spaced
from metasearch_sim.reporting.design import presenter
from metasearch_sim.reporting.findings import Findings, findings
from metasearch_sim.reporting.outcomes import diversity_panels, sweep_panels
from metasearch_sim.reporting.panel import Menu, Panel
from metasearch_sim.reporting.runs import Runs
from metasearch_sim.reporting.sunburst import tree_panels
from metasearch_sim.reporting.timeline import LEADING, Means, agent_panels, measure_panels
from metasearch_sim.study.execution.conduct import analysed
from metasearch_sim.study.results.folder import Results, load

BYTES = 4_400_000
"""For all figures together. With Plotly's own 4.7 MB, a page stays under 10 MB."""

_ASSETS = files("metasearch_sim.reporting") / "templates"
_PRIORITY = {"measure": 8, "arm": 4, "replicate": 0.25}
"""How many entries these menus keep for each entry that any other keeps."""
_LEAST = {"arm": 2}
"""The first contrast's arm and its baseline are always offered."""


@dataclass(frozen=True)
class Variants:
    """A panel, the entries of its menus that were drawn, and the JSON of each combination of them."""

    panel: Panel
    menus: dict[str, Menu]
    figures: list[str]


def write_report(folder: str | Path, results: Results | None = None) -> Path:
    """Write `report.html` into a results folder, and return its path. Left out, `results` are the folder's."""
    results, path = results or analysed(load(folder)), Path(folder).expanduser() / "report.html"
    manifest = results.manifest
    footer = (
        f"Seed {manifest['seed']}. Made by metasearch-sim {manifest['versions']['metasearch-sim']}. "
        "The numbers are in the tables beside this file, and every setting is in manifest.json."
    )
    write_page(path, manifest["name"], findings(results), panels(results), footer, len(manifest["scenario"]))
    return path


def write_page(path: Path, name: str, found: Findings, figures: list[Panel], footer: str, arms: int = 1) -> None:
    """Write a page of findings and figures, in the report's style. With only one arm, no menu of arms is shown."""
    template = (_ASSETS / "report.html").read_text(encoding="utf-8")
    page = Template(template, autoescape=True, undefined=StrictUndefined, trim_blocks=True).render(
        name=name,
        findings=found,
        drawn=draw_all([panel for panel in figures if not panel.flat]),
        footer=footer,
        arms=arms,
        asset=lambda name: (_ASSETS / name).read_text(encoding="utf-8"),
        plotly=files("plotly").joinpath("package_data", "plotly.min.js").read_text(encoding="utf-8"),
    )
    with written_whole(path) as draft:
        draft.write_text(page, encoding="utf-8")


def panels(results: Results) -> list[Panel]:
    """Return a study's figures, in the order of the report: that of the scenario's own question comes first.

    Runs that stopped early would put a jump into every mean, so they are drawn only if no run finished.
    """
    if own := list(presenter(results).panels(Runs(results))):
        return own
    if "steps" not in results:
        return []
    whole = results.finished_runs()
    runs = Runs(results if whole.scan("steps").head(1).collect().is_empty() else whole)
    means = Means(runs)
    figures = [
        *size_panels(runs),
        *sweep_panels(runs),
        *measure_panels(means),
        *tree_panels(runs, means.logged),
        *diversity_panels(runs),
        *agent_panels(means),
    ]
    primary = runs.first_contrast.get("measure", runs.measure)
    first = ["tests", "sweep-contrasts", "sweep", "contrast", "brokers", LEADING.get(primary, ["measure"])[0]]
    lead = next((name for name in first if any(panel.name == name for panel in figures)), "")
    return sorted(figures, key=lambda panel: (panel.name != lead, panel.name != "brokers"))


def draw_all(panels: list[Panel], room: int = BYTES) -> list[Variants]:
    """Return the panels' figures, in about `room` bytes. The room that small panels do not need goes to the others."""

    @cache
    def as_json(number: int, choice: tuple[Any, ...]) -> str:
        figure = panels[number].draw(**dict(zip(panels[number].menus, choice, strict=True)))
        return htmlsafe_json_dumps(figure, separators=(",", ":"), allow_nan=False)

    def wanted_bytes(number: int) -> int:
        choices = list(product(*_shortened(panels[number].menus, panels[number].most).values()))
        return len(as_json(number, choices[0])) * len(choices)

    drawn = {}
    for done, number in enumerate(sorted(range(len(panels)), key=wanted_bytes)):
        drawn[number] = _within(room // (len(panels) - done), panels[number], partial(as_json, number))
        room -= sum(map(len, drawn[number].figures))
    return [drawn[number] for number in sorted(drawn)]


def _within(room: int, panel: Panel, as_json: Callable[[tuple[Any, ...]], str]) -> Variants:
    """Return as many of a panel's figures as fit in `room` bytes, and at least one."""
    most = panel.most
    while True:
        menus = _shortened(panel.menus, most)
        choices = list(product(*menus.values()))
        sizes = (len(as_json(choice)) for choice in choices)
        too_large = next((size for size in sizes if size * len(choices) > room), None)
        if too_large is None or most == 1:
            return Variants(panel, menus, list(map(as_json, choices)))
        most = max(min(room // too_large, most - 1), 1)


def _shortened(menus: dict[str, Menu], most: int) -> dict[str, Menu]:
    """Cut menus down to `most` combinations. Measures, arms and replicates go from the end, others evenly."""
    lengths = {name: len(menu) for name, menu in menus.items()}
    while math.prod(lengths.values()) > most and (long := [n for n in lengths if lengths[n] > _LEAST.get(n, 1)]):
        lengths[max(long, key=lambda name: (lengths[name] - 1) / _PRIORITY.get(name, 1))] -= 1
    entries = {name: list(menu.items()) for name, menu in menus.items()}
    return {
        name: dict(own[: lengths[name]] if name in _PRIORITY else spaced(own, lengths[name]))
        for name, own in entries.items()
    }
