"""An engine that really retrieves, from its own part of a real corpus."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from pydantic import Field

from metasearch_agents.core.compute import Floats, Ints
from metasearch_agents.core.errors import InputError
from metasearch_agents.core.parameters import Category, Share
from metasearch_agents.core.registry import register
from metasearch_agents.engines.agent import TextEngine
from metasearch_agents.messages.lists import NO_DOC
from metasearch_agents.world.text.index import best, sums_by_query
from metasearch_agents.world.text.truth import TextWorld

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_DELTA = 0.5
"""The lower bound that BM25L and BM25+ add, as in bm25s."""


@register("engine", "lexical")
class LexicalEngine(TextEngine):
    """BM25 over a random part of a corpus world's text.

    A document scores `Σ idf(t) × tf(t, d)` over the query's distinct terms, by bm25s's formulas. Frequencies
    and the mean length are those of the published documents in the engine's own part. Only documents that
    score above an empty one are listed, and ties go to the smaller document.

    Attributes:
        holds: Which documents are in its part.
    """

    class Params(TextEngine.Params):
        method: Literal["lucene", "robertson", "atire", "bm25l", "bm25+"] = Field(
            "lucene", description="The variant of BM25."
        )
        k1: float = Field(1.5, gt=0, le=100, description="How slowly repeats of a term stop counting.")
        b: Share = Field(0.75, description="How much a long document is marked down.")
        field: Literal["all", "title"] = Field("all", description="Search title and text, or the title alone.")
        coverage: Share = Field(0.7, description="Chance that a document is in this engine's index.")
        speciality: Category | None = Field(None, description="Index only this branch of the taxonomy.")

        def check(self, scenario: Any) -> None:
            """Refuse a world that has no text to search."""
            if scenario.world.kind != "corpus":
                raise InputError("a lexical engine needs real text. Use a corpus world, or another kind.")

    world: TextWorld

    def setup(self) -> None:
        self._index = self.world.index
        categories, tree = self.world.documents.categories, self.world.taxonomy
        self.holds = self.draws.stream("coverage").uniform(len(categories)) < self.params.coverage
        if self.params.speciality:
            self.holds &= tree.branch(tree.find(self.params.speciality))[categories]

    def retrieve(self, texts: Sequence[str], depth: int) -> tuple[Ints, Floats]:
        lists, scores = np.full((len(texts), depth), NO_DOC, np.int32), np.zeros((len(texts), depth))
        queries, terms = self._index.look_up(texts)
        weights, absent = self._weights(terms)
        floors = queries @ absent
        for row, (docs, sums) in enumerate(sums_by_query(queries, weights)):
            top = best(sums, docs, depth)
            lists[row, : len(top)], scores[row, : len(top)] = docs[top], sums[top] + floors[row]
        return lists, scores

    def _weights(self, terms: Ints) -> tuple["csr_array", Floats]:
        """Return what each term adds to a document that has it, beyond what it adds to any; and the latter.

        `bm25s.BM25.index` gives the same numbers, but loops over the documents in Python for every engine.
        """
        from bm25s.scoring import _select_idf_scorer, _select_tfc_scorer

        params, held = self.params, self.holds & self.world.published
        weights, lengths = self._index.counts[params.field][terms], self._index.lengths[params.field]
        weights.data *= held[weights.indices]
        weights.eliminate_zeros()
        frequencies, size = np.diff(weights.indptr), int(held.sum())
        if not weights.nnz:
            return weights, np.zeros(len(terms))
        idf_of, tf_of = _select_idf_scorer(params.method), _select_tfc_scorer(params.method)
        idf = np.array([idf_of(frequency, size) if frequency else 0.0 for frequency in frequencies.tolist()])
        mean = lengths[np.flatnonzero(held)].mean(dtype=float)
        absent = tf_of(0, mean, mean, params.k1, params.b, _DELTA)
        present = tf_of(weights.data, lengths[weights.indices], mean, params.k1, params.b, _DELTA)
        weights.data = np.repeat(idf, frequencies) * (present - absent)
        return weights, idf * absent
