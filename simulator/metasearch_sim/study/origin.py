"""What a study was read from, and the scenario file that repeats it."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel

from metasearch_sim.model.scenario.overrides import Table
from metasearch_sim.study import bundled
from metasearch_sim.study.layers import Layer, as_changes

_NULL = {"null": True}
"""Stands for Python's None, which TOML lacks."""


@dataclass(frozen=True)
class Origin:
    """A scenario as its user gave it. Its paths are absolute.

    Attributes:
        file: Where it is, or None if it was given as a dict.
        settings: The changes from `--set` and `--seed`.
        folder: Where its relative paths start.
    """

    file: Path | None
    tables: Table
    settings: Layer
    folder: Path

    def source(self, results: Path) -> str | None:
        """Return how a results folder names the scenario: by its bundled name, or by the way to its file."""
        if self.file is None:
            return None
        return self.file.stem if self.file.parent == bundled.FOLDER.resolve() else _way(results, self.file)

    def with_design(self, design: Table) -> "Origin":
        """Return the scenario with this `[design]` table, in place of what the file and `--set` said of it."""
        tables = {key: value for key, value in self.tables.items() if key != "design"}
        settings = {key: value for key, value in self.settings.items() if key[0] != "design"}
        return replace(self, tables=tables | ({"design": design} if design else {}), settings=settings)

    def toml(self, results: Path, reads_files: bool, notes: Iterable[str] = ()) -> str:
        """Return the text of a scenario that repeats the study when it lies in the folder `results`, under `notes`."""
        plain = {key[0]: value for key, value in self.settings.items() if key[0] in ("seed", "steps", "replicates")}
        others = as_changes({key: value for key, value in self.settings.items() if key[0] not in plain})
        tables = self.tables | plain | ({"set": others} if others else {})
        if reads_files:
            inside = results.resolve().is_relative_to(self.folder)
            tables["paths_from"] = _way(results, self.folder) if inside else self.folder
        lines = [f"# {note}" for note in notes]
        lines += [_pair(key, value) for key, value in tables.items() if not isinstance(value, Mapping)]
        for name, table in tables.items():
            if isinstance(table, Mapping):
                lines += ["", f"[{name}]", *(_pair(key, value) for key, value in table.items())]
        return "\n".join([*lines, ""])


def with_nulls(value: Any) -> Any:
    """Return parsed TOML with None wherever `{ null = true }` stands."""
    if isinstance(value, dict):
        return None if value == _NULL else {key: with_nulls(inner) for key, inner in value.items()}
    return list(map(with_nulls, value)) if isinstance(value, list) else value


def _way(start: Path, end: Path) -> str:
    """Return a relative path, or an absolute one to another drive."""
    start = start.resolve()
    return (Path(os.path.relpath(end, start)) if start.anchor == end.anchor else end).as_posix()


def _pair(key: Any, value: Any) -> str:
    return f"{key if re.fullmatch('[A-Za-z0-9_-]+', str(key)) else _inline(str(key))} = {_inline(value)}"


def _inline(value: Any) -> str:
    """Return a value as TOML. Libraries put tables after other values, which would reorder a sweep's keys."""
    match value:
        case None:
            return _inline(_NULL)
        case bool() | np.bool_():
            return str(value).lower()
        case int() | float() | np.number():
            return str(value if isinstance(value, int | np.integer) else float(value))
        case str() | os.PathLike():
            return json.dumps(os.fspath(value), ensure_ascii=False).replace("\x7f", "\\u007f")
        case BaseModel():
            return _inline(value.model_dump(exclude_unset=True))
        case Mapping():
            return "{ " + ", ".join(_pair(*each) for each in value.items()) + " }" if value else "{}"
        case _ if np.iterable(value):
            return f"[{', '.join(map(_inline, value))}]"
    return _inline(str(value))
