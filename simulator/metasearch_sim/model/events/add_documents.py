"""The `add-documents` event."""

import math

import numpy as np
from pydantic import Field

from metasearch_agents.core.errors import InputError
from metasearch_agents.core.parameters import Category
from metasearch_agents.core.registry import register
from metasearch_sim.model.event import Event


@register("event", "add-documents")
class AddDocuments(Event):
    """A random part of the world's documents exists only from `start`, and is withdrawn at `stop`.

    They count among the world's documents, and no two events share one.
    """

    class Params(Event.Params):
        share: float = Field(0.1, gt=0, le=1, description="Share of the documents that are new, rounded down.")
        category: Category | None = Field(None, description="Take that share of this branch alone.")

    def prepare(self) -> None:
        world, params = self.view.world, self.params
        branch = world.taxonomy.branch(world.taxonomy.find(params.category) if params.category else 0)
        within = np.flatnonzero(branch[world.documents.categories[: world.genuine]])
        count, free = math.floor(params.share * len(within) + 1e-6), within[world.published[within]]
        if not 0 < count <= len(free):
            raise InputError(
                f"events.{self.name}: a share of {params.share} is {count:,} documents, but must be from 1 "
                f"to the {len(free):,} that no other event adds. Change the share or the category."
            )
        self.docs = free[np.argsort(self.draws.uniform(free))[:count]]
        self.end()

    def begin(self) -> None:
        self.view.world.publish(self.docs)

    def end(self) -> None:
        self.view.world.publish(self.docs, False)
