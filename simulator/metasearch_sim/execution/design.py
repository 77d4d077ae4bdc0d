"""The part of a design that makes arms and tables. `reporting.design` adds its words and pictures."""

import logging
from pathlib import Path
from typing import ClassVar

import polars as pl

from metasearch_agents.core.registry import REGISTRY, Component, create, resolve
from metasearch_sim import plugins
from metasearch_sim.execution.runner import Execution, Runner
from metasearch_sim.results.folder import Results
from metasearch_sim.study.study import PLAIN, Study


class DesignBase(Component):
    """A kind of experiment. Its `params` are the scenario's `[design]` table, which the manifest keeps.

    Attributes:
        keeps: The logged tables to keep beside those that the analysis reads, or None for all.
    """

    keeps: ClassVar[tuple[str, ...] | None] = None

    def plan(self, study: Study, runner: Runner) -> Study:
        """Return the study to run, with its arms' labels and any `notes`. `runner` does trial runs, if need be."""
        return study

    def tables(self, results: Results) -> dict[str, pl.DataFrame]:
        """Return the design's own tables, from the finished runs, `contrasts`, `arms` and the manifest's `notes`.

        A killed study is analysed by this too, so it has nothing that `plan` left on the object.
        """
        return {}

    def files(self, study: Study, results: Results, folder: Path) -> dict[str, str]:
        """Return the text of other files for the results folder, by name."""
        return {}

    def conclude(self, results: Results, execution: Execution) -> None:
        """Act on the results, once every run has finished and they are written."""

    def write_report(self, folder: Path) -> None:
        """Write `report.html` into a results folder."""
        raise NotImplementedError


def design_of(results: Results) -> DesignBase:
    """Return the design that a manifest names, or the plain one if that is a plug-in that is not loaded."""
    plugins.load(packages=plugins.DESIGN_PACKAGES)
    table = results.manifest["design"]
    if table["kind"] not in REGISTRY["design"]:
        message = f"The design '{table['kind']}' is not loaded, so its findings are left out. Give it with --plugin."
        logging.getLogger(__name__).warning(message)
        table = PLAIN
    return create("design", resolve("design", table))
