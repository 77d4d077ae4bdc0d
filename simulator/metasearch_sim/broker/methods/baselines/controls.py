"""Two controls. What they gain is what a personaliser gains without knowing the user."""

from dataclasses import replace

import numpy as np

from metasearch_agents.core.compute import Floats
from metasearch_agents.core.registry import register
from metasearch_sim.broker.methods.baselines.blend import Blend
from metasearch_sim.broker.methods.interest_tree import InterestTree
from metasearch_sim.broker.stages import Candidates


@register("personaliser", "everyones-clicks")
class EveryonesClicks(Blend):
    """A control: lifts the results that all users together have clicked most for the query."""

    learns = True

    def preference(self, candidates: Candidates) -> Floats:
        return self.context.clicks.get(candidates.queries[:, None], candidates.docs)[..., 0]


@register("personaliser", "strangers-tree")
class StrangersTree(InterestTree):
    """A control: the interest tree, but each user is served by the tree of one other account, drawn at random."""

    def setup(self) -> None:
        accounts = np.arange(self.context.accounts, dtype=np.int32)
        circle = np.argsort(self.context.by_account(self.context.draws.stream("strangers")).uniform(accounts))
        self._stranger = np.empty_like(accounts)
        self._stranger[circle] = np.roll(circle, 1)

    def rescore(self, candidates: Candidates) -> Floats:
        return super().rescore(replace(candidates, accounts=self._stranger[candidates.accounts]))
