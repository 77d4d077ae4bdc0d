"""TOPSIS over five signals.

Source: Ehsanifar and Naderi, “Improving Ranking Web Documents using User's Feedbacks”, IJCSBI 12(1), 2014.
"""

from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from metasearch_agents.core.compute import Bools, Floats, Ints, kernel
from metasearch_agents.core.errors import InputError
from metasearch_agents.core.pairs import PairTable
from metasearch_agents.core.parameters import Parameters, Share
from metasearch_agents.core.registry import register
from metasearch_agents.messages.pages import Feedback
from metasearch_agents.messages.pool import Pool
from metasearch_sim.broker.methods.clicks import ClickBlend

_BENEFITS = np.array([True, True, True, True, False])


class SignalWeights(Parameters):
    """How much each signal counts. Only their ratios matter."""

    opens: float = Field(1.0, ge=0, le=1e6, description="Weight of the clicks.")
    dwell: float = Field(1.0, ge=0, le=1e6, description="Weight of the seconds spent.")
    downloads: float = Field(1.0, ge=0, le=1e6, description="Weight of the downloads.")
    plus: float = Field(1.0, ge=0, le=1e6, description="Weight of the plus votes.")
    minus: float = Field(1.0, ge=0, le=1e6, description="Weight of the minus votes, which are a cost.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not any(weight for _, weight in self):
            raise InputError("give at least one signal a weight above 0.")
        return self


@register("merge", "topsis")
class Topsis(ClickBlend):
    """Orders results by closeness to the ideal on opens, dwell, downloads, plus votes and minus votes.

    The score is (1-b)·Object + b·closeness, each over its maximum. Closeness is dn/(dp + dn), from the
    Euclidean distances to the worst and the best ideal, after each column of a query's totals is divided by
    its length and weighted. Results with no feedback are rows of zeros, so they tie and keep the order of
    Object, the base merge's score. Any other tie goes to the smaller document id.
    """

    class Params(ClickBlend.Params):
        b: Share = Field(1.0, description="Weight of closeness; at 1 the base merge only breaks ties.")
        weights: Literal["entropy"] | SignalWeights = Field(
            default_factory=SignalWeights,
            description="A table of opens, dwell, downloads, plus and minus, each 1 if left out; or entropy.",
        )
        interval: int = Field(1, ge=1, description="Days between one re-ranking and the next.")

    def setup(self) -> None:
        super().setup()
        self._totals = PairTable(len(_BENEFITS))
        self._ranked_on, self._ranked_at = np.zeros((1, len(_BENEFITS))), 0

    def learn(self, feedback: Feedback) -> None:
        signals, interval = feedback.results, self.params.interval
        rows, places = np.nonzero(signals.clicks | signals.downloads | signals.plus | signals.minus)
        at = rows * signals.docs.shape[1] + places
        amounts = [each.take(at) for each in signals.columns()[1:]]
        self._totals.add(feedback.queries[rows], signals.docs.take(at), np.stack(amounts, axis=1))
        if not feedback.step or feedback.step // interval > self._ranked_at // interval:
            self._ranked_on = np.vstack([self._totals.values, np.zeros(len(_BENEFITS))])
            self._ranked_at = feedback.step

    def click_scores(self, pool: Pool) -> Floats:
        rows = self._totals.find(pool.queries, pool.docs)
        rows[rows >= len(self._ranked_on) - 1] = -1
        weights, out = self.params.weights, np.zeros(len(rows))
        given = np.array([] if weights == "entropy" else [weight for _, weight in weights])
        pool.map_rows(lambda r: _fill(self._ranked_on, rows, pool.starts[r.start : r.stop + 1], given, out))
        return out


@kernel
def _fill(totals: Floats, rows: Ints, starts: Ints, weights: Floats, out: Floats) -> None:
    """Fill in the closeness of some queries' results, which have these `rows`. Without `weights`, use entropy."""
    for query in range(len(starts) - 1):
        own = slice(starts[query], starts[query + 1])
        if (rows[own] >= 0).any():
            matrix = totals[rows[own]]
            out[own] = closeness(matrix, weights if len(weights) else entropy_weights(matrix), _BENEFITS)


@kernel
def entropy_weights(matrix: Floats) -> Floats:
    """Return weights in proportion to 1 - H/ln(rows), where H is a column's entropy. A column of zeros gets none."""
    weights = np.zeros(matrix.shape[1])
    for column in range(len(weights) if len(matrix) > 1 else 0):
        total, logs = 0.0, 0.0
        for value in matrix[:, column]:
            if value > 0:
                total, logs = total + value, logs + value * np.log(value)
        if total:
            weights[column] = max(1 - (np.log(total) - logs / total) / np.log(len(matrix)), 0.0)
    return weights / (weights.sum() or 1.0)


@kernel
def closeness(matrix: Floats, weights: Floats, benefits: Bools) -> Floats:
    """Return each row's closeness, given a weight for each column. It is 0 where all rows are alike."""
    to_best, to_worst = np.zeros((2, len(matrix)))
    for column, values in enumerate(matrix.T):
        squares, low, high = 0.0, np.inf, -np.inf
        for value in values:
            squares, low, high = squares + value * value, min(low, value), max(high, value)
        scale = weights[column] / np.sqrt(squares) if squares else 0.0
        best, worst = (high, low) if benefits[column] else (low, high)
        for row, value in enumerate(values):
            to_best[row] += (scale * (value - best)) ** 2
            to_worst[row] += (scale * (value - worst)) ** 2
    return np.sqrt(to_worst) / np.maximum(np.sqrt(to_best) + np.sqrt(to_worst), 1e-300)
