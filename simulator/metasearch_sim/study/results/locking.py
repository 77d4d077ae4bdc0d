"""One writer at a time for a folder."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from metasearch_agents.core.errors import InputError


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Make a folder if need be, and keep other processes out of it. A new one that stays empty is removed."""
    made = [each for each in (folder, *folder.parents) if not each.exists()]
    path = folder / ".metasearch-sim.lock"
    lock = FileLock(path, blocking=False)
    busy = InputError(f"another run is writing to {folder}. Wait for it, or choose another --out.")
    with ExitStack() as held:
        held.callback(_remove_empty, made)
        try:
            folder.mkdir(parents=True, exist_ok=True)
            with path.open("a") as seen:
                held.enter_context(lock)
                # The last holder removes the file as it leaves, and a lock on a removed file keeps nobody out.
                if not os.path.samestat(os.fstat(seen.fileno()), path.stat()):
                    raise busy
        except (Timeout, FileNotFoundError):
            raise busy from None
        except OSError as error:
            raise InputError(f"cannot use {folder} as a folder: {error.strerror}. Choose another --out.") from None
        try:
            yield
        finally:
            with suppress(OSError):
                path.unlink()


def _remove_empty(folders: list[Path]) -> None:
    with suppress(OSError):
        for folder in folders:
            folder.rmdir()
