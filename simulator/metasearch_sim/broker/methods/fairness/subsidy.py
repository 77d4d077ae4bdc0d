"""A subsidy of exposure, to keep publishers from leaving (after Mladenov et al., 2020; the rule is ours)."""

from typing import Literal

import numpy as np
from pydantic import Field

from metasearch_agents.core.compute import Floats
from metasearch_agents.core.registry import register
from metasearch_agents.messages.pages import Feedback
from metasearch_sim.broker.methods.fairness.boost import PublisherBoost


@register("personaliser", "subsidy")
class Subsidy(PublisherBoost):
    """Lifts the publishers whose exposure is below a floor, by a step more each day until it is not.

    A publisher above the floor loses a step of its lift each day, and no lift is above 1. In the control, the exposure
    that the needy lacked on the first day is handed out by lot, on top of what its winners had that day.
    """

    class Params(PublisherBoost.Params):
        floor: float = Field(0.5, ge=0, description="The day's exposure that is aimed at; an equal share is 1.")
        step: float = Field(0.05, ge=0, le=1, description="How much a lift changes in a day.")
        to: Literal["needy", "random"] = Field(
            "needy", description="Who gets the lifts: those below the floor or, as a control, others by lot."
        )

    def setup(self) -> None:
        super().setup()
        self._targets: Floats | None = None

    def learn(self, feedback: Feedback) -> None:
        exposure = feedback.exposure(self.context.owners, self.publishers)
        if exposure.any():
            shares, step = exposure / exposure.mean(), self.params.step
            if self._targets is None:
                self._targets = self._choose_targets(shares)
            self.boosts[:-1] = (self.boosts[:-1] + np.where(shares < self._targets, step, -step)).clip(0, 1)

    def _choose_targets(self, shares: Floats) -> Floats:
        """Return the exposure that is aimed at for each publisher, given the first day's."""
        if self.params.to == "needy":
            return np.full(self.publishers, self.params.floor)
        lot = self.context.draws.stream("subsidy").permutation(self.publishers)
        extra = self.params.floor - shares[lot]
        return np.where(extra > 0, shares + extra, 0)
