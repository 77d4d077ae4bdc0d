"""Student's t intervals over replicates, and Holm's correction."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtr, stdtrit

from metasearch_agents.core.compute import Floats

LEVEL = 0.05


@dataclass(frozen=True)
class Interval:
    """A mean of `count` values, its 95% interval, and the two-sided p-value of a true mean of zero."""

    count: int
    mean: float | None = None
    low: float | None = None
    high: float | None = None
    p: float | None = None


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
    variance, freedom = values[known].var(ddof=1) / count, count - 1.0
    if by_topic is not None and (topics := by_topic.shape[1]) > 1 and by_topic[known].any():
        parts = by_topic[known] * np.sqrt(topics / (topics - 1))
        of_topics, of_noise = np.square(parts.mean(axis=0)).sum(), parts.var(axis=0, ddof=1).sum() / count
        spread = variance**2 / freedom + (of_topics**2 + of_noise**2 / freedom) / (topics - 1)
        variance = max(variance + of_topics - of_noise, variance, of_topics)
        freedom = variance**2 / spread
    if variance == 0:
        return Interval(count, mean, mean, mean, float(mean == 0))
    error = float(np.sqrt(variance))
    margin = float(t_quantile(freedom)) * error
    return Interval(count, mean, mean - margin, mean + margin, float(2 * stdtr(freedom, -abs(mean) / error)))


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
