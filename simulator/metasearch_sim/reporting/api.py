"""`report`, for Python programs and notebooks."""

from pathlib import Path

from metasearch_sim.reporting.page import write_report
from metasearch_sim.reporting.paper.folder import write_paper
from metasearch_sim.study.execution.conduct import analysed
from metasearch_sim.study.results.folder import load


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
