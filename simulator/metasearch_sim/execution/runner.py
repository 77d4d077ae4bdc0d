"""Running a study: every run that is still to do, and then the analysis."""

import importlib.util
import logging
import signal
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

import polars as pl

from metasearch_agents.core.errors import InputError
from metasearch_sim.analysis.contrasts import contrast_table
from metasearch_sim.analysis.run_measures import Figures
from metasearch_sim.analysis.summary import summarise
from metasearch_sim.execution.executors import Executor, Here
from metasearch_sim.execution.job import Job, Outcome
from metasearch_sim.formats.files import written_whole
from metasearch_sim.remote.access import grant
from metasearch_sim.results.folder import MANIFEST, Results, load
from metasearch_sim.results.writer import REPORT, Destination, ResultsWriter, open_writer
from metasearch_sim.simulation.access import Access
from metasearch_sim.study.estimate import refuse_if_too_big
from metasearch_sim.study.study import Run, Study

_SECONDS_BETWEEN_LOOKS = 0.5
_PERMIT = "permit"


class RunFailed(RuntimeError):
    """Some runs failed. All the others were done.

    Attributes:
        results: What there is, or None if nothing was stored.
    """

    results: Results | None = None


class RunRefused(RunFailed, InputError):
    """Some runs failed, all through a fault of the input."""


class Interrupted(KeyboardInterrupt):
    """Ctrl-C stopped the study.

    Attributes:
        results: The steps done so far, or None if there were none.
    """

    results: Results | None = None


def run_study(
    study: Study,
    destination: Destination,
    *,
    workers: int = 1,
    scheduler: str | None = None,
    live: bool = False,
    replay: str | Path | None = None,
    on_steps: Callable[[int], None] = lambda steps: None,
    derive: Callable[[Results], Mapping[str, pl.DataFrame]] = lambda results: {},
) -> Results:
    """Do the runs, analyse them, and write the folder.

    Args:
        study: What to run.
        destination: Where the results go.
        workers: How many local processes to use. With 1, the runs are done in this one.
        scheduler: The address of a Dask scheduler, to use in their place.
        live: Allow http engines to contact their servers.
        replay: A results folder from which to answer them.
        on_steps: Called with a number of steps as they are done.
        derive: Makes more tables from those of the finished runs, if there are any.

    Raises:
        RunFailed: After the other runs have been done and written.
        Interrupted: After the steps done so far have been written.
    """
    _check_workers(workers, scheduler)
    access = grant((each for point in study.points for each in point.arms.values()), live, replay)
    if access.recording:
        study = replace(study, inputs=[*study.inputs, access.recording / MANIFEST])
    if (access.network and workers > 1) or (scheduler and (access.network or access.recording)):
        logging.getLogger(__name__).warning("Servers and recordings stay with this process, so it does every run.")
        workers, scheduler = 1, None
    if scheduler is None:
        refuse_if_too_big(study.memory * min(workers, len(study.runs)))
    with open_writer(study, destination) as writer:
        problem = None
        if not writer.complete:
            with closing(_executor(study, workers, scheduler, on_steps)) as executor:
                problem = _perform_all(_jobs_left(study, access, writer, on_steps), executor, writer)
            in_vain = isinstance(problem, RunFailed) and writer.replaces_results and not writer.has_finished_run()
            if problem and (in_vain or not writer.has_rows()):
                raise problem
            _analyse(study, writer, derive)
        if destination.report and not (writer.folder / REPORT).exists():
            from metasearch_sim.reporting.page import write_report

            write_report(writer.folder)
        results = load(writer.folder)
    if problem:
        problem.results = results
        raise problem
    return results


def _check_workers(workers: int, scheduler: str | None) -> None:
    if workers < 1:
        raise InputError(f"--workers must be at least 1, but is {workers}.")
    if scheduler is not None and workers > 1:
        raise InputError("--workers starts local processes, and --scheduler uses a cluster's. Give one of them.")
    if scheduler is not None and not importlib.util.find_spec("distributed"):
        raise InputError("--scheduler needs Dask. In the checkout, run: pip install '.[cluster]'")


