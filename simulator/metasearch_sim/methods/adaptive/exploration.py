"""How much of the bonus for doubtful results each query can afford."""

import numpy as np

from metasearch_agents.core.compute import Floats, Ints, kernel
from metasearch_agents.messages.pool import Pool

_HALVINGS = 6


def affordable(pool: Pool, gains: Floats, doubts: Floats, weights: Floats, budget: float, page: int) -> Floats:
    """Return each row's weight, halved until ranking by gain + weight × doubt costs little enough, or else 0.

    The cost is the share of the first page's expected DCG that is lost against ranking by `gains` alone. It may
    be at most `budget`.
    """
    weights, discounts = weights.copy(), 1 / np.log2(np.arange(page) + 2)
    pool.map_rows(lambda rows: _shrink(pool.starts[rows.start :], gains, doubts, weights[rows], budget, discounts))
    return weights


@kernel
def _shrink(starts: Ints, gains: Floats, doubts: Floats, weights: Floats, budget: float, discounts: Floats) -> None:
    top = np.empty((2, len(discounts) + 1))
    for row in range(len(weights)):
        if weights[row] > 0:
            own = slice(starts[row], starts[row + 1])
            least = (1 - budget) * _dcg(gains[own], doubts[own], 0.0, discounts, top)
            for _ in range(_HALVINGS):
                if _dcg(gains[own], doubts[own], weights[row], discounts, top) >= least:
                    break
                weights[row] /= 2
            else:
                weights[row] = 0


@kernel
def _dcg(gains: Floats, doubts: Floats, weight: float, discounts: Floats, top: Floats) -> float:
    """Return the expected DCG of the best page by gain + weight × doubt. `top` is room for its scores and gains."""
    page = len(discounts)
    top[0], top[1] = -np.inf, 0
    for entry in range(len(gains)):
        score, place = gains[entry] + weight * doubts[entry], page
        while place and score > top[0, place - 1]:
            top[0, place], top[1, place] = top[0, place - 1], top[1, place - 1]
            place -= 1
        top[0, place], top[1, place] = score, gains[entry]
    total = 0.0
    for place in range(page):
        total += top[1, place] * discounts[place]
    return total
