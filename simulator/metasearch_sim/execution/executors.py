"""Where runs are done: the interface."""

from collections.abc import Callable
from concurrent.futures import Future

from metasearch_sim.execution.job import Job, RunOutcome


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
