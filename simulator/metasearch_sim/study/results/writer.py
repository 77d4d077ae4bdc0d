"""Writing a results folder as the study goes, without harm to what is already there."""

import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl
from pydantic_core import to_json

from metasearch_agents.core.errors import InputError
from metasearch_sim.formats.delimited import write_csv
from metasearch_sim.formats.overwriting import check_output
from metasearch_sim.formats.versions import Version
from metasearch_sim.study.results.destination import Destination, locked
from metasearch_sim.study.results.folder import (
    MANIFEST,
    REPEAT,
    REPORT,
    SUMMARY,
    DamagedManifest,
    Results,
    load_parts,
    parts_of,
    read_manifest,
    scan_table,
)
from metasearch_sim.study.results.manifest import describe_study, file_hash, first_difference, repeating_scenario
from metasearch_sim.study.results.unfinished import (
    DONE,
    all_parts_folders,
    attempts,
    discard,
    has_finished_run,
    list_parts,
    read_runs,
    scan_parts,
    write_bytes,
    write_parquet,
)
from metasearch_sim.study.study import Study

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
_NOT_TABLES = (MANIFEST, SUMMARY, REPORT, REPEAT)
_ROWS_PER_GROUP = 50_000


@contextmanager
def open_writer(study: Study, destination: Destination) -> Iterator["ResultsWriter"]:
    """Take sole charge of a folder. If nothing comes to be stored, it is left as it was found."""
    with locked(destination.folder):
        writer = ResultsWriter(study, destination)
        try:
            yield writer
        except (InputError, OSError) as error:
            if not has_finished_run(writer.parts):
                raise
            error.add_note("The finished runs are kept: --resume carries on from them.")
            raise
        finally:
            writer.tidy()


