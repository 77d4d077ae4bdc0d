"""How often each term occurs in each document: counted once, and shared by the truth and every engine."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import TypeAlias

import numpy as np
import polars as pl
import scipy  # which loads its `sparse` only once that is used

from metasearch_agents.core.compute import Floats, Ints, map_blocks
from metasearch_agents.world.text.words import fold, index_words, query_words, stem, stop_terms

Sparse: TypeAlias = "scipy.sparse.csr_array"

_CHARACTERS_PER_BATCH = 4_000_000


class TextIndex:
    """Term counts for a corpus.

    Attributes:
        stemmer: A Snowball language, or `none` to take off English plurals alone. `auto` becomes the text's language.
        numbers: Each term's row.
        counts: A (terms, documents) matrix for the `title`, and one for `all` the text.
        lengths: Each document's number of terms, for the same two.
    """

    def __init__(self, titles: Sequence[str], texts: Sequence[str], stemmer: str = "none") -> None:
        fields = _count_words(titles), _count_words(texts)
        uses = pl.concat(
            pl.DataFrame({"term": pl.Series(fold(words), dtype=pl.String), "uses": counts.sum(axis=0)})
            for words, counts in chain(*fields)
        )
        uses = uses.group_by("term").agg(pl.col("uses").cast(pl.Float64).sum())
        language, stop = stop_terms(uses["term"].to_list(), uses["uses"].to_numpy())
        self._stop_words, self.stemmer = set(uses["term"].filter(stop)), language if stemmer == "auto" else stemmer
        self.numbers: dict[str, int] = {}
        title, body = map(self._count_terms, fields)
        title.resize(body.shape)
        self.counts = {"title": title, "all": title + body}
        self.lengths = {field: counts.sum(axis=0) for field, counts in self.counts.items()}

    def _terms(self, words: pl.Series) -> list[str]:
        return fold(words) if self.stemmer == "none" else stem(words, self.stemmer)

    def _count_terms(self, blocks: list[tuple[pl.Series, Sparse]]) -> Sparse:
        """Return (terms, documents) counts, by adding up the words of each term."""
        for words, counts in blocks:
            numbers = [self.numbers.setdefault(term, len(self.numbers)) for term in self._terms(words)]
            counts.indices = np.array(numbers, np.int32)[counts.indices]
        parts = [
            scipy.sparse.csr_array((c.data, c.indices, c.indptr), (c.shape[0], len(self.numbers))) for _, c in blocks
        ]
        counts = scipy.sparse.vstack(parts).T.tocsr()
        counts.sum_duplicates()
        return counts

    def look_up(self, queries: Sequence[str]) -> tuple[Sparse, Ints]:
        """Return how often each query uses each of the known terms that any uses, and those terms' rows.

        Stop words are dropped from a query that has any other word, known or not.
        """
        tokens = query_words(pl.Series(queries, dtype=pl.String))
        terms = np.array([self.numbers.get(term, -1) for term in self._terms(tokens.words)], np.int32)
        stop = np.array([term in self._stop_words for term in fold(tokens.words)], bool)[tokens.codes]
        kept = ~stop | (np.bincount(tokens.rows, ~stop, len(queries)) == 0)[tokens.rows]
        kept &= terms[tokens.codes] >= 0
        used, columns = np.unique(terms[tokens.codes[kept]], return_inverse=True)
        return _tally(tokens.rows[kept], columns, (len(queries), len(used))), used


def _count_words(texts: Sequence[str]) -> list[tuple[pl.Series, Sparse]]:
    """Return, for each block of texts, its distinct words and their (texts, words) counts."""

    def count(block: slice) -> tuple[pl.Series, Sparse]:
        part = pl.Series(texts[block], dtype=pl.String)
        tokens = index_words(part)
        return tokens.words, _tally(tokens.rows, tokens.codes, (len(part), len(tokens.words)))

    return map_blocks(count, len(texts), 1 + _CHARACTERS_PER_BATCH * len(texts) // (1 + sum(map(len, texts))))


def _tally(rows: Ints, columns: Ints, shape: tuple[int, int]) -> Sparse:
    return scipy.sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns.astype(np.int32))), shape)


def sums_by_query(queries: Sparse, weights: Sparse) -> Iterator[tuple[Ints, Floats]]:
    """Yield, for each query, the documents that have any of its terms and the sum of those terms' weights."""
    block = max(1, 20_000_000 // weights.shape[1])  # bounds the memory, however common the terms
    for start in range(0, queries.shape[0], block):
        sums = queries[start : start + block] @ weights
        for first, last in zip(sums.indptr[:-1].tolist(), sums.indptr[1:].tolist(), strict=True):
            yield sums.indices[first:last], sums.data[first:last]


def best(scores: Floats, ties: Ints | Floats, size: int) -> Ints:
    """Return the places of the `size` highest scores, best first. Ties go to the least of `ties`."""
    least = np.partition(scores, -size)[-size] if len(scores) > size else -np.inf
    places = np.flatnonzero(scores >= least)
    return places[np.lexsort((ties[places], -scores[places]))[:size]]
