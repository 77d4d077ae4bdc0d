"""The one way to do an experiment: plan it, run it, analyse it and write its folder."""

import logging
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, ClassVar

import polars as pl

from metasearch_agents.core.registry import REGISTRY, Component, create, resolve
from metasearch_sim.broker import plugins
from metasearch_sim.study.analysis.figures import Figures
from metasearch_sim.study.analysis.summary import contrast_table, summarise
from metasearch_sim.study.execution.runner import Execution, Interrupted, RunFailed, Runner
from metasearch_sim.study.results.destination import Destination
from metasearch_sim.study.results.folder import MANIFEST, Results, load
from metasearch_sim.study.results.writer import open_writer
from metasearch_sim.study.servers import silent_engines
from metasearch_sim.study.study import PLAIN, Study

_ALWAYS_KEPT = ("steps", "cohorts", "topics", "replies")
"""What the contrasts and their intervals are made from, and what `--replay` reads."""


class DesignBase(Component):
    """A kind of experiment. Its `params` are the scenario's `[design]` table, which the manifest keeps.

    This is the part that makes arms and tables. `reporting.design.Design` adds the words and pictures.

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


def conduct(study: Study, execution: Execution) -> Results:
    """Carry out a study's design, and return its results.

    Raises:
        RunFailed: After the other runs have been done and written.
        Interrupted: After the steps done so far have been written.
    """
    design: DesignBase = create("design", study.design)
    if execution.replay is not None:
        study = replace(study, inputs=[*study.inputs, Path(execution.replay).expanduser().absolute() / MANIFEST])
    with Runner(execution) as runner, TemporaryDirectory() as scratch:
        study = design.plan(study, runner)
        results, problem = _run(study, design, runner, execution.destination or Destination(Path(scratch)))
        if results and not execution.destination:
            results = results.in_memory()
    if results and not problem and (message := silent_engines(results)):
        problem = RunFailed(message)
    if problem:
        problem.results = results
        raise problem
    assert results
    design.conclude(results, execution)
    return results


def analysed(results: Results) -> Results:
    """Return results with their analysis. If the study did not finish, that is the analysis of its finished runs."""
    if (results.manifest["finished"] and results.summary) or not {"runs", "steps", "cohorts"} <= set(results):
        return results
    tables, summary = _analyse(results, design_of(results))
    return results.with_tables({name: table for name, table in tables.items() if name not in results}, summary)


def _analyse(results: Results, design: DesignBase) -> tuple[dict[str, pl.DataFrame], dict[str, Any]]:
    """Return the tables that follow from the logged ones and the manifest, and the summary."""
    figures = Figures(results)
    tables = {"contrasts": contrast_table(figures)}
    summary = summarise(figures, tables["contrasts"])
    if labels := results.manifest["arms"]:
        tables["arms"] = pl.DataFrame([{"arm": arm} | own for arm, own in labels.items()], infer_schema_length=None)
    if summary["runs"]["finished"]:
        tables |= design.tables(figures.results.with_tables(tables, summary))
    return tables, summary


def _run(
    study: Study, design: DesignBase, runner: Runner, destination: Destination
) -> tuple[Results | None, RunFailed | Interrupted | None]:
    """Do the runs that are left and write the folder. Return what there is, and what went wrong."""
    access, problem, kept = runner.grant(study), None, runner.execution.destination is not None
    with open_writer(study, destination) as writer:
        if not writer.complete:
            runs = study.runs
            runner.execution.on_stage(f"Doing {len(runs):,} runs.", sum(run.scenario.steps for run in runs))
            logged = None if design.keeps is None else {*_ALWAYS_KEPT, *design.keeps}
            problem = runner.do(study, access, writer.parts, logged, writer.check_inputs)
            if problem and writer.replaces_results:
                problem.add_note(f"The earlier results in {destination.folder} are as they were.")
            if problem and (writer.replaces_results or not writer.has_rows()):
                return writer.so_far() if writer.has_rows() else None, problem
        if writer.needs_analysis:
            joined = writer.join()
            tables, summary = _analyse(joined, design)
            drawn_on = kept and summary["runs"]["finished"]
            files = design.files(study, joined.with_tables(tables, summary), writer.folder) if drawn_on else {}
            writer.publish(tables, files, summary)
        if kept:
            design.write_report(writer.folder)
        return load(writer.folder), problem
