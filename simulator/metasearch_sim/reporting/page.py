"""The report: which figures a study has, and one HTML file of them that works offline."""

from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from metasearch_sim.formats.files import written_whole
from metasearch_sim.reporting.agents import agent_panels
from metasearch_sim.reporting.design import presenter
from metasearch_sim.reporting.findings import Findings, findings
from metasearch_sim.reporting.means import Means
from metasearch_sim.reporting.outcomes import diversity_panels, sweep_panels
from metasearch_sim.reporting.panel import Panel
from metasearch_sim.reporting.runs import Runs
from metasearch_sim.reporting.sunburst import tree_panels
from metasearch_sim.reporting.timeline import measure_panels
from metasearch_sim.reporting.variants import draw_all
from metasearch_sim.study.execution.conduct import analysed
from metasearch_sim.study.results.folder import Results, load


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


def panels(results: Results) -> list[Panel]:
    """Return a study's figures, in the order of the report.

    Runs that stopped early would put a jump into every mean, so they are drawn only if no run finished.
    """
    if own := list(presenter(results).panels(Runs(results))):
        return own
    if "steps" not in results:
        return []
    whole = results.finished_runs()
    runs = Runs(results if whole.scan("steps").head(1).collect().is_empty() else whole)
    means = Means(runs)
    return [
        *sweep_panels(runs),
        *measure_panels(means),
        *tree_panels(runs, means.logged),
        *diversity_panels(runs),
        *agent_panels(means),
    ]
