"""A subsidy of exposure, to keep publishers from leaving (after Mladenov et al., 2020; the rule is ours)."""

from typing import Literal

import numpy as np
from pydantic import Field

from metasearch_agents.core.registry import register
from metasearch_agents.messages.pages import Feedback
from metasearch_sim.methods.fairness.boost import PublisherBoost


@register("personaliser", "subsidy")
class Subsidy(PublisherBoost):
    """Lifts the publishers whose exposure is below a floor, by a step more each day until it is not.

    A publisher above the floor loses a step of its lift each day, and no lift is above 1.
    """

    class Params(PublisherBoost.Params):
        floor: float = Field(0.5, ge=0, description="The day's exposure that is aimed at; an equal share is 1.")
        step: float = Field(0.05, ge=0, le=1, description="How much a lift changes in a day.")
        to: Literal["needy", "random"] = Field(
            "needy", description="Who gets the lifts: those below the floor or, as a control, others by lot."
        )

    def setup(self) -> None:
        super().setup()
        self._lifts = np.zeros(self.publishers)
        self._lot = self.context.draws.stream("subsidy").permutation(self.publishers)

    def learn(self, feedback: Feedback) -> None:
        exposure, params = feedback.exposure(self.context.owners, self.publishers), self.params
        if exposure.any():
            needy = exposure < params.floor * exposure.mean()
            self._lifts = (self._lifts + np.where(needy, params.step, -params.step)).clip(0, 1)
            self.boosts[:-1] = self._lifts if params.to == "needy" else self._lifts[self._lot]
