"""Runs on a Dask cluster, whose workers need not share our disk."""

import logging
import shutil
import tempfile
import uuid
from concurrent.futures import CancelledError, Future
from dataclasses import replace
from pathlib import Path

from distributed import Client, KilledWorker, Worker, WorkerPlugin, get_worker

from metasearch_agents.core.errors import InputError
from metasearch_sim.study.execution.job import Executor, Job, RunOutcome, StudyError, perform
from metasearch_sim.study.execution.shipping import PackedJob, Packer
from metasearch_sim.study.results.manifest import versions
from metasearch_sim.study.study import Study

_SECONDS_TO_CONNECT = 10


class _Inputs(WorkerPlugin):
    """Copies a study's files to every worker, those that join later included."""

    def __init__(self, paths: list[Path]) -> None:
        self._files = [(str(path), path.name, path.read_bytes()) for path in paths]
        self.copies: dict[str, Path] = {}

    def setup(self, worker: Worker) -> None:
        self._folder = Path(tempfile.mkdtemp(dir=worker.local_directory))
        for number, (original, name, contents) in enumerate(self._files):
            self.copies[original] = copy = self._folder / str(number) / name
            copy.parent.mkdir()
            copy.write_bytes(contents)
        self._files = []

    def teardown(self, worker: Worker) -> None:
        shutil.rmtree(self._folder)


class Cluster(Executor):
    """Dask does a job again elsewhere if its worker is lost. A job's rows come back when it ends."""

    assists = False

    def __init__(self, study: Study, address: str) -> None:
        self._packer, self._versions, self._name = Packer(study), versions(), f"inputs-{uuid.uuid4().hex}"
        try:
            self._client = Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"--scheduler {address}: no Dask scheduler answers there ({error}). "
                "Give the address that `dask scheduler` prints, such as tcp://127.0.0.1:8786."
            ) from None
        try:
            self._client.register_plugin(_Inputs([*study.inputs, *study.plugins]), name=self._name)
        except ImportError as error:
            self._client.close()
            raise InputError(f"--scheduler {address}: {error}. Install metasearch-sim on every worker.") from None
        self._executor = self._client.get_executor(pure=False)
        if not self._client.nthreads():
            logging.getLogger(__name__).warning("The scheduler at %s has no workers yet. Waiting.", address)

    def capacity(self) -> int:
        """Keep a job waiting for each thread, so that none idles while rows travel."""
        if self._client.status != "running":
            raise StudyError("the Dask scheduler is gone.")
        return 2 * max(1, sum(self._client.nthreads().values()))

    def submit(self, job: Job) -> Future[RunOutcome]:
        return self._executor.submit(_perform, self._packer.pack(job), self._name, self._versions)

    def outcome(self, future: Future[RunOutcome]) -> RunOutcome:
        try:
            return future.result()
        except CancelledError:
            return RunOutcome("unfinished", "it was cancelled on the cluster.", trace="")
        except KilledWorker:
            return RunOutcome("failed", "every Dask worker that tried it died. Memory may have run out.", trace="")

    def close(self) -> None:
        if self._client.status == "running":
            self._executor.shutdown(wait=False)
            self._client.unregister_worker_plugin(self._name)
        self._client.close()


def _perform(packed: PackedJob, inputs: str, wanted: dict[str, str]) -> RunOutcome:
    worker = get_worker()
    for package, version in versions().items():
        if version != wanted[package]:
            raise StudyError(
                f"the Dask worker {worker.address} has {package} {version}, but this machine has "
                f"{wanted[package]}. Install the same versions on both."
            )
    job = packed.unpack(worker.plugins[inputs].copies)  # type: ignore[attr-defined]
    with tempfile.TemporaryDirectory(dir=worker.local_directory) as scratch:
        outcome = perform(replace(job, parts=replace(job.parts, folder=Path(scratch)), permit=None))
        return replace(outcome, files={path.name: path.read_bytes() for path in Path(scratch).iterdir()})
