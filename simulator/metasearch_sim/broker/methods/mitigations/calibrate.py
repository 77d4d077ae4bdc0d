"""Calibration of a page to the user's learned interests.

Source: Steck, “Calibrated recommendations”, RecSys 2018.
"""

import numpy as np
from pydantic import Field

from metasearch_agents.core.compute import Floats, Ints, kernel
from metasearch_agents.core.parameters import Share
from metasearch_agents.core.registry import Spec, register
from metasearch_sim.broker.methods.mitigations.reorder import Reorderer
from metasearch_sim.broker.stages import Candidates

_SMOOTHING = 0.01


@register("personaliser", "calibrate")
class Calibrate(Reorderer):
    """Fills the page greedily for the largest (1-weight)·Σ scores - weight·KL(learned shares ‖ page's).

    The page's shares are mixed with 1% of the learned ones, which keeps the divergence finite. An empty tree
    is uniform. Ties keep the merged order.
    """

    class Params(Spec):
        weight: Share = Field(0.5, description="Weight of matching the learned shares; 0 changes nothing.")

    def idle(self) -> bool:
        return not self.params.weight

    def choose(self, candidates: Candidates, left: Floats, page: Ints) -> None:
        shares = self.context.trees.shares(candidates.accounts)
        _calibrate(left, candidates.categories, shares, float(self.params.weight), page)


@kernel
def _calibrate(left: Floats, categories: Ints, shares: Floats, weight: float, page: Ints) -> None:
    """Fill `page` greedily. A result changes only its own category's term of the divergence, so that is compared."""
    counts, relief = np.zeros(shares.shape[1]), np.zeros(shares.shape[1])
    known_at, turn = np.zeros(shares.shape[1], np.int64), 0
    for i in range(len(left)):
        counts[:] = 0
        for place in range(page.shape[1]):
            chosen, best, turn = -1, -np.inf, turn + 1
            for slot in range(left.shape[1]):
                category = np.uint32(categories[i, slot])
                if known_at[category] != turn:
                    known_at[category], relief[category] = (turn, _relief(shares[i, category], counts[category], place))
                value = (1 - weight) * left[i, slot] + weight * relief[category]  # -inf or NaN once taken
                if value > best:
                    chosen, best = slot, value
            if chosen < 0:
                break
            page[i, place], left[i, chosen] = chosen, -np.inf
            counts[categories[i, chosen]] += 1


@kernel
def _relief(share: float, count: float, placed: int) -> float:
    """Return how far the divergence falls if the next place goes to a category with `count` results."""
    one = (1 - _SMOOTHING) / (placed + 1)
    return share * np.log(1 + one / (one * count + _SMOOTHING * share)) if share > 0 else 0.0
