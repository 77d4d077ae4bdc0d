"""A scenario's own tables, and the checked scenario that some changes make of them."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import ValidationError

from metasearch_agents.core.errors import InputError
from metasearch_agents.core.parameters import Parameters, Surroundings, describe
from metasearch_agents.core.registry import REGISTRY, OneOf, Spec, create
from metasearch_sim.formats.settings import read_toml
from metasearch_sim.model.scenario.overrides import Key, Table, override
from metasearch_sim.model.scenario.schema import Scenario
from metasearch_sim.model.sources.source import WorldSource
from metasearch_sim.study import bundled
from metasearch_sim.study.layers import Changes, Layer, as_changes
from metasearch_sim.study.origin import with_nulls

Source = str | Path | Mapping[str, Any]
"""A file, a bundled name, or the tables themselves."""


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
            self.name, self.label, self.tables = path.stem, str(source), with_nulls(read_toml(path))
            folder = Path() if path.parent == bundled.FOLDER else path.parent
        self.settings, start = self.tables.pop("set", {}), self.tables.pop("paths_from", "")
        if not isinstance(self.settings, Mapping):
            raise InputError(f'{self.label}: set: write a table of dotted keys, such as "users.*.drift" = 0.1.')
        if not isinstance(start, str | Path):
            raise InputError(f"{self.label}: paths_from: should be the name of a folder, but is {start!r}.")
        self.surroundings = Surroundings(folder=(folder / Path(start).expanduser()).resolve() if start else folder)

    def resolve(self, stages: Mapping[str, list[Layer]]) -> tuple[Scenario, Table]:
        """Return the scenario that the last list of layers makes, and its tables before they were checked.

        Args:
            stages: Ever fuller lists of layers, by label. An error is blamed on the first to cause it.
        """
        *simpler, (label, layers) = stages.items()
        try:
            with blaming(label):
                return self._resolve(layers)
        except InputError as error:
            problem = str(error).removeprefix(label)
        for other, fewer in simpler:
            try:
                with blaming(other):
                    self._resolve(fewer)
            except InputError as error:
                if str(error) == other + problem:
                    raise
        raise InputError(label + problem)

    def _resolve(self, layers: list[Layer]) -> tuple[Scenario, Table]:
        """The world goes first, as it decides the default engines and the categories."""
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
        for layer in layers:
            tables = override(_with_engine_kinds(tables, source), as_changes(layer))
        tables = _with_engine_kinds(tables, source)
        if isinstance(measures := tables.get("measures", {}), dict):
            usual = sorted(name for name, cls in REGISTRY["measure"].items() if cls.default)
            tables["measures"] = {
                name: {} for name in ("quality", *usual, *source.default_measures)
            }  # in the order of their columns
            tables["measures"] |= measures
        return Scenario.model_validate(tables | {"world": world}, context=self.surroundings), tables


@dataclass(frozen=True)
class Recipe:
    """A scenario, and the document and the changes that made it."""

    scenario: Scenario
    document: Document
    changes: Changes
    arm: str
    swept: Layer

    @property
    def own_keys(self) -> list[Key]:
        """The keys that the arm or the sweep sets."""
        layers = self.changes.layers(self.arm, self.swept)
        return [key for layer in layers if layer is not self.changes.settings for key in layer]

    def with_changes(self, *more: Layer) -> Scenario:
        """Return the scenario with more changes. Defaults that follow from a changed key are worked out anew."""
        layers = [*self.changes.layers(self.arm, self.swept), *more]
        return self.document.resolve({self.document.label: layers})[0]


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
