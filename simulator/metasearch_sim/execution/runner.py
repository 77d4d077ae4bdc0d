"""Running a study: every run that is still to do, and then the analysis."""

import importlib.util
import logging
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from metasearch_agents.core.errors import InputError
from metasearch_sim.analysis.contrasts import contrast_table
from metasearch_sim.analysis.run_measures import Figures
from metasearch_sim.analysis.summary import summarise
from metasearch_sim.execution.dispatch import PERMIT, Dispatcher, Interrupted, RunFailed
from metasearch_sim.execution.executors import Executor, NoWorkers
from metasearch_sim.execution.job import Job
from metasearch_sim.execution.processes import Workers
from metasearch_sim.results.destination import Destination
from metasearch_sim.results.folder import MANIFEST, Results, load, load_parts
from metasearch_sim.results.parts import RunParts, has_finished_run
from metasearch_sim.results.writer import ResultsWriter, open_writer
from metasearch_sim.simulation.access import Access
from metasearch_sim.study.estimate import refuse_if_too_big
from metasearch_sim.study.servers import grant
from metasearch_sim.study.study import Study

__all__ = ["Interrupted", "RunFailed", "measure_runs", "run_study"]

Derive = Callable[[Results], Mapping[str, pl.DataFrame | str]]


def run_study(
    study: Study,
    destination: Destination,
    *,
    workers: int | Workers | None = None,
    scheduler: str | None = None,
    live: bool = False,
    replay: str | Path | None = None,
    on_steps: Callable[[int], None] = lambda steps: None,
    derive: Derive | None = None,
    tables: Collection[str] | None = None,
) -> Results:
    """Do the runs, analyse them, and write the folder.

    Args:
        study: What to run.
        destination: Where the results go.
        workers: How many local processes to use. With 1, the runs are done in this one.
            Left out, other cores join in when the runs are small and there are enough of them.
        scheduler: The address of a Dask scheduler, to use in their place.
        live: Allow http engines to contact their servers.
        replay: A results folder from which to answer them.
        on_steps: Called with a number of steps as they are done.
        derive: Makes more tables from those of the finished runs, if there are any. A text is a file of that name.
        tables: The only logged tables to keep, beside `steps` and `cohorts`. Left out, all are kept.

    Raises:
        RunFailed: After the other runs have been done and written.
        Interrupted: After the steps done so far have been written.
    """
    access = _grant(study, workers, scheduler, live, replay)
    if access.recording:
        study = replace(study, inputs=[*study.inputs, access.recording / MANIFEST])
    tables = None if tables is None else {"steps", "cohorts", "replies", *tables}
    with open_writer(study, destination, derived=derive is not None) as writer:
        problem = None
        if not writer.complete:
            jobs = _jobs_left(study, access, writer.parts, tables, on_steps)
            with _executor(study, access, workers, scheduler, on_steps) as executor:
                problem = Dispatcher(jobs, executor, on_steps, writer.check_inputs).run(writer.parts / PERMIT)
            if problem and writer.replaces_results:
                problem.add_note(f"The earlier results in {destination.folder} are as they were.")
                problem.results = writer.so_far() if writer.has_rows() else None
            if problem and (writer.replaces_results or not writer.has_rows()):
                raise problem
            _analyse(study, writer, derive)
        results = load(writer.folder)
        if destination.report:
            from metasearch_sim.reporting.page import write_report

            write_report(writer.folder)
    if problem:
        problem.results = results
        raise problem
    return results


def measure_runs(
    study: Study,
    tables: Collection[str] = ("steps",),
    *,
    workers: int | Workers | None = None,
    scheduler: str | None = None,
    live: bool = False,
    replay: str | Path | None = None,
    on_steps: Callable[[int], None] = lambda steps: None,
) -> Results:
    """Return `runs` and some logged tables of a study, in memory, with no folder, analysis or report.

    This suits a search that tries many small studies: give each the same `Workers`.
    The other arguments, and the errors, are those of `run_study`.
    """
    access = _grant(study, workers, scheduler, live, replay)
    with TemporaryDirectory() as scratch:
        jobs = _jobs_left(study, access, Path(scratch), tables, on_steps)
        with _executor(study, access, workers, scheduler, on_steps) as executor:
            if problem := Dispatcher(jobs, executor, on_steps).run(Path(scratch, PERMIT)):
                raise problem
        manifest = {"name": study.name, "finished": True, "sweep": list(study.points[0].values)}
        return load_parts(manifest, Path(scratch)).in_memory()


def _grant(
    study: Study, workers: int | Workers | None, scheduler: str | None, live: bool, replay: str | Path | None
) -> Access:
    """Return the access that the runs need, after refusing options that cannot work."""
    count = _count(workers)
    if count < 1:
        raise InputError(f"--workers must be at least 1, but is {count}.")
    if scheduler is not None and count > 1:
        raise InputError("--workers starts local processes, and --scheduler uses a cluster's. Give one of them.")
    if scheduler is not None and not importlib.util.find_spec("distributed"):
        raise InputError("--scheduler needs Dask. In the checkout, run: pip install '.[cluster]'")
    access = grant((each for point in study.points for each in point.arms.values()), live, replay)
    if _stays_here(access, scheduler):
        refuse_if_too_big(study.memory)
    elif scheduler is None:
        refuse_if_too_big(study.memory * min(count, len(study.runs)))
    return access


def _count(workers: int | Workers | None) -> int:
    """Return how many runs at a time were asked for."""
    count = workers.count if isinstance(workers, Workers) else workers
    return 1 if count is None else count


def _stays_here(access: Access, scheduler: str | None) -> bool:
    return bool(access.network or (scheduler and access.recording))


@contextmanager
def _executor(
    study: Study, access: Access, workers: int | Workers | None, scheduler: str | None, on_steps: Callable[[int], None]
) -> Iterator[Executor]:
    with ExitStack() as stack:
        if _stays_here(access, scheduler):
            if scheduler or _count(workers) > 1:
                logging.getLogger(__name__).warning(
                    "Servers and recordings stay with this process, so it does every run."
                )
            yield NoWorkers(on_steps)
        elif scheduler is not None:
            from metasearch_sim.execution.cluster import Cluster

            yield stack.enter_context(closing(Cluster(study, scheduler, on_steps)))
        else:
            pool = workers if isinstance(workers, Workers) else stack.enter_context(Workers(workers))
            yield stack.enter_context(closing(pool.executor(study, on_steps)))


def _jobs_left(
    study: Study, access: Access, folder: Path, tables: Collection[str] | None, on_steps: Callable[[int], None]
) -> list[Job]:
    columns, jobs = study.analysis.columns(study.arms), []
    for number, run in enumerate(study.runs):
        parts = RunParts(folder / f"{number:06}", run.labels)
        if parts.finished:
            on_steps(run.scenario.steps)
        else:
            named = frozenset(columns[run.arm] if run.replicate == 1 else ())
            jobs.append(Job(run, access.for_run(run.labels), parts, folder / PERMIT, named, tables))
    return jobs


def _analyse(study: Study, writer: ResultsWriter, derive: Derive | None) -> None:
    whole = writer.join().finished_runs()
    figures = Figures(study, whole)
    contrasts = contrast_table(study, whole, figures)
    writer.add({"contrasts": contrasts, **(derive(whole) if derive and has_finished_run(writer.parts) else {})})
    writer.publish(summarise(study, whole, figures, contrasts))
