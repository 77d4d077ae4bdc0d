"""Writing a results folder as the study goes, without harm to what is already there."""

import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import polars as pl
from filelock import FileLock, Timeout
from pydantic_core import to_json

from metasearch_agents.core.errors import InputError, unknown
from metasearch_sim.formats.files import written_whole
from metasearch_sim.formats.tables import write_csv
from metasearch_sim.formats.versions import Version
from metasearch_sim.results.folder import MANIFEST, SUMMARY, Results, read_manifest, scan_table
from metasearch_sim.results.manifest import describe_study, file_hash, first_difference
from metasearch_sim.results.parts import (
    RunParts,
    all_parts_folders,
    discard,
    list_parts,
    parts_folder,
    read_runs,
    scan_parts,
    write_parquet,
)
from metasearch_sim.study.study import Run, Study

Format = Literal["parquet", "csv"]

REPORT = "report.html"
_USUAL_TABLES = (
    "contrasts",
    "runs",
    "steps",
    "cohorts",
    "preferences",
    "categories",
    "queries",
    "engines",
    "users",
    "searches",
)
_ROWS_PER_GROUP = 50_000


@dataclass(frozen=True)
class Destination:
    """Where and how results are kept.

    Attributes:
        force: Replace earlier results.
        resume: Keep the finished runs of the same study, and do the rest.
        format: Left out, that of the results being resumed, or else Parquet.
        report: Whether to draw `report.html`.
    """

    folder: Path
    force: bool = False
    resume: bool = False
    format: Format | None = None
    report: bool = True


@contextmanager
def open_writer(study: Study, destination: Destination) -> Iterator["ResultsWriter"]:
    """Take sole charge of a folder. If nothing comes to be stored, it is left as it was found."""
    folder = destination.folder
    if destination.force and destination.resume:
        raise InputError("--force starts again and --resume carries on. Give one of them.")
    if destination.format not in (None, "parquet", "csv"):
        raise unknown("format", destination.format, ("parquet", "csv"))
    made = [each for each in (folder, *folder.parents) if not each.exists()]
    lock = FileLock(folder / ".metasearch-sim.lock", blocking=False)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise InputError(f"another run is writing to {folder}. Wait for it, or choose another --out.") from None
    except OSError as error:
        raise InputError(f"cannot use {folder} as a folder: {error.strerror}. Choose another --out.") from None
    try:
        writer = ResultsWriter(study, destination)
        try:
            yield writer
        except (InputError, OSError) as error:
            if not writer.has_finished_run():
                raise
            raise InputError(f"{error} The finished runs are kept: --resume carries on from them.") from None
        finally:
            writer.tidy()
    finally:
        lock.release()
        with suppress(OSError):
            Path(lock.lock_file).unlink(missing_ok=True)
            for each in made:
                each.rmdir()


