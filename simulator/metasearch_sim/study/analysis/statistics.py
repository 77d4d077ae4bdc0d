"""Student's t intervals over replicates, the test of equivalence, and Holm's correction."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtr, stdtrit

from metasearch_agents.core.compute import Floats

LEVEL = 0.05


@dataclass(frozen=True)
class Interval:
    """A mean of `count` values, its 95% interval, and the two-sided p-value of a true mean of zero.

    Attributes:
        error: The mean's standard error, and `freedom` its degrees of freedom.
        of_topics: The part of the squared error that comes from the choice of `topics`, and no replicate removes.
    """

    count: int
    mean: float | None = None
    low: float | None = None
    high: float | None = None
    p: float | None = None
    error: float = np.nan
    freedom: float = np.nan
    of_topics: float = 0.0
    topics: int = 0

    def p_within(self, margin: float) -> float | None:
        """Return the p-value of a true mean as far from zero as `margin`, by Schuirmann's two one-sided tests."""
        if self.mean is None or self.p is None:
            return None
        if self.error == 0:
            return float(abs(self.mean) >= margin)
        return float(stdtr(self.freedom, (abs(self.mean) - margin) / self.error))


def interval(values: ArrayLike, by_topic: Floats | None = None) -> Interval:
    """Return the t interval of one value, or one paired difference, per replicate. Missing ones are left out.

    Args:
        values: One per replicate.
        by_topic: (replicates, topics), where topics are a sample too: each topic's part in each value's
            deviation from it, so that a row sums to 0. The variance is then that from resampling replicates,
            plus that from resampling topics, less the noise that both count, and never less than either.
            The degrees of freedom are Satterthwaite's.
    """
    values = np.asarray(values, float)
    known = np.isfinite(values)
    count = int(known.sum())
    if count < 2:
        return Interval(count, float(values[known][0]) if count else None)
    mean = float(values[known].mean())
    of_replicates = values[known].var(ddof=1) / count
    variance, freedom = of_replicates, count - 1.0
    topics = 0 if by_topic is None else by_topic.shape[1]
    if by_topic is not None and topics > 1 and by_topic[known].any():
        parts = by_topic[known] * np.sqrt(topics / (topics - 1))
        of_topics, of_noise = np.square(parts.mean(axis=0)).sum(), parts.var(axis=0, ddof=1).sum() / count
        spread = variance**2 / freedom + (of_topics**2 + of_noise**2 / freedom) / (topics - 1)
        variance = max(variance + of_topics - of_noise, variance, of_topics)
        freedom = variance**2 / spread
    if variance == 0:
        return Interval(count, mean, mean, mean, float(mean == 0), 0.0, freedom)
    error = float(np.sqrt(variance))
    margin = float(t_quantile(freedom)) * error
    p = float(2 * stdtr(freedom, -abs(mean) / error))
    return Interval(count, mean, mean - margin, mean + margin, p, error, freedom, variance - of_replicates, topics)


def t_quantile(freedom: ArrayLike) -> Floats:
    """Return how many standard errors make half of a 95% interval. NaN without a degree of freedom."""
    return stdtrit(freedom, 1 - LEVEL / 2)


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Adjust a family of p-values: the k-th smallest of m becomes (m - k + 1) p, kept in order and at most 1.

    A missing value stays missing, but counts in m.
    """
    adjusted, floor = list(p_values), 0.0
    for rank, (p, place) in enumerate(sorted((p, i) for i, p in enumerate(p_values) if p is not None)):
        adjusted[place] = floor = max(floor, min(1.0, (len(p_values) - rank) * p))
    return adjusted
