"""One run as a job: what an executor is given, how it is done, and how it ends."""

import gc
import time
import traceback
from collections.abc import Callable, Collection, Iterable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from metasearch_agents.core.errors import InputError, unknown
from metasearch_sim.model.access import Access
from metasearch_sim.model.model import MetaSearchModel
from metasearch_sim.study.execution.sharing import SharingBrokers
from metasearch_sim.study.parts import outside_parts
from metasearch_sim.study.results.unfinished import RunParts, Status
from metasearch_sim.study.study import Run

_MOST_CELLS_HELD = 1_000_000
_MOST_SECONDS_HELD = 10
_SHARE_SPENT_COLLECTING = 0.02
_next_collection = 0.0


@dataclass(frozen=True)
class Job:
    """A run, and where its rows go.

    Attributes:
        permit: A file whose removal asks the run to stop after its current step.
        columns: The tables and measures that the analysis will need from it.
        tables: The only tables to keep, or None for all.
        optional: Whether the run is left out, and does not fail, if its model cannot be built.
    """

    run: Run
    access: Access
    parts: RunParts
    permit: Path | None
    columns: frozenset[tuple[str, str]]
    tables: Collection[str] | None
    optional: bool


@dataclass(frozen=True)
class RunOutcome:
    """How a run ended.

    Attributes:
        trace: The traceback of a failure that was not the input's fault.
        files: The run's parts by name, from a worker that does not share our disk.
    """

    status: Status
    error: str | None = None
    trace: str | None = None
    files: dict[str, bytes] = field(default_factory=dict)


class StudyError(InputError):
    """A fault that every run would meet, and that therefore stops the study."""


class Executor:
    """Takes jobs, and says how many it wants at a time. This one wants none, and leaves them to the caller.

    Attributes:
        assists: Whether the calling process does runs as well, so that the executor need take none.
    """

    assists = True

    def capacity(self) -> int:
        """Return how many jobs should be under way."""
        return 0

    def submit(self, job: Job) -> Future[RunOutcome]:
        """Start a job."""
        raise NotImplementedError

    def outcome(self, future: Future[RunOutcome]) -> RunOutcome:
        """Return how a job ended, once its future is done. A lost worker is that job's failure."""
        raise NotImplementedError

    def close(self) -> None:
        """Release the workers, whatever they are doing."""


def perform(job: Job, on_step: Callable[[], None] = lambda: None) -> RunOutcome:
    """Do a run, and put its rows on disk as it goes. The model's errors become the outcome."""
    model = None
    try:
        model = MetaSearchModel(job.run.scenario, job.run.replicate, job.access)
        model.datacollector = None  # it would keep every row
        if not (model.brokers.routing or outside_parts(job.run.scenario)):
            model.brokers = SharingBrokers(model)
        return RunOutcome(_simulate(job, model, on_step))
    except StudyError:
        raise
    except InputError as error:
        return RunOutcome("left out" if job.optional and model is None else "failed", str(error))
    except Exception as error:
        return RunOutcome("failed", f"{type(error).__name__}: {error}", "".join(traceback.format_exception(error)))
    finally:
        del model
        _free_models()


def _free_models() -> None:
    """Collect garbage, as a model and its agents refer to each other, but spend little of the time on it."""
    global _next_collection
    if (start := time.monotonic()) >= _next_collection:
        gc.collect()
        _next_collection = start + (time.monotonic() - start) / _SHARE_SPENT_COLLECTING


def _simulate(job: Job, model: MetaSearchModel, on_step: Callable[[], None]) -> Status:
    written, unchecked = time.monotonic(), job.columns
    try:
        while model.running and (job.permit is None or job.permit.exists()):
            model.step()
            on_step()
            if not model.running and model.steps < model.config.steps:
                raise InputError("a part set model.running to False, but a study's runs are compared day by day.")
            if unchecked and model.log.latest:
                check_columns(unchecked, model)
                unchecked = frozenset()
            if model.log.cells > _MOST_CELLS_HELD or time.monotonic() - written > _MOST_SECONDS_HELD:
                _store(job, model, model.steps)
                written = time.monotonic()
    except BaseException as error:
        with suppress(Exception):  # the first error is the one to report
            model.close()
        if not isinstance(error, StudyError):
            _store(job, model, model.steps + 1)
        raise
    model.close()
    _store(job, model, model.steps + 1)
    return "unfinished" if model.running else "finished"


def _store(job: Job, model: MetaSearchModel, step: int) -> None:
    tables = {name: rows for name, rows in model.log.take().items() if job.tables is None or name in job.tables}
    try:
        job.parts.add(tables, step)
    except InputError as error:
        raise StudyError(str(error)) from None


def check_columns(columns: Iterable[tuple[str, str]], model: MetaSearchModel) -> None:
    """Refuse tables and measures that are not logged. Only a logged step shows which the measures write."""
    tables = model.log.tables()
    for table, measure in sorted(columns):
        logged = [name for name in tables[table].columns if name not in ("step", "cohort")]
        if measure not in logged:
            what = "measure" if table == "steps" else "measure by cohort"
            raise StudyError(f"analysis: {unknown(what, measure, logged)} Some must be added under [measures].")
