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
_EDGES = np.cumsum([0, *_GRIDS.values()])
_WEIGHTS = np.concatenate([each / each.sum() for each in np.split(np.exp(-(_VALUES**2) / 2), _EDGES[1:-1])])


@dataclass(frozen=True)
class MarginalLikelihood:
    """The log-likelihood of some clicks, with its derivatives for each result.

    Attributes:
        attractiveness: The expected attractiveness of each result, given the clicks on its pair on every other page.
        u: The mean and the standard deviation of u, given all the clicks, with a row for each pair.
    """

    value: float
    by_examination: Floats
    by_logit: Floats
    by_sigma: Floats
    attractiveness: Floats
    u: Floats


def likelihood(
    starts: Ints, clicks: Bools, examined: Floats, levels: Ints, logits: Floats, sigma: float
) -> MarginalLikelihood:
    """Return the likelihood of some results, with u summed out.

    Args:
        starts: The results are sorted by pair, and pair `p` has `starts[p]:starts[p + 1]`. Like results that lie
            together are worked out once.
        clicks: Whether each result was clicked.
        examined: The chance that it was examined, given the clicks above it.
        levels: The place of its b in `logits`.
    """
    grids = np.searchsorted(list(_GRIDS), np.diff(starts))
    chances = expit(logits[:, None] + sigma * _VALUES).clip(1e-12, 1 - 1e-12)
    return MarginalLikelihood(*_sum_out(starts, grids, chances, levels, clicks, examined))


@kernel
def _sum_out(
    starts: Ints, grids: Ints, chances: Floats, levels: Ints, clicks: Bools, examined: Floats
) -> tuple[float, Floats, Floats, Floats, Floats, Floats]:
    """Return the fields of `MarginalLikelihood`: each pair's posterior over u comes first, and then means under it."""
    total, out, moments = 0.0, np.empty((4, len(clicks))), np.empty((len(grids), 2))
    room, runs = np.empty((2, len(_VALUES))), _runs(starts, levels, clicks, examined)
    for pair in range(len(grids)):
        first, size = _EDGES[grids[pair]], _EDGES[grids[pair] + 1] - _EDGES[grids[pair]]
        values, posterior, logs = _VALUES[first : first + size], room[0, :size], room[1, :size]
        for node in range(size):
            posterior[node], logs[node] = _WEIGHTS[first + node], 0.0
        factors = 0
        for row in range(starts[pair], starts[pair + 1]):
            chance, (base, slope) = chances[levels[row], first:], _outcome(clicks[row], examined[row])
            if runs[row] > _SAFE_FACTORS:
                for node in range(size):
                    logs[node] += runs[row] * np.log(base + slope * chance[node])
            for _ in range(runs[row] if runs[row] <= _SAFE_FACTORS else 0):
                for node in range(size):
                    posterior[node] *= base + slope * chance[node]
                factors += 1
                if factors % _SAFE_FACTORS == 0:
                    for node in range(size):
                        logs[node], posterior[node] = logs[node] + np.log(posterior[node]), 1.0
        if starts[pair + 1] - starts[pair] >= _SAFE_FACTORS:
            peak = np.max(logs)
            total += peak
            for node in range(size):
                posterior[node] *= np.exp(logs[node] - peak)
        mass = posterior.sum()
        total += np.log(mass)
        posterior /= mass
        others = expected = steep = spread = 0.0
        for row in range(starts[pair], starts[pair + 1]):
            chance, (base, slope) = chances[levels[row], first:], _outcome(clicks[row], examined[row])
            if runs[row]:
                others = expected = steep = spread = 0.0
                for node in range(size):
                    without = posterior[node] / (base + slope * chance[node])
                    change = without * chance[node] * (1 - chance[node])
                    others, expected = others + without, expected + without * chance[node]
                    steep, spread = steep + change, spread + change * values[node]
            out[0, row], out[1, row] = expected if clicks[row] else -expected, slope * steep
            out[2, row], out[3, row] = slope * spread, expected / others
        mean = square = 0.0
        for node in range(size):
            mean, square = mean + posterior[node] * values[node], square + posterior[node] * values[node] ** 2
        moments[pair, 0], moments[pair, 1] = mean, np.sqrt(max(square - mean**2, 0))
    return total, out[0], out[1], out[2], out[3], moments


@kernel
def _runs(starts: Ints, levels: Ints, clicks: Bools, examined: Floats) -> Ints:
    """Return the length of each run of like results in a pair at its first row, and 0 at its others."""
    runs = np.zeros(len(clicks), np.int32)
    for pair in range(len(starts) - 1):
        head = starts[pair]
        for row in range(head, starts[pair + 1]):
            if levels[row] != levels[head] or clicks[row] != clicks[head] or examined[row] != examined[head]:
                head = row
            runs[head] += 1
    return runs


@kernel
def _outcome(clicked: bool, examined: float) -> tuple[float, float]:
    """Return the chance of what happened to a result, as base + slope × attractiveness."""
    return (0.0, examined) if clicked else (1.0, -examined)
