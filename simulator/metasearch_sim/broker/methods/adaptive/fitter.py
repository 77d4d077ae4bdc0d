"""Fitting the model: the Newton steps, and the schedule on which they are taken."""

import pickle
from collections.abc import Sequence
from functools import lru_cache
from hashlib import sha256
from itertools import count

import numpy as np

from metasearch_agents.core.compute import Bools, Floats, Ints, kernel, one_blas_thread
from metasearch_sim.broker.methods.adaptive.inference import Likelihood, Posterior, gradients
from metasearch_sim.broker.methods.adaptive.ledger import AGAINST, CLICKS, DWELLS, EVIDENCE, FOR, LOG_DWELL, VIEWS
from metasearch_sim.broker.methods.adaptive.model import RRF_KS, Coefficients, Model, Prior, freedom_after
from metasearch_sim.broker.methods.adaptive.points import EngineWeights
from metasearch_sim.broker.methods.adaptive.sample import TrainingSet

_DAMPING = 1.0
"""Added to the curvature, so that a parameter of which little is known moves by about 1 at most."""
_USUAL_CLICKS = 10
_HALVINGS = 5
_NEARLY_STRAIGHT = 0.7
"""A step that gains this share of what the slope promised was too short."""
_FAR, _EXTRA_STEPS = 20, 12
"""A fit takes extra steps for as long as each gains this much log-likelihood."""
_SETTLED = 0.5
"""A step that promises less log-likelihood than this is not taken."""
_REFIT = 1.3
_LONGEST_WAIT = 4
"""The fit goes on once the views have grown by the factor `_REFIT`, or after this many days."""
_RESTART = 3.5
"""Each time that they grow by this factor, a fit from scratch competes with it."""
_STEPS, _STEPS_FROM_SCRATCH = 2, (6, 40)
_VIEWS_PER_STEP = 300
"""A busier day can afford more steps. An imported log may be all one day."""
_PROOF, _PROOF_PER_RESULT = 10, 0.01
"""The log posterior by which trusting clicks must win. It grows with the sample, as any flaw in the model does."""
_KNOTS, _MARGIN = 512, 16.0


def fit(
    start: Coefficients, prior: Prior, features: Floats, evidence: Floats, weights: Floats, steps: int
) -> tuple[float, Coefficients]:
    """Return the log posterior and the parameters after about so many Newton `steps` towards its mode.

    The curvature is the sum of the outer products of the results' gradients (Berndt, Hall, Hall and Hausman, 1974).

    Args:
        features: (weights + 1, results): what `weights` and `newcomer` multiply to give each result's points.
        evidence: (evidence, results).
        weights: How much each result counts.
    """
    from scipy.optimize import nnls

    mean, low, high, precision = prior.mean.vector(), prior.low.vector(), prior.high.vector(), prior.precision()
    roots = np.sqrt(weights)

    def assess(vector: Floats) -> tuple[float, Posterior]:
        points = vector[: len(features)].astype(features.dtype) @ features
        posterior = Posterior(Likelihood(Model(start.with_vector(vector)), evidence), points)
        fitness = (weights * posterior.log_likelihood()).sum(dtype=float)
        return fitness - (vector - mean) @ precision @ (vector - mean) / 2, posterior

    vector, stride = start.vector(), 1.0
    best, posterior = assess(vector)
    for step in count(1):
        each = gradients(posterior, features)
        each *= roots
        slope = each @ roots - precision @ (vector - mean)
        curvature = each @ each.T + precision + _DAMPING * np.eye(len(mean))
        root = np.linalg.cholesky(curvature + np.diag(1e-4 * curvature.diagonal()))
        target = np.linalg.solve(root, slope) + root.T @ (vector - low)
        move = np.minimum(low + nnls(root.T, target, maxiter=100 * len(root))[0], high) - vector
        if move @ slope / 2 < _SETTLED:
            break
        for _ in range(_HALVINGS):
            tried = (vector + stride * move).clip(low, high)
            found, posterior = assess(tried)
            if found > best:
                break
            stride /= 2
        else:
            break
        if found - best > _NEARLY_STRAIGHT * (slope @ (tried - vector)):
            stride *= 2
        gained, best, vector = found - best, found, tried
        if step >= steps and (gained < _FAR or step >= steps + _EXTRA_STEPS):
            break
    return best, start.with_vector(vector)


def first_guess(prior: Prior, evidence: Floats) -> Coefficients:
    """Return the prior's mean, moved to suit the evidence's rates of votes, its clicks by place and its dwell.

    Examination falls no faster than the clicks do. The grades are spread over the results' mean dwells, since a
    fit that starts with the grades alike can settle with several of them on one level of dwell.
    """
    votes = (evidence[[FOR, AGAINST]].sum(axis=1) + 0.1) / (evidence[CLICKS].sum() + 5)
    guess = prior.mean._replace(votes=np.append(np.log(votes).clip(prior.low.votes[0], prior.high.votes[0]), [0, 0]))
    usual = np.exp(-np.cumsum(prior.mean.examination))
    rates = (evidence[CLICKS].sum(axis=1) + _USUAL_CLICKS) / (evidence[VIEWS].sum(axis=1) + 5 * _USUAL_CLICKS / usual)
    falls = np.minimum(np.diff(np.maximum.accumulate(-np.log(rates))), prior.mean.examination[1:])
    guess = guess._replace(examination=np.append(prior.mean.examination[0], falls))
    timed = evidence[:, evidence[DWELLS] > max(5, np.quantile(evidence[DWELLS], 0.9)) / 2]
    if timed.shape[1] < 10:
        return guess
    low, high = np.quantile(timed[LOG_DWELL] / timed[DWELLS], [0.05, 0.98])
    return guess._replace(dwell=np.array([low, high - low, 1.0]))


