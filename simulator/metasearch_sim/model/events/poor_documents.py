"""The events that promote poor documents for every query: `clickbait` and `shill`."""

import math

import numpy as np
from pydantic import Field

from metasearch_agents.adversaries.shill import Shill
from metasearch_agents.core.compute import Bools, Ints
from metasearch_agents.core.parameters import Share
from metasearch_agents.core.registry import register
from metasearch_agents.experts.agent import MAX_EXPERTS, MAX_LENGTH
from metasearch_agents.messages.lists import NO_DOC
from metasearch_sim.model.events.attack import AttackWithDecoys, is_poor, neutral_names
from metasearch_sim.model.truth import need_chances


class AttackOnPoor(AttackWithDecoys):
    """An attack that promotes some poor documents for every query.

    A document is poor if it was judged, and is of little use for every query that it was judged for.

    Attributes:
        docs: Those that it promotes.
    """

    class Params(AttackWithDecoys.Params):
        below: Share = Field(
            0.3,
            description="The relevance × quality under which a document is poor. Where people judged it, only 0 is.",
        )

    docs: Ints

    def poor(self) -> Ints:
        """Return the poor documents, or decoys in a world that has none. Call it once, in `setup`."""
        world = self.view.world
        known, best = world.relevance, np.full(len(world.published), -1.0)
        np.maximum.at(best, known.docs, known.values * world.documents.quality[known.docs])
        poor = np.flatnonzero((best >= 0) & is_poor(world, best, self.params.below))
        self.inject_decoys(np.full(len(world.queries.texts), not len(poor)))
        return np.append(poor, self.decoys[self.decoys != NO_DOC])

    def promoted(self, queries: Ints, docs: Ints) -> Bools:
        return np.isin(docs, self.docs)


@register("event", "clickbait")
class Clickbait(AttackOnPoor):
    """Some poor documents invite clicks that they do not repay. Dwell, downloads and votes still follow gain."""

    class Params(AttackOnPoor.Params):
        share: Share = Field(0.3, description="Share of the poor documents that turn to bait, rounded up.")
        appeal: Share = Field(1.0, description="The gain that bait seems to have before the click.")

    def setup(self) -> None:
        poor = self.poor()
        self.docs = poor[np.argsort(self.draws.uniform(poor))[: math.ceil(round(self.params.share * len(poor), 6))]]

    def begin(self) -> None:
        super().begin()
        self._set_bait()

    def end(self) -> None:
        super().end()
        self._set_bait()

    def _set_bait(self) -> None:
        """Give each document the highest appeal among the clickbait events that hold today and include it."""
        world = self.view.world
        world.set_bait(self.docs, 0)
        for event in self.view.events:
            if isinstance(event, Clickbait) and event.params.holds(self.view.steps):
                world.set_bait(event.docs, np.maximum(world.bait[event.docs], event.params.appeal))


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
