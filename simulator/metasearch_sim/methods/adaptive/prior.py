"""What a result is expected to be worth before anyone has seen it, from the ranks that engines give it."""

import numpy as np

from metasearch_agents.core.compute import Bools, Floats, Ints, kernel
from metasearch_agents.messages.pool import Pool
from metasearch_sim.fusion.contributions import Contributions

_CURVES = np.array([60.0, 5.0])
"""Each engine has a weight for each curve (k + 1) / (k + rank). The first is that of RRF."""
_FIRST_GUESS = 0.2
"""Before any click: the value of a result that every engine puts first."""
_RIDGE = 40.0
"""How hard the weights are pulled towards RRF."""
_SHARPNESS = 5
"""An engine's merit is the mean value of its top results, relative to all results, to this power."""
_PRIOR_RESULTS = 30
"""The mean counts this many results of average value beside the engine's own."""
_FLOOR = 2.0**-9
_GRAIN = 2.0**-44
"""Points are multiples of this, so their sum is exact, and does not depend on the order of the engines."""
_MOST_ROWS = 500
_LONGEST_MEMORY = 0.9


class Prior:
    """Non-negative least squares of the results' measured value on their ranks, shrunk towards RRF.

    Engines that repeat one another share one weight, and an engine has none on the day it joins. The fit is
    redone each day on that day's lists. It keeps earlier days only as far as they had queries that today lacks.
    """

    def __init__(self, engines: int, queries: int) -> None:
        self._heard, self._met = np.zeros(engines, bool), np.zeros(queries, bool)
        self._merit = np.ones(engines)
        self._weights: Floats | None = None
        """Engine by engine and curve by curve, and last the intercept."""
        self._moments = np.zeros((engines * len(_CURVES) + 2,) * 2)

    def values(self, pool: Pool, familiarity: Floats) -> Floats:
        """Return each entry's expected value.

        The less `familiarity` a row has, the more its engines' weights are scaled by their merit. That gives
        the better page at once, while the plain fit, which spreads its bets, is the better guide to what to try.
        """
        points, intercept = self._points(pool)
        values = np.full(len(pool.docs) + 1, intercept)
        _add_points(pool.entries, points, self._merit, familiarity, values)
        return values[:-1]

    def contributions(self, pool: Pool, familiarity: Floats) -> Contributions:
        """Return the terms of `values`: each engine's, and a `baseline` that every result gets."""
        points, intercept = self._points(pool)
        say = familiarity + (1 - familiarity) * self._merit[:, None]
        engines = Contributions.of_places(pool, say[:, :, None] * points[:, None])
        return engines.plus("baseline", np.full(len(pool.docs), intercept))

    def _points(self, pool: Pool) -> tuple[Floats, float]:
        """Return the (engines, depth) points of each rank, and the value of a result with no points."""
        weights = _rrf(pool.lists.asked.sum(axis=1) > 0) if self._weights is None else self._weights
        points = (weights[:-1].reshape(-1, len(_CURVES), 1) * _curves(pool)).sum(axis=1)
        return points, np.rint(weights[-1] / _GRAIN) * _GRAIN + _FLOOR

    def learn(self, pool: Pool, evidence: Floats, chances: Floats) -> None:
        """Fit to the (2, entries) worth and looks so far. A big day's rows are sampled by their `chances`."""
        from scipy.optimize import nnls

        rows, most = np.sort(np.argsort(chances)[:_MOST_ROWS]), int(np.diff(pool.starts).max())
        self._heard |= pool.lists.asked.any(axis=1)
        self._met[pool.lists.queries[rows]] = True
        self._moments *= min(1 - len(rows) / self._met.sum(), _LONGEST_MEMORY)
        _add_moments(pool.entries, pool.starts, rows, most, _curves(pool), evidence, self._moments)
        moments = self._moments + np.triu(self._moments, 1).T
        gram, targets = moments[:-1, :-1], moments[:-1, -1]
        sums, total = gram[-1], targets[-1]

        centre = _rrf(self._heard)
        centre *= (total + 0.5) / ((sums * centre).sum() + 0.5)
        root = np.linalg.cholesky(gram + _RIDGE * np.eye(len(gram)))
        self._weights = nnls(root.T, np.linalg.solve(root, targets + _RIDGE * centre), maxiter=100 * len(gram))[0]

        top, mean = slice(1, -1, len(_CURVES)), (total + 0.1) / (sums[-1] + 1)
        merit = ((targets[top] / mean + _PRIOR_RESULTS) / (sums[top] + _PRIOR_RESULTS)) ** _SHARPNESS
        shares = (sums * self._weights)[:-1].reshape(-1, len(_CURVES)).sum(axis=1)
        self._merit = merit / np.average(merit, weights=shares) if shares.any() else merit


def _rrf(engines: Bools) -> Floats:
    """Return the weights under which some engines' points are in the order of RRF."""
    weights = np.zeros(len(engines) * len(_CURVES) + 1)
    weights[: -1 : len(_CURVES)] = engines * _FIRST_GUESS / max(engines.sum(), 1)
    return weights


def _curves(pool: Pool) -> Floats:
    return (_CURVES[:, None] + 1) / (_CURVES[:, None] + np.arange(1, pool.entries.shape[2] + 1))


@kernel
def _add_points(entries: Ints, points: Floats, merit: Floats, familiarity: Floats, values: Floats) -> None:
    for row, known in enumerate(familiarity):
        for engine in range(len(entries)):
            say = (known + (1 - known) * merit[engine]) / _GRAIN
            for rank in range(entries.shape[2]):
                values[entries[engine, row, rank]] += np.rint(say * points[engine, rank]) * _GRAIN


@kernel
def _add_moments(
    entries: Ints, starts: Ints, rows: Ints, most: int, curves: Floats, evidence: Floats, moments: Floats
) -> None:
    """Add to the upper triangle each seen result's (features, 1, value) times itself, by looks / (looks + 1)."""
    last = len(moments) - 1
    columns, values = np.empty((most, last + 1), np.uint32), np.empty((most, last + 1))
    sizes = np.zeros(most, np.int32)
    for row in rows:
        first = starts[row]
        for engine in range(len(entries)):
            for rank in range(entries.shape[2]):
                i = entries[engine, row, rank] - first
                if i >= 0 and evidence[1, first + i] > 0:
                    for curve in range(len(curves)):
                        columns[i, sizes[i]], values[i, sizes[i]] = engine * len(curves) + curve, curves[curve, rank]
                        sizes[i] += 1
        for i in range(starts[row + 1] - first):
            size, looks = sizes[i], evidence[1, first + i]
            if size:
                columns[i, size], values[i, size] = last - 1, 1
                columns[i, size + 1], values[i, size + 1] = last, evidence[0, first + i] / looks
                for a in range(size + 1):
                    weighted = values[i, a] * looks / (looks + 1)
                    for b in range(a, size + 2):
                        moments[columns[i, a], columns[i, b]] += weighted * values[i, b]
                sizes[i] = 0