def _executor(study: Study, workers: int, scheduler: str | None, on_steps: Callable[[int], None]) -> Executor:
    if scheduler is not None:
        from metasearch_sim.execution.cluster import Cluster

        return Cluster(study, scheduler, on_steps)
    if workers > 1:
        from metasearch_sim.execution.processes import Processes

        return Processes(study, workers, on_steps)
    return Here(on_steps)


def _jobs_left(study: Study, access: Access, writer: ResultsWriter, on_steps: Callable[[int], None]) -> Iterator[Job]:
    columns = study.analysis.columns(study.arms)
    for number, run in enumerate(study.runs):
        parts = writer.parts_of(number, run)
        if parts.finished:
            on_steps(run.scenario.steps)
        else:
            named = frozenset(columns[run.arm] if run.replicate == 1 else ())
            yield Job(run, access.for_run(run.labels), parts, writer.parts / _PERMIT, named)


def _perform_all(jobs: Iterator[Job], executor: Executor, writer: ResultsWriter) -> RunFailed | Interrupted | None:
    """Keep the executor busy until the jobs are done or the user stops them. Return what went wrong."""
    under_way: dict[Future[Outcome], Job] = {}
    failures: list[tuple[Run, Outcome]] = []
    permit = writer.parts / _PERMIT
    try:
        with _stopping_gently(permit):
            while True:
                room = executor.capacity() - len(under_way) if permit.exists() else 0
                for _, job in zip(range(room), jobs, strict=False):
                    job.parts.begin()
                    under_way[executor.submit(job)] = job
                if not permit.exists():
                    executor.interrupt()
                if not under_way:
                    break
                wait(under_way, _SECONDS_BETWEEN_LOOKS, FIRST_COMPLETED)
                executor.report_progress()
                for future in [future for future in under_way if future.done()]:
                    job = under_way.pop(future)
                    outcome = executor.outcome(job, future)
                    writer.check_inputs()
                    _settle(job, outcome)
                    failures += [(job.run, outcome)] if outcome.status != "finished" else []
            if not permit.exists():
                return Interrupted()
    except KeyboardInterrupt:
        return Interrupted()
    return _failure(failures) if failures else None


@contextmanager
def _stopping_gently(permit: Path) -> Iterator[None]:
    """Let a first Ctrl-C withdraw the permit, so that runs stop between steps. A second one is not caught."""

    def withdraw(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        permit.unlink(missing_ok=True)
        logging.getLogger(__name__).warning("Stopping after this step. Press Ctrl-C again to stop at once.")

    permit.touch()
    ours = (
        threading.current_thread() is threading.main_thread()
        and signal.getsignal(signal.SIGINT) is signal.default_int_handler
    )
    if ours:
        signal.signal(signal.SIGINT, withdraw)
    try:
        yield
    finally:
        if ours:
            signal.signal(signal.SIGINT, signal.default_int_handler)
        permit.unlink(missing_ok=True)


def _settle(job: Job, outcome: Outcome) -> None:
    for name, contents in outcome.files.items():
        with written_whole(job.parts.folder / Path(name).name) as draft:
            draft.write_bytes(contents)
    job.parts.record(outcome.status, outcome.error)


def _failure(failures: list[tuple[Run, Outcome]]) -> RunFailed:
    """Describe the first failure. A crash comes before a fault of the input."""
    run, outcome = min(failures, key=lambda each: each[1].trace is None)
    where = ", ".join(f"{name} {value}" for name, value in run.labels.items())
    count = "A run failed" if len(failures) == 1 else f"{len(failures)} runs failed, such as"
    message = f"{count} ({where}): {outcome.error}"
    return RunRefused(message) if outcome.trace is None else RunFailed(f"{message}\n{outcome.trace}".strip())


def _analyse(study: Study, writer: ResultsWriter, derive: Callable[[Results], Mapping[str, pl.DataFrame]]) -> None:
    whole = writer.join().finished_runs()
    figures = Figures(study, whole)
    contrasts = contrast_table(study, whole, figures)
    writer.add({"contrasts": contrasts, **(derive(whole) if writer.has_finished_run() else {})})
    writer.publish(summarise(study, whole, figures, contrasts))
