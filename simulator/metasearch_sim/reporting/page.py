"""The report: one HTML file that works offline."""

from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from metasearch_sim.execution.conduct import analysed
from metasearch_sim.formats.files import written_whole
from metasearch_sim.reporting.catalogue import panels
from metasearch_sim.reporting.findings import Findings, findings
from metasearch_sim.reporting.panel import Panel
from metasearch_sim.reporting.variants import draw_all
from metasearch_sim.results.folder import Results, load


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
    templates = Environment(
        loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    page = templates.get_template("report.html").render(
        name=name,
        findings=found,
        drawn=draw_all(figures),
        footer=footer,
        arms=arms,
        plotly=files("plotly").joinpath("package_data", "plotly.min.js").read_text(encoding="utf-8"),
    )
    with written_whole(path) as draft:
        draft.write_text(page, encoding="utf-8")
