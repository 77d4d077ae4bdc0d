"""Keyed random draws: each number is a hash of what it is drawn for.

No generator carries state, so two arms meet the same people on the same days (common random numbers), and no
result depends on the order, the thread or the process in which numbers are asked for.
"""

from dataclasses import dataclass, field
from functools import lru_cache
from hashlib import blake2b

import numpy as np

from metasearch_agents.core.compute import Floats, Ints, kernel

_FIRST_COLUMN = np.zeros((1, 1), np.int32)


def key_of(*parts: str | int) -> int:
    """Return a 62-bit key for some names and numbers, the same in every process."""
    text = repr([part if isinstance(part, str) else int(part) for part in parts])
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest()) >> 2


@dataclass(frozen=True)
class Draws:
    """A named stream of random numbers.

    `Draws.root(seed, replicate).stream("examination", step).uniform(users, 10)` gives one number for each user
    and rank. Turn uniforms into other distributions by inverse CDF.
    """

    key: int
    _aliases: Ints | None = field(default=None, repr=False, compare=False)

    @classmethod
    def root(cls, seed: int, replicate: int = 1) -> "Draws":
        """Return the stream that all those of one run descend from."""
        return cls(key_of(seed, replicate))

    def stream(self, *names: str | int) -> "Draws":
        """Return the independent stream with these names, such as a decision and a step."""
        stream = _stream(self.key, *names)
        return stream if self._aliases is None else stream.aliased(self._aliases)

    def aliased(self, aliases: Ints | None) -> "Draws":
        """Return this stream, with the row id `i` standing for `aliases[i]` here and in its descendants."""
        return Draws(self.key, aliases)

    def uniform(self, rows: Ints | int, columns: Ints | int | None = None) -> Floats:
        """Return numbers strictly between 0 and 1, each keyed by its row's and its column's id.

        Args:
            rows: n ids, or n itself for the ids 0 to n-1.
            columns: Nothing or n ids, for a result of shape (n,). An (n, k) array of ids, or k itself for
                the ids 0 to k-1, for a result of shape (n, k).
        """
        if self._aliases is not None and not isinstance(rows, int):
            return Draws(self.key).uniform(self._aliases.take(rows), columns)
        ids = np.arange(rows) if isinstance(rows, int) else np.ascontiguousarray(rows, np.int64)
        if columns is None:
            return _uniform(self.key, ids, _FIRST_COLUMN).ravel()
        if isinstance(columns, int):
            return _uniform(self.key, ids, np.arange(columns, dtype=np.int32)[None])
        if len(columns) != len(ids):
            raise ValueError(f"{len(ids)} row ids, but {len(columns)} rows of column ids")
        if columns.ndim == 1:
            return _uniform(self.key, ids, np.ascontiguousarray(columns, np.int32)[:, None]).ravel()
        return _uniform(self.key, ids, np.ascontiguousarray(columns, np.int32))

    def normal(self, rows: Ints | int, columns: Ints | int | None = None) -> Floats:
        """Return standard normal numbers, keyed as in `uniform`."""
        from scipy.special import ndtri

        return ndtri(self.uniform(rows, columns))

    def permutation(self, size: int) -> Ints:
        """Return 0 to size-1 in a random order."""
        return np.argsort(self.uniform(size), kind="stable")


@lru_cache(4096, typed=True)
def _stream(key: int, *names: str | int) -> Draws:
    """Return a stream's descendant. Each cohort and each arm asks for the same ones, many times a day."""
    return Draws(key_of(key, *names))


def pick(weights: Floats, uniforms: Floats) -> Ints:
    """Return an index for each uniform number, each as likely as its weight."""
    cumulative = np.cumsum(weights, dtype=np.float64)
    return np.searchsorted(cumulative, uniforms * cumulative[-1]).astype(np.int32)


@kernel
def _advance(state: np.uint64, value: int) -> np.uint64:
    """SplitMix64's state for its output number `value`."""
    return state + np.uint64(value + 1) * np.uint64(0x9E3779B97F4A7C15)


@kernel
def _mix(z: np.uint64) -> np.uint64:
    """SplitMix64's output for a state."""
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@kernel
def _uniform(key: int, rows: Ints, columns: Ints) -> Floats:
    """Return (rows, columns) uniforms. Rows are short, so the mixing is one flat loop, which runs as SIMD."""
    states = np.empty((len(rows), columns.shape[1]), np.uint64)
    stride = 1 if len(columns) > 1 else 0
    for i in range(len(rows)):
        seed = _mix(_advance(np.uint64(key), rows[i]))
        for j in range(columns.shape[1]):
            states[i, j] = _advance(seed, columns[i * stride, j])
    bits, out = states.ravel(), states.view(np.float64)
    for i in range(len(bits)):
        bits[i] = _mix(bits[i]) >> np.uint64(12) | np.uint64(0x3FF0000000000000)  # a float from 1 to 2
    numbers = out.ravel()
    for i in range(len(numbers)):
        numbers[i] -= 1 - 2.0**-53
    return out
