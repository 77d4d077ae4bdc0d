"""The model as it stands today: when it is fitted again, and what it makes of a pool."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from metasearch_agents.core.compute import Bools, Floats, Ints, kernel, map_blocks
from metasearch_agents.messages.pool import Pool
from metasearch_sim.methods.adaptive.fit import fit
from metasearch_sim.methods.adaptive.model import EVIDENCE, Model, Posterior
from metasearch_sim.methods.adaptive.parameters import RRF_KS, RRF_TOTAL, Prior, curves
from metasearch_sim.methods.adaptive.sample import Sample

_GRAIN = 2.0**-44
"""Points are multiples of this, so their sum is exact, and does not depend on the order of the engines."""
_KNOTS = 256
_BLOCK = 4096


@cache
def _blas() -> ThreadpoolController:
    """Return what holds matrix products to one thread, since their rounding depends on the number."""
    return ThreadpoolController()


class Learner:
    """Fits the model to a sample of what has been shown.

    Attributes:
        weights: (curves, engines). An engine has none until the day after it is first asked.
    """

    def __init__(self, engines: Sequence[str]) -> None:
        self._by_name = np.argsort(engines)
        self._heard = np.zeros(len(engines), bool)
        self._sample = Sample.empty(len(engines))
        self._views = self._views_at_start = 0.0
        self.weights = np.zeros((len(RRF_KS), len(engines)))
        self._adopt(Model(Prior.of(0).mean))

    def place_points(self, pool: Pool) -> Floats:
        """Return (engines, depth): the points of each rank. Before any feedback they are in the order of RRF."""
        weights = self.weights
        if not self._heard.any():
            asked = pool.lists.asked.any(axis=1)
            weights = np.outer([1, 0], asked * RRF_TOTAL / max(asked.sum(), 1))
        points = (weights[:, :, None] * curves(pool.entries.shape[2])[:, None, 1:]).sum(axis=0)
        return np.rint(points / _GRAIN) * _GRAIN

    def points(self, pool: Pool, newcomers: Bools) -> Floats:
        """Return each entry's points."""
        points = np.append(newcomers * (np.rint(self.model.parameters.newcomer / _GRAIN) * _GRAIN), 0)
        _add_points(pool.entries, self.place_points(pool), points)
        return points[:-1]

    def before_evidence(self, points: Floats) -> Floats:
        """Return `Posterior.summary` for results that have never been shown."""
        return _interpolate(self._table, self._knots[0], self._knots[1] - self._knots[0], points)

    def after_evidence(self, points: Floats, evidence: Floats, standing: Floats) -> Floats:
        """Return `Posterior.summary` for results with a row of `evidence` each."""

        def summarise(block: slice) -> Floats:
            return Posterior(self.model, points[block], evidence[block].T.copy(), standing[block]).summary()

        with _blas().limit(limits=1, user_api="blas"):
            return np.hstack(map_blocks(summarise, len(points), _BLOCK))

    def learn(self, today: Sample, asked: Bools, views: float) -> None:
        """Take in a day's results, given which engines were `asked` and how many `views` there were."""
        self._sample = sample = self._sample.updated(today)
        self._heard |= asked
        self._views += views
        engines = self._by_name[self._heard[self._by_name]]
        prior = Prior.of(len(engines))
        start, steps = self.model.parameters._replace(weights=self.weights[:, engines].ravel()), 1
        if self._views >= 1.9 * self._views_at_start:
            start, steps, self._views_at_start = prior.mean, 15, self._views
        with _blas().limit(limits=1, user_api="blas"):
            found = fit(start, prior, sample.features(engines), sample.evidence.T.copy(), sample.weights, steps)
        self.weights[:, engines] = found.weights.reshape(len(RRF_KS), -1)
        self._adopt(Model(found))

    def _adopt(self, model: Model) -> None:
        self.model = model
        self._knots = np.linspace(model.parameters.newcomer[0], max(self.weights.sum(), RRF_TOTAL), _KNOTS)
        self._table = Posterior(model, self._knots, np.zeros((EVIDENCE, _KNOTS))).summary()


@kernel
def _add_points(entries: Ints, by_place: Floats, points: Floats) -> None:
    for row in range(entries.shape[1]):
        for engine in range(len(entries)):
            for rank in range(entries.shape[2]):
                points[entries[engine, row, rank]] += by_place[engine, rank]


@kernel
def _interpolate(table: Floats, first: float, spacing: float, points: Floats) -> Floats:
    values = np.empty((len(table), len(points)))
    for entry, own in enumerate(points):
        at = (own - first) / spacing
        knot = np.uint32(min(max(int(at), 0), table.shape[1] - 2))
        for row in range(len(table)):
            values[row, entry] = table[row, knot] + (at - knot) * (table[row, knot + 1] - table[row, knot])
    return values