class ResultsWriter:
    """Keeps each run's rows in a subfolder, makes the tables there, and only then moves them into place.

    Attributes:
        complete: Whether the folder already holds this study, finished, and is to be left alone.
        parts: The subfolder.
    """

    def __init__(self, study: Study, destination: Destination) -> None:
        self.folder, self._manifest = destination.folder.absolute(), describe_study(study)
        self._inputs = [Version.of(path) for path in study.inputs]
        self.parts = parts_folder(self.folder, self._manifest["fingerprint"])
        self._drafts = self.parts / "joined"
        self._earlier = earlier = read_manifest(self.folder)
        self._owned = {MANIFEST, *(Path(name).name for name in earlier["files"])} if earlier else set()
        self._manifest["format"], self.complete = destination.format or "parquet", False
        if earlier:
            self._meet(earlier, destination)
        if self.complete:
            return
        for path in study.inputs:
            if path.name in self._owned and path.parent.samefile(self.folder):
                raise InputError(f"this would replace {path}, which it reads. Choose another --out.")
        self._check_names([MANIFEST, SUMMARY, REPORT, *map(self._file, _USUAL_TABLES)])
        if self.parts.exists() and not destination.resume:
            discard(self.parts)
        if not earlier:
            _write_json(self.folder / MANIFEST, self._manifest)
            self._owned = {MANIFEST}
        self.parts.mkdir(exist_ok=True)

    def _meet(self, earlier: dict[str, Any], destination: Destination) -> None:
        """Refuse a folder's earlier results unless they are to be replaced, or can be carried on."""
        if destination.resume and earlier["fingerprint"] == self._manifest["fingerprint"]:
            self._manifest["format"] = destination.format or earlier["format"]
            self.complete = earlier["finished"] and not self.parts.exists()
            if self.complete and self._manifest["format"] != earlier["format"]:
                raise InputError(f"{destination.folder} is already finished, with {earlier['format']} tables.")
        elif destination.resume and not self.parts.exists():
            raise InputError(
                f"cannot resume {destination.folder}: {first_difference(earlier, self._manifest)}. "
                "Undo that, choose another --out, or start again with --force."
            )
        elif not destination.resume and not destination.force:
            hint = "" if earlier["finished"] else ", finish them with --resume"
            raise InputError(
                f"{destination.folder} already holds results. Choose another --out{hint}, or replace them with --force."
            )

    def check_inputs(self) -> None:
        """Refuse to go on if an input file is no longer what the manifest says."""
        for place, then in enumerate(self._inputs):
            if (now := Version.of(then.path)) != then:
                if file_hash(now.path) != self._manifest["inputs"][str(now.path)]:
                    raise InputError(f"{now.path} changed during the study. Put it back, or start again.")
                self._inputs[place] = now

    @property
    def replaces_results(self) -> bool:
        """Whether `publish` would remove another study's results, or finished ones."""
        earlier = self._earlier
        return bool(earlier and (earlier["finished"] or earlier["fingerprint"] != self._manifest["fingerprint"]))

    def has_rows(self) -> bool:
        """Say whether any run has stored a step."""
        return any(self.parts.glob("[0-9]*/*-steps.parquet"))

    def has_finished_run(self) -> bool:
        """Say whether any run has reached its end."""
        runs = read_runs(self.parts)
        return runs is not None and "finished" in runs["status"]

    def parts_of(self, number: int, run: Run) -> RunParts:
        """Return the place for the rows of the study's run with this number."""
        return RunParts(self.parts / f"{number:06}", run.labels)

    def join(self) -> Results:
        """Make one file of each table's parts, and return the tables."""
        shutil.rmtree(self._drafts, ignore_errors=True)
        self._drafts.mkdir()
        runs = read_runs(self.parts)
        assert runs is not None
        self._manifest["finished"] = (runs["status"] == "finished").sum() == self._manifest["runs"]
        self.add({"runs": runs})
        for name, files in list_parts(self.parts).items():
            self.add({name: scan_parts(files)})
        tables = self._manifest["tables"].items()
        return Results(self._manifest, {name: scan_table(self._drafts, entry) for name, entry in tables})

    def add(self, tables: Mapping[str, pl.DataFrame | pl.LazyFrame]) -> None:
        """Write whole tables."""
        for name, table in tables.items():
            path = self._drafts / self._file(name)
            if path.suffix == ".csv":
                write_csv(table, path)
            else:
                write_parquet(table, path, row_group_size=_ROWS_PER_GROUP)
            columns = {column: str(kind.base_type()) for column, kind in table.collect_schema().items()}
            self._manifest["tables"][name] = {"file": path.name, "columns": columns}

    def publish(self, summary: dict[str, Any]) -> None:
        """Move the new files into place. Only renaming is left to do, and `load` works at every moment."""
        _write_json(self._drafts / SUMMARY, summary)
        files = sorted(path.name for path in self._drafts.iterdir())
        self._check_names(files)
        ours = [*files, REPORT, MANIFEST]
        meanwhile = {"finished": False, "tables": {}, "files": sorted({*self._owned, *ours})}
        _write_json(self.parts / "meanwhile.json", self._manifest | meanwhile)
        _write_json(self.parts / MANIFEST, self._manifest | {"files": ours})

        (self.parts / "meanwhile.json").replace(self.folder / MANIFEST)
        for name in self._owned - {MANIFEST}:
            (self.folder / name).unlink(missing_ok=True)
        for name in files:
            (self._drafts / name).replace(self.folder / name)
        (self.parts / MANIFEST).replace(self.folder / MANIFEST)
        self._earlier = self._manifest
        for each in all_parts_folders(self.folder):
            if self._manifest["finished"] or each != self.parts:
                discard(each)

    def tidy(self) -> None:
        """Remove what neither `load` nor `--resume` could use."""
        shutil.rmtree(self._drafts, ignore_errors=True)
        if self.parts.exists() and not self.has_rows():
            shutil.rmtree(self.parts)
            if not self._earlier:
                (self.folder / MANIFEST).unlink()

    def _file(self, table: str) -> str:
        return f"{table}.{'csv' if table == 'contrasts' else self._manifest['format']}"

    def _check_names(self, names: Iterable[str]) -> None:
        for name in names:
            if name not in self._owned and (self.folder / name).exists():
                raise InputError(
                    f"{self.folder / name} is not from an earlier run, so it is never replaced. "
                    "Move it, or choose another --out."
                )


def _write_json(path: Path, contents: dict[str, Any]) -> None:
    with written_whole(path) as draft:
        draft.write_bytes(to_json(contents, indent=2))
