"""An engine that really retrieves, by the words that a query and a document share."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np
from pydantic import AfterValidator, Field
from Stemmer import algorithms

from metasearch_agents.core.compute import Floats, Ints
from metasearch_agents.core.errors import unknown
from metasearch_agents.core.parameters import Share
from metasearch_agents.core.registry import register
from metasearch_agents.engines.indexing import IndexingEngine
from metasearch_agents.messages.lists import NO_DOC
from metasearch_agents.world.text.index import best, sums_by_query

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_DELTA = 0.5
"""The lower bound that BM25L and BM25+ add, as in bm25s."""


def _known_stemmer(name: str) -> str:
    if name not in (choices := ["auto", "none", *algorithms()]):
        raise unknown("stemmer", name, choices)
    return name


@register("engine", "lexical")
class LexicalEngine(IndexingEngine):
    """BM25 over the documents' text.

    A document scores `Σ idf(t) × tf(t, d)` over the query's terms, by bm25s's formulas. A term that the query repeats
    counts each time, but once in a corpus world, whose simulated relevance does so too. Frequencies and the
    mean length are those of the published documents that the engine holds. Only documents that score above an empty
    one are listed, and ties go to the smaller document.
    """

    class Params(IndexingEngine.Params):
        method: Literal["lucene", "robertson", "atire", "bm25l", "bm25+"] = Field(
            "lucene", description="The variant of BM25."
        )
        k1: float = Field(1.5, gt=0, le=100, description="How slowly repeats of a term stop counting.")
        b: Share = Field(0.75, description="How much a long document is marked down.")
        field: Literal["all", "title"] = Field("all", description="Search title and text, or the title alone.")
        stemmer: Annotated[str, AfterValidator(_known_stemmer)] | None = Field(
            None,
            description="A Snowball language; auto for the text's own; or none, which takes off English plurals "
            "alone. Left out: auto in a judged world, and none in a corpus world.",
        )

    def setup(self) -> None:
        super().setup()
        self._index = self.world.text.index(self.params.stemmer)

    def retrieve(self, texts: Sequence[str], depth: int) -> tuple[Ints, Floats]:
        lists, scores = np.full((len(texts), depth), NO_DOC, np.int32), np.zeros((len(texts), depth))
        queries, terms = self._index.look_up(texts)
        queries = queries if self.world.assessed else queries.sign()
        weights, absent = self._weights(terms)
        floors = queries @ absent
        for row, (docs, sums) in enumerate(sums_by_query(queries, weights)):
            top = best(sums, docs, depth)
            lists[row, : len(top)], scores[row, : len(top)] = docs[top], sums[top] + floors[row]
        return lists, scores

    def _weights(self, terms: Ints) -> tuple["csr_array", Floats]:
        """Return each term's extra weight in the documents that have it, and its weight in those that do not.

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
