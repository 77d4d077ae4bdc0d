"""What the personalisers that favour some publishers share."""

from typing import Any

import numpy as np

from metasearch_agents.core.compute import Floats
from metasearch_agents.core.errors import InputError
from metasearch_agents.core.registry import Spec
from metasearch_sim.broker.stages import Candidates, Personaliser


class PublisherBoost(Personaliser):
    """Adds to each result's score an amount for its publisher. Ties keep the merged order.

    Attributes:
        boosts: The amount for each publisher, and last a 0 for documents that have none.
    """

    class Params(Spec):
        def check(self, scenario: Any) -> None:
            if not any(spec.enabled and spec.count for spec in scenario.publishers.values()):
                raise InputError("there are no publishers to favour. Add a table such as [publishers.sites].")

    def setup(self) -> None:
        self.publishers = int(self.context.owners.max(initial=-1)) + 1
        self.boosts = np.zeros(self.publishers + 1, np.float32)

    def rescore(self, candidates: Candidates) -> Floats:
        return candidates.scores + self.boosts.take(self.context.owners.take(candidates.docs))
