"""Handing out a study's jobs, until they are done or the user stops them."""

import logging
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager
from pathlib import Path

from metasearch_agents.core.errors import InputError
from metasearch_sim.formats.files import written_whole
from metasearch_sim.study.execution.job import Job, RunOutcome, StudyError, perform
from metasearch_sim.study.results.folder import Results
from metasearch_sim.study.results.parts import DONE
from metasearch_sim.study.study import Run

_POLLING_SECONDS = 0.5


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


class Executor:
    """Takes jobs, and says how many it wants at a time. This one wants none, and leaves them to the caller.

    Attributes:
        assists: Whether the calling process does runs as well, so that the executor need take none.
    """

    assists = True

    def __init__(self, on_steps: Callable[[int], None]) -> None:
        self._on_steps = on_steps

    def capacity(self) -> int:
        """Return how many jobs should be under way."""
        return 0

    def submit(self, job: Job) -> Future[RunOutcome]:
        """Start a job."""
        raise NotImplementedError

    def outcome(self, job: Job, future: Future[RunOutcome]) -> RunOutcome:
        """Return how a job ended, once its future is done. A lost worker is that job's failure."""
        raise NotImplementedError

    def report_progress(self) -> None:
        """Pass on the steps that jobs under way have done, if they can be seen."""

    def interrupt(self) -> None:
        """End the jobs that cannot see that their permit is gone."""

    def close(self) -> None:
        """Release the workers, whatever they are doing."""


class Dispatcher:
    """Keeps an executor busy. If that only assists, this does runs too, and attends to it between steps."""

    def __init__(
        self,
        jobs: list[Job],
        executor: Executor,
        permit: Path,
        on_steps: Callable[[int], None],
        check_inputs: Callable[[], None],
    ) -> None:
        self._waiting, self._executor, self._permit = deque(jobs), executor, permit
        self._on_steps, self._check_inputs = on_steps, check_inputs
        self._under_way: dict[Future[RunOutcome], Job] = {}
        self._failures: list[tuple[Run, RunOutcome]] = []

    def run(self) -> RunFailed | Interrupted | None:
        """Do the jobs, and return what went wrong."""
        permit = self._permit
        try:
            with _stopping_gently(permit):
                while self._under_way or (self._waiting and permit.exists()):
                    if self._executor.assists and self._waiting and permit.exists():
                        job = self._next_job()
                        self._attend()
                        self._settle(job, perform(job, self._after_step))
                    else:
                        self._attend()
                        wait(self._under_way, _POLLING_SECONDS, FIRST_COMPLETED)
                if not permit.exists():
                    return Interrupted()
        except KeyboardInterrupt:
            return Interrupted()
        return _failure(self._failures) if self._failures else None

    def _attend(self) -> None:
        """Settle the executor's finished jobs, and give it as many as it has room for."""
        self._executor.report_progress()
        for future in [future for future in self._under_way if future.done()]:
            job = self._under_way.pop(future)
            self._settle(job, self._executor.outcome(job, future))
        if not self._permit.exists():
            self._executor.interrupt()
            return
        for _ in range(min(self._executor.capacity() - len(self._under_way), len(self._waiting))):
            job = self._next_job()
            self._under_way[self._executor.submit(job)] = job

    def _after_step(self) -> None:
        self._on_steps(1)
        try:
            self._attend()
        except (InputError, OSError) as error:  # which is no failure of the run that is being done here
            raise StudyError(str(error)) from None

    def _next_job(self) -> Job:
        job = self._waiting.popleft()
        job.parts.begin()
        return job

    def _settle(self, job: Job, outcome: RunOutcome) -> None:
        self._check_inputs()
        for name, contents in outcome.files.items():
            with written_whole(job.parts.folder / Path(name).name) as draft:
                draft.write_bytes(contents)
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
