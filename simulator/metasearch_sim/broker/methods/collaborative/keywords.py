"""Keyword classes, from collaborative meta-search (Computer Engineering 33(24), 2007, pp. 222-224).

Every keyword is placed in a tree: under its WordNet sense, or under the commonest category of its results.
Similarity and classes then follow from the tree, so that no two keywords are ever compared one with the other.
"""

import re
from functools import cached_property
from typing import Literal

import numpy as np
from pydantic import Field

from metasearch_agents.core.compute import Bools, Floats, Ints, kernel
from metasearch_agents.core.registry import Spec
from metasearch_agents.messages.pool import Pool
from metasearch_sim.broker.context import Context
from metasearch_sim.broker.methods.collaborative import wordnet
from metasearch_sim.fusion.merge import Stage


class Keywords:
    """Where each keyword stands in one tree. The taxonomy's nodes come first, and then any of WordNet's.

    Node 0, the root, holds the keywords of which nothing is known.

    Attributes:
        parent: Each node's parent, which has a smaller number; -1 for the root.
        depth: Each node's distance from the root.
    """

    def __init__(self, context: Context, use_wordnet: bool) -> None:
        self._context = context
        self._senses, self._categories, self._heard = np.zeros((3, len(context.query_texts)), np.int32)
        parent, depth = context.taxonomy.parent.tolist(), context.taxonomy.depth.tolist()
        numbers: dict[str, int] = {}
        for query, text in enumerate(context.query_texts if use_wordnet else ()):
            node = 0
            for synset in wordnet.lineage(words_of(text)):
                if synset not in numbers:
                    numbers[synset] = len(parent)
                    parent.append(node)
                    depth.append(depth[node] + 1)
                node = numbers[synset]
            self._senses[query] = node
        self.parent, self.depth = np.array(parent, np.int32), np.array(depth, np.int32)

    def learn(self, pool: Pool) -> None:
        """Take a keyword's category from its results, whenever more engines answer it than ever before."""
        queries, answered = pool.lists.queries, pool.lists.answered.sum(axis=0)
        if (better := (answered > self._heard[queries]) & (np.diff(pool.starts) > 0)).any():
            self._categories[queries[better]] = self._commonest(pool, better)
            self._heard[queries[better]] = answered[better]

    def nodes(self, pool: Pool | None = None) -> Ints:
        """Return each keyword's node. A new keyword takes the category of its results in `pool`, if any."""
        nodes = np.where(self._senses > 0, self._senses, self._categories)
        if pool and (new := nodes[pool.lists.queries] == 0).any():
            nodes[pool.lists.queries[new]] = self._commonest(pool, new)
        return nodes

    def classes(self, similarity: float) -> Ints:
        """Return each keyword's class: its category, or the most general hypernym this similar to its sense.

        A keyword that has neither takes the category that is most usual for any one of its words.
        """
        hypernyms, depth = self._senses.copy(), self.depth
        while True:
            above = depth[hypernyms] - 1
            climbing = (above > 0) & (2 * above >= similarity * (above + depth[self._senses]))
            if not climbing.any():
                break
            hypernyms[climbing] = self.parent[hypernyms[climbing]]
        return np.where(hypernyms > 0, hypernyms, self._with_guesses())

    def similarity(self, first: Ints, second: Ints) -> Floats:
        """Return the Wu-Palmer similarity of pairs of nodes: twice the shared depth over the sum of the depths."""
        return _wu_palmer(self.parent, self.depth, first, second)

    def _commonest(self, pool: Pool, rows: Bools) -> Ints:
        """Return the category that was returned most often for each of some rows; in a tie, the first."""
        entries = np.flatnonzero(rows[pool.rows])
        owners, categories, votes = _tally(
            pool.rows[entries], self._context.categories[pool.docs[entries]], pool.votes[entries]
        )
        return _strongest(owners, categories, votes, len(rows))[0][rows]

    def _with_guesses(self) -> Ints:
        categories = self._categories
        if categories.all():
            return categories
        queries, words = self._vocabulary
        known, size = categories[queries] > 0, int(words.max(initial=0)) + 1
        usual, count = _strongest(*_tally(words[known], categories[queries[known]], None), size)
        # One is added, so that a word met once counts for less than one that has often meant the same.
        share = count / (np.bincount(words[known], minlength=size) + 1)
        guesses, _ = _strongest(queries[~known], usual[words[~known]], share[words[~known]], len(categories))
        return np.where(categories > 0, categories, guesses)

    @cached_property
    def _vocabulary(self) -> Ints:
        """A keyword and the number of a word, for each word of each keyword."""
        numbers: dict[str, int] = {}
        pairs = [
            (query, numbers.setdefault(word, len(numbers)))
            for query, text in enumerate(self._context.query_texts)
            for word in dict.fromkeys(words_of(text))
        ]
        return np.array(pairs, np.int32).reshape(-1, 2).T


class KeywordStage(Stage):
    """A stage that groups keywords."""

    class Params(Spec):
        classes: Literal["categories", "wordnet"] = Field(
            "categories", description="Group keywords by their results' categories, or first by WordNet."
        )

        def check(self, scenario: object) -> None:
            """Refuse WordNet before any work, if it is not installed."""
            if self.classes == "wordnet":
                wordnet.locate()

    context: Context
    restarts_on = ("classes",)

    def setup(self) -> None:
        super().setup()
        self.keywords = Keywords(self.context, self.params.classes == "wordnet")


def words_of(text: str) -> list[str]:
    """Split a query into words, in one letter case."""
    return re.findall(r"\w+", text.casefold())


def _tally(owners: Ints, labels: Ints, weights: Ints | None) -> tuple[Ints, Ints, Floats]:
    """Return the distinct pairs of an owner and a label, with their total weights."""
    pairs, which = np.unique(owners.astype(np.int64) << 32 | labels, return_inverse=True)
    return pairs >> 32, pairs.astype(np.int32), np.bincount(which, weights, len(pairs)).astype(float)


def _strongest(owners: Ints, labels: Ints, weights: Floats, size: int) -> tuple[Ints, Floats]:
    """Return each of `size` owners' heaviest label and its weight: the first in a tie, and 0 without any."""
    heaviest, chosen = np.zeros(size), np.zeros(size, np.int32)
    np.maximum.at(heaviest, owners, weights)
    best = np.flatnonzero(weights == heaviest[owners])
    firsts = best[np.unique(owners[best], return_index=True)[1]]
    chosen[owners[firsts]] = labels[firsts]
    return chosen, heaviest


@kernel
def _wu_palmer(parent: Ints, depth: Ints, first: Ints, second: Ints) -> Floats:
    out = np.empty(len(first))
    for i in range(len(first)):
        one, other = first[i], second[i]
        while one != other:
            one, other = min(one, other), parent[max(one, other)]
        out[i] = 2 * depth[one] / max(depth[first[i]] + depth[second[i]], 1)
    return out
