"""Doing a study's runs, here or on workers, until they are done or the user stops them."""

import importlib.util
import logging
import signal
import threading
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from loky import ProcessPoolExecutor

from metasearch_agents.core.compute import one_thread
from metasearch_agents.core.errors import InputError
from metasearch_sim.model.access import Access
from metasearch_sim.study.estimate import refuse_if_too_big
from metasearch_sim.study.execution.job import Executor, Job, RunOutcome, StudyError, perform
from metasearch_sim.study.execution.processes import Workers
from metasearch_sim.study.execution.sharing import DAYS
from metasearch_sim.study.results.destination import Destination
from metasearch_sim.study.results.folder import Results, load_parts
from metasearch_sim.study.results.unfinished import DONE, RunParts, discard, write_bytes
from metasearch_sim.study.servers import grant
from metasearch_sim.study.study import Run, Study

_POLLING_SECONDS = 0.5
_LOOK_AHEAD = 8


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


@dataclass(frozen=True)
class Execution:
    """How runs are done, and where their results go. `run` describes the options.

    Attributes:
        destination: None keeps the results only in memory.
        started: Workers that have had a head start.
        on_stage: Called with a sentence on the work that begins, and its steps if they are known.
        on_steps: Called with a number of steps as they are done.
    """

    destination: Destination | None = None
    workers: int | None = None
    scheduler: str | None = None
    live: bool = False
    replay: str | Path | None = None
    started: Sequence[ProcessPoolExecutor] = ()
    on_stage: Callable[[str, int | None], None] = lambda sentence, steps: None
    on_steps: Callable[[int], None] = lambda steps: None

    def __post_init__(self) -> None:
        if self.workers is not None and self.workers < 1:
            raise InputError(f"--workers must be at least 1, but is {self.workers}.")
        if self.scheduler is not None and (self.workers or 1) > 1:
            raise InputError("--workers starts local processes, and --scheduler uses a cluster's. Give one of them.")
        if self.scheduler is not None and not importlib.util.find_spec("distributed"):
            raise InputError("--scheduler needs Dask. In the checkout, run: pip install '.[cluster]'")


class Runner:
    """Does the runs of one study after another. Its workers stay warm until the `with` block ends."""

    def __init__(self, execution: Execution) -> None:
        self.execution, self._workers = execution, Workers(execution.workers, execution.started)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._workers.dismiss()
        DAYS.clear()

    def measure(self, study: Study, world_seed: int | None = None) -> Results:
        """Return a study's `runs` and `steps` in memory, with no folder or analysis, as a search needs them."""
        access = replace(self.grant(study), world_seed=world_seed)
        with TemporaryDirectory() as scratch:
            (parts := Path(scratch, "parts")).mkdir()
            if problem := self.do(study, access, parts, ["steps"]):
                raise problem
            manifest = {"name": study.name, "finished": True, "sweep": list(study.points[0].values)}
            results = load_parts(manifest, parts).in_memory()
            discard(parts)
        return results

    def grant(self, study: Study) -> Access:
        """Return the access to servers that a study's runs need. A study that cannot be run here is refused."""
        options = self.execution
        access = grant(study.scenarios, options.live, options.replay)
        if self._stays_here(access):
            refuse_if_too_big(study.memory)
        elif options.scheduler is None:
            refuse_if_too_big(study.memory * min(options.workers or 1, len(study.runs)))
        return access

    def do(
        self,
        study: Study,
        access: Access,
        folder: Path,
        tables: Collection[str] | None,
        check_inputs: Callable[[], None] = lambda: None,
    ) -> RunFailed | Interrupted | None:
        """Do the runs whose rows are not yet in `folder`, and return what went wrong.

        Args:
            tables: The only logged tables to keep, or None for all.
            check_inputs: Called as each run ends, to raise if an input file has changed.
        """
        variants, permit, jobs = study.variants, folder / "permit", []
        columns = study.analysis.columns(study.arms, variants)
        for number, run in enumerate(study.runs):
            parts = RunParts(folder / f"{number:06}", run.labels)
            if parts.done:
                self.execution.on_steps(run.scenario.steps)
            else:
                needed = frozenset(columns[run.arm] if run.replicate == 1 else ())
                jobs.append(Job(run, access.for_run(run.labels), parts, permit, needed, tables, run.arm in variants))
        with closing(self._executor(study, access, jobs)) as executor:
            return _Dispatcher(jobs, executor, permit, self.execution, check_inputs).run()

    def _stays_here(self, access: Access) -> bool:
        return bool(access.network or (self.execution.scheduler and access.recording))

    def _executor(self, study: Study, access: Access, jobs: list[Job]) -> Executor:
        options = self.execution
        if self._stays_here(access):
            if options.scheduler or (options.workers or 1) > 1:
                message = "Servers and recordings stay with this process, so it does every run."
                logging.getLogger(__name__).warning(message)
            return Executor()
        if options.scheduler is not None:
            from metasearch_sim.study.execution.cluster import Cluster

            return Cluster(study, options.scheduler)
        self._workers.prepare(study, jobs)
        return self._workers


