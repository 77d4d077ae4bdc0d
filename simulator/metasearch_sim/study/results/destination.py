"""Where results go: which folder is a scenario's own, and the lock that gives it one writer at a time."""

import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout

from metasearch_agents.core.errors import InputError, unknown
from metasearch_sim.study.results.folder import DamagedManifest, read_manifest
from metasearch_sim.study.study import PLAIN, Study

Format = Literal["parquet", "csv"]


@dataclass(frozen=True)
class Destination:
    """Where and how results are kept.

    Attributes:
        force: Replace earlier results.
        resume: Keep the finished runs of the same study, and do the rest.
        format: Left out, that of the results being resumed, or else Parquet.
    """

    folder: Path
    force: bool = False
    resume: bool = False
    format: Format | None = None

    def __post_init__(self) -> None:
        if self.force and self.resume:
            raise InputError("--force starts again and --resume carries on. Give one of them.")
        if self.format not in (None, "parquet", "csv"):
            raise unknown("format", self.format, ("parquet", "csv"))


def usual_destination(study: Study, wanted: Destination) -> Destination:
    """Return where results go if no folder is named: to NAME, NAME-2 and so on in the folder `wanted`.

    NAME is the study's, and then its design's. To replace or resume results, it is the last folder whose manifest
    names this scenario and design. Otherwise, or if there is none, it is a new one.
    """
    name = study.name if study.design.kind == PLAIN else f"{study.name}-{study.design.kind}"
    folders = _numbered(name, wanted.folder)
    for number in sorted(folders, reverse=True) if wanted.force or wanted.resume else ():
        if _is_own(study, folders[number]):
            return replace(wanted, folder=folders[number])
    # Another process may take the folder first, and its results must not be replaced.
    return Destination(wanted.folder / (f"{name}-{max(folders) + 1}" if folders else name), format=wanted.format)


def _numbered(name: str, parent: Path) -> dict[int, Path]:
    pattern = re.compile(rf"{re.escape(name)}(?:-([2-9]|[1-9][0-9]+))?")
    return {int(found[1] or 1): path for path in parent.glob("*") if (found := pattern.fullmatch(path.name))}


def _is_own(study: Study, folder: Path) -> bool:
    try:
        manifest = read_manifest(folder) or {}
    except DamagedManifest as damage:
        # Only a scenario called exp is given results/exp, but results/exp-2 may be that of exp or of exp-2.
        manifest = ({} if re.search(r"-[0-9]+$", folder.name) else {"name": folder.name}) | damage.readable
    except InputError:
        return False
    source = study.origin and study.origin.source(folder)
    kind = manifest.get("design", {}).get("kind", None if manifest.get("derived") else PLAIN)
    return (manifest.get("name"), manifest.get("source", source), kind) == (study.name, source, study.design.kind)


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
