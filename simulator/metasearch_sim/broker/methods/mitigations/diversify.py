"""Diversification by maximal marginal relevance.

Source: Carbonell and Goldstein, “The use of MMR, diversity-based reranking for reordering documents and producing
summaries”, SIGIR 1998.
"""

import numpy as np
from pydantic import Field

from metasearch_agents.core.compute import Floats, Ints, kernel
from metasearch_agents.core.parameters import Share
from metasearch_agents.core.registry import Spec, register
from metasearch_sim.broker.methods.mitigations.reorder import Reorderer
from metasearch_sim.broker.stages import Candidates


@register("personaliser", "diversify")
class Diversify(Reorderer):
    """Gives each place to the result with the largest (1-weight)·score - weight·likeness to those above it.

    Likeness is the largest Wu-Palmer similarity between its category and that of a result already placed.
    Ties keep the merged order.
    """

    class Params(Spec):
        weight: Share = Field(0.3, description="Weight of being unlike the results above; 0 changes nothing.")

    def setup(self) -> None:
        self._similarity = self.context.taxonomy.similarity()

    def idle(self) -> bool:
        return not self.params.weight

    def choose(self, candidates: Candidates, left: Floats, page: Ints) -> None:
        _diversify(left, candidates.categories, self._similarity, np.float32(self.params.weight), page)


@kernel
def _diversify(left: Floats, categories: Ints, similarity: Floats, weight: np.float32, page: Ints) -> None:
    likeness, keep = np.empty(left.shape[1], np.float32), np.float32(1) - weight
    for i in range(len(left)):
        likeness[:] = 0
        for place in range(page.shape[1]):
            chosen, best = -1, np.float32(-np.inf)
            for slot in range(left.shape[1]):
                value = keep * left[i, slot] - weight * likeness[slot]  # -inf or NaN once taken
                if value > best:
                    chosen, best = slot, value
            if chosen < 0:
                break
            page[i, place], left[i, chosen] = chosen, -np.inf
            like = similarity[categories[i, chosen]]
            for slot in range(left.shape[1]):
                likeness[slot] = max(likeness[slot], like[np.uint32(categories[i, slot])])