def best_fit(
    sample: TrainingSet, engines: Ints, freedom: float, latest: Coefficients, doubtful: bool, steps_from_scratch: int
) -> tuple[bool, Coefficients]:
    """Return whether the best of some fits has the `doubtful` prior, and its parameters.

    One goes on from the `latest`. If there are any `steps_from_scratch`, one for each prior competes with it.
    """
    data = sample.features(engines), sample.evidence.T.copy(), sample.weights
    fits = [(doubtful, *fit(latest, Prior.of(len(engines), freedom, doubtful), *data, _STEPS))]
    for rival in (True, False) if steps_from_scratch else ():
        prior = Prior.of(len(engines), freedom, rival)
        fits.append((rival, *fit(first_guess(prior, data[1]), prior, *data, steps_from_scratch)))
    handicap = _PROOF + _PROOF_PER_RESULT * len(sample)
    doubtful, _, found = max(fits, key=lambda each: each[1] + handicap * each[0])
    return doubtful, found


@lru_cache(256)
def earlier_fits(digest: bytes) -> list[tuple[bool, Coefficients]]:
    """Return where this process keeps the fit to some inputs. The arms of a study are alike until an event starts."""
    return []


class Fitter:
    """Fits the model to a sample of what has been shown.

    Attributes:
        freedom: From 0 to 1: how far the clicks so far let the weights stray from equal.
        doubtful: Whether the model still has the prior that snippets mislead.
    """

    def __init__(self, engines: Sequence[str]) -> None:
        self.engines = EngineWeights(engines)
        self._heard = np.zeros(len(engines), bool)
        self._sample = TrainingSet.empty(len(engines))
        self._views = self._views_at_fit = self._views_at_restart = self._days_waited = 0
        self.freedom, self.doubtful = 0.0, True
        self._adopt(Model(Prior.of(0, 0).mean))

    def before_evidence(self, points: Floats) -> Floats:
        """Return (3, results): the expected gain, doubt and attractiveness of results that have never been shown."""
        return _interpolate(self._table, self._knots[0], self._knots[1] - self._knots[0], points)

    def learn(self, today: TrainingSet, asked: Bools, views: int) -> bool:
        """Take in a day's results, the engines `asked` and the number of `views`. Return whether it fitted again."""
        self._sample = self._sample.updated(today)
        self._heard |= asked
        self._views += views
        self._days_waited += 1
        due = self._views >= _REFIT * self._views_at_fit or self._days_waited >= _LONGEST_WAIT
        if not (due and len(self._sample)):
            return False
        restart = self._views >= _RESTART * self._views_at_restart
        self._views_at_fit, self._days_waited = self._views, 0
        self._views_at_restart = self._views if restart else self._views_at_restart
        with one_blas_thread():
            self._fit(restart * int(np.clip(views // _VIEWS_PER_STEP, *_STEPS_FROM_SCRATCH)))
        return True

    def _fit(self, steps_from_scratch: int) -> None:
        weights, heard = self.engines.weights, self.engines.order[self._heard[self.engines.order]]
        latest = self.model.parameters._replace(weights=weights[:, heard].ravel())
        self.freedom = freedom_after(float(self._sample.evidence[:, CLICKS].sum()))
        inputs = self._sample, heard, self.freedom, latest, self.doubtful, steps_from_scratch
        if not (known := earlier_fits(sha256(pickle.dumps(inputs, protocol=5)).digest())):
            known.append(best_fit(*inputs))
        self.doubtful, found = known[0]
        weights[:, heard] = found.weights.reshape(len(RRF_KS), -1)
        self.engines.merit[:] = 1
        self._adopt(Model(found))

    def _adopt(self, model: Model) -> None:
        self.model = model
        self._knots = np.linspace(model.thresholds[0] - _MARGIN, model.thresholds[-1] + _MARGIN, _KNOTS)
        self._table = Posterior(Likelihood(model, np.zeros((EVIDENCE, _KNOTS))), self._knots).summary()


@kernel
def _interpolate(table: Floats, first: float, spacing: float, points: Floats) -> Floats:
    values = np.empty((3, len(points)))
    for entry, own in enumerate(points):
        at = max((own - first) / spacing, 0)
        knot = np.uint32(min(int(at), table.shape[1] - 2))
        for row in range(3):
            values[row, entry] = table[row, knot] + (at - knot) * (table[row, knot + 1] - table[row, knot])
    return values
