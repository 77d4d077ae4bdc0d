"""Runs in local processes."""

from collections.abc import Iterable
from concurrent.futures import BrokenExecutor, Future

import psutil
from loky import ProcessPoolExecutor

from metasearch_sim.study.execution.job import Executor, Job, RunOutcome, perform
from metasearch_sim.study.execution.shipping import PackedJob, Packer
from metasearch_sim.study.execution.worker import SMALL_RUN, new_worker, spare_cores, spare_workers
from metasearch_sim.study.study import Study

_STEPS_PER_WORKER = 500
"""The steps that repay the start of a worker. A step counts once more for each `_USERS_PER_STEP` of its users."""
_USERS_PER_STEP = 2000
_REPAID_BY_IMPORTS = 0.8
"""The share of a worker's start that is behind it once it has imported the model."""


class Workers(Executor):
    """Local processes that do one job at a time each, and stay warm from one study to the next.

    Args:
        count: How many runs to do at a time. With None, the calling process does runs, and spare cores may join it.
        started: Workers that have had a head start.
    """

    def __init__(self, count: int | None, started: Iterable[ProcessPoolExecutor]) -> None:
        self._asked, self.assists = count, count in (None, 1)
        self._idle = list(started)
        self._busy: dict[Future[RunOutcome], ProcessPoolExecutor] = {}
        self._repaid = _REPAID_BY_IMPORTS * len(self._idle)

    def prepare(self, study: Study, jobs: list[Job]) -> None:
        """Decide how many workers a study's jobs get."""
        self._packer = Packer(study)
        self._count = self._unasked(study, jobs) if self._asked is None else 0 if self.assists else self._asked

    def _unasked(self, study: Study, jobs: list[Job]) -> int:
        """Return how many workers join this process: those that the work so far repays, as cores and memory allow."""
        if study.memory > SMALL_RUN or not self._packer.sends_no_code:
            self.dismiss()
            return 0
        for scenario in (job.run.scenario for job in jobs):
            self._repaid += scenario.steps * (1 + scenario.user_count / _USERS_PER_STEP) / _STEPS_PER_WORKER
        count = max(min(int(self._repaid), spare_cores(), len(jobs) - 1), 0)
        self._idle += spare_workers(count - len(self._idle), max(study.memory, psutil.Process().memory_info().rss))
        return min(count, len(self._idle))

    def capacity(self) -> int:
        return self._count

    def submit(self, job: Job) -> Future[RunOutcome]:
        packed = self._packer.pack(job)
        worker = self._idle.pop() if self._idle else new_worker()
        try:
            future = worker.submit(_perform, packed)
        except BrokenExecutor:  # it died while it had no job
            worker.shutdown()
            future = (worker := new_worker()).submit(_perform, packed)
        self._busy[future] = worker
        return future

    def outcome(self, future: Future[RunOutcome]) -> RunOutcome:
        worker = self._busy.pop(future)
        if isinstance(future.exception(), BrokenExecutor):
            worker.shutdown()
            return RunOutcome("failed", "its worker process died. If memory ran out, use fewer --workers.", trace="")
        self._idle.append(worker)
        return future.result()

    def close(self) -> None:
        while self._busy:
            self._busy.popitem()[1].shutdown(kill_workers=True)

    def dismiss(self) -> None:
        """End the idle workers too."""
        while self._idle:
            self._idle.pop().shutdown(kill_workers=True)


def _perform(packed: PackedJob) -> RunOutcome:
    return perform(packed.unpack())
