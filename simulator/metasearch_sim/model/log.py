"""The rows that a run has measured, held until they are taken away."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from metasearch_agents.core.compute import Floats, Ints


class Named(NamedTuple):
    """A column of text, as a number among some `names` for each row. That is quicker to hold than the text."""

    names: Sequence[str]
    numbers: Ints


_SINGLE = (bool, int, float, str)
_AS_GIVEN = (*_SINGLE, Named)


class _Chunk(NamedTuple):
    """Some rows of a table. A column is an array, `Named`, or a single value for all of them."""

    table: str
    size: int
    columns: dict[str, Any]


class Log:
    """Collects tables column by column. Values are copied, and NaN is stored as null.

    Attributes:
        latest: The last logged step's row of the `steps` table.
        cells: How many values are waiting to be taken.
        orders: The columns to sort by, for each table whose rows come in no fixed order.
    """

    def __init__(self, cohorts: Sequence[str]) -> None:
        self.cohorts = np.array(cohorts, object)
        self.latest: dict[str, Any] = {}
        self.cells = 0
        self.orders: dict[str, list[str]] = {}
        self._chunks: list[_Chunk] = []
        self._overall: dict[str, Any] = {}
        self._by_cohort: dict[str, Any] = {}

    @contextmanager
    def step(self, step: int) -> Iterator[None]:
        """Log one step: all of it or, if it is interrupted, none of it."""
        earlier = len(self._chunks)
        self._overall, self._by_cohort = {"step": step}, {"step": step, "cohort": self.cohorts}
        try:
            yield
            self.rows("steps", **self._overall)
            self.rows("cohorts", **self._by_cohort)
        except BaseException:
            del self._chunks[earlier:]
            raise
        self.latest = self._overall

    def put(self, name: str, overall: float, by_cohort: ArrayLike | None = None) -> None:
        """Set a column of this step's row in `steps`, and of its rows in `cohorts`."""
        self._overall[name] = np.asarray(overall).item()
        if by_cohort is not None:
            self._by_cohort[name] = by_cohort

    def ratio(self, name: str, totals: ArrayLike, counts: ArrayLike) -> None:
        """Put each cohort's total over its count, and the same for all together. A count of 0 gives null."""
        above, below = np.asarray(totals).ravel().tolist(), np.asarray(counts).ravel().tolist()
        self._overall[name] = _over(sum(above), sum(below))
        self._by_cohort[name] = list(map(_over, above, below))

    def mean(self, name: str, values: Floats, cohorts: Sequence[slice]) -> None:
        """Put the mean of `values`, given each cohort's slice of them."""
        totals = [values[rows].sum(dtype=np.float64) for rows in cohorts]
        self.ratio(name, totals, [values[rows].size for rows in cohorts])

    def rows(self, table: str, **columns: ArrayLike | Named) -> None:
        """Add rows to a table. The columns broadcast together; text is a str, an object array or `Named`."""
        arrays = {name: np.array(each) for name, each in columns.items() if not isinstance(each, _AS_GIVEN)}
        shapes = {array.shape for array in arrays.values()}
        shape = np.broadcast_shapes(*shapes) if len(shapes) > 1 else next(iter(shapes), ())
        arrays = {name: each if each.shape == shape else np.full(shape, each) for name, each in arrays.items()}
        size = math.prod(shape)
        self.cells += len(columns) * size
        self._chunks.append(_Chunk(table, size, columns | arrays))

    def tables(self) -> dict[str, pl.DataFrame]:
        """Return the rows logged since the last `take`, by table."""
        chunks = defaultdict(list)
        for chunk in self._chunks:
            chunks[chunk.table].append(chunk)
        tables = {}
        for table, own in chunks.items():
            frames = [_frame(list(alike)) for _, alike in groupby(own, lambda chunk: list(chunk.columns))]
            tables[table] = pl.concat(frames, how="diagonal_relaxed")
            if table in self.orders:
                tables[table] = tables[table].sort(self.orders[table], maintain_order=True)
        return tables

    def take(self) -> dict[str, pl.DataFrame]:
        """Return `tables()`, and forget their rows."""
        tables = self.tables()
        self._chunks, self.cells = [], 0
        return tables


def _over(total: float, count: float) -> float:
    return total / count if count else np.nan


def _frame(chunks: list[_Chunk]) -> pl.DataFrame:
    """Return chunks that have the same columns as one table."""
    sizes = [chunk.size for chunk in chunks]
    return pl.DataFrame([_column(name, [chunk.columns[name] for chunk in chunks], sizes) for name in chunks[0].columns])


def _column(name: str, parts: list[Any], sizes: list[int]) -> pl.Series:
    if isinstance(parts[0], Named):
        numbers = np.concatenate([part.numbers for part in parts])
        used = np.bincount(numbers) > 0
        names = pl.Series(name, [parts[0].names[number] for number in np.flatnonzero(used).tolist()], pl.String)
        return names.gather(used.cumsum().take(numbers) - 1)
    singles = [isinstance(part, _SINGLE) for part in parts]
    if all(singles):
        values = np.array(parts, object if isinstance(parts[0], str) else None).repeat(sizes)
    else:
        filled = zip(parts, sizes, singles, strict=True)
        values = np.concatenate([np.full(size, part) if single else part for part, size, single in filled], axis=None)
    if values.dtype == object:
        return pl.Series(name, values.tolist(), pl.String)
    return pl.Series(name, values, nan_to_null=True)
