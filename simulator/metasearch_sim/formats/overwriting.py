"""The guard against writing over a user's work."""

import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from os import PathLike
from pathlib import Path
from typing import Any

from metasearch_agents.core.errors import InputError

CHECKSUM = "checksum 00000000"
"""Stands once in a text that is given to `sealed`, in a comment or a string."""

_SEAL = re.compile(rb"checksum [0-9a-f]{8}")
_MOST_SEALED_BYTES = 1 << 26


def check_output(
    path: Path, ours: Callable[[Path], object] | None = None, *, inputs: Iterable[Any] = (), force: bool | None = False
) -> None:
    """Refuse a path that cannot be written, or where writing would lose something. An empty file may be replaced.

    Args:
        path: The file that is about to be written.
        ours: Says whether the file there is an earlier output, which may be replaced. Left out, none is.
        inputs: What is being read: paths, and lists of them. Anything else is passed over.
        force: Replace any file but an input. None where the caller has no `--force` to offer.
    """
    if not path.parent.is_dir():
        raise InputError(f"cannot write {path}: there is no folder {path.parent}. Make it, or name another.")
    if not path.exists():
        return
    if not path.is_file():
        raise InputError(f"cannot write {path}: it is a folder or a device. Name a file.")
    if any(each.is_file() and each.samefile(path) for each in paths_among(inputs)):
        raise InputError(f"{path} is one of the inputs. Write to another file.")
    if force or not path.stat().st_size or (ours and ours(path)):
        return
    why = ", and is not as this command left it" if ours else ""
    remedy = "Move it, or write elsewhere" if force is None else "Choose another name, or replace it with --force"
    raise InputError(f"{path} already exists{why}. {remedy}.")


def sealed(text: str) -> bytes:
    """Return a file's contents, with their checksum in place of `CHECKSUM`, so that `unedited` knows them."""
    contents = text.encode()
    return _SEAL.sub(b"checksum %08x" % zlib.crc32(contents), contents, count=1)


def unedited(path: Path) -> bool:
    """Return whether a file holds just what `sealed` gave, though perhaps with other line endings."""
    try:
        with path.open(encoding="utf-8") as file:
            contents = file.read(_MOST_SEALED_BYTES).encode()
    except (OSError, UnicodeError):
        return False
    blank, found = _SEAL.subn(CHECKSUM.encode(), contents, count=1)
    return bool(found) and sealed(blank.decode()) == contents


def paths_among(inputs: Iterable[Any]) -> Iterator[Path]:
    """Yield the absolute path of each file that some arguments name, alone or in lists."""
    for each in inputs:
        if isinstance(each, str | PathLike):
            yield Path(each).expanduser().absolute()
        elif isinstance(each, list | tuple):
            yield from paths_among(each)
