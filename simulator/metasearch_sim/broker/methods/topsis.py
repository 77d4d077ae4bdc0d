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
from metasearch_sim.broker.methods.clicks.blend import ClickBlend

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
        matrix, weights, out = self._ranked_on, self.params.weights, np.empty(len(rows))

        def fill(queries: slice) -> None:
            starts = pool.starts[queries.start : queries.stop + 1]
            entries = slice(starts[0], starts[-1])
            own, starts = matrix.take(rows[entries], axis=0), starts - starts[0]
            if weights == "entropy":
                given = entropy_weights(own, starts)
            else:
                given = np.tile([weight for _, weight in weights], (len(starts) - 1, 1))
            out[entries] = closeness(own, starts, given, _BENEFITS)

        pool.map_rows(fill)
        return out


@kernel
def entropy_weights(matrix: Floats, starts: Ints) -> Floats:
    """Return each group of rows' weights, in proportion to 1 - H/ln(rows). An all-zero column gets none.

    Group g is the rows `starts[g]:starts[g + 1]`, and H the entropy of a column's shares.
    """
    weights = np.zeros((len(starts) - 1, matrix.shape[1]))
    for group in range(len(weights)):
        size, together = starts[group + 1] - starts[group], 0.0
        for column in range(matrix.shape[1] if size > 1 else 0):
            total, logs = 0.0, 0.0
            for row in range(starts[group], starts[group + 1]):
                if matrix[row, column] > 0:
                    total += matrix[row, column]
                    logs += matrix[row, column] * np.log(matrix[row, column])
            if total:
                weights[group, column] = max(1 - (np.log(total) - logs / total) / np.log(size), 0.0)
                together += weights[group, column]
        for column in range(matrix.shape[1] if together else 0):
            weights[group, column] /= together
    return weights


@kernel
def closeness(matrix: Floats, starts: Ints, weights: Floats, benefits: Bools) -> Floats:
    """Return each row's closeness within its group, given (groups, columns) weights; 0 where all are alike."""
    out = np.zeros(len(matrix))
    scale, best, worst = np.empty(len(benefits)), np.empty(len(benefits)), np.empty(len(benefits))
    for group in range(len(weights)):
        for column in range(len(benefits)):
            squares, low, high = 0.0, np.inf, -np.inf
            for row in range(starts[group], starts[group + 1]):
                value = matrix[row, column]
                squares, low, high = squares + value * value, min(low, value), max(high, value)
            scale[column] = weights[group, column] / np.sqrt(squares) if squares else 0.0
            best[column], worst[column] = (high, low) if benefits[column] else (low, high)
        for row in range(starts[group], starts[group + 1]):
            dp, dn = 0.0, 0.0
            for column in range(len(benefits)):
                dp += (scale[column] * (matrix[row, column] - best[column])) ** 2
                dn += (scale[column] * (matrix[row, column] - worst[column])) ** 2
            if dn:
                out[row] = np.sqrt(dn) / (np.sqrt(dp) + np.sqrt(dn))
    return out
