"""Personalisation by the interest tree.

Source: P-Search, “Wo de sousuo ting wo de” (My search listens to me), in Chinese.
"""

import numpy as np
from pydantic import Field

from metasearch_agents.core.compute import Floats, Ints, kernel
from metasearch_agents.core.parameters import Share
from metasearch_agents.core.registry import Spec, register
from metasearch_sim.broker.stages import Candidates, Personaliser


@register("personaliser", "interest-tree")
class InterestTree(Personaliser):
    """Lifts results from the categories a user has visited: (1-alpha)·I + alpha·J.

    I is the score so far. J is the sum of the user's node weights on the result's category path, without the
    root, over the user's largest such sum; it is 0 for an empty tree. Ties keep the merged order.
    """

    class Params(Spec):
        alpha: Share = Field(0.3, description="Weight of the user's interests; 0 changes nothing.")

    def rescore(self, candidates: Candidates) -> Floats:
        if not self.params.alpha:
            return candidates.scores
        return _blend(
            self.context.trees.stored,
            self.context.taxonomy.parent.view(np.uint32),
            candidates.accounts,
            candidates.ranking.categories.view(np.uint32),  # unsigned indices skip numba's wrap-around check
            candidates.rows,
            candidates.scores,
            np.float32(self.params.alpha),
        )


@kernel
def _blend(
    trees: Floats, parent: Ints, accounts: Ints, categories: Ints, rows: Ints, scores: Floats, alpha: np.float32
) -> Floats:
    out = np.empty(scores.shape, np.float32)
    sums = np.zeros(len(parent), np.float32)
    bits = sums.view(np.int32)  # floats that are not negative order as their bits do, and those compare in SIMD
    peak = np.zeros(1, np.int32)
    largest = peak.view(np.float32)
    keep = np.float32(1) - alpha
    for i, account in enumerate(accounts):
        tree, own = trees[account], categories[rows[i]]
        for node in range(1, len(parent)):
            sums[node] = sums[parent[node]] + tree[node]
        peak[0] = 0
        for node in range(len(parent)):
            peak[0] = max(peak[0], bits[node])
        weight = alpha / largest[0] if largest[0] else np.float32(0)
        for slot in range(len(own)):
            out[i, slot] = keep * scores[i, slot] + weight * sums[own[slot]]
    return out
