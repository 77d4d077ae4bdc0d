"""Doing a study's runs, here or on workers."""

import importlib.util
import logging
from collections.abc import Callable, Collection
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from metasearch_agents.core.errors import InputError
from metasearch_sim.model.access import Access
from metasearch_sim.study.estimate import refuse_if_too_big
from metasearch_sim.study.execution.dispatch import Dispatcher, Executor, Interrupted, RunFailed
from metasearch_sim.study.execution.job import Job
from metasearch_sim.study.execution.processes import Workers
from metasearch_sim.study.results.destination import Destination
from metasearch_sim.study.results.folder import Results, load_parts
from metasearch_sim.study.results.parts import RunParts
from metasearch_sim.study.servers import grant
from metasearch_sim.study.study import Study


@dataclass(frozen=True)
class Execution:
    """How runs are done, and where their results go. `run` describes the options.

    Attributes:
        destination: None keeps the results only in memory.
        on_stage: Called with a sentence on the work that begins, and its steps if they are known.
        on_steps: Called with a number of steps as they are done.
    """

    destination: Destination | None = None
    workers: int | None = None
    scheduler: str | None = None
    live: bool = False
    replay: str | Path | None = None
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
        self.execution, self._workers = execution, Workers(execution.workers)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._workers.close()

    def measure(self, study: Study, world_seed: int | None = None) -> Results:
        """Return a study's `runs` and `steps` in memory, with no folder or analysis, as a search needs them."""
        access = replace(self.grant(study), world_seed=world_seed)
        with TemporaryDirectory() as scratch:
            if problem := self.do(study, access, Path(scratch), ["steps"]):
                raise problem
            manifest = {"name": study.name, "finished": True, "sweep": list(study.points[0].values)}
            return load_parts(manifest, Path(scratch)).in_memory()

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
            return Dispatcher(jobs, executor, permit, self.execution.on_steps, check_inputs).run()

    def _stays_here(self, access: Access) -> bool:
        return bool(access.network or (self.execution.scheduler and access.recording))

    def _executor(self, study: Study, access: Access, jobs: list[Job]) -> Executor:
        options = self.execution
        if self._stays_here(access):
            if options.scheduler or (options.workers or 1) > 1:
                message = "Servers and recordings stay with this process, so it does every run."
                logging.getLogger(__name__).warning(message)
            return Executor(options.on_steps)
        if options.scheduler is not None:
            from metasearch_sim.study.execution.cluster import Cluster

            return Cluster(study, options.scheduler, options.on_steps)
        return self._workers.executor(study, jobs, options.on_steps)
