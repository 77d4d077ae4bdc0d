"""Exploration: ε-greedy, place by place."""

import numpy as np
from pydantic import Field

from metasearch_agents.core.compute import Floats, Ints, kernel
from metasearch_agents.core.parameters import Share
from metasearch_agents.core.registry import Spec, register
from metasearch_sim.broker.methods.mitigations.reorder import Reorderer
from metasearch_sim.broker.stages import Candidates


@register("personaliser", "explore")
class Explore(Reorderer):
    """Gives each place on the page, with the chance `rate`, to a random candidate, not the best one left.

    The draws are keyed by the day, the account and the place. Ties keep the merged order.
    """

    class Params(Spec):
        rate: Share = Field(0.1, description="Chance that a place goes to a random candidate.")

    def idle(self) -> bool:
        return not self.params.rate

    def choose(self, candidates: Candidates, left: Floats, page: Ints) -> None:
        draws = self.context.by_account(self.context.draws.stream("explore", candidates.step))
        # Below the rate, a uniform over the rate is uniform again, and says which candidate.
        chances = draws.uniform(candidates.accounts, page.shape[1]) / self.params.rate
        _explore(left, np.sort(left, axis=1), candidates.ranking.sizes[candidates.rows], chances, page)


@kernel
def _explore(left: Floats, ascending: Floats, sizes: Ints, chances: Floats, page: Ints) -> None:
    """Fill `page`, giving each place to a random candidate if its chance is below 1, and else to the best left."""
    for i, size in enumerate(sizes):
        own, highest = left[i], left.shape[1]
        for place in range(min(page.shape[1], size)):
            chosen = size
            if chances[i, place] < 1:
                chosen, skip = 0, int(chances[i, place] * (size - place))
                while skip or own[chosen] == -np.inf:
                    skip -= own[chosen] != -np.inf
                    chosen += 1
            while chosen == size:  # again, if that score's holder was drawn before
                chosen, highest = 0, highest - 1
                while chosen < size and own[chosen] != ascending[i, highest]:
                    chosen += 1
            page[i, place], own[chosen] = chosen, -np.inf
