"""Reading a file that may be compressed, as bytes or text, and writing one that appears whole or not at all."""

import bz2
import gzip
import io
import lzma
import re
import sys
import uuid
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from metasearch_agents.core.encodings import decode
from metasearch_agents.core.errors import InputError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAX_BYTES = 2_000_000_000
"""The most that one input file may hold, once decompressed."""

ZIP = b"PK\x03\x04"

_CODECS: dict[str, tuple[bytes, Callable[..., Any]]] = {
    ".gz": (rb"\x1f\x8b", gzip.open),
    ".xz": (rb"\xfd7zXZ", lzma.open),
    ".bz2": (rb"BZh\d1AY&SY", bz2.open),
    ".zst": (rb"\x28\xb5\x2f\xfd", zstd.open),
}
"""For each suffix, how such a file starts and what opens it."""

_DAMAGE = EOFError, lzma.LZMAError, zlib.error, zstd.ZstdError, zipfile.BadZipFile, RuntimeError, OSError
_CHUNK_BYTES = 1 << 20


def uncompressed(path: Path) -> Path:
    """Return a path without the suffix of any compression: `papers.csv` for `papers.csv.gz`."""
    return path.with_suffix("") if path.suffix.lower() in {*_CODECS, ".zip"} else path


def format_suffix(path: Path) -> str:
    """Return the suffix that names a file's format, in lower case: `.csv` for `Papers.CSV.gz`."""
    return uncompressed(path).suffix.lower()


def read_bytes(path: Path, limit: int = MAX_BYTES) -> bytes:
    """Return a file's contents, decompressed if they are gzip, xz, bzip2, Zstandard or a zip of one file."""
    chunks, size = [], 0
    try:
        with path.open("rb") as raw, _decompressed(path, raw) as file:
            while chunk := file.read(min(max(path.stat().st_size, _CHUNK_BYTES), limit + 1)):
                if (size := size + len(chunk)) > limit:
                    raise InputError(f"{path} holds more than the limit of {limit:,} bytes. Use a part of it.")
                chunks.append(chunk)
    except _DAMAGE as error:
        if isinstance(error, OSError) and error.strerror:
            raise InputError(f"cannot read {path}: {error.strerror}. Check the path.") from None
        raise InputError(f"{path} is cut short, damaged or encrypted ({error}). Fetch it again.") from None
    return b"".join(chunks)


def read_start(path: Path) -> bytes:
    """Return the first few thousand bytes that `read_bytes` would, or `?` if the file is damaged."""
    try:
        with path.open("rb") as raw, _decompressed(path, raw) as file:
            return file.read(io.DEFAULT_BUFFER_SIZE)
    except (*_DAMAGE, InputError):
        return b"?"


def unfenced(text: str) -> str:
    """Return text without the Markdown fence that it may have been copied with."""
    return re.sub(r"\A(\s*)```.*|```\s*\Z", r"\1", text) if re.match(r"\s*```", text) else text


def read_text(path: Path) -> str:
    """Return a file's text, decompressed, decoded and unfenced."""
    return unfenced(decode(path, read_bytes(path)))


@contextmanager
def written_whole(path: Path) -> Iterator[Path]:
    """Yield a path to write to, which replaces `path` only if the block succeeds.

    Raises:
        InputError: The folder is missing or read-only, or the disk is full. An earlier file is kept.
    """
    if path.exists() and not path.is_file():
        raise InputError(f"cannot write {path}: it is a folder or a device. Name a file.")
    target = path.resolve()
    temporary = target.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        yield temporary
        temporary.replace(target)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}.") from None
    finally:
        with suppress(OSError):
            temporary.unlink()


def write_chunks(path: Path, chunks: Iterable[Any]) -> None:
    """Write buffers to a file, whole or not at all, compressed if it ends in `.gz`, `.xz`, `.bz2` or `.zst`."""
    _, opener = _CODECS.get(path.suffix.lower(), (b"", open))
    with written_whole(path) as temporary, opener(temporary, "wb") as file:
        file.writelines(chunks)


def _decompressed(path: Path, file: io.BufferedReader) -> IO[bytes]:
    start = file.peek(16)
    if start.startswith(ZIP):
        archive = zipfile.ZipFile(file)
        names = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX")]
        if len(names) == 1:
            return archive.open(names[0])
        if {"[Content_Types].xml", "mimetype"}.isdisjoint(names):  # a workbook is a zip too
            raise InputError(f"{path} holds {len(names):,} files. Unpack it, and name the one to read.")
        file.seek(0)
    return next((opener(file) for magic, opener in _CODECS.values() if re.match(magic, start)), file)
