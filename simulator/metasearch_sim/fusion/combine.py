"""Giving every place of every list a value, and reducing each result's values to one score."""

from dataclasses import dataclass
from enum import IntEnum
from typing import ClassVar

import numpy as np

from metasearch_agents.core.compute import Floats, Ints, kernel
from metasearch_agents.messages.pool import Pool
from metasearch_sim.fusion.merge import Contributions, Merge


class Reduction(IntEnum):
    """How a result's values become one."""

    SUM = 0
    MEAN = 1
    MIN = 2
    MAX = 3
    MEDIAN = 4


@dataclass(frozen=True)
class Values:
    """What each list gives to the results of its query.

    Attributes:
        present: Broadcasts to (engines, queries, depth): the value of each place.
        absent: Broadcasts to (engines, queries): the value of a result that the list lacks. NaN is none.
    """

    present: Floats
    absent: Floats | float = np.nan

    def weighted(self, weights: Floats) -> "Values":
        """Multiply each engine's values by its weight."""
        if (weights == 1).all():
            return self
        return Values(self.present * weights[:, None, None], self.absent * weights[:, None])


class Combining(Merge):
    """A merge that gives a value to every place of every list, and reduces each result's values to its score."""

    pure = True
    reduction: ClassVar[Reduction] = Reduction.SUM

    def values(self, pool: Pool) -> Values:
        """Return what each list gives to the results of its query."""
        raise NotImplementedError

    def scores(self, pool: Pool) -> Floats:
        """Return each entry's sum, or other statistic, of its values."""
        return combine(pool, self.values(pool), self.reduction)

    def contributions(self, pool: Pool) -> Contributions:
        """Return each engine's part in the scores."""
        return split(pool, self.values(pool), self.reduction)


def ranks_of(pool: Pool) -> Floats:
    """Return every rank that a list can have, from 1."""
    return np.arange(1.0, pool.entries.shape[2] + 1)


def shared(pool: Pool, present: Floats) -> Floats:
    """Return `present` broadcast to (engines, queries, depth), with each unranked list's values set to their mean."""
    present = np.broadcast_to(present, pool.entries.shape)
    if (unranked := pool.lists.unranked) is not None:
        present, held = present.copy(), pool.entries[unranked] >= 0
        totals = np.where(held, present[unranked], 0).cumsum(axis=1)[:, -1:]
        present[unranked] = totals / np.maximum(held.sum(axis=1, keepdims=True), 1)
    return present


def combine(pool: Pool, values: Values, reduction: Reduction) -> Floats:
    """Return one score for each entry. An empty list gives no values, and an unranked one their mean."""
    present = np.require(shared(pool, values.present), np.float64, ["C", "W"])
    absent = np.ascontiguousarray(np.where(pool.lengths > 0, values.absent, np.nan))
    lists, scores = (pool.entries, pool.starts, present, absent), np.empty(len(pool.docs))
    pool.map_rows(lambda rows: _combine(lists, rows.start, rows.stop, int(reduction), scores))
    return scores


def split(pool: Pool, values: Values, reduction: Reduction) -> Contributions:
    """Return each engine's term in the scores that `combine` gives.

    A minimum, maximum or median comes from the engine that gave that value, or equally from all that did.
    """
    present = shared(pool, values.present)
    if reduction == Reduction.SUM:
        return Contributions.of_places(pool, present, np.nan_to_num(values.absent))
    terms = np.array(list(Contributions.of_places(pool, present, values.absent).engines.values()))
    terms[(pool.lengths == 0)[:, pool.rows]] = np.nan
    last = np.isfinite(terms).sum(axis=0) - 1
    if reduction == Reduction.MEAN:
        terms /= last + 1
    else:
        places = {Reduction.MIN: [0], Reduction.MAX: [last], Reduction.MEDIAN: [last // 2, (last + 1) // 2]}[reduction]
        chosen = [terms == np.sort(terms, axis=0)[place, np.arange(len(last))] for place in places]
        terms *= np.mean([each / each.sum(axis=0) for each in chosen], axis=0)
    return Contributions(dict(zip(pool.lists.engines, np.nan_to_num(terms), strict=True)))


@kernel
def _combine(lists: tuple[Ints, Ints, Floats, Floats], start: int, stop: int, reduction: int, scores: Floats) -> None:
    entries, starts, present, absent = lists
    engines, _, depth = entries.shape
    for query in range(start, stop):
        first, size = starts[query], starts[query + 1] - starts[query]
        values, counts, voter = np.empty((size, engines)), np.zeros(size, np.int32), np.full(size, -1, np.int32)
        for engine in range(engines):
            for rank in range(depth):
                i = entries[engine, query, rank] - first
                if i >= 0:
                    values[i, counts[i]], voter[i] = present[engine, query, rank], engine
                    counts[i] += 1
            if not np.isnan(absent[engine, query]):
                for i in range(size):
                    if voter[i] != engine:
                        values[i, counts[i]] = absent[engine, query]
                        counts[i] += 1
        for i in range(size):
            scores[first + i] = _reduce(values, i, counts[i], reduction)


@kernel
def _reduce(values: Floats, row: int, count: int, reduction: int) -> float:
    """Sort a row first, so that the rounding of its sum cannot depend on the order of the engines."""
    for i in range(1, count):
        value = values[row, i]
        for j in range(i):
            values[row, j], value = min(values[row, j], value), max(values[row, j], value)
        values[row, i] = value
    if reduction == Reduction.MIN:
        return values[row, 0]
    if reduction == Reduction.MAX:
        return values[row, count - 1]
    if reduction == Reduction.MEDIAN:
        return (values[row, (count - 1) // 2] + values[row, count // 2]) / 2
    total = 0.0
    for i in range(count):
        total += values[row, i]
    return total / count if reduction == Reduction.MEAN else total
