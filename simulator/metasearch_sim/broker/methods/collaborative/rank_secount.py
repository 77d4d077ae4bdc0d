"""The merge Rank/SECount, from collaborative meta-search, and the counts that it needs once engines are selected.

Source: The collaborative meta-search of Computer Engineering (Jisuanji Gongcheng) 33(24), 2007, pp. 222-224.
"""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from metasearch_agents.core.compute import Bools, Floats, Ints, kernel
from metasearch_agents.core.pairs import PairTable
from metasearch_agents.core.registry import register
from metasearch_agents.messages.lists import NO_DOC, Lists, Status
from metasearch_agents.messages.pool import Pool
from metasearch_sim.broker.methods.clicks import ClickBlend


def rank_score(user_count: Floats, answered: Ints, se_count: Ints) -> Floats:
    """Return Rank = UserCount · log10(n / SECount) / SECount, where n engines answered."""
    counts = (np.asarray(each, np.int32) for each in (answered, se_count))
    return _times(np.ascontiguousarray(user_count, float), _rarity(int(answered.max(initial=0))), *counts)


@kernel
def _times(values: Floats, table: Floats, rows: Ints, columns: Ints) -> Floats:
    products = np.empty(len(values))
    for i, value in enumerate(values):
        products[i] = value * table[np.uint32(rows[i]), np.uint32(columns[i])]
    return products


@lru_cache(16)
def _rarity(engines: int) -> Floats:
    """Return log10(n / SECount) / SECount, by n and SECount from 0 to `engines`."""
    counts = np.arange(engines + 1).clip(1)
    return np.log10(counts[:, None] / counts) / counts


def pool_rank(pool: Pool, user_count: Floats) -> Floats:
    """Return the Rank of each entry of a pool, given its UserCount."""
    answered = pool.lists.answered.sum(axis=0, dtype=np.int32)
    return rank_score(user_count, answered.repeat(pool.sizes), pool.votes)


@register("merge", "rank-secount")
class RankSECount(ClickBlend):
    """Lifts results that people click although few engines return them: (1-b)·Object + b·Rank/max Rank.

    Object is the base merge's score over its maximum. At b = 1 it still breaks the ties in Rank. Any other
    tie goes to the smaller document id. Under `engine-rank`, n and SECount are those of the last day on which
    every engine was asked.
    """

    def click_scores(self, pool: Pool) -> Floats:
        context, user_count = self.context, super().click_scores(pool)
        if survey := context.shared.get(Survey):
            return rank_score(user_count, *survey.counts(pool, context.available))
        return pool_rank(pool, user_count)


class Survey:
    """Each keyword's lists from the last day on which every engine was asked it, for n and SECount.

    Counted among a few selected engines alone, those would give a Rank of 0 to every result that they agree on.
    """

    def __init__(self, engines: int, queries: int) -> None:
        self._docs = np.full((engines, queries, 0), NO_DOC, np.int32)
        self._status = np.full((engines, queries), Status.NOT_ASKED, np.int8)
        self._editions = np.zeros(queries)
        self._votes = PairTable(2)  # SECount, and the edition of the keyword's lists that it comes from

    def record(self, pool: Pool, available: Bools) -> None:
        """Keep the lists of the keywords that every available engine was asked."""
        lists, full = pool.lists, _full(pool.lists, available)
        queries, depth = lists.queries[full], lists.docs.shape[2]
        if (more := depth - self._docs.shape[2]) > 0:
            self._docs = np.pad(self._docs, [(0, 0), (0, 0), (0, more)], constant_values=NO_DOC)
        self._docs[:, queries, :depth], self._docs[:, queries, depth:] = lists.docs[:, full], NO_DOC
        self._status[:, queries] = lists.status[:, full]
        self._editions[queries] += 1
        entries = np.flatnonzero(full[pool.rows])
        rows = self._votes.insert(pool.queries[entries], pool.docs[entries])
        self._votes.values[rows] = np.c_[pool.votes[entries], self._editions[pool.queries[entries]]]

    def pool(self, today: Lists) -> Pool:
        """Return the kept lists of every keyword that had any results. Their scores and times are not kept."""
        known = np.flatnonzero((self._status == Status.OK).any(axis=0)).astype(np.int32)
        docs, status = self._docs.take(known, axis=1), self._status[:, known]
        return Pool(replace(today, queries=known, docs=docs, status=status, unranked=None))

    def counts(self, pool: Pool, available: Bools) -> tuple[Ints, Ints]:
        """Return each entry's n and SECount. Today's stand where all were asked, and wherever they are larger."""
        lists = pool.lists
        narrowed = ~_full(lists, available)
        then = (self._status[:, lists.queries] <= Status.EMPTY).sum(axis=0) * narrowed
        votes, edition = self._votes.get(pool.queries, pool.docs).T
        current = edition == (self._editions[lists.queries] * narrowed).take(pool.rows)
        answered = np.maximum(then, lists.answered.sum(axis=0)).take(pool.rows)
        return answered, np.maximum(votes * current, pool.votes).astype(np.int32)


def _full(lists: Lists, available: Bools) -> Bools:
    return (lists.status != Status.NOT_ASKED)[available].all(axis=0)
