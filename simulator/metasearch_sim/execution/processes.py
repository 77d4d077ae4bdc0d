"""Runs in local processes."""

import gc
import itertools
import multiprocessing
import os
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future
from contextlib import suppress
from pathlib import Path
from typing import Self

import numba
import psutil
from loky import ProcessPoolExecutor, cpu_count

from metasearch_sim.execution import worker
from metasearch_sim.execution.executors import Executor, NoWorkers
from metasearch_sim.execution.job import Job, RunOutcome, perform
from metasearch_sim.execution.shipping import PackedJob, Packer, load_plugins
from metasearch_sim.study.study import Study

_SMALL_RUN = 5e8
"""The most bytes of a run of which several are held at once, unasked. A larger one has threads of its own."""
_SECONDS_PER_WORKER = 2.5
"""The work that must be waiting for each worker that is started unasked: more than it takes to start."""

ONE_THREAD = dict.fromkeys(
    ("NUMBA_NUM_THREADS", "POLARS_MAX_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"
)


class Workers:
    """Local processes that stay warm from one study to the next, until the `with` block ends.

    Each has one thread, and never imports the main script, which therefore needs no guard. Each is a pool of
    its own, because a pool that loses a process loses every job in it.

    Attributes:
        count: How many runs to do at a time. With None, the calling process starts alone, and spare cores
            join it if the runs are small and there is enough work.
        starting: The processes that are still loading, each with the future that says when it is ready.
        seconds_worked: How long the earlier studies took.
    """

    def __init__(self, count: int | None = None) -> None:
        self.count, self.seconds_worked = count, 0.0
        self.idle: list[ProcessPoolExecutor] = []
        self.starting: dict[Future[None], ProcessPoolExecutor] = {}

    def executor(self, study: Study, on_steps: Callable[[int], None]) -> Executor:
        """Return the executor for one study."""
        if self.count is None and study.memory <= _SMALL_RUN and _spare_cores() and Packer(study).sends_no_code:
            return SpareCores(study, self, on_steps)
        return Processes(study, self, on_steps) if (self.count or 1) > 1 else NoWorkers(on_steps)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for pool in (*self.idle, *self.starting.values()):
            pool.shutdown(kill_workers=True)
        self.idle, self.starting = [], {}


class Processes(Executor):
    """Gives each job to an idle worker, or to a new one."""

    def __init__(self, study: Study, workers: Workers, on_steps: Callable[[int], None]) -> None:
        super().__init__(on_steps)
        self._packer, self._workers, self._idle = Packer(study), workers, workers.idle
        self._busy: dict[Future[RunOutcome], ProcessPoolExecutor] = {}
        self._steps_seen: dict[Path, int] = {}

    def capacity(self) -> int:
        return self._workers.count or 0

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


class SpareCores(Processes):
    """Starts workers when the work left repays them, and gives them jobs only once they are ready.

    So a short study never waits for one, and a worker that cannot start is not missed.
    """

    assists = True

    def __init__(self, study: Study, workers: Workers, on_steps: Callable[[int], None]) -> None:
        super().__init__(study, workers, on_steps)
        self._memory, self._runs, self._began = study.memory, len(study.runs), time.monotonic()
        self._started, self._most = len(workers.idle) + len(workers.starting), _spare_cores()

    def expect(self, seconds: float) -> None:
        repaid = int((seconds + self._workers.seconds_worked) / _SECONDS_PER_WORKER)
        if self._started < min(repaid, self._most):
            room = int(_free_memory() / 2 / max(self._memory, psutil.Process().memory_info().rss))
            self._most = min(self._most, self._started + room, self._runs - 1)
        while self._started < min(repaid, self._most):
            self._started += 1
            with suppress(OSError, NotImplementedError):  # the system allows no more processes, or no semaphores
                pool = _one_process()
                self._workers.starting[pool.submit(_warm_up, self._packer.sources)] = pool

    def capacity(self) -> int:
        for future in [future for future in self._workers.starting if future.done()]:
            pool = self._workers.starting.pop(future)
            if future.exception():
                pool.shutdown(kill_workers=True)
            else:
                self._idle.append(pool)
        return len(self._idle) + len(self._busy)

    def close(self) -> None:
        super().close()
        self._workers.seconds_worked += time.monotonic() - self._began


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


def _warm_up(sources: tuple[tuple[str, str], ...]) -> None:
    load_plugins(tuple((name, Path(path)) for name, path in sources))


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
