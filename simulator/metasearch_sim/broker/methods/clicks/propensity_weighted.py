"""Inverse propensity weighting of clicks.

Source: Joachims, Swaminathan and Schnabel, “Unbiased learning-to-rank with biased feedback”, WSDM 2017.
"""

from typing import Annotated

import numpy as np
from pydantic import Field

from metasearch_agents.core.compute import Floats
from metasearch_agents.core.pairs import PairTable
from metasearch_agents.core.registry import register
from metasearch_agents.messages.pages import Feedback
from metasearch_agents.messages.pool import Pool
from metasearch_sim.broker.methods.clicks.blend import ClickBlend


@register("merge", "propensity-weighted")
class PropensityWeighted(ClickBlend):
    """As `popularity`, but a click counts 1 / the assumed chance that its rank was examined.

    The weights remove the bias of rank only among results that get shown. Ties go to the base merge, and then
    to the smaller document id.
    """

    class Params(ClickBlend.Params):
        propensities: list[Annotated[float, Field(ge=1e-6, le=1)]] = Field(
            [1.0], min_length=1, description="Assumed chances for the first ranks; then they fall as 1/rank."
        )

    def setup(self) -> None:
        super().setup()
        self._clicks = PairTable()

    def click_scores(self, pool: Pool) -> Floats:
        return self._clicks.get(pool.queries, pool.docs)[:, 0]

    def learn(self, feedback: Feedback) -> None:
        rows, places = feedback.results.clicked
        ranks, given = feedback.offsets[rows] + places + 1, np.array(self.params.propensities)
        nearest = np.minimum(ranks, len(given))
        weights = ranks / (given[nearest - 1] * nearest)
        self._clicks.add(feedback.queries[rows], feedback.results.docs[rows, places], weights[:, None])
