"""A scenario file: reading it, the checked scenarios that changes make of it, and writing it out again."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

import networkx as nx
import numpy as np
from pydantic import BaseModel, ValidationError

from metasearch_agents.core.errors import InputError
from metasearch_agents.core.parameters import Parameters, Surroundings, describe
from metasearch_agents.core.registry import REGISTRY, OneOf, Spec, create
from metasearch_sim.formats.settings import read_toml
from metasearch_sim.model.network import pairs_of
from metasearch_sim.model.scenario.overrides import Key, Table, override
from metasearch_sim.model.scenario.schema import Scenario
from metasearch_sim.model.sources.source import WorldSource
from metasearch_sim.study import bundled
from metasearch_sim.study.changes import Layer, as_changes

Source = str | Path | Mapping[str, Any]
"""A file, a bundled name, or the tables themselves."""

_NULL = {"null": True}
"""Stands for Python's None, which TOML lacks."""


class _WorldOnly(Parameters):
    world: Annotated[Spec, OneOf("world", "generated")]


class Document:
    """What a scenario file says.

    Attributes:
        name: The study's name.
        label: What error messages call it.
        path: The file, unless the tables were given.
        settings: The file's `[set]` table, whose dotted keys act as `--set` does.
        surroundings: Holds every input file met so far, and the tree of the last scenario resolved.
    """

    def __init__(self, source: Source) -> None:
        self.path: Path | None = None
        if isinstance(source, Mapping):
            self.name, self.label, self.tables, folder = "scenario", "scenario", dict(source), Path()
        else:
            self.path = path = bundled.locate(source)
            self.name, self.label, self.tables = path.stem, str(source), _with_nulls(read_toml(path))
            folder = Path() if path.parent == bundled.FOLDER else path.parent
        self.settings, start = self.tables.pop("set", {}), self.tables.pop("paths_from", "")
        if not isinstance(self.settings, Mapping):
            raise InputError(f'{self.label}: set: write a table of dotted keys, such as "users.*.drift" = 0.1.')
        if not isinstance(start, str | Path):
            raise InputError(f"{self.label}: paths_from: should be the name of a folder, but is {start!r}.")
        self.surroundings = Surroundings(folder=(folder / Path(start).expanduser()).resolve() if start else folder)

    def resolve_blaming(self, stages: dict[str, list[Layer]]) -> "Recipe":
        """Resolve the last of some ever fuller lists of layers. An error has the label of the first to cause it."""
        labels: dict[str, str] = {}
        for label, layers in reversed(stages.items()):
            try:
                recipe = self.resolve(layers)
            except (InputError, ValidationError) as error:
                labels[describe(error) if isinstance(error, ValidationError) else str(error)] = label
            if not labels:
                return recipe
        problem, label = next(iter(labels.items()))
        raise InputError(f"{label}: {problem}")

    def resolve(self, layers: list[Layer]) -> "Recipe":
        """Return what some changes make of it. The world goes first, as it decides the engines and the categories."""
        tables = {"world": self.tables.get("world", {})}
        for layer in layers:
            if changes := {key: value for key, value in layer.items() if key[0] == "world"}:
                tables = override(tables, as_changes(changes))
        self.surroundings.taxonomy = None
        world = _WorldOnly.model_validate(tables, context=self.surroundings).world
        source: WorldSource = create("world", world)
        self.surroundings.taxonomy = source.taxonomy()

        tables = self.tables | {
            "users": self.tables.get("users") or {"everyone": {}},
            "engines": self.tables.get("engines") or source.default_engines(),
        }
        for layer in filter(None, layers):
            tables = override(_with_engine_kinds(tables, source), as_changes(layer))
        tables = _with_engine_kinds(tables, source)
        if isinstance(measures := tables.get("measures", {}), dict):
            usual = sorted(name for name, cls in REGISTRY["measure"].items() if cls.default)
            in_column_order = ("quality", *usual, *source.default_measures)
            if isinstance(tables.get("brokers"), dict) and len(tables["brokers"]) > 1:
                in_column_order += ("brokers",)
            tables["measures"] = {name: {} for name in in_column_order} | measures
        scenario = Scenario.model_validate(tables | {"world": world}, context=self.surroundings)
        return Recipe(scenario, tables, self, layers)


@dataclass(frozen=True)
class Recipe:
    """A scenario, and how it was made of a document.

    Attributes:
        tables: Its tables before they were checked.
        layers: The changes, in order: those of `--set`, and then the arm's and the sweep's.
    """

    scenario: Scenario
    tables: Table
    document: Document
    layers: list[Layer]

    @property
    def own_keys(self) -> list[Key]:
        """The keys that the arm or the sweep sets."""
        return [key for layer in self.layers[1:] for key in layer]

    def with_changes(self, *more: Layer) -> Scenario:
        """Return the scenario with more changes. Defaults that follow from a changed key are worked out anew."""
        with blaming(self.document.label):
            return self.document.resolve([*self.layers, *more]).scenario


@contextmanager
def blaming(label: str) -> Iterator[None]:
    """Turn an error of validation into an InputError, and start its message with `label`."""
    try:
        yield
    except ValidationError as error:
        raise InputError(f"{label}: {describe(error)}") from None
    except InputError as error:
        raise InputError(f"{label}: {error}") from None


def _with_engine_kinds(tables: Table, source: WorldSource) -> Table:
    if not isinstance(engines := tables["engines"], dict):
        return tables
    usual = {"kind": source.engine_kind}
    return tables | {
        "engines": {name: usual | each if isinstance(each, dict) else each for name, each in engines.items()}
    }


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


def _with_nulls(value: Any) -> Any:
    """Return parsed TOML with None wherever `{ null = true }` stands."""
    if isinstance(value, dict):
        return None if value == _NULL else {key: _with_nulls(inner) for key, inner in value.items()}
    return list(map(_with_nulls, value)) if isinstance(value, list) else value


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
        case nx.Graph():
            return _inline(pairs_of(value).tolist())
        case BaseModel():
            return _inline(value.model_dump(exclude_unset=True))
        case Mapping():
            return "{ " + ", ".join(_pair(*each) for each in value.items()) + " }" if value else "{}"
        case _ if np.iterable(value):
            return f"[{', '.join(map(_inline, value))}]"
    return _inline(str(value))
