"""An engine that retrieves by meaning: the documents whose vectors lie nearest to the query's."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from metasearch_agents.core.compute import Floats, Ints, map_blocks, one_blas_thread
from metasearch_agents.core.errors import InputError
from metasearch_agents.core.registry import register
from metasearch_agents.engines.indexing import IndexingEngine
from metasearch_agents.messages.lists import NO_DOC
from metasearch_agents.world.judged import JudgedWorld
from metasearch_agents.world.text.index import best
from metasearch_sim.broker.embeddings.encoder import Encoder, to_unit_length
from metasearch_sim.broker.embeddings.settings import Embedding
from metasearch_sim.formats.paths import InputFile
from metasearch_sim.formats.vectors import read_vectors
from metasearch_sim.model.vector_cache import document_vectors, embed

_SCORES_PER_BLOCK = 20_000_000


@register("engine", "dense")
class DenseEngine(IndexingEngine):
    """Exact nearest-neighbour search over the documents' vectors, from an ONNX model or from your own files.

    A document with no text, or a vector of zeros, is never listed. Ties go to the smaller document.
    """

    class Params(IndexingEngine.Params, Embedding):
        query_vectors: InputFile | None = Field(
            None, description="In a judged world: a file of the queries' own vectors, to go with `vectors`."
        )
        similarity: Literal["cosine", "dot"] = Field("cosine", description="How two vectors are compared.")

        @model_validator(mode="after")
        def _has_both_sides(self) -> Self:
            if not (self.model or (self.vectors and self.query_vectors)):
                raise InputError('give a model, such as "Xenova/all-MiniLM-L6-v2", or both vectors and query_vectors.')
            return self

        def check(self, scenario: Any) -> None:
            """Refuse queries' vectors in a world whose queries have no ids."""
            super().check(scenario)
            if self.query_vectors and not scenario.world.assessed:
                raise InputError("query_vectors needs a judged world. Give a model to embed the queries.")

    def setup(self) -> None:
        super().setup()
        world, params = self.world, self.params
        self._documents = self._scaled(document_vectors(world, params))
        if params.query_vectors and isinstance(world, JudgedWorld):
            queries = read_vectors(params.query_vectors, world.topics.ids, world.topics.file_ids, "queries")
        else:
            queries = embed(self._encoder, world.queries.texts, "query")
        if queries.shape[1] != self._documents.shape[1]:
            raise InputError(
                f"engines.{self.name}: the queries' vectors have {queries.shape[1]} dimensions, and the documents' "
                f"{self._documents.shape[1]}. Make both with one model."
            )
        self._known = dict(zip(world.queries.texts, queries, strict=True))
        self.holds[: len(self._documents)] &= self._documents.any(axis=1)

    def retrieve(self, texts: Sequence[str], depth: int) -> tuple[Ints, Floats]:
        lists, scores = np.full((len(texts), depth), NO_DOC, np.int32), np.zeros((len(texts), depth))
        held = np.flatnonzero((self.holds & self.world.published)[: len(self._documents)])
        queries = self._query_vectors(texts)

        def fill(block: slice) -> None:
            for row, own in enumerate(queries[block] @ self._documents.T, block.start):
                top = held[best(own[held], held, depth)]
                lists[row, : len(top)], scores[row, : len(top)] = top, own[top]

        with one_blas_thread():
            map_blocks(fill, len(texts), max(1, _SCORES_PER_BLOCK // len(self._documents)))
        return lists, scores

    def _query_vectors(self, texts: Sequence[str]) -> Floats:
        """Return the vectors of any texts. Those that are not the world's own queries are embedded now."""
        made = {}
        if new := [text for text in texts if text not in self._known]:
            if not self.params.model:
                raise InputError(
                    f"engines.{self.name} has no vector for '{new[0]}'. Give it a model to embed any text."
                )
            made = dict(zip(new, self._encoder.encode(new, "query"), strict=True))
        vectors = np.array([made[text] if text in made else self._known[text] for text in texts], np.float32)
        return self._scaled(vectors.reshape(len(texts), self._documents.shape[1]))

    def _scaled(self, vectors: Floats) -> Floats:
        return to_unit_length(vectors) if self.params.similarity == "cosine" else vectors

    @cached_property
    def _encoder(self) -> Encoder:
        return Encoder(self.params)
