"""Merges that blend a click score into a base merge, and the two simplest of them, which count clicks."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field

from metasearch_agents.core.compute import Floats
from metasearch_agents.core.pairs import PairTable
from metasearch_agents.core.parameters import Share
from metasearch_agents.core.registry import OneOf, Spec, register
from metasearch_agents.messages.pages import Feedback
from metasearch_agents.messages.pool import Pool
from metasearch_sim.broker.context import Context
from metasearch_sim.fusion.merge import Contributions, Merge

_TIE_BREAK = 1e-9


@register("merge", "popularity")
class ClickBlend(Merge):
    """Lifts the results most clicked for the query, wherever they stood: (1-b)·Object + b·clicks/max clicks.

    Object is the base merge's score over its maximum. At b = 1 it still breaks the ties in the clicks. Any other tie
    goes to the smaller document id. A subclass may say something else of the clicks, in `click_scores`.
    """

    class Params(Spec):
        b: Share = Field(0.3, description="Weight of the clicks; at 1 the base merge only breaks ties.")
        base: Annotated[Any, OneOf("merge", "rrf")] = Field("rrf", description="The merge that gives Object.")

    context: Context
    learns = True

    def setup(self) -> None:
        super().setup()
        self.base: Merge = self.part("merge", self.params.base)

    def click_scores(self, pool: Pool) -> Floats:
        """Return what the clicks say of each entry."""
        return self.context.clicks.get(pool.queries, pool.docs)[:, 0]

    def terms(self, pool: Pool) -> tuple[float, Floats]:
        """Return the weight of Object, and what the clicks add to each entry's score."""
        return 1 - self.params.b, self.params.b * pool.scaled(self.click_scores(pool))

    def scores(self, pool: Pool) -> Floats:
        weight, clicks = self.terms(pool)
        return max(weight, _TIE_BREAK) * pool.scaled(self.base.checked_scores(pool)) + clicks

    def contributions(self, pool: Pool) -> Contributions:
        weight, clicks = self.terms(pool)
        return self.base.scaled_contributions(pool).times(max(weight, _TIE_BREAK)).plus("clicks", clicks)


@register("merge", "propensity-weighted")
class PropensityWeighted(ClickBlend):
    """As `popularity`, but a click counts 1 / the assumed chance that its rank was examined.

    The weights remove the bias of rank only among results that get shown. Ties go to the base merge, and then
    to the smaller document id.

    Source: Joachims, Swaminathan and Schnabel, “Unbiased learning-to-rank with biased feedback”, WSDM 2017.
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
