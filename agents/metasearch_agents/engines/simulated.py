"""An engine that sees relevance and quality through noise."""

from functools import partial
from typing import Annotated

import numpy as np
from pydantic import Field

from metasearch_agents.core.assumptions import Plausible
from metasearch_agents.core.compute import Bools, Floats, Ints, kernel
from metasearch_agents.core.draws import Draws
from metasearch_agents.core.memo import MOST_BYTES, remembered
from metasearch_agents.core.parameters import Category, Share
from metasearch_agents.core.registry import register
from metasearch_agents.engines.agent import EngineAgent
from metasearch_agents.messages.lists import NO_DOC

_BYTES_PER_PLACE = 12
_FEW_VERSIONS = 1
"""In a world that has changed more often than this, the noise is worth the memory that keeping it takes."""


@register("engine", "simulated")
class SimulatedEngine(EngineAgent):
    """Ranks a query's candidates in its own part of the corpus by relevance × quality, plus noise.

    The noise is normal and fixed for each query and document. It cannot see the intent behind a query.
    """

    scores_are_gains = True

    class Params(EngineAgent.Params):
        coverage: Share = Field(0.6, description="Share of the documents that it indexes.")
        noise: Annotated[float, Plausible(0.15, 0.6)] = Field(
            0.3, ge=0, le=1000, description="Standard deviation of the noise in its scores."
        )
        shared: Annotated[Share, Plausible(0, 0.7)] = Field(
            0.3, description="Share of the noise's variance that all engines have in common."
        )
        variety: float = Field(
            1.5, ge=1, le=100, description="With count above 1, noise runs from noise ÷ variety to noise × variety."
        )
        speciality: Category | None = Field(None, description="The branch that it concentrates on.")
        specialists: bool = Field(False, description="Give each of the `count` engines a branch of its own.")
        outside: Share = Field(0.2, description="A specialist's coverage outside its branch, relative to inside.")

    def setup(self) -> None:
        self._noise: Floats | None = None

    def rank(self, depth: int) -> tuple[Ints, Floats]:
        world, known, params, indexed = self.world, self.world.relevance, self.params, self._indexed()
        noise = params.noise * params.variety ** (2 * self.number / (params.count - 1) - 1 if params.count > 1 else 0)
        streams = self.model.draws.stream("shared noise"), self.draws.stream("noise")
        errors, shape = partial(_errors, *streams, noise, params.shared), (len(world.queries.texts), depth)

        def lists() -> tuple[Ints, Floats]:
            rows = np.flatnonzero(indexed.take(known.docs))
            queries, docs = known.queries.take(rows), known.docs.take(rows)
            error = errors(queries, docs) if self._noise is None else self._noise.take(rows)
            scores = known.values.take(rows) * world.documents.quality.take(docs) + error
            return _best_per_query(queries, docs, scores, shape)

        if self._noise is None and world.version > _FEW_VERSIONS:
            self._noise = errors(known.queries, known.docs)
        size = _BYTES_PER_PLACE * shape[0] * depth + len(indexed)
        if self._noise is not None or size > MOST_BYTES:
            return lists()
        return remembered(lists, type(self), (world.digest, indexed[: world.genuine], errors.args, shape), size)

    def _indexed(self) -> Bools:
        world, params = self.world, self.params
        home = world.taxonomy.find(params.speciality) if params.speciality else 0
        if params.specialists:
            branches = world.taxonomy.divide(params.count, home)
            home = branches[self.number % len(branches)]
        coverage = params.coverage * np.where(world.taxonomy.branch(home), 1, params.outside)
        chances = self.draws.stream("coverage").uniform(len(world.published))
        return world.published & (chances < coverage[world.documents.categories])


def _errors(common: Draws, own: Draws, noise: float, shared: float, queries: Ints, docs: Ints) -> Floats:
    """Return normal errors with the deviation `noise`, of whose variance the share `shared` is from `common`."""
    return noise * (np.sqrt(shared) * common.normal(queries, docs) + np.sqrt(1 - shared) * own.normal(queries, docs))


@kernel
def _best_per_query(queries: Ints, docs: Ints, scores: Floats, shape: tuple[int, int]) -> tuple[Ints, Floats]:
    """Return the (queries, depth) best of some scored pairs, and their scores. Ties go to the smaller document."""
    lists, listed_scores = np.full(shape, NO_DOC, np.int32), np.zeros(shape)
    sizes, depth = np.zeros(len(lists), np.int32), lists.shape[1]
    for i, query in enumerate(queries):
        row, row_scores, place = lists[query], listed_scores[query], sizes[query]
        while place and (scores[i], row[place - 1]) > (row_scores[place - 1], docs[i]):
            if place < depth:
                row[place], row_scores[place] = row[place - 1], row_scores[place - 1]
            place -= 1
        if place < depth:
            row[place], row_scores[place] = docs[i], scores[i]
        sizes[query] = min(sizes[query] + 1, depth)
    return lists, listed_scores
