"""The fitted model, and the schedule on which it is fitted again."""

from collections.abc import Sequence

import numpy as np

from metasearch_agents.core.blas import one_blas_thread
from metasearch_agents.core.compute import Bools, Floats, kernel
from metasearch_sim.broker.methods.adaptive.fit import first_guess, fit
from metasearch_sim.broker.methods.adaptive.inference import CLICKS, EVIDENCE, Likelihood, Posterior
from metasearch_sim.broker.methods.adaptive.model import Model
from metasearch_sim.broker.methods.adaptive.parameters import RRF_KS, Prior, freedom_after
from metasearch_sim.broker.methods.adaptive.points import EngineWeights
from metasearch_sim.broker.methods.adaptive.sample import TrainingSet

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
