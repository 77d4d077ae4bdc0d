"""The rows of an unfinished study: a folder for each run, which holds small Parquet files and `run.json`."""

import json
import logging
import re
import shutil
import uuid
from collections import defaultdict
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import polars as pl

from metasearch_agents.core.errors import InputError
from metasearch_sim.formats.files import written_whole

Status = Literal["finished", "unfinished", "failed", "left out"]
DONE = ("finished", "left out")
"""The statuses of runs that `--resume` does not do again."""

_PREFIX, _DIGITS = "unfinished-", 12
_RECORD = "run.json"


def parts_folder(folder: Path, fingerprint: str, attempt: int = 1) -> Path:
    """Return where a study's rows wait. Each attempt at each study has its own, so that it harms no other."""
    return folder / (f"{_PREFIX}{fingerprint[:_DIGITS]}" + (f"-{attempt}" if attempt > 1 else ""))


def attempts(folder: Path, fingerprint: str) -> list[int]:
    """Return the numbers of the attempts at a study whose rows wait in a folder."""
    own = parts_folder(folder, fingerprint).name
    found = (path.name.removeprefix(own) for path in all_parts_folders(folder) if path.name.startswith(own))
    return [int(ending[1:] or 1) for ending in found]


@dataclass(frozen=True)
class RunParts:
    """One run's folder."""

    folder: Path
    labels: Mapping[str, Any]

    def begin(self) -> None:
        """Drop the rows of any earlier attempt."""
        if self.folder.exists():
            shutil.rmtree(self.folder)
        self.folder.mkdir()
        self.record("unfinished")

    def add(self, tables: Mapping[str, pl.DataFrame], step: int) -> None:
        """Put the rows logged up to a step on disk."""
        labels = [pl.Series(name, [value]) for name, value in self.labels.items()]
        for name, table in tables.items():
            labelled = pl.DataFrame([*(each.new_from_index(0, len(table)) for each in labels), *table.get_columns()])
            write_parquet(labelled, self.folder / f"{step:07}-{name}.parquet", compression="lz4", statistics=False)

    def record(self, status: Status, error: str | None = None) -> None:
        """Say how far the run has come. Call this last: a finished run is never done again."""
        sizes = {path.name: path.stat().st_size for path in self.folder.glob("*.parquet")}
        record = {**self.labels, "status": status, "error": error, "bytes": sizes}
        write_bytes(self.folder / _RECORD, json.dumps(record).encode())

    @property
    def steps(self) -> int:
        """The step up to which rows are on disk."""
        return max((int(path.name.partition("-")[0]) for path in self.folder.glob("*.parquet")), default=0)

    @property
    def done(self) -> bool:
        """Whether the run needs no more work: all of its rows are here, and whole."""
        try:
            return (self.folder / _RECORD).exists() and _read(self.folder / _RECORD)["status"] in DONE
        except InputError as damage:
            logging.getLogger(__name__).warning("%s", damage)
            shutil.rmtree(self.folder)
            return False


def write_bytes(path: Path, contents: bytes) -> None:
    """Write a file, whole or not at all."""
    with written_whole(path) as draft:
        draft.write_bytes(contents)


def write_parquet(table: pl.DataFrame | pl.LazyFrame, path: Path, **options: Any) -> None:
    """Write a table, whole or not at all."""
    with written_whole(path) as draft:
        try:
            table.lazy().sink_parquet(draft, **options)
        except pl.exceptions.ComputeError as error:  # how polars reports a full disk
            raise OSError(str(error).rpartition("IO error: ")[2]) from None


def read_runs(parts: Path) -> pl.DataFrame | None:
    """Return the `runs` table, if any has started."""
    records = [_read(path) for path in sorted(parts.glob(f"*/{_RECORD}"))]
    return pl.DataFrame(records, schema_overrides={"error": pl.String}) if records else None


def has_finished_run(parts: Path) -> bool:
    """Say whether any run has reached its end."""
    return any(b'"status": "finished"' in path.read_bytes() for path in parts.glob(f"*/{_RECORD}"))


def list_parts(parts: Path) -> dict[str, list[Path]]:
    """Return each table's files, in the order of runs and steps."""
    files = defaultdict(list)
    for path in sorted(parts.glob("[0-9]*/*.parquet")):
        files[path.stem.partition("-")[2]].append(path)
    return dict(sorted(files.items()))


def scan_parts(files: list[Path]) -> pl.LazyFrame:
    """Return some files as one table. A column that some lack is null there."""
    schemas = dict.fromkeys(tuple(pl.scan_parquet(file, glob=False).collect_schema().items()) for file in files)
    columns = dict.fromkeys(column for schema in schemas for column in schema)
    if len(schema := dict(list(columns))) == len(columns):
        return pl.scan_parquet(files, schema=schema, missing_columns="insert", glob=False)
    # A column's type differs between files. A scan of each can cast it, but takes memory for each.
    return pl.concat([pl.scan_parquet(file, glob=False) for file in files], how="diagonal_relaxed")


def discard(parts: Path) -> None:
    """Remove a study's parts. They are renamed first, so that no finished run is ever half there."""
    parts = parts.replace(parts_folder(parts.parent, uuid.uuid4().hex))
    with ThreadPoolExecutor(8) as threads:  # some file systems wait for the disk over each folder
        list(threads.map(shutil.rmtree, parts.glob("[0-9]*")))
    shutil.rmtree(parts)


def all_parts_folders(folder: Path) -> list[Path]:
    """Return the parts of every study that has written to a folder."""
    return [path for path in folder.glob("*") if re.fullmatch(f"{_PREFIX}[0-9a-f]{{{_DIGITS}}}(-[0-9]+)?", path.name)]


def _read(path: Path) -> dict[str, Any]:
    """Return a run's row of `runs`, after checking that its files are as long as they were written."""
    damaged = path
    with suppress(ValueError, OSError):
        record = json.loads(path.read_bytes())
        for name, size in record.pop("bytes", {}).items():
            if (damaged := path.with_name(name)).stat().st_size != size:
                break
        else:
            return record
    raise InputError(f"{damaged} is missing, cut short or damaged. With --resume, its run is done again.")
