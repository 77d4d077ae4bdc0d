"""Fitting the model: the sample of shown results, the Newton steps, and the schedule on which they are taken."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from metasearch_agents.core.compute import Bools, Floats, Ints, kernel, one_blas_thread
from metasearch_agents.messages.pages import Rows
from metasearch_agents.messages.pool import Pool
from metasearch_sim.broker.methods.adaptive.inference import (
    AGAINST,
    CLICKS,
    DWELLS,
    EVIDENCE,
    FOR,
    LOG_DWELL,
    VIEWS,
    Likelihood,
    Posterior,
    gradients,
)
from metasearch_sim.broker.methods.adaptive.ledger import Ledger, Record
from metasearch_sim.broker.methods.adaptive.model import RRF_KS, Coefficients, Model, Prior, curves, freedom_after
from metasearch_sim.broker.methods.adaptive.points import EngineWeights, in_order, ranks_of

_MOST_RECURRING = 20_000
_MOST_ONE_OFF = 3_000
_FADING = 0.8
_LEAST_WEIGHT = 0.05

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


@dataclass(frozen=True)
class TrainingSet(Rows):
    """Results that have been shown, each as it stood when its query was last asked.

    Attributes:
        queries: Each result's query.
        slots: Its slot in the ledger, or 0 if its query never recurs.
        ranks: (results, engines): its ranks, with 0 where it was absent.
        newcomers: Whether it joined the lists after its query was first asked.
        evidence: (results, evidence).
        weights: 1, less some for each time that its query has been asked since an engine last listed it.
    """

    queries: Ints
    slots: Ints
    ranks: Ints
    newcomers: Bools
    evidence: Floats
    weights: Floats

    @classmethod
    def empty(cls, engines: int) -> "TrainingSet":
        """Return a sample of no results."""
        numbers, evidence = np.empty(0, np.int32), np.empty((0, EVIDENCE), np.float32)
        return cls(numbers, numbers, np.empty((0, engines), np.int32), np.empty(0, bool), evidence, evidence[:, 0])

    @classmethod
    def of(
        cls, pool: Pool, record: Record, ledger: Ledger, shown: Ints, evidence: Floats, chances: Floats
    ) -> "TrainingSet":
        """Return a pool's entries that have ever been shown, given today's `evidence` on those `shown` today.

        If they are too many, the rows with the lowest `chances` are taken.
        """
        kinds = (np.flatnonzero(record.slots), _MOST_RECURRING), (shown[record.slots.take(shown) == 0], _MOST_ONE_OFF)
        chosen = [own[chances.take(pool.rows.take(own)) * len(own) < most] for own, most in kinds]
        entries = in_order(pool, np.concatenate(chosen))
        slots = record.slots.take(entries)
        totals = ledger.evidence(slots)
        totals[slots == 0] = evidence[np.searchsorted(shown, entries[slots == 0])]
        newcomers, weights = record.ages.take(entries) < np.inf, np.ones(len(entries), np.float32)
        return cls(pool.queries.take(entries), slots, ranks_of(pool, entries), newcomers, totals, weights)

    def updated(self, today: "TrainingSet") -> "TrainingSet":
        """Return today's results and then the earlier ones that they do not replace, up to a limit."""
        recurring = self.slots > 0
        weights = np.where(recurring & np.isin(self.queries, today.queries), _FADING * self.weights, self.weights)
        kept = recurring & (weights > _LEAST_WEIGHT) & ~np.isin(self.slots, today.slots)
        taken = np.count_nonzero(today.slots)
        rows = np.append(
            np.flatnonzero(kept)[: max(_MOST_RECURRING - taken, 0)],
            np.flatnonzero(~recurring)[: max(_MOST_ONE_OFF - (len(today) - taken), 0)],
        )
        return TrainingSet.join([today, replace(self, weights=weights).take(rows)])

    def features(self, engines: Ints) -> Floats:
        """Return (curves × engines + 1, results): each curve at each of some engines' ranks, and `newcomers`."""
        values = curves(int(self.ranks.max(initial=0))).astype(np.float32).take(self.ranks.T[engines], axis=1)
        return np.vstack([*values, self.newcomers])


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
        self._views_at_fit, self._days_waited = self._views, 0
        with one_blas_thread():
            self._fit(int(np.clip(views // _VIEWS_PER_STEP, *_STEPS_FROM_SCRATCH)))
        return True

    def _fit(self, steps_from_scratch: int) -> None:
        sample, weights, order = self._sample, self.engines.weights, self.engines.order
        heard = order[self._heard[order]]
        self.freedom = freedom_after(float(sample.evidence[:, CLICKS].sum()))
        data = sample.features(heard), sample.evidence.T.copy(), sample.weights
        priors = {doubtful: Prior.of(len(heard), self.freedom, doubtful) for doubtful in (True, False)}
        latest = self.model.parameters._replace(weights=weights[:, heard].ravel())
        fits = [(self.doubtful, *fit(latest, priors[self.doubtful], *data, _STEPS))]
        if self._views >= _RESTART * self._views_at_restart:
            self._views_at_restart = self._views
            for doubtful, prior in priors.items():
                fits.append((doubtful, *fit(first_guess(prior, data[1]), prior, *data, steps_from_scratch)))
        handicap = _PROOF + _PROOF_PER_RESULT * len(sample)
        self.doubtful, _, found = max(fits, key=lambda each: each[1] + handicap * each[0])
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
