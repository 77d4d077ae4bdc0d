"""The union of the engines' lists for each query: the one shape that every merge scores."""

from collections.abc import Callable
from copy import copy
from dataclasses import replace
from functools import cached_property

import numpy as np

from metasearch_agents.core.compute import Floats, Ints, kernel, map_blocks
from metasearch_agents.messages.lists import NO_DOC, Lists

_BLOCKS = 4
LEAST_BLOCK = 131_072
"""Results: fewer than this are not worth a thread."""


class Pool:
    """Each query's distinct results, laid end to end. One result of one query is an entry.

    Attributes:
        lists: The lists that were pooled.
        starts: The entries of row `q` of the lists are `starts[q]:starts[q + 1]`.
        sizes: How many entries each row has.
        docs: Each entry's document.
        votes: How many engines returned each entry (SECount).
        entries: Shaped as `lists.docs`: the entry at each place of each list, or -1. A repeat within a list
            counts once, and the results after it move up.
    """

    def __init__(self, lists: Lists) -> None:
        self.lists = lists
        engines, queries, depth = lists.docs.shape
        self.entries: Ints = np.empty(lists.docs.shape, np.int32)
        self.starts = np.zeros(queries + 1, np.int64)
        loose = np.empty((2, lists.docs.size + queries), np.int32)
        room = engines * depth + 1
        self.map_rows(
            lambda rows: _unite(
                lists.docs,
                rows.start,
                rows.stop,
                int(lists.docs[:, rows].max(initial=0)) + 1,
                self.entries,
                self.starts[1:],
                *loose[:, rows.start * room : rows.stop * room],
            )
        )
        self.sizes = self.starts[1:].copy()
        self.starts.cumsum(out=self.starts)
        self.docs, self.votes = np.empty((2, self.starts[-1]), np.int32)

        def pack(rows: slice) -> None:
            first, last = self.starts[rows.start], self.starts[rows.stop]
            self.docs[first:last], self.votes[first:last] = loose[:, rows.start * room :][:, : last - first]
            _shift(self.entries, rows.start, rows.stop, first)

        self.map_rows(pack)

    def renumbered(self, queries: Ints) -> "Pool":
        """Return this pool, with other numbers for its rows' queries. The arrays are shared."""
        pool = copy(self)
        pool.lists = replace(self.lists, queries=queries)
        vars(pool).pop("queries", None)
        return pool

    def map_rows(self, work: Callable[[slice], object]) -> None:
        """Call `work` on a few slices that cover the rows of the lists, in threads."""
        engines, queries, depth = self.entries.shape
        map_blocks(work, queries, max(-(-queries // _BLOCKS), LEAST_BLOCK // max(engines * depth, 1), 1))

    @cached_property
    def rows(self) -> Ints:
        """Each entry's row in the lists."""
        return np.arange(len(self.sizes), dtype=np.int32).repeat(self.sizes)

    @cached_property
    def queries(self) -> Ints:
        """Each entry's query."""
        return self.lists.queries.repeat(self.sizes)

    @cached_property
    def ranks(self) -> Ints:
        """(entries, engines): each entry's rank in each engine's list, from 1; 0 where it is absent."""
        ranks = np.zeros((len(self.docs) + 1, len(self.entries)), np.int32)
        for engine, entries in enumerate(self.entries):
            ranks[entries, engine] = np.arange(1, entries.shape[1] + 1)
        return ranks[:-1]

    @cached_property
    def lengths(self) -> Ints:
        """(engines, queries): how many distinct results each list holds."""
        return (self.entries >= 0).sum(axis=2)

    @cached_property
    def given(self) -> Floats:
        """Shaped as `entries`: the score that the engine gave each, or NaN."""
        return _given(self.lists.docs, self.lists.scores, self.entries, self.docs)

    def scaled(self, scores: Floats) -> Floats:
        """Bring scores into [0, 1]: divide by each query's best, after lifting its worst to 0 if negative."""
        scores, out = np.ascontiguousarray(scores, np.float64), np.empty(len(self.docs))
        self.map_rows(lambda rows: _scale(self.starts[rows.start : rows.stop + 1], scores, out))
        return out

    def top(self, scores: Floats, width: int) -> Ints:
        """Return (queries, width) entries, best first and padded with -1. Ties go to the smaller document."""
        scores = np.ascontiguousarray(scores, np.float64)
        top = np.empty((len(self.starts) - 1, width), np.int32)
        self.map_rows(lambda rows: sort_groups(self.starts[rows.start : rows.stop + 1], scores, self.docs, top[rows]))
        return top

    def order(self, scores: Floats) -> Ints:
        """Return every entry, laid out as the pool is, with each query's best first."""
        top = self.top(scores, int(self.sizes.max(initial=0)))
        return top[top >= 0]


def sort_groups(starts: Ints, scores: Floats, ties: Ints, top: Ints) -> None:
    """Fill row `g` of `top` with the indices in `starts[g]:starts[g + 1]`, by falling score, and then -1.

    Among equal scores, the smaller of `ties` comes first.
    """
    # NumPy sorts integers with vector instructions, so each score becomes one, with its last bits replaced
    # by its place. The few that this leaves too close to call are settled afterwards.
    most = int((starts[1:] - starts[:-1]).max(initial=0))
    mask = (1 << most.bit_length()) - 1
    keys, in_order = _keys(starts, scores.view(np.int64), most, mask)
    if not in_order:
        keys.sort(axis=1)
    _settle(starts, keys, mask, scores, ties, top)


@kernel
def _unite(
    lists: Ints, start: int, stop: int, documents: int, entries: Ints, sizes: Ints, docs: Ints, votes: Ints
) -> None:
    """Number some rows' entries from 0. A result is new as often as not, so nothing branches on that."""
    engines, _, depth = lists.shape
    entry_of = np.full(documents, -1, np.int32)
    last_voter = np.empty(engines * depth + 1, np.int32)
    size = 0
    for query in range(start, stop):
        first = size
        last_voter[:] = -1
        for engine in range(engines):
            listed, out, place = lists[engine, query], entries[engine, query], 0
            for doc in listed:
                if doc == NO_DOC:
                    continue
                known = entry_of[np.uint32(doc)]
                new = known < first
                entry = known + new * (size - known)
                docs[np.uint32(size)], votes[np.uint32(size)] = doc, 0
                entry_of[np.uint32(doc)] = entry
                size += new
                if last_voter[np.uint32(entry - first)] != engine:
                    last_voter[np.uint32(entry - first)] = engine
                    votes[np.uint32(entry)] += 1
                    out[np.uint32(place)] = entry
                    place += 1
            for rank in range(place, depth):
                out[rank] = -1
        sizes[query] = size - first


@kernel
def _shift(entries: Ints, start: int, stop: int, offset: int) -> None:
    for engine in range(len(entries)):
        own = entries[engine, start:stop].ravel()
        for i in range(len(own)):
            own[i] += offset * (own[i] >= 0)


@kernel
def _given(lists: Ints, scores: Floats, entries: Ints, docs: Ints) -> Floats:
    given = np.full(lists.shape, np.nan)
    for engine in range(lists.shape[0]):
        for query in range(lists.shape[1]):
            place = 0
            for rank in range(lists.shape[2]):
                entry = entries[engine, query, place]
                if entry >= 0 and docs[entry] == lists[engine, query, rank]:
                    given[engine, query, place] = scores[engine, query, rank]
                    place += 1
    return given


@kernel
def _scale(starts: Ints, scores: Floats, out: Floats) -> None:
    for query in range(len(starts) - 1):
        own, scaled = scores[starts[query] : starts[query + 1]], out[starts[query] : starts[query + 1]]
        low, high = 0.0, -np.inf
        for score in own:
            low, high = min(low, score), max(high, score)
        span = high - low if high > low else 1.0
        for i in range(len(own)):
            scaled[i] = (own[i] - low) / span


@kernel
def _keys(starts: Ints, bits: Ints, most: int, mask: int) -> tuple[Ints, bool]:
    """Return integers that rise as the scores with these bits fall, and whether they are sorted. -0 counts as 0."""
    largest, falls = 2**63 - 1, 0
    keys = np.empty((len(starts) - 1, most), np.int64)
    for query in range(len(keys)):
        own, row = bits[starts[query] : starts[query + 1]], keys[query]
        for i in range(len(own), most):
            row[np.uint64(i)] = largest
        for i in range(len(own)):
            row[i] = ((own[i] & largest if own[i] < 0 else -own[i]) & ~mask) | i
        later = row[1:]
        for i in range(0 if falls else len(later)):
            falls += later[i] < row[i]
    return keys, not falls


@kernel
def _settle(starts: Ints, keys: Ints, mask: int, scores: Floats, ties: Ints, top: Ints) -> None:
    """Read the entries off sorted keys, and Shell-sort each run of keys that differ only in their places."""
    order = np.empty(keys.shape[1], np.int32)
    for query in range(len(keys)):
        row, start, size = keys[query], starts[query], starts[query + 1] - starts[query]
        later, close = row[1:], 0
        for i in range(size):
            order[i] = start + (row[i] & mask)
        for i in range(size - 1):
            close += (later[i] ^ row[i]) & ~mask == 0
        first, shown = 0, min(size, top.shape[1])
        while close and first < shown:
            last = first + 1
            while last < size and (row[last] ^ row[first]) & ~mask == 0:
                last += 1
            gap = last - first
            while gap > 1:
                gap = gap * 5 // 11 if gap > 8 else 1
                for i in range(first + gap, last):
                    entry, place = order[i], i
                    while place - gap >= first:
                        other = order[place - gap]
                        if (scores[other], ties[entry]) > (scores[entry], ties[other]):
                            break
                        order[place] = other
                        place -= gap
                    order[place] = entry
            first = last
        for i in range(top.shape[1]):
            top[query, i] = order[i] if i < shown else -1
