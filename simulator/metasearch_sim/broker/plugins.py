"""Filling the registry: with the built-ins, with installed entry points, and with `--plugin` files."""

import importlib
import importlib.util
import inspect
import pkgutil
import sys
from collections.abc import Callable, Iterable
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from typing import TypeVar

from metasearch_agents.core import registry
from metasearch_agents.core.draws import key_of
from metasearch_agents.core.errors import InputError
from metasearch_sim.fusion.merge import from_function

T = TypeVar("T")

MERGE_PACKAGES = ("metasearch_sim.fusion", "metasearch_sim.broker.stages", "metasearch_sim.broker.methods")
"""Where the merges that work on files live. None of this imports Mesa."""

DESIGN_PACKAGES = ("metasearch_sim.reporting.design", "metasearch_sim.designs")

ALL_PACKAGES = (
    *MERGE_PACKAGES,
    *DESIGN_PACKAGES,
    "metasearch_agents",
    "metasearch_sim.model",
    "metasearch_sim.live.remote.engine",
)

BUILT_IN: set[type] = set()
"""The classes that `load` has found in those packages. Any other registered class is a plug-in."""


def register(family: str, name: str) -> Callable[[T], T]:
    """Return a decorator that lets scenarios use a class by `name`. A merge may also be a plain function."""

    def add(thing: T) -> T:
        if inspect.isclass(thing):
            registry.register(family, name)(thing)
        elif family == "merge" and callable(thing):
            registry.register(family, name)(from_function(thing))
        else:
            raise InputError(f"the {family} '{name}' must be a class; only a merge can be a function.")
        return thing

    return add


def load(files: Iterable[str | Path] = (), packages: Iterable[str] = ALL_PACKAGES) -> None:
    """Register the built-ins of `packages`, the `metasearch_sim` entry points, and the plug-ins in `files`."""
    for package in packages:
        _import_all(package)
    _load_entry_points()
    for file in files:
        load_file(Path(file))


@cache
def _import_all(name: str) -> None:
    module = importlib.import_module(name)
    BUILT_IN.update(filter(inspect.isclass, vars(module).values()))
    for child in pkgutil.iter_modules(getattr(module, "__path__", []), f"{name}."):
        _import_all(child.name)


@cache
def _load_entry_points() -> None:
    for entry in entry_points(group="metasearch_sim"):
        entry.load()


def module_name(path: Path) -> str:
    """Return the name of a plug-in file's module. It is private, so that a `random.py` shadows nothing."""
    path = path.resolve()
    return f"{path.stem}_plugin_{key_of(str(path)):x}"


def load_file(path: Path, name: str | None = None) -> None:
    """Run a plug-in file. A copy on another machine is given the `name` that the original has at home."""
    name = name or module_name(path)
    spec = importlib.util.spec_from_file_location(name, path)
    if not path.is_file() or spec is None or spec.loader is None:
        raise InputError(f"{path}: there is no such Python file. A plug-in is a .py file.")
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except Exception as error:
        raise InputError(f"{path}: the plug-in did not load: {type(error).__name__}: {error}") from error
