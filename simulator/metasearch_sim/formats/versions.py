"""Telling whether a file has changed, so that what was made from it can be kept between runs."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Version:
    """A file as it is now, to key what was made from it."""

    path: Path
    stamp: tuple[int, ...]

    @classmethod
    def of(cls, path: Path) -> "Version":
        """Return the version that is on disk."""
        status = path.stat()
        return cls(path, (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))


def cached_by_version(read: Callable[..., T], size: int = 1) -> Callable[..., T]:
    """Keep a function's last few results, each while its arguments and the files that they name stay the same."""
    slot: Callable[[Hashable], list[T]] = lru_cache(size)(lambda _: [])

    def cached(*arguments: Any) -> T:
        if not (kept := slot(_versioned(arguments))):
            kept.append(read(*arguments))
        return kept[0]

    return cached


def _versioned(value: Any) -> Hashable:
    if isinstance(value, Path):
        return Version.of(value)
    if isinstance(value, Iterable) and not isinstance(value, str):
        return tuple(map(_versioned, value.items() if isinstance(value, Mapping) else value))
    return value
