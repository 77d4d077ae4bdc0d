"""What a selector and a personaliser are."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from metasearch_agents.core.compute import Bools, Floats, Ints, kernel
from metasearch_agents.core.registry import register
from metasearch_agents.messages.lists import NO_DOC
from metasearch_agents.messages.pool import Pool
from metasearch_sim.broker.context import Context
from metasearch_sim.fusion.merge import Stage


@dataclass(frozen=True)
class Ranking:
    """The top of each distinct query's merged list. Arrays are (queries, candidates), best first."""

    pool: Pool
    entries: Ints
    """Places in the pool, padded with -1."""
    docs: Ints
    """Padded with `NO_DOC`."""
    categories: Ints
    """Padded with 0, the root."""
    scores: Floats
    """The merged score in [0, 1], as float32, padded with 0."""
    sizes: Ints
    """(queries,): how many candidates each query has."""

    @classmethod
    def of(cls, pool: Pool, scores: Floats, width: int, categories: Ints) -> "Ranking":
        """Keep the best `width` entries of each query, given every document's category."""
        entries, scaled = pool.top(scores, width), pool.scaled(scores)
        docs, own_categories = np.empty((2, *entries.shape), np.int32)
        own_scores = np.empty(entries.shape, np.float32)
        pool.map_rows(
            lambda r: _fill(entries[r], pool.docs, categories, scaled, docs[r], own_categories[r], own_scores[r])
        )
        return cls(pool, entries, docs, own_categories, own_scores, np.minimum(pool.sizes, width))


@kernel
def _fill(
    entries: Ints, pooled: Ints, category_of: Ints, scaled: Floats, docs: Ints, categories: Ints, scores: Floats
) -> None:
    for row in range(len(entries)):
        for slot in range(entries.shape[1]):
            if entries[row, slot] < 0:
                docs[row, slot], categories[row, slot], scores[row, slot] = NO_DOC, 0, 0
            else:
                entry = np.uint32(entries[row, slot])
                docs[row, slot], scores[row, slot] = pooled[entry], scaled[entry]
                categories[row, slot] = category_of[np.uint32(pooled[entry])]


@dataclass(frozen=True)
class Candidates:
    """A block of searches, each with its query's merged candidates and their scores so far."""

    step: int
    accounts: Ints
    queries: Ints
    rows: Ints
    """Each search's row in the ranking."""
    ranking: Ranking
    scores: Floats
    """(searches, candidates), float32, in the order of the ranking. The scores of padding are ignored."""

    @property
    def docs(self) -> Ints:
        """(searches, candidates), padded with `NO_DOC`."""
        return self.ranking.docs[self.rows]

    @property
    def categories(self) -> Ints:
        """(searches, candidates), padded with 0."""
        return self.ranking.categories[self.rows]


class Personaliser(Stage):
    """Rescores each search's candidates. The page takes the highest scores; ties keep the merged order.

    `rescore` and `recommend` may run for several blocks at once, in threads, and must change nothing.
    """

    context: Context

    def rescore(self, candidates: Candidates) -> Floats:
        """Return new scores, shaped as `candidates.scores`."""
        raise NotImplementedError

    def recommend(self, candidates: Candidates) -> Ints:
        """Return (searches, items) documents for the block beside the results, padded with `NO_DOC`."""
        return np.empty((len(candidates.accounts), 0), np.int32)


class Profiler(Personaliser):
    """A personaliser with its own picture of each account. Measures show it in place of the interest tree."""

    def shares(self, accounts: Ints) -> Floats:
        """Return (accounts, categories), as float32: the share of each account's interest that each category has."""
        raise NotImplementedError

    def intents(self, candidates: Candidates) -> tuple[Ints, Floats]:
        """Return (searches, k) categories that each search may be after, and their chances, before its page."""
        raise NotImplementedError


class Control(Stage):
    """A yardstick that is shown the truth. It is the only kind of stage that is, and works only in a simulation."""

    def reveal(self, model: Any) -> None:
        """Take what it needs from the model, when the broker is made and whenever its settings change."""
        raise NotImplementedError


@register("selector", "all")
class Selector(Stage):
    """Ask every engine every query."""

    context: Context

    def choose(self, step: int, queries: Ints) -> Bools:
        """Return (engines, queries): which engines to ask each query."""
        return np.ones((len(self.context.engines), len(queries)), bool)
