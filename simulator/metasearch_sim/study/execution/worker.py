"""Starting a local worker. This imports little, so that a command can start one before it imports the model."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
from loky import ProcessPoolExecutor, cpu_count

_ONE_THREAD = dict.fromkeys(
    ("NUMBA_NUM_THREADS", "POLARS_MAX_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"
)
_STAY_WARM = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"}
"""loky takes growth of 300 MB for a leak, and restarts the worker with a warning. Compiling alone takes that much."""
SMALL_RUN = 5e8
"""The most bytes of a run of which several are held at once, unasked. A larger one has threads of its own."""


def new_worker() -> ProcessPoolExecutor:
    """Start a process of one thread, which never imports the main script, so that a script needs no guard.

    It is a pool of its own, because a pool that loses a process loses every job in it.
    """
    pool = ProcessPoolExecutor(1, initializer=_set_up, initargs=(os.getpid(),), env=_ONE_THREAD | _STAY_WARM)
    pool.submit(int)  # a pool starts its process with its first task
    return pool


def spare_workers(wanted: int, size: float) -> list[ProcessPoolExecutor]:
    """Start as many of some workers of `size` bytes as fit in half of the free memory, if the system allows any."""
    free = psutil.virtual_memory().available
    with suppress(OSError, ValueError):  # a container may have less
        limit, used = (int(Path("/sys/fs/cgroup", name).read_text()) for name in ("memory.max", "memory.current"))
        free = min(free, limit - used)
    with suppress(OSError, NotImplementedError):  # the system has no semaphores
        return [new_worker() for _ in range(min(wanted, int(free / 2 / size)))]
    return []


def spare_cores() -> int:
    """Return the cores beside our own. There are none if this is itself a worker of some pool."""
    threads = os.environ.get("NUMBA_NUM_THREADS", "")
    cores = min(cpu_count(), int(threads)) if threads.isdecimal() else cpu_count()
    return 0 if multiprocessing.parent_process() else cores - 1


@contextmanager
def head_start(wanted: bool) -> Iterator[list[ProcessPoolExecutor]]:
    """Yield a worker that imports the model on a spare core while this process does, or none if it is too late."""
    workers = spare_workers(1, SMALL_RUN) if wanted and "mesa" not in sys.modules and spare_cores() else []
    try:
        yield workers
    finally:
        for worker in workers:
            worker.shutdown(kill_workers=True)


def import_model() -> None:
    """Import all that a run needs, as quickly as may be, in a process that is ours alone."""
    gc.disable()  # importing the libraries makes many objects, and no garbage
    import mesa  # noqa: F401 - it inspects the stack as it loads, which is slow from deep within other imports

    from metasearch_sim.broker import plugins

    plugins.load()
    gc.freeze()  # so that collecting each model does not go through every library as well
    gc.enable()


def _set_up(parent: int) -> None:
    """Leave Ctrl-C to the parent, never outlive it, and import the model."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_follow, args=(parent,), daemon=True).start()
    gc.set_threshold(50_000)
    import_model()


def _follow(parent: int) -> None:
    """End this process with its parent: an orphan would write into a resumed study."""
    try:
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.1)
    finally:
        os._exit(1)
