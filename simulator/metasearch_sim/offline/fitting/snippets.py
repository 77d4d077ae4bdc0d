"""The likelihood of clicks when attractiveness is sigmoid(b + sigma·u), and each pair has a fixed, unknown u."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from metasearch_agents.core.compute import Bools, Floats, Ints, kernel

_GRIDS = {3: 17, 40: 49, 2_000: 161, np.inf: 641}
"""How many values of u to sum over, for a pair seen up to so many times. More views make a narrower peak."""

_SAFE_FACTORS = 14
"""So many chances can be multiplied without underflow. Logarithms, which are slow, are taken only beyond that."""

_VALUES = np.concatenate([np.linspace(-4.8, 4.8, size) for size in _GRIDS.values()])
_MOST_VIEWS, _EDGES = np.array([*_GRIDS]), np.cumsum([0, *_GRIDS.values()])
_WEIGHTS = np.concatenate([each / each.sum() for each in np.split(np.exp(-(_VALUES**2) / 2), _EDGES[1:-1])])


@dataclass(frozen=True)
class MarginalLikelihood:
    """The log-likelihood of some clicks, with its derivatives for each row of like results.

    Attributes:
        attractiveness: The expected attractiveness of a row's results, given their pair's clicks on every other page.
        u: The mean and the standard deviation of u, given all the clicks, with a row for each pair.
    """

    value: float
    by_examination: Floats
    by_logit: Floats
    by_sigma: Floats
    attractiveness: Floats
    u: Floats


def likelihood(
    starts: Ints, counts: Ints, clicks: Bools, examined: Floats, levels: Ints, logits: Floats, sigma: float
) -> MarginalLikelihood:
    """Return the likelihood of some results, with u summed out.

    Args:
        starts: The rows are sorted by pair, and pair `p` has `starts[p]:starts[p + 1]`.
        counts: How many like results each row stands for.
        clicks: Whether they were clicked.
        examined: The chance that they were examined, given the clicks above them.
        levels: The place of their b in `logits`.
    """
    chances = expit(logits[:, None] + sigma * _VALUES).clip(1e-12, 1 - 1e-12)
    bases, slopes = np.where(clicks, 0.0, 1.0), np.where(clicks, examined, -examined)
    value, means, u = _sum_out(starts, counts, bases, slopes, chances, levels)
    others, expected, steep, spread = means
    by_examination = np.where(clicks, expected, -expected) * counts
    return MarginalLikelihood(
        value, by_examination, slopes * counts * steep, slopes * counts * spread, expected / others, u
    )


@kernel
def _sum_out(
    starts: Ints, counts: Ints, bases: Floats, slopes: Floats, chances: Floats, levels: Ints
) -> tuple[float, Floats, Floats]:
    """Return the log-likelihood, four sums for each row, and each pair's mean and standard deviation of u.

    What happened to a result has the chance base + slope × a, where a is its attractiveness. The sums are of 1, a,
    a(1 - a) and a(1 - a)u, under its pair's posterior over u with that chance divided out.
    """
    total, sums, moments = 0.0, np.empty((4, len(counts))), np.empty((len(starts) - 1, 2))
    room = np.empty((2, len(_VALUES)))
    for pair in range(len(moments)):
        views = counts[starts[pair] : starts[pair + 1]].sum()
        grid = np.searchsorted(_MOST_VIEWS, views)
        first, size = _EDGES[grid], _EDGES[grid + 1] - _EDGES[grid]
        values, posterior, logs = _VALUES[first : first + size], room[0, :size], room[1, :size]
        for node in range(size):
            posterior[node], logs[node] = _WEIGHTS[first + node], 0.0
        factors = 0
        for row in range(starts[pair], starts[pair + 1]):
            chance, base, slope = chances[levels[row], first:], bases[row], slopes[row]
            if counts[row] > _SAFE_FACTORS:
                for node in range(size):
                    logs[node] += counts[row] * np.log(base + slope * chance[node])
                continue
            for _ in range(counts[row]):
                for node in range(size):
                    posterior[node] *= base + slope * chance[node]
                factors += 1
                if factors % _SAFE_FACTORS == 0:
                    for node in range(size):
                        logs[node], posterior[node] = logs[node] + np.log(posterior[node]), 1.0
        if views >= _SAFE_FACTORS:
            peak = np.max(logs)
            total += peak
            posterior *= np.exp(logs - peak)
        mass = posterior.sum()
        total += np.log(mass)
        posterior /= mass
        for row in range(starts[pair], starts[pair + 1]):
            chance, base, slope = chances[levels[row], first:], bases[row], slopes[row]
            others = expected = steep = spread = 0.0
            for node in range(size):
                without = posterior[node] / (base + slope * chance[node])
                change = without * chance[node] * (1 - chance[node])
                others, expected = others + without, expected + without * chance[node]
                steep, spread = steep + change, spread + change * values[node]
            sums[:, row] = others, expected, steep, spread
        mean = square = 0.0
        for node in range(size):
            mean, square = mean + posterior[node] * values[node], square + posterior[node] * values[node] ** 2
        moments[pair] = mean, np.sqrt(max(square - mean**2, 0))
    return total, sums, moments
