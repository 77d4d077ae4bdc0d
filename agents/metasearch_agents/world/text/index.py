"""How often each term occurs in each document: counted once, and shared by the truth and every engine."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from metasearch_agents.core.compute import Floats, Ints, map_blocks
from metasearch_agents.world.text.words import fold, index_words, query_words, stop_terms

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_CHARACTERS_PER_BATCH = 4_000_000


class TextIndex:
    """Term counts for a corpus.

    Attributes:
        numbers: Each term's row.
        counts: A (terms, documents) matrix for the `title`, and one for `all` the text.
        lengths: Each document's number of terms, for the same two.
        stop: Which terms are stop words.
    """

    def __init__(self, titles: Sequence[str], texts: Sequence[str]) -> None:
        self.numbers: dict[str, int] = {}
        title, body = self._count(titles), self._count(texts)
        title.resize(body.shape)
        self.counts = {"title": title, "all": title + body}
        self.lengths = {field: counts.sum(axis=0) for field, counts in self.counts.items()}
        self.stop = stop_terms(list(self.numbers), self.counts["all"].sum(axis=1))

    def _count(self, texts: Sequence[str]) -> "csr_array":
        """Count blocks of texts by word, in threads, and then add up the words of each term."""
        from scipy.sparse import csr_array, vstack

        def count_words(block: slice) -> tuple[list[str], "csr_array"]:
            part = pl.Series(texts[block], dtype=pl.String)
            tokens = index_words(part)
            return fold(tokens.words), _tally(tokens.rows, tokens.codes, (len(part), len(tokens.words)))

        size = 1 + _CHARACTERS_PER_BATCH * len(texts) // (1 + sum(map(len, texts)))
        blocks = map_blocks(count_words, len(texts), size)
        for terms, counts in blocks:
            numbers = [self.numbers.setdefault(term, len(self.numbers)) for term in terms]
            counts.indices = np.array(numbers, np.int32)[counts.indices]
        parts = [csr_array((c.data, c.indices, c.indptr), (c.shape[0], len(self.numbers))) for _, c in blocks]
        counts = vstack(parts).T.tocsr()
        counts.sum_duplicates()
        return counts

    def look_up(self, queries: Sequence[str]) -> tuple["csr_array", Ints]:
        """Return a 0/1 matrix of queries by the known terms they use, and those terms' rows.

        Stop words are dropped from a query that has any other word, known or not.
        """
        tokens = query_words(pl.Series(queries, dtype=pl.String))
        terms = np.array([self.numbers.get(term, -1) for term in fold(tokens.words)], np.int32)
        stop = np.append(self.stop, False)[terms][tokens.codes]
        kept = ~stop | (np.bincount(tokens.rows, ~stop, len(queries)) == 0)[tokens.rows]
        kept &= terms[tokens.codes] >= 0
        used, columns = np.unique(terms[tokens.codes[kept]], return_inverse=True)
        return _tally(tokens.rows[kept], columns, (len(queries), len(used))).sign(), used


def _tally(rows: Ints, columns: Ints, shape: tuple[int, int]) -> "csr_array":
    from scipy.sparse import csr_array

    return csr_array((np.ones(len(rows), np.float32), (rows, columns.astype(np.int32))), shape)


def sums_by_query(queries: "csr_array", weights: "csr_array") -> Iterator[tuple[Ints, Floats]]:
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
