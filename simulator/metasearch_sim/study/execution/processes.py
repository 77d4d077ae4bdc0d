"""Runs in local processes."""

import gc
import itertools
import multiprocessing
import os
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future
from contextlib import suppress
from pathlib import Path

import numba
import psutil
from loky import ProcessPoolExecutor, cpu_count

from metasearch_sim.study.execution import worker
from metasearch_sim.study.execution.job import Executor, Job, RunOutcome, perform
from metasearch_sim.study.execution.shipping import PackedJob, Packer
from metasearch_sim.study.study import Study

_SMALL_RUN = 5e8
"""The most bytes of a run of which several are held at once, unasked. A larger one has threads of its own."""
_STEPS_PER_WORKER = 500
"""The steps that repay the start of a worker. A step counts once more for each `_USERS_PER_STEP` of its users."""
_USERS_PER_STEP = 2000

ONE_THREAD = dict.fromkeys(
    ("NUMBA_NUM_THREADS", "POLARS_MAX_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"
)


class Workers:
    """Local processes that stay warm from one study to the next, until they are closed.

    Each has one thread, and never imports the main script, which therefore needs no guard. Each is a pool of
    its own, because a pool that loses a process loses every job in it.
    """

    def __init__(self, count: int | None) -> None:
        """Do `count` runs at a time. With None, the calling process does runs, and spare cores may join it."""
        self._count, self._steps = count, 0.0
        self._idle: list[ProcessPoolExecutor] = []

    def executor(self, study: Study, jobs: list[Job], on_steps: Callable[[int], None]) -> Executor:
        """Return the executor for one study's jobs."""
        count = self._unasked(study, jobs) if self._count is None else self._count if self._count > 1 else 0
        return Processes(study, self._idle, count, self._count is None, on_steps) if count else Executor(on_steps)

    def _unasked(self, study: Study, jobs: list[Job]) -> int:
        """Return how many workers join this process: one for each `_STEPS_PER_WORKER`, as cores and memory allow."""
        for scenario in (job.run.scenario for job in jobs):
            self._steps += scenario.steps * (1 + sum(each.count for each in scenario.users.values()) / _USERS_PER_STEP)
        count = min(int(self._steps / _STEPS_PER_WORKER), _spare_cores(), len(jobs) - 1)
        if count < 1 or study.memory > _SMALL_RUN or not Packer(study).sends_no_code:
            return 0
        room = int(_free_memory() / 2 / max(study.memory, psutil.Process().memory_info().rss))
        with suppress(OSError, NotImplementedError):  # the system has no semaphores
            self._idle += [_one_process() for _ in range(min(count - len(self._idle), room))]
        return min(count, len(self._idle))

    def close(self) -> None:
        """End the processes."""
        while self._idle:
            self._idle.pop().shutdown(kill_workers=True)


class Processes(Executor):
    """Gives each job to an idle worker, or to a new one, up to `count` at a time."""

    def __init__(
        self, study: Study, idle: list[ProcessPoolExecutor], count: int, assists: bool, on_steps: Callable[[int], None]
    ) -> None:
        super().__init__(on_steps)
        self._packer, self._idle, self._count, self.assists = Packer(study), idle, count, assists
        self._busy: dict[Future[RunOutcome], ProcessPoolExecutor] = {}
        self._steps_seen: dict[Path, int] = {}

    def capacity(self) -> int:
        return self._count

    def submit(self, job: Job) -> Future[RunOutcome]:
        packed = self._packer.pack(job)
        _tally(job).touch()
        self._steps_seen[_tally(job)] = 0
        pool = self._idle.pop() if self._idle else _one_process()
        future = pool.submit(_perform, packed)
        self._busy[future] = pool
        return future

    def outcome(self, job: Job, future: Future[RunOutcome]) -> RunOutcome:
        pool = self._busy.pop(future)
        self.report_progress()
        del self._steps_seen[_tally(job)]
        _tally(job).unlink()
        if isinstance(future.exception(), BrokenExecutor):
            pool.shutdown()
            error = "its worker process died. If memory ran out, use fewer --workers."
            return RunOutcome("failed", error, trace="")
        self._idle.append(pool)
        return future.result()

    def report_progress(self) -> None:
        for tally, seen in self._steps_seen.items():
            self._steps_seen[tally] = steps = tally.stat().st_size
            self._on_steps(steps - seen)

    def close(self) -> None:
        for pool in self._busy.values():
            pool.shutdown(kill_workers=True)


def _spare_cores() -> int:
    """Return the cores beside our own. There are none if this is itself a worker of some pool."""
    threads = numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
    return 0 if multiprocessing.parent_process() else min(cpu_count(), threads) - 1


def _free_memory() -> float:
    """Return the bytes that the machine has free, or that this container has if that is less."""
    free = psutil.virtual_memory().available
    with suppress(OSError, ValueError):
        limit, used = (int(Path("/sys/fs/cgroup", name).read_text()) for name in ("memory.max", "memory.current"))
        return min(free, limit - used)
    return free


def _one_process() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, initializer=worker.start, initargs=(os.getpid(),), env=ONE_THREAD)


def _tally(job: Job) -> Path:
    """Return the file whose length is the number of steps that a job has done."""
    return job.parts.folder / "tally"


def _perform(packed: PackedJob) -> RunOutcome:
    job = packed.unpack()
    if not gc.get_freeze_count():
        gc.freeze()  # so that collecting each model does not go through every library as well
    steps = itertools.count(1)
    return perform(job, lambda: os.truncate(_tally(job), next(steps)))
