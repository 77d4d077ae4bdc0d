"""The uncertainty of fitted numbers."""

import numpy as np
from numpy.typing import ArrayLike

from metasearch_agents.core.compute import Floats

_Z = 1.96


def around(values: ArrayLike, errors: ArrayLike, within: tuple[float, float] = (0, 1)) -> Floats:
    """Return three rows: some values, and the low and the high ends of their 95% intervals, all `within` bounds.

    The error of a chance shrinks as its estimate nears 0 or 1, so one that came out too near would look certain. Its
    interval therefore also covers Wilson's, for the number of trials that would give that error.
    """
    value, error = np.atleast_1d(values), np.atleast_1d(errors)
    low, high = value - _Z * error, value + _Z * error
    if within == (0, 1):
        chance = value.clip(0, 1)
        variance = chance * (1 - chance)
        weight = (_Z * error) ** 2 / np.maximum(variance, error)  # with no success, the error is that of one
        middle, reach = chance + weight / 2, np.sqrt(weight * variance + weight**2 / 4)
        low, high = np.minimum(low, (middle - reach) / (1 + weight)), np.maximum(high, (middle + reach) / (1 + weight))
    return np.clip([value, low, high], *within)


def ratio(totals: ArrayLike, counts: ArrayLike = 1.0) -> tuple[float, float]:
    """Return the ratio of two sums over independent rows, and its standard error, which is never quite 0."""
    totals, counts = np.broadcast_arrays(np.asarray(totals, float), np.asarray(counts, float))
    value = totals.sum() / counts.sum()
    return value, np.sqrt(((totals - value * counts) ** 2).sum() + 1) / counts.sum()
