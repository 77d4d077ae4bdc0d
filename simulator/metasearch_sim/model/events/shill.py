"""The `shill` event."""

import numpy as np
from pydantic import Field

from metasearch_agents.adversaries.shill import Shill
from metasearch_agents.core.registry import register
from metasearch_agents.experts.agent import MAX_EXPERTS, MAX_LENGTH
from metasearch_sim.model.events.attack import AttackOnPoor, neutral_names
from metasearch_sim.model.truth import need_chances


@register("event", "shill")
class Shilling(AttackOnPoor):
    """Experts join who recommend the poor documents of the most popular queries. Only wish-lists are misled."""

    class Params(AttackOnPoor.Params):
        count: int = Field(3, ge=0, le=MAX_EXPERTS, description="How many shills join.")
        length: int = Field(200, ge=1, le=MAX_LENGTH, description="Documents on each one's wish-list.")

    def setup(self) -> None:
        world, poor = self.view.world, self.poor()
        asked = np.bincount(world.needs.queries, need_chances(world), len(world.queries.texts))
        demand = np.bincount(world.relevance.docs, asked[world.relevance.queries], len(world.published))
        order = np.lexsort((self.draws.uniform(poor), -demand[poor]))
        self.docs = poor[order[: self.params.count * self.params.length]]

    def prepare(self) -> None:
        names = neutral_names("expert", [expert.name for expert in self.view.experts], self.params.count)
        self.shills = [Shill(self.model, name, Shill.Params()) for name in names]
        self.view.experts.extend(self.shills)

    def begin(self) -> None:
        super().begin()
        for number, shill in enumerate(self.shills):
            shill.docs = self.docs[number :: len(self.shills)]

    def end(self) -> None:
        super().end()
        for shill in self.shills:
            shill.docs = self.docs[:0]
