"""Sparse tables keyed by a pair of numbers, such as a query and a document."""

from collections.abc import Callable

import numpy as np

from metasearch_agents.core.compute import Floats, Ints, kernel, map_blocks

_LOOKUPS_PER_BLOCK = 32_768


class PairTable:
    """Rows of numbers for the pairs met so far. Memory grows with the distinct pairs, and no faster.

    Pairs are numbered from 0 in the order they arrive. `values`, `firsts` and `seconds` follow that numbering.
    """

    def __init__(self, columns: int = 1) -> None:
        self._size, self._largest_first = 0, -(2**31)
        self._buckets = np.full(16, -1, np.int32)
        self._keys = np.empty(4, np.int64)
        self._values = np.zeros((5, columns))  # the first row stays zero, for pairs that are absent

    def __len__(self) -> int:
        return self._size

    @property
    def values(self) -> Floats:
        """(pairs, columns). Writes reach the table, until the next pair is added."""
        return self._values[1 : self._size + 1]

    @property
    def firsts(self) -> Ints:
        """The first number of each pair."""
        return (self._keys[: self._size] >> 32).astype(np.int32)

    @property
    def seconds(self) -> Ints:
        """The second number of each pair."""
        return self._keys[: self._size].astype(np.int32)

    def find(self, firsts: Ints, seconds: Ints) -> Ints:
        """Return each pair's number, or -1 if it is absent. The arguments broadcast together."""
        return self._look_up(firsts, seconds, lambda found: found)

    def get(self, firsts: Ints, seconds: Ints) -> Floats:
        """Return each pair's row, with zeros for an absent pair. The columns are the last axis."""
        return self._look_up(firsts, seconds, lambda found: self._values.take(found + np.int64(1), axis=0))

    def insert(self, firsts: Ints, seconds: Ints) -> Ints:
        """Return each pair's number, giving new pairs a row of zeros."""
        found = self.find(firsts, seconds)
        new = np.flatnonzero(found < 0)
        while len(new):
            self._largest_first = max(self._largest_first, int(_flat(firsts).max()))
            if self._size == len(self._keys):
                self._grow()
            self._size, done = _insert(self._buckets, self._keys, self._size, _flat(firsts), _flat(seconds), new, found)
            new = new[done:]
        return found

    def add(self, firsts: Ints, seconds: Ints, amounts: Floats | float = 1.0) -> None:
        """Add `amounts`, which broadcast to (pairs, columns), to the pairs' rows. Repeats add up."""
        found = self.insert(firsts, seconds)
        amounts = np.broadcast_to(np.asarray(amounts, np.float64), (len(found), self._values.shape[1]))
        for column in range(self._values.shape[1]):
            np.add.at(self.values[:, column], found, amounts[:, column])

    def _look_up(self, firsts: Ints, seconds: Ints, read: Callable[[Ints], np.ndarray]) -> np.ndarray:
        """Return what `read` makes of the pairs' numbers, block by block."""
        if np.shape(firsts) != np.shape(seconds):
            shape = np.broadcast_shapes(np.shape(firsts), np.shape(seconds))
            firsts, seconds = np.broadcast_to(firsts, shape), np.broadcast_to(seconds, shape)
        table, (a, b) = (self._buckets, self._keys, self._largest_first), map(np.ravel, (firsts, seconds))
        parts = map_blocks(lambda part: read(_find(*table, _flat(a[part]), _flat(b[part]))), len(a), _LOOKUPS_PER_BLOCK)
        return np.concatenate(parts).reshape(np.shape(firsts) + parts[0].shape[1:])

    def _grow(self) -> None:
        firsts, seconds, values = self.firsts, self.seconds, self.values
        self._buckets = np.full(8 * self._size, -1, np.int32)
        self._keys = np.empty(2 * self._size, np.int64)
        self._values = np.zeros((2 * self._size + 1, values.shape[1]))
        self.values[:] = values
        _insert(self._buckets, self._keys, 0, firsts, seconds, np.arange(self._size), np.empty_like(firsts))


def _flat(numbers: Ints) -> Ints:
    return np.require(numbers, np.int32, ["C", "W"]).ravel()


@kernel
def _home(size: int, first: int, second: int) -> tuple[np.uint64, np.int64]:
    """Return the bucket, of so many, at which the search for a pair starts, and the pair's key."""
    key = (np.int64(first) << 32) | (np.int64(second) & 0xFFFFFFFF)
    mixed = np.uint64(key) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
    return (mixed >> np.uint64(32)) & np.uint64(size - 1), key


@kernel
def _probe(buckets: Ints, keys: Ints, first: int, second: int) -> tuple[np.uint64, np.int64]:
    """Return the bucket that holds a pair or would hold it, and the pair's key."""
    bucket, key = _home(len(buckets), first, second)
    while buckets[bucket] >= 0 and keys[np.uint32(buckets[bucket])] != key:
        bucket = (bucket + np.uint64(1)) & np.uint64(len(buckets) - 1)
    return bucket, key


@kernel
def _find(buckets: Ints, keys: Ints, largest_first: int, firsts: Ints, seconds: Ints) -> Ints:
    """Try each pair's first bucket in loops that seldom branch, so that their reads from memory overlap."""
    found, wanted = np.empty(len(firsts), np.int32), np.empty(len(firsts), np.int64)
    for i in range(len(firsts)):
        bucket, wanted[i] = _home(len(buckets), firsts[i], seconds[i])
        found[i] = buckets[bucket] if firsts[i] <= largest_first else -1
    for i in range(len(firsts)):
        wanted[i] = (keys[np.uint32(max(found[i], 0))] != wanted[i]) & (found[i] >= 0)
    for i, taken_by_another in enumerate(wanted):
        if taken_by_another:
            found[i] = buckets[_probe(buckets, keys, firsts[i], seconds[i])[0]]
    return found


@kernel
def _insert(
    buckets: Ints, keys: Ints, size: int, firsts: Ints, seconds: Ints, which: Ints, found: Ints
) -> tuple[int, int]:
    """Insert pairs until the table is full. Return its new size, and how many of `which` were dealt with."""
    for done, i in enumerate(which):
        if size == len(keys):
            return size, done
        bucket, key = _probe(buckets, keys, firsts[i], seconds[i])
        if buckets[bucket] < 0:
            buckets[bucket], keys[size] = size, key
            size += 1
        found[i] = buckets[bucket]
    return size, len(which)
