"""Reading a results folder, of this release or an earlier one."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import polars as pl
from pydantic_core import from_json

from metasearch_agents.core.errors import InputError, unknown
from metasearch_sim.formats.delimited import restored
from metasearch_sim.formats.versions import Version
from metasearch_sim.study.results.unfinished import all_parts_folders, list_parts, parts_folder, read_runs, scan_parts

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
SUMMARY = "summary.json"
REPORT = "report.html"
REPEAT = "repeat.toml"

_AGAIN = "Copy it again, or run the study again with --force."


class DamagedManifest(InputError):
    """A manifest of ours cannot be read to its end.

    Attributes:
        readable: The keys that come before the damage.
    """

    readable: dict[str, Any]


class Results(Mapping[str, pl.DataFrame]):
    """The tables of a study, by name or as attributes: `results.steps` is `results["steps"]`.

    Attributes:
        manifest: The resolved scenario, the versions and inputs used, and whether the study finished.
        summary: The final figures. Empty if the study was killed.
    """

    def __init__(
        self,
        manifest: dict[str, Any],
        tables: Mapping[str, pl.LazyFrame],
        summary: dict[str, Any] | None = None,
        opened: Version | None = None,
    ) -> None:
        self.manifest, self._tables, self.summary = manifest, dict(tables), summary or {}
        self._opened = opened

    def scan(self, name: str) -> pl.LazyFrame:
        """Return a table without reading it yet."""
        if self._opened and Version.of(self._opened.path) != self._opened:
            raise InputError(
                f"{self._opened.path.parent} has been written again since it was loaded. Load it again. "
                "To keep results that will be replaced, take their in_memory() first."
            )
        return self._tables[name]

    def __getitem__(self, name: str) -> pl.DataFrame:
        try:
            return self.scan(name).collect()
        except pl.exceptions.ComputeError as error:
            if not self._opened or name not in self.manifest["tables"]:
                raise
            path = self._opened.path.with_name(self.manifest["tables"][name]["file"])
            raise InputError(f"{path} is damaged ({str(error).splitlines()[0]}). {_AGAIN}") from None

    def __getattr__(self, name: str) -> pl.DataFrame:
        if name not in (tables := vars(self).get("_tables", ())):
            raise AttributeError(str(unknown("table", name, tables)))
        return self[name]

    def __contains__(self, name: object) -> bool:
        return name in self._tables

    def __iter__(self) -> Iterator[str]:
        return iter(self._tables)

    def __len__(self) -> int:
        return len(self._tables)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self]

    def __repr__(self) -> str:
        state = "" if self.manifest["finished"] else ", unfinished"
        return f"Results({self.manifest['name']}{state}: {', '.join(self)})"

    def finished_runs(self) -> "Results":
        """Return the tables without the rows of runs that failed or were interrupted. `runs` stays whole."""
        if self.manifest["finished"] or "runs" not in self:
            return self
        labels = ["arm", "replicate", *self.manifest["sweep"]]
        whole = self.scan("runs").filter(status="finished").select(labels)
        tables = {
            name: table.join(whole, labels, "semi", maintain_order="left")
            for name, table in self._tables.items()
            if name != "runs" and {*labels} <= {*table.collect_schema()}
        }
        return Results(self.manifest, self._tables | tables, self.summary, self._opened)

    def with_tables(self, tables: Mapping[str, pl.DataFrame], summary: dict[str, Any]) -> "Results":
        """Return these results with more tables, and a summary."""
        added = {name: table.lazy() for name, table in tables.items()}
        return Results(self.manifest, self._tables | added, summary, self._opened)

    def in_memory(self) -> "Results":
        """Return a copy that no longer needs the folder."""
        return Results(self.manifest, {name: table.lazy() for name, table in self.items()}, self.summary)


def load(folder: str | Path) -> Results:
    """Open the results that `run` wrote to a folder, finished or not."""
    folder = Path(folder).expanduser().absolute()
    manifest = read_manifest(folder)
    if manifest is None and (folder / MANIFEST).is_file():
        raise InputError(f"{folder / MANIFEST} is not valid JSON, or not ours. Give a folder that `run` wrote.")
    if manifest is None:
        raise InputError(f"{folder}: there is no {MANIFEST} here. Give a folder that `run` wrote.")
    opened = Version.of(folder / MANIFEST)
    if manifest["tables"]:
        tables = {name: scan_table(folder, entry) for name, entry in manifest["tables"].items()}
        return Results(manifest, tables, _read_summary(folder / SUMMARY), opened)
    return load_parts(manifest, parts_of(folder, manifest), opened)


def parts_of(folder: Path, manifest: dict[str, Any]) -> Path:
    """Return the subfolder in which the rows of a manifest's study wait, until it has finished."""
    return parts_folder(folder, manifest["fingerprint"], manifest.get("attempt", 1))


