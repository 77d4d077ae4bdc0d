"""The report: one HTML file that works offline."""

from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from metasearch_sim.formats.files import written_whole
from metasearch_sim.reporting.catalogue import panels
from metasearch_sim.reporting.findings import findings
from metasearch_sim.reporting.unfinished import analysed
from metasearch_sim.reporting.variants import draw_all
from metasearch_sim.results.folder import Results, load


def write_report(folder: str | Path, results: Results | None = None) -> Path:
    """Write `report.html` into a results folder, and return its path. Left out, `results` are the folder's."""
    results, path = load(folder) if results is None else results, Path(folder).expanduser() / "report.html"
    results = analysed(results)
    templates = Environment(
        loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    page = templates.get_template("report.html").render(
        manifest=results.manifest,
        findings=findings(results),
        drawn=draw_all(panels(results)),
        plotly=files("plotly").joinpath("package_data", "plotly.min.js").read_text(encoding="utf-8"),
    )
    with written_whole(path) as draft:
        draft.write_text(page, encoding="utf-8")
    return path