class _Dispatcher:
    """Keeps an executor busy. If that only assists, this does runs too, and attends to it between steps."""

    def __init__(
        self, jobs: list[Job], executor: Executor, permit: Path, execution: Execution, check_inputs: Callable[[], None]
    ) -> None:
        self._waiting, self._executor, self._permit = deque(jobs), executor, permit
        self._execution, self._check_inputs = execution, check_inputs
        self._under_way: dict[Future[RunOutcome], Job] = {}
        self._failures: list[tuple[Run, RunOutcome]] = []
        self._own: Job | None = None
        self._counted: Counter[Path] = Counter()

    def run(self) -> RunFailed | Interrupted | None:
        """Do the jobs, and return what went wrong."""
        permit = self._permit
        try:
            with _stopping_gently(permit):
                while self._under_way or (self._waiting and permit.exists()):
                    if self._executor.assists and self._waiting and permit.exists():
                        job = self._own = self._next_job(self._own)
                        self._attend()
                        with one_thread() if self._under_way else nullcontext():
                            self._settle(job, perform(job, self._after_step))
                    else:
                        self._attend()
                        wait(self._under_way, _POLLING_SECONDS, FIRST_COMPLETED)
                        for job in self._under_way.values():
                            self._count(job, job.parts.steps)
                if not permit.exists():
                    return Interrupted()
        except KeyboardInterrupt:
            return Interrupted()
        return _failure(self._failures) if self._failures else None

    def _attend(self) -> None:
        """Settle the executor's finished jobs, and give it as many as it has room for."""
        job = None
        for future in [future for future in self._under_way if future.done()]:
            job = self._under_way.pop(future)
            self._count(job, job.run.scenario.steps)
            self._settle(job, self._executor.outcome(future))
        if not self._permit.exists():
            if self._execution.scheduler:  # whose workers cannot see that the permit is gone
                for future in self._under_way:
                    future.cancel()
            return
        for _ in range(min(self._executor.capacity() - len(self._under_way), len(self._waiting))):
            new, job = self._next_job(job), None  # the worker that finished last is the first to be given one
            self._under_way[self._executor.submit(new)] = new

    def _count(self, job: Job, steps: int) -> None:
        """Report that the executor has done some steps of a job in all."""
        steps = min(steps, job.run.scenario.steps)
        self._execution.on_steps(steps - self._counted[job.parts.folder])
        self._counted[job.parts.folder] = steps

    def _after_step(self) -> None:
        self._execution.on_steps(1)
        try:
            self._attend()
        except (InputError, OSError) as error:  # which is no failure of the run that is being done here
            raise StudyError(str(error)) from None

    def _next_job(self, after: Job | None) -> Job:
        """Begin one of the next few jobs: at best, one that can reuse the world of `after`, or else no other's."""
        last = after and after.run.seeding
        taken = {each.run.seeding for each in (self._own, *self._under_way.values()) if each}
        ahead = [each.run.seeding for each in islice(self._waiting, _LOOK_AHEAD)]
        place = ahead.index(min(ahead, key=lambda each: (each != last, each in taken)))
        job = self._waiting[place]
        del self._waiting[place]
        job.parts.begin()
        return job

    def _settle(self, job: Job, outcome: RunOutcome) -> None:
        self._check_inputs()
        for name, contents in outcome.files.items():
            write_bytes(job.parts.folder / Path(name).name, contents)
        job.parts.record(outcome.status, outcome.error)
        if outcome.status not in DONE:
            self._failures.append((job.run, outcome))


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


def _failure(failures: list[tuple[Run, RunOutcome]]) -> RunFailed:
    """Describe the first failure. A crash comes before a fault of the input."""
    run, outcome = min(failures, key=lambda each: each[1].trace is None)
    where = ", ".join(f"{name} {value}" for name, value in run.labels.items())
    count = "A run failed" if len(failures) == 1 else f"{len(failures)} runs failed, such as"
    message = f"{count} ({where}): {outcome.error}"
    return RunRefused(message) if outcome.trace is None else RunFailed(f"{message}\n{outcome.trace}".strip())
