"""Where results go, and which folder is a scenario's own."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from metasearch_agents.core.errors import InputError, unknown
from metasearch_sim.results.folder import DamagedManifest, read_manifest
from metasearch_sim.study.study import Study

Format = Literal["parquet", "csv"]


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

    def __post_init__(self) -> None:
        if self.force and self.resume:
            raise InputError("--force starts again and --resume carries on. Give one of them.")
        if self.format not in (None, "parquet", "csv"):
            raise unknown("format", self.format, ("parquet", "csv"))


def new_folder(study: Study, parent: Path) -> Path:
    """Return the folder after the last of NAME, NAME-2 and so on that `parent` holds."""
    number = max(_numbered(study.name, parent), default=0) + 1
    return parent / (study.name if number == 1 else f"{study.name}-{number}")


def latest_folder(study: Study, parent: Path) -> Path | None:
    """Return the last of NAME, NAME-2 and so on whose manifest says that `run` made it from this scenario."""
    folders = _numbered(study.name, parent)
    return next((folders[each] for each in sorted(folders, reverse=True) if _is_own(study, folders[each])), None)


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
    derived = manifest.get("derived", "stress" in manifest.get("tables", ()))
    return manifest.get("name") == study.name and manifest.get("source", source) == source and not derived
