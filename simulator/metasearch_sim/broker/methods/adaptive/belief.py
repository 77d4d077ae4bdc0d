"""What `adaptive` believes of the entries of one pool."""

import numpy as np

from metasearch_agents.core.compute import Floats, Ints, kernel, map_blocks, one_blas_thread
from metasearch_agents.messages.pool import Pool
from metasearch_sim.broker.methods.adaptive.fitter import Fitter
from metasearch_sim.broker.methods.adaptive.inference import Likelihood, Posterior
from metasearch_sim.broker.methods.adaptive.ledger import Ledger
from metasearch_sim.broker.methods.adaptive.model import curves
from metasearch_sim.broker.methods.adaptive.points import in_order, ranks_of

_FAMILIAR = 100.0
"""The searches that make a query half familiar."""
_OWN_POINTS = 1.5
"""The deviation, from query to query, of the points for an engine's first result, at full freedom."""
_NEWTON_STEPS = 2
_SWEEPS = 2
_ROWS_PER_BLOCK = 256


class Belief:
    """Each entry's expected gain, the doubt about it and its expected attractiveness.

    An engine may be good at one query and poor at the next, so each query's evidence adjusts the points of its own
    results, those never shown included.

    Attributes:
        docs: The pool's own array, by which the pool is known again.
        familiarity: For each row, N / (N + 100) after N searches.
        standing: 1, except for a newcomer on probation.
        newcomer_points: The points for being a newcomer.
        points: The points for ranks and for being a newcomer, before the query's own adjustment.
    """

    def __init__(self, pool: Pool, ledger: Ledger, fitter: Fitter, probation: int) -> None:
        self.docs, self.record = pool.docs, ledger.read(pool)
        searches = ledger.searches[pool.lists.queries]
        self.familiarity = searches / (searches + _FAMILIAR)
        self.standing = np.minimum((self.record.ages + 1) / (probation + 1), 1)
        self.newcomer_points = (self.record.ages < np.inf) * fitter.model.parameters.newcomer
        self.points = self.newcomer_points.copy()
        self._adjusted, self.gains, self.doubts, self.attractiveness = np.empty((4, len(pool.docs)))
        with one_blas_thread():
            map_blocks(lambda rows: self._fill(pool, rows, ledger, fitter), len(searches), _ROWS_PER_BLOCK)

    def _fill(self, pool: Pool, rows: slice, ledger: Ledger, fitter: Fitter) -> None:
        starts, engines = pool.starts[rows.start : rows.stop + 1], fitter.engines
        own = slice(starts[0], starts[-1])
        engines.add(pool, rows, engines.by_place(pool), engines.factors(self.familiarity[rows]), self.points)
        points, standing = self._adjusted, self.standing[own]
        points[own] = self.points[own]
        seen = in_order(pool, own.start + np.flatnonzero(self.record.slots[own]))
        if len(seen):
            likelihood = Likelihood(fitter.model, ledger.evidence(self.record.slots.take(seen)).T.copy())
            shape = _OWN_POINTS * fitter.freedom * curves(pool.entries.shape[2]).mean(axis=0)
            features = np.ones((len(engines.order) + 1, len(seen)), np.float32)
            features[:-1] = shape.astype(np.float32).take(ranks_of(pool, seen).T[engines.order])
            groups = np.searchsorted(pool.rows.take(seen), np.arange(rows.start, rows.stop + 1))
            weights = own_weights(likelihood, self.points.take(seen), features, groups)
            factors = weights.take(np.argsort(engines.order), axis=1)
            engines.add(pool, rows, np.tile(shape[1:], (len(engines.order), 1)), factors, points)
            points[own] += np.repeat(weights[:, -1], np.diff(starts))
        gains, doubts, self.attractiveness[own] = fitter.before_evidence(points[own])
        self.gains[own], self.doubts[own] = gains * standing, doubts
        if len(seen):
            posterior = Posterior(likelihood, points.take(seen), self.standing.take(seen))
            self.gains[seen], self.doubts[seen], self.attractiveness[seen] = posterior.summary()
        self.doubts[own] *= standing


def own_weights(seen: Likelihood, points: Floats, features: Floats, starts: Ints) -> Floats:
    """Return (queries, features): weights, standard normal a priori, whose sums best add to some results' points.

    Args:
        features: (features, results).
        starts: Query `q` has the results `starts[q]:starts[q + 1]`.
    """
    weights, points = np.zeros((len(starts) - 1, len(features))), seen.cast(points).copy()
    for _ in range(_NEWTON_STEPS):
        posterior = Posterior(seen, points)
        slopes = posterior.slopes()
        slope = slopes.sum(axis=0)
        curvature = np.maximum(slope**2 - (slopes * (1 - 2 * posterior.at_least)).sum(axis=0), slope**2 / 2)
        _descend(features, starts, slope, curvature, weights, points)
    return weights


@kernel
def _descend(features: Floats, starts: Ints, slope: Floats, curvature: Floats, weights: Floats, points: Floats) -> None:
    """Move each query's weights, one at a time, to the top of a quadratic, and its `points` with them."""
    for query in range(len(weights)):
        own = slice(starts[query], starts[query + 1])
        slopes, curvatures, moved = slope[own], curvature[own], points[own]
        for _ in range(_SWEEPS):
            for feature in range(len(features)):
                values, rise, bend = features[feature, own], -weights[query, feature], 1.0
                for i in range(len(values)):
                    rise += values[i] * slopes[i]
                    bend += values[i] ** 2 * curvatures[i]
                move = np.float32(rise / bend)
                weights[query, feature] += move
                for i in range(len(values)):
                    slopes[i] -= move * values[i] * curvatures[i]
                    moved[i] += move * values[i]
