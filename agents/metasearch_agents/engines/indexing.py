"""What the engines that search the world's real text have in common."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from pydantic import Field

from metasearch_agents.core.compute import Floats, Ints
from metasearch_agents.core.errors import InputError
from metasearch_agents.core.parameters import Category, Share
from metasearch_agents.engines.agent import EngineAgent
from metasearch_agents.messages.lists import NO_DOC
from metasearch_agents.world.judged import JudgedWorld
from metasearch_agents.world.text.collection import TextWorld

_PARTIAL_COVERAGE = 0.7


class IndexingEngine(EngineAgent):
    """An engine that indexes all of the documents' text, or a random part of it, and so can answer any query.

    Attributes:
        holds: Which documents are in its index, once they are published.
    """

    class Params(EngineAgent.Params):
        coverage: Share | None = Field(
            None,
            description="Chance that a document is in this engine's index. "
            f"Left out: 1 in a judged world, and {_PARTIAL_COVERAGE} in a corpus world.",
        )
        speciality: Category | None = Field(None, description="Index only this branch of the taxonomy.")

        def check(self, scenario: Any) -> None:
            """Refuse a world that has no text to search."""
            if not scenario.world.has_text:
                raise InputError(
                    f"a {self.kind} engine needs real text. Use a judged or corpus world, or another kind."
                )

    world: TextWorld

    def setup(self) -> None:
        categories, tree, coverage = self.world.documents.categories, self.world.taxonomy, self.params.coverage
        if coverage is None:
            coverage = 1 if self.world.assessed else _PARTIAL_COVERAGE
        self.holds = self.draws.stream("coverage").uniform(len(categories)) < coverage
        if self.params.speciality:
            self.holds &= tree.branch(tree.find(self.params.speciality))[categories]

    def retrieve(self, texts: Sequence[str], depth: int) -> tuple[Ints, Floats]:
        """Return the (texts, depth) documents and scores for any query texts, best first."""
        raise NotImplementedError

    def rank(self, depth: int) -> tuple[Ints, Floats]:
        """Return the lists without any document that is the query itself, as in BEIR."""
        if not isinstance(self.world, JudgedWorld) or (self.world.topics.copies == NO_DOC).all():
            return self.retrieve(self.world.queries.texts, depth)
        docs, scores = self.retrieve(self.world.queries.texts, depth + 1)
        kept = np.argsort(docs == self.world.topics.copies[:, None], axis=1, kind="stable")[:, :depth]
        return np.take_along_axis(docs, kept, axis=1), np.take_along_axis(scores, kept, axis=1)