def load_parts(manifest: dict[str, Any], parts: Path, opened: Version | None = None) -> Results:
    """Return the rows that have not been joined into tables."""
    runs = read_runs(parts)
    tables = {name: scan_parts(files) for name, files in list_parts(parts).items()}
    return Results(manifest, tables if runs is None else {"runs": runs.lazy(), **tables}, opened=opened)


def read_manifest(folder: Path) -> dict[str, Any] | None:
    """Return a folder's manifest, or None if it has none of ours.

    Raises:
        DamagedManifest: It is not JSON, but its start or the files beside it show that it is ours.
    """
    if not (path := folder / MANIFEST).is_file():
        return None
    try:
        manifest = json.loads(contents := path.read_bytes())
    except ValueError:
        damage = DamagedManifest(f"{path} is cut short or damaged: it is not valid JSON. {_AGAIN}")
        damage.readable = {}
        with suppress(ValueError, TypeError):
            damage.readable = dict(from_json(contents, allow_partial=True))
        tables_beside = (folder / "contrasts.csv").exists() and any(folder.glob("runs.*"))
        if "format_version" in damage.readable or tables_beside or all_parts_folders(folder):
            raise damage from None
        return None
    if not isinstance(manifest, dict) or not isinstance(version := manifest.get("format_version"), int):
        return None
    if version > FORMAT_VERSION:
        raise InputError(
            f"{folder}: these results have format version {version}, and this metasearch-sim "
            f"reads up to version {FORMAT_VERSION}. Upgrade it."
        )
    return _with_design(manifest) if "fingerprint" in manifest else None


def _read_summary(path: Path) -> dict[str, Any]:
    try:
        return json.loads(path.read_bytes()) if path.exists() else {}
    except ValueError:
        raise InputError(f"{path} is cut short or damaged. {_AGAIN}") from None


def scan_table(folder: Path, entry: dict[str, Any]) -> pl.LazyFrame:
    """Open a table, given its entry in the manifest. One that is not whole is refused."""
    path = folder / Path(entry["file"]).name
    if not path.is_file():
        raise InputError(f"{path} is missing, though {MANIFEST} lists it. {_AGAIN}")
    with suppress(pl.exceptions.PolarsError, OSError):
        if path.suffix == ".parquet":
            table = pl.scan_parquet(path, glob=False)
            table.collect_schema()  # which a Parquet file keeps at its end
            return table
        schema = {name: getattr(pl, kind) for name, kind in entry["columns"].items()}
        table = pl.scan_csv(path, schema=schema, has_header=False, skip_rows=1, glob=False)
        if path.stat().st_size == entry.get("bytes") or _has_every_row(path, table, entry.get("rows")):
            return table.with_columns(restored(pl.selectors.string()))
    raise InputError(f"{path} is cut short or damaged. {_AGAIN}")


def _has_every_row(path: Path, table: pl.LazyFrame, rows: int | None) -> bool:
    """Say whether a CSV file is whole. Its length alone cannot, since git may change its line endings."""
    with path.open("rb") as file:
        file.seek(-1, os.SEEK_END)
        return file.read() == b"\n" and (rows is None or table.select(pl.len()).collect().item() == rows)


def _with_design(manifest: dict[str, Any]) -> dict[str, Any]:
    """Return a manifest that names its design and labels its arms. Up to 0.2.0, only the arms' names told those."""
    if "design" in manifest:
        return manifest
    arms = manifest.get("scenario", {})
    attacked = any(event.startswith("stress/") for scenario in arms.values() for event in scenario["events"])
    kind, labels = "run", {}
    if manifest.get("derived", attacked) and attacked:
        names = ((arm, *arm.rsplit("/", 1)) for arm in arms)
        kind = "stress"
        labels = {arm: {"merge": merge, "attack": attack} for arm, merge, attack in names if "@" not in attack}
    elif manifest.get("derived"):
        kind, labels = "robust", {arm: {"variant_of": arm.rpartition(" | ")[0]} for arm in arms if " | " in arm}
    return manifest | {"design": {"kind": kind}, "arms": labels, "notes": {}}
