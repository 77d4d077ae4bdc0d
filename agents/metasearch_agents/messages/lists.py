"""What passes between the broker and its engines.

Documents and queries travel as numbers. A list is a row, best first, padded at its end with `NO_DOC`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, Protocol

import numpy as np

from metasearch_agents.core.compute import Bools, Floats, Ints

NO_DOC = -1


class Status(IntEnum):
    """What came of asking one engine one query."""

    OK = 0
    EMPTY = 1
    TIMED_OUT = 2
    FAILED = 3
    SUSPENDED = 4
    NOT_ASKED = 5


@dataclass(frozen=True)
class Batch:
    """The distinct queries that one engine is asked in one step."""

    step: int
    queries: Ints
    vocabulary: Sequence[str]
    """The text of every query, by number."""
    depth: int
    deadline: float
    """Seconds allowed for each query."""

    @property
    def texts(self) -> list[str]:
        """The text of each query in the batch."""
        return [self.vocabulary[query] for query in self.queries]


@dataclass
class Reply:
    """One engine's answers to a batch: `docs` and `scores` are (queries, depth), the rest (queries,)."""

    docs: Ints
    scores: Floats
    status: Ints
    elapsed: Floats
    """Seconds."""
    unranked: Bools | None = None
    """The lists whose order means nothing."""

    @classmethod
    def blank(cls, batch: Batch, status: Status = Status.OK) -> "Reply":
        """Return a reply with no results, to fill in."""
        size = len(batch.queries)
        docs = np.full((size, batch.depth), NO_DOC, np.int32)
        return cls(docs, np.zeros(docs.shape), np.full(size, status, np.int8), np.zeros(size))

    def take(self, rows: Ints) -> "Reply":
        """Return the answers to some of the queries."""
        unranked = None if self.unranked is None else self.unranked[rows]
        return Reply(self.docs[rows], self.scores[rows], self.status[rows], self.elapsed[rows], unranked)


class Engine(Protocol):
    """All that the broker knows of an engine."""

    name: str
    listed: bool
    """Whether the engine exists today. One that does not is never asked."""

    async def search(self, batch: Batch) -> Reply:
        """Answer each query with a list, a status and the time it took."""

    def time_limit(self, batch: Batch) -> float | None:
        """Return the real seconds after which the broker abandons the whole batch, or None for never."""


@dataclass(frozen=True)
class Lists:
    """Every engine's list for each of some distinct queries.

    `docs` (int32) and `scores` (float64) are (engines, queries, depth); `status` (int8) and `elapsed` are
    (engines, queries). A list whose status is not OK holds only `NO_DOC`.
    """

    step: int
    engines: Sequence[str]
    queries: Ints
    docs: Ints
    scores: Floats
    status: Ints
    elapsed: Floats
    unranked: Bools | None = None
    """(engines, queries): the lists whose order means nothing, as in a run with equal scores and no ranks."""

    @property
    def answered(self) -> Bools:
        """Which engines answered each query in time, with results or without."""
        return self.status <= int(Status.EMPTY)  # NumPy is slow to make sense of an enum

    @property
    def asked(self) -> Bools:
        """Which engines were called for each query."""
        return self.status <= int(Status.FAILED)

    def take(self, rows: Ints) -> "Lists":
        """Return the lists of some of the queries."""
        arrays: list[Any] = [self.docs, self.scores, self.status, self.elapsed]
        docs, scores, status, elapsed = (each.take(rows, axis=1) for each in arrays)
        unranked = None if self.unranked is None else self.unranked.take(rows, axis=1)
        return Lists(self.step, self.engines, self.queries.take(rows), docs, scores, status, elapsed, unranked)

    @classmethod
    def of(cls, engines: Sequence[str], docs: Ints, scores: Floats | None = None) -> "Lists":
        """Wrap lists that did not come through a broker. Without scores, a result scores minus its rank."""
        docs = np.ascontiguousarray(docs, np.int32)
        if scores is None:
            scores = np.broadcast_to(-np.arange(1.0, docs.shape[2] + 1), docs.shape)
        status = np.where((docs != NO_DOC).any(axis=2), Status.OK, Status.EMPTY).astype(np.int8)
        queries = np.arange(docs.shape[1], dtype=np.int32)
        return cls(0, engines, queries, docs, np.ascontiguousarray(scores, float), status, np.zeros(status.shape))
