"""The `click-fraud` event."""

from typing import Any

import numpy as np
from pydantic import Field

from metasearch_agents.adversaries.botnet import Botnet, Tactics
from metasearch_agents.core.compute import Bools, Ints
from metasearch_agents.core.errors import InputError
from metasearch_agents.core.pairs import PairTable
from metasearch_agents.core.parameters import Share
from metasearch_agents.core.registry import register
from metasearch_sim.model.event import Budget, SearchSpace
from metasearch_sim.model.events.attack import AttackWithDecoys, is_poor
from metasearch_sim.model.scenario.schema import Scenario
from metasearch_sim.model.truth import best_gains


@register("event", "click-fraud")
class ClickFraud(AttackWithDecoys):
    """Bots search among the users, and click on worthless results to promote them."""

    class Params(Tactics, AttackWithDecoys.Params):
        adds_accounts = True
        below: Share = Field(
            0.1, description="The gain under which a judged result is worthless. In a TREC world, only 0 is."
        )

        def check(self, scenario: Scenario) -> None:
            if self.style == "spam" and not any(event.kind == "spam" for event in scenario.events.values()):
                raise InputError("the style 'spam' has nothing to click. Add an event of the kind 'spam'.")

    @classmethod
    def search_space(cls, budget: Budget, scenario: Scenario) -> SearchSpace:
        choices: dict[str, tuple[Any, ...]] = {
            "style": ("deep", "worthless", "low", "spam"),
            "camouflage": (False, True),
            "throwaway": (False, True),
            "sleepers": (None, 4),
            "targets": (None, 1, 3, 10),
            "below": (0.1, 0.3, 0.5),
            "rare": (1.0, 0.5),
            "focus": (1.0, 0.3),
            "stealth": (False, True),
        }
        return SearchSpace("bots", {"share": budget.bots}, choices)

    def setup(self) -> None:
        world, self._worthless = self.view.world, PairTable()
        lacking = np.zeros(len(world.queries.texts), bool)
        if self.params.style != "spam":
            known = world.relevance[is_poor(world, best_gains(world, world.needs), self.params.below)]
            self._worthless.insert(known.queries, known.docs)
            lacking = np.bincount(known.queries, minlength=len(lacking)) == 0
        self.inject_decoys(lacking)

    def prepare(self) -> None:
        self.botnet = Botnet(self.model, self.params, self.days, self.draws, self._wanted)
        self.model.visitors.append(self.botnet)

    def begin(self) -> None:
        super().begin()
        self.botnet.active, self.botnet.sleeping = True, False

    def end(self) -> None:
        super().end()
        self.botnet.active = False

    def promoted(self, queries: Ints, docs: Ints) -> Bools:
        return self.botnet.pushed.find(queries[:, None], docs) >= 0

    def _wanted(self, queries: Ints, docs: Ints) -> Bools:
        return (docs >= self.view.world.genuine) | (self._worthless.find(queries[:, None], docs) >= 0)
