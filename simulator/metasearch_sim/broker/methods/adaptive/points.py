"""The points that a result gets for its ranks in the engines' lists."""

from collections.abc import Sequence

import numpy as np

from metasearch_agents.core.compute import Floats, Ints, kernel
from metasearch_agents.messages.pool import Pool
from metasearch_sim.broker.methods.adaptive.model import RRF_KS, RRF_TOTAL, curves
from metasearch_sim.broker.methods.batched_dcg import SUM, fill_values, log_discounts
from metasearch_sim.fusion.merge import Contributions

_GRAIN = 2.0**-44
"""Points are multiples of this, so that results which tie under RRF tie exactly."""
_POWERS = [1, 1.5, 2, 3, 6]
_MEMORY = 0.5


class EngineWeights:
    """What each engine's ranks are worth.

    Attributes:
        order: The engines by name. Sums run in this order, so that no result depends on how they were listed.
        weights: (curves, engines). An engine has none until the first fit after it is asked.
        merit: The factor on each engine's points for a query that nobody has asked. The fitted weights describe
            all results, while a first page is often best when it follows the best engines more closely.
    """

    def __init__(self, engines: Sequence[str]) -> None:
        self.order = np.argsort(engines)
        self.weights = np.zeros((len(RRF_KS), len(engines)))
        self.merit = np.ones(len(engines))
        self._ndcg = np.zeros(len(_POWERS))

    def by_place(self, pool: Pool) -> Floats:
        """Return (engines, depth): the points of each rank. Without weights they are in the order of RRF."""
        weights = self.weights
        if not weights.any():
            asked = pool.lists.asked.any(axis=1)
            weights = np.outer([1, 0], asked * RRF_TOTAL / max(asked.sum(), 1))
        points = (weights[:, :, None] * curves(pool.entries.shape[2])[:, None, 1:]).sum(axis=0)
        return np.rint(points / _GRAIN) * _GRAIN

    def factors(self, familiarity: Floats) -> Floats:
        """Return (rows, engines): `merit`, which gives way to 1 as a row's `familiarity` goes from 0 to 1."""
        return 1 + np.outer(1 - familiarity, self.merit - 1)

    def add(self, pool: Pool, rows: slice, by_place: Floats, factors: Floats, points: Floats) -> None:
        """Add `by_place` times (rows, engines) `factors` to some rows' entries among the whole pool's `points`."""
        _add(pool.entries, _shared_ranks(pool), rows.start, self.order, by_place, factors, points)

    def contributions(self, pool: Pool, familiarity: Floats) -> Contributions:
        """Return the points that each engine gives each entry."""
        shared, by_place = _shared_ranks(pool)[:, :, None], self.by_place(pool)[:, None]
        places = np.where(shared > 0, shared - 1, np.arange(by_place.shape[2]))
        points = self.factors(familiarity).T[:, :, None] * np.take_along_axis(by_place, places, axis=2)
        return Contributions.of_places(pool, points)

    def choose_merit(self, pool: Pool, gains: Floats, familiarity: Floats) -> None:
        """Raise the engines' weights to the power under which ranks alone best order the entries' expected `gains`."""
        totals, by_place = self.weights.sum(axis=0), self.by_place(pool)
        if not totals.any():
            return
        merits = (totals / totals.max()) ** (np.array(_POWERS)[:, None] - 1)
        merits *= totals[self.order].sum() / (merits * totals)[:, self.order].sum(axis=1, keepdims=True)
        scores, queries = np.vstack([np.zeros((len(merits), len(gains))), gains]), len(familiarity)
        for merit, points in zip(merits, scores[:-1], strict=True):
            self.add(pool, slice(0, queries), by_place, np.tile(merit, (queries, 1)), points)
        dcg = np.empty((len(scores), queries))
        fill_values(pool.starts, pool.docs, gains, scores, np.eye(len(scores)), log_discounts(10), SUM, dcg)
        self._ndcg = _MEMORY * self._ndcg + (dcg[:-1] * (familiarity / (dcg[-1] + 1e-9))).sum(axis=1)
        self.merit = merits[self._ndcg.argmax()]


def ranks_of(pool: Pool, entries: Ints) -> Ints:
    """Return (entries, engines): the ranks, or 0 where absent, of some entries in the order of their rows."""
    return _ranks(pool.entries, _shared_ranks(pool), pool.starts, entries)


def _shared_ranks(pool: Pool) -> Ints:
    """Return (engines, rows): 0, or for a list whose order means nothing the middle rank, which all its results get."""
    unranked = pool.lists.unranked
    return np.zeros(pool.entries.shape[:2], np.int64) if unranked is None else unranked * ((pool.lengths + 1) // 2)


@kernel
def _add(entries: Ints, shared: Ints, first: int, order: Ints, by_place: Floats, factors: Floats, sums: Floats) -> None:
    for row in range(len(factors)):
        for engine in order:
            factor, listed, same = factors[row, engine], entries[engine, first + row], shared[engine, first + row]
            for rank in range(len(listed) if factor else 0):
                if listed[rank] < 0:
                    break
                sums[np.uint32(listed[rank])] += factor * by_place[engine, same - 1 if same else rank]


@kernel
def _ranks(entries: Ints, shared: Ints, starts: Ints, wanted: Ints) -> Ints:
    engines, _, depth = entries.shape
    ranks, of_row = np.empty((len(wanted), engines), np.int32), np.empty((engines * depth, engines), np.int32)
    first = stop = 0
    for i, entry in enumerate(wanted):
        if not first <= entry < stop:
            row = np.searchsorted(starts, entry, "right") - 1
            first, stop = starts[row], starts[row + 1]
            of_row[: stop - first] = 0
            for engine in range(engines):
                for rank in range(depth):
                    if entries[engine, row, rank] >= 0:
                        of_row[np.uint32(entries[engine, row, rank] - first), engine] = shared[engine, row] or rank + 1
        for engine in range(engines):
            ranks[i, engine] = of_row[np.uint32(entry - first), engine]
    return ranks


def in_order(pool: Pool, entries: Ints) -> Ints:
    """Return some entries by row and then by document, which does not depend on the order of the engines."""
    return entries[np.argsort(pool.rows.take(entries).astype(np.int64) << 32 | pool.docs.take(entries))]
