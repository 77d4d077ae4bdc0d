"""Runs in local processes."""

import gc
import itertools
import os
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future
from pathlib import Path

from loky import ProcessPoolExecutor

from metasearch_sim.execution import worker
from metasearch_sim.execution.executors import Executor
from metasearch_sim.execution.job import Job, Outcome, perform
from metasearch_sim.execution.shipping import PackedJob, Packer
from metasearch_sim.study.study import Study

ONE_THREAD = dict.fromkeys(
    ("NUMBA_NUM_THREADS", "POLARS_MAX_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"
)


class Processes(Executor):
    """Fresh processes of one thread each. They never import the main script, so it needs no guard.

    Each is a pool of its own, because a pool that loses a process loses every job in it.
    """

    def __init__(self, study: Study, count: int, on_steps: Callable[[int], None]) -> None:
        super().__init__(on_steps)
        self._packer, self._count = Packer(study), count
        self._idle: list[ProcessPoolExecutor] = []
        self._busy: dict[Future[Outcome], ProcessPoolExecutor] = {}
        self._steps_seen: dict[Path, int] = {}

    def capacity(self) -> int:
        return self._count

    def submit(self, job: Job) -> Future[Outcome]:
        packed = self._packer.pack(job)
        _tally(job).touch()
        self._steps_seen[_tally(job)] = 0
        pool = self._idle.pop() if self._idle else _one_process()
        future = pool.submit(_perform, packed)
        self._busy[future] = pool
        return future

    def outcome(self, job: Job, future: Future[Outcome]) -> Outcome:
        pool = self._busy.pop(future)
        self.report_progress()
        del self._steps_seen[_tally(job)]
        _tally(job).unlink()
        if isinstance(future.exception(), BrokenExecutor):
            pool.shutdown()
            error = "its worker process died. If memory ran out, use fewer --workers."
            return Outcome("failed", error, trace="")
        self._idle.append(pool)
        return future.result()

    def report_progress(self) -> None:
        for tally, seen in self._steps_seen.items():
            self._steps_seen[tally] = steps = tally.stat().st_size
            self._on_steps(steps - seen)

    def close(self) -> None:
        for pool in (*self._idle, *self._busy.values()):
            pool.shutdown(kill_workers=True)


def _one_process() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, initializer=worker.start, initargs=(os.getpid(),), env=ONE_THREAD)


def _tally(job: Job) -> Path:
    """Return the file whose length is the number of steps that a job has done."""
    return job.parts.folder / "tally"


def _perform(packed: PackedJob) -> Outcome:
    job = packed.unpack()
    if not gc.get_freeze_count():
        gc.freeze()  # so that collecting each model does not go through every library as well
    steps = itertools.count(1)
    return perform(job, lambda: os.truncate(_tally(job), next(steps)))
