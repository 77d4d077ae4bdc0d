"""Choosing among a study's arms and sweep points."""

import json
from collections.abc import Mapping
from typing import Any

import polars as pl

from metasearch_agents.core.errors import InputError, unknown
from metasearch_sim.results.folder import Results


class Runs:
    """A study's tables, a sweep point at a time. Points are numbered from 0; without a sweep there is one.

    Attributes:
        arms: Their names, the baseline first.
        points: The swept keys' values at each point.
    """

    def __init__(self, results: Results) -> None:
        self.results, manifest = results, results.manifest
        self.arms: list[str] = list(manifest["scenario"])
        self.points: list[dict[str, Any]] = [point["values"] for point in manifest["points"]] or [{}]
        self._scenarios = [point["scenario"] for point in manifest["points"]] or [manifest["scenario"]]

    def scenario(self, point: int, arm: str) -> dict[str, Any]:
        """Return every key of one arm at one point."""
        return self._scenarios[point][arm]

    def scan(self, table: str, point: int, **equal: Any) -> pl.LazyFrame:
        """Return a table's rows at a point in which some columns have given values."""
        wanted = self.points[point] | equal
        return self.results.scan(table).filter(True, **wanted)

    def distinct(self, table: str, *columns: str) -> pl.DataFrame:
        """Return the combinations of some columns that a table has, in the order of its rows."""
        return self.results.scan(table).select(columns).unique(maintain_order=True).collect(engine="streaming")

    def find(self, values: Mapping[str, Any]) -> int:
        """Return the first point at which some swept keys have these values."""
        sweep = self.results.manifest["sweep"]
        wanted = {}
        for key, value in values.items():
            if key not in sweep:
                raise unknown("swept key", key, sweep)
            matches = [each for each in sweep[key] if each in (value, json.dumps(value, ensure_ascii=False))]
            if not matches:
                raise InputError(f"{key} was never {value}. Choices: {', '.join(map(str, sweep[key]))}.")
            wanted[key] = matches[0]
        return next(number for number, point in enumerate(self.points) if wanted.items() <= point.items())


def in_words(point: Mapping[str, Any]) -> str:
    """Return a sweep point as `key = value, key = value`."""
    return ", ".join(f"{key} = {value}" for key, value in point.items())