class ResultsWriter:
    """Keeps each run's rows in a subfolder, makes the tables there, and only then moves them into place.

    Attributes:
        complete: Whether the folder already holds this study, finished, so that no run is left to do.
        needs_analysis: False only if it was also analysed with the same options of the design.
        parts: The subfolder.
        replaces_results: Whether `publish` would remove results that are not among these parts.
    """

    def __init__(self, study: Study, destination: Destination) -> None:
        self.folder, self._study = destination.folder.absolute(), study
        self._manifest = manifest = describe_study(study, self.folder)
        self._inputs = [Version.of(path) for path in study.inputs]
        latest = max(attempts(self.folder, manifest["fingerprint"]), default=0)
        manifest["attempt"] = max(latest, 1) if destination.resume else latest + 1
        manifest["format"] = destination.format or "parquet"
        self.complete, self.needs_analysis = False, True
        self.parts = parts_of(self.folder, manifest)
        self._drafts, self._damaged = self.parts / "joined", False
        try:
            earlier = read_manifest(self.folder)
        except DamagedManifest:
            if not (destination.force or (destination.resume and self.parts.exists())):
                raise
            earlier, self._damaged = None, True
        self._was_empty = not (earlier or self._damaged)
        self._owned = {MANIFEST, REPORT, *(Path(name).name for name in earlier["files"])} if earlier else set()
        self._claim_if_damaged(_USUAL_TABLES)
        self.replaces_results = self._damaged
        if earlier:
            self._meet(earlier, destination)
        if self.complete:
            return
        self._check_names([*self._owned, *_NOT_TABLES, *map(self._file, _USUAL_TABLES)])
        if self._was_empty:
            self._write_manifest(self.folder / MANIFEST)
            self._owned = {MANIFEST}
        self.parts.mkdir(exist_ok=True)

    def _meet(self, earlier: dict[str, Any], destination: Destination) -> None:
        """Refuse a folder's earlier results unless they are to be replaced, or can be carried on."""
        carried_on = not earlier["finished"] and self.parts.exists() and parts_of(self.folder, earlier) == self.parts
        holds_results = earlier["tables"] or has_finished_run(parts_of(self.folder, earlier))
        self.replaces_results = bool(holds_results) and not carried_on
        if destination.resume and earlier["fingerprint"] == self._manifest["fingerprint"]:
            self._manifest["format"] = destination.format or earlier["format"]
            self.complete = earlier["finished"] and not self.parts.exists()
            if self.complete and self._manifest["format"] != earlier["format"]:
                raise InputError(f"{destination.folder} is already finished, with {earlier['format']} tables.")
            if self.complete:
                self.needs_analysis = any(earlier[key] != self._manifest[key] for key in ("design", "arms", "notes"))
                self._manifest |= {key: earlier[key] for key in ("finished", "attempt", "tables")}
        elif destination.resume and not self.parts.exists():
            state = ", which holds a finished study" if earlier["finished"] else ""
            raise InputError(
                f"cannot resume {destination.folder}{state}: {first_difference(earlier, self._manifest)}. "
                "Go back to what it was run with, choose another --out, or start again with --force."
            )
        elif not destination.resume and not destination.force:
            hint = "" if earlier["finished"] else ", finish them with --resume"
            raise InputError(
                f"{destination.folder} already holds results. Choose another --out{hint}, or replace them with --force."
            )

    def _claim_if_damaged(self, tables: Iterable[str]) -> None:
        """Without a manifest to list our files, take those of these tables that have the format of `runs`."""
        if self._damaged:
            formats = [each for each in ("parquet", "csv") if (self.folder / f"runs.{each}").exists()]
            self._owned |= {*_NOT_TABLES, "contrasts.csv", *(f"{name}.{each}" for name in tables for each in formats)}

    def check_inputs(self) -> None:
        """Refuse to go on if an input file is no longer what the manifest says."""
        for place, then in enumerate(self._inputs):
            if (now := Version.of(then.path)) != then:
                if file_hash(now.path) != self._manifest["inputs"][str(now.path)]:
                    raise InputError(f"{now.path} changed during the study. Put it back, or start again.")
                self._inputs[place] = now

    def has_rows(self) -> bool:
        """Say whether any run has stored a step."""
        return any(self.parts.glob("[0-9]*/*-steps.parquet"))

    def so_far(self) -> Results:
        """Return the rows stored, without joining or publishing them."""
        return load_parts(self._manifest, self.parts)

    def join(self) -> Results:
        """Make one file of each table's parts, unless the study is complete, and return the tables."""
        if not self.complete:
            shutil.rmtree(self._drafts, ignore_errors=True)
            self._drafts.mkdir()
            runs = read_runs(self.parts)
            assert runs is not None
            self._manifest["finished"] = runs["status"].is_in(DONE).sum() == self._manifest["runs"]
            self._write_table("runs", runs, self._drafts)
            parts = list_parts(self.parts)
            with ThreadPoolExecutor(1) as ahead:  # which opens the next tables' many files meanwhile
                for name, table in zip(parts, ahead.map(scan_parts, parts.values()), strict=True):
                    self._write_table(name, table, self._drafts)
        folder, tables = self.folder if self.complete else self._drafts, self._manifest["tables"]
        return Results(self._manifest, {name: scan_table(folder, entry) for name, entry in tables.items()})

    def _write_table(self, name: str, table: pl.DataFrame | pl.LazyFrame, folder: Path) -> None:
        """Write a table, and enter it in the manifest."""
        path = folder / self._file(name)
        columns = {column: str(kind.base_type()) for column, kind in table.collect_schema().items()}
        entry: dict[str, Any] = {"file": path.name, "columns": columns}
        if path.suffix == ".csv":
            write_csv(table, path)
            entry |= {"rows": table.lazy().select(pl.len()).collect().item(), "bytes": path.stat().st_size}
        else:
            write_parquet(table, path, row_group_size=_ROWS_PER_GROUP, compression_level=1)
        self._manifest["tables"][name] = entry

    def publish(self, tables: Mapping[str, pl.DataFrame], texts: Mapping[str, str], summary: dict[str, Any]) -> None:
        """Add the analysis to the joined tables, and put them in place. A complete study's is replaced where it is."""
        texts = {**texts, SUMMARY: to_json(summary, indent=2).decode()}
        if self._study.origin:
            texts[REPEAT] = repeating_scenario(self._study, self.folder, self._manifest)
        self._claim_if_damaged([*self._manifest["tables"], *tables])
        files = sorted({*texts, *map(self._file, (*self._manifest["tables"], *tables))})
        self._check_names(files)
        folder = self.folder if self.complete else self._drafts
        for name, table in tables.items():
            self._write_table(name, table, folder)
        for name, text in texts.items():
            write_bytes(folder / name, text.encode())
        if self.complete:
            self._write_manifest(folder / MANIFEST, files=sorted({*self._owned, *files}))
        else:
            self._move_in(files)

    def _move_in(self, files: list[str]) -> None:
        """Replace the folder's files with the drafts. Only renaming is left to do, and `load` works at every moment."""
        ours = [*files, REPORT, MANIFEST]
        meanwhile = self.parts / "meanwhile.json"
        self._write_manifest(meanwhile, finished=False, tables={}, files=sorted({*self._owned, *ours}))
        self._write_manifest(self.parts / MANIFEST, files=ours)
        if self.replaces_results:  # so that a power cut cannot leave the old files gone and the new ones empty
            for path in (*self._drafts.iterdir(), self.parts / MANIFEST):
                with path.open("ab") as file:
                    os.fsync(file.fileno())

        meanwhile.replace(self.folder / MANIFEST)
        self._was_empty = False
        for name in self._owned - {MANIFEST}:
            (self.folder / name).unlink(missing_ok=True)
        for name in files:
            (self._drafts / name).replace(self.folder / name)
        (self.parts / MANIFEST).replace(self.folder / MANIFEST)
        if self._manifest["finished"]:
            for each in all_parts_folders(self.folder):
                discard(each)

    def _write_manifest(self, path: Path, **changes: Any) -> None:
        write_bytes(path, to_json(self._manifest | changes, indent=2))

    def tidy(self) -> None:
        """Remove what neither `load` nor `--resume` could use."""
        shutil.rmtree(self._drafts, ignore_errors=True)
        if self.parts.exists() and not self.has_rows():
            shutil.rmtree(self.parts)
            if self._was_empty:
                (self.folder / MANIFEST).unlink()

    def _file(self, table: str) -> str:
        return f"{table}.{'csv' if table == 'contrasts' else self._manifest['format']}"

    def _check_names(self, names: Iterable[str]) -> None:
        """Refuse to write over an input, or over a file that the earlier manifest does not list."""
        for path in (self.folder / name for name in names):
            check_output(path, lambda each: each.name in self._owned, inputs=self._study.inputs, force=None)
