"""A design: a kind of experiment, with its words and pictures."""

from collections.abc import Iterable
from pathlib import Path
from typing import ClassVar, cast

from metasearch_agents.core.registry import Spec, register
from metasearch_sim.reporting.panel import Panel
from metasearch_sim.reporting.runs import Runs
from metasearch_sim.reporting.tables import Table
from metasearch_sim.study.execution.conduct import DesignBase, design_of
from metasearch_sim.study.results.folder import Results
from metasearch_sim.study.study import PLAIN


@register("design", PLAIN)
class Design(DesignBase):
    """Run the scenario's arms as they are written, and compare them.

    Another design is a subclass. It overrides `plan` to make its arms, `tables` to analyse them, and `findings`.

    Attributes:
        question: What the design asks, if its arms are only a means to that. The report and the terminal then
            leave out what they usually say of the arms.
    """

    question: ClassVar[str] = ""

    def compared(self, runs: Runs) -> list[str]:
        """Return what was compared, such as `3 merges`, to stand in place of the number of arms."""
        return []

    def findings(self, runs: Runs) -> tuple[list[str], list[Table]]:
        """Return the sentences and the tables that come first in the report."""
        return [], []

    def printed(self, runs: Runs) -> Iterable[str | Table]:
        """Return the findings for a terminal."""
        sentences, tables = self.findings(runs)
        return [*tables, *sentences]

    def panels(self, runs: Runs) -> Iterable[Panel]:
        """Return figures to show in place of the usual ones."""
        return []

    def methods(self, runs: Runs) -> Iterable[str]:
        """Return sentences for a paper's methods."""
        return []

    def write_report(self, folder: Path) -> None:
        from metasearch_sim.reporting import page  # which asks the design for its findings

        page.write_report(folder)


def presenter(results: Results) -> Design:
    """Return the design that words some analysed results. It is the plain one until a run has finished."""
    if not results.summary.get("runs", {}).get("finished"):
        return Design(Spec(kind=PLAIN))
    return cast(Design, design_of(results))
