"""Fitted numbers with their uncertainty, and the keys of a habits file that they make up."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

_Z = 1.96


@dataclass
class FittedHabits:
    """The habits that a fit has found so far.

    Attributes:
        habits: The keys of a habits file.
        untold: For each key that the log could not settle, why not and what stands in its place.
    """

    habits: dict[str, Any] = field(default_factory=dict)
    untold: dict[str, str] = field(default_factory=dict)
    _rows: list[tuple[Any, ...]] = field(default_factory=list)

    def add(
        self, key: str, values: ArrayLike, errors: ArrayLike, labels: list[str] | None = None, within: Any = (0, 1)
    ) -> Any:
        """Record a number, or a list of them with `labels`, and return it rounded as in a habits file."""
        values, errors = np.atleast_1d(values), np.atleast_1d(errors)
        ends = (np.clip(values + side * _Z * errors, *within).round(4).tolist() for side in (0, -1, 1))
        rows = [(key, *row) for row in zip(labels or [""], *ends, strict=True)]
        self._rows += rows
        return [row[2] for row in rows] if labels else rows[0][2]

    def put(self, key: str, *estimate: Any, **options: Any) -> None:
        """Record a key of the habits file, as `add` does."""
        self.habits[key] = self.add(key, *estimate, **options)

    def lack(self, *keys: str, why: str, instead: str = "as in web") -> None:
        """Record why the log cannot tell some keys, and what stands in their place."""
        self.untold |= dict.fromkeys(keys, f"{why}; {instead}")

    def extend(self, other: "FittedHabits") -> None:
        """Record all that another has."""
        self.habits |= other.habits
        self.untold |= other.untold
        self._rows += other._rows

    def table(self) -> pl.DataFrame:
        """Return a row for each number: its `parameter`, what it is `at`, its `value` and 95% interval."""
        return pl.DataFrame(self._rows, ["parameter", "at", "value", "low", "high"], orient="row")


def gain_labels(knots: int) -> list[str]:
    """Return the names of some evenly spaced gains."""
    return [f"gain {gain:g}" for gain in np.linspace(0, 1, knots)] if knots > 1 else ["any gain"]


def ratio(totals: ArrayLike, counts: ArrayLike = 1.0) -> tuple[float, float]:
    """Return the ratio of two sums over independent rows, and its standard error, which is never quite 0."""
    totals, counts = np.broadcast_arrays(np.asarray(totals, float), np.asarray(counts, float))
    value = totals.sum() / counts.sum()
    return value, np.sqrt(((totals - value * counts) ** 2).sum() + 1) / counts.sum()
