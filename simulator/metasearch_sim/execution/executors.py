"""Where runs are done: the interface, and this process itself."""

import gc
from collections.abc import Callable
from concurrent.futures import Future

from metasearch_sim.execution.job import Job, Outcome, perform


class Executor:
    """Takes jobs, and says how many it wants at a time."""

    def __init__(self, on_steps: Callable[[int], None]) -> None:
        self._on_steps = on_steps

    def capacity(self) -> int:
        """Return how many jobs should be under way."""
        raise NotImplementedError

    def submit(self, job: Job) -> Future[Outcome]:
        """Start a job."""
        raise NotImplementedError

    def outcome(self, job: Job, future: Future[Outcome]) -> Outcome:
        """Return how a job ended, once its future is done. A lost worker is that job's failure."""
        raise NotImplementedError

    def report_progress(self) -> None:
        """Pass on the steps that jobs under way have done, if they can be seen."""

    def interrupt(self) -> None:
        """End the jobs that cannot see that their permit is gone."""

    def close(self) -> None:
        """Release the workers, whatever they are doing."""


class Here(Executor):
    """Does each job at once, in this process."""

    def __init__(self, on_steps: Callable[[int], None]) -> None:
        super().__init__(on_steps)
        gc.freeze()  # so that collecting each model does not go through every library as well

    def capacity(self) -> int:
        return 1

    def submit(self, job: Job) -> Future[Outcome]:
        future: Future[Outcome] = Future()
        future.set_result(perform(job, lambda: self._on_steps(1)))
        return future

    def outcome(self, job: Job, future: Future[Outcome]) -> Outcome:
        return future.result()

    def close(self) -> None:
        gc.unfreeze()
