"""What is known of each result of each query."""

from typing import NamedTuple

import numpy as np

from metasearch_agents.core.compute import Floats, Ints
from metasearch_agents.core.pairs import PairTable
from metasearch_agents.messages.pool import Pool
from metasearch_sim.broker.methods.adaptive.model import PLACES

VIEWS, CLICKS = slice(0, PLACES), slice(PLACES, 2 * PLACES)
DWELLS, LOG_DWELL, FOR, AGAINST, EVIDENCE = range(2 * PLACES, 2 * PLACES + 5)
"""The rows of a result's evidence: views and clicks by place, the clicks with a dwell, their sum of log dwell, and
the votes for and against it. A download counts as a vote for it."""

_ARRIVAL, _SLOT = range(2)


class Record(NamedTuple):
    """What the ledger holds on the entries of one pool.

    Attributes:
        pairs: Each entry's number in the ledger, or -1.
        slots: Where its evidence is kept, or 0 if it has never been shown.
        ages: Steps since an engine first listed it. Infinite if one did when its query was first asked.
    """

    pairs: Ints
    slots: Ints
    ages: Floats


class Ledger:
    """When each result arrived and, for those that were shown, evidence that fades.

    Nothing is kept on the query `once`, which stands for all the wordings that never recur.

    Attributes:
        searches: How often each query has been asked.
    """

    def __init__(self, queries: int, once: int) -> None:
        self.searches = np.zeros(queries)
        self._once, self._step = once, 0
        self._asked = np.zeros(queries, bool)
        self._pairs = PairTable(2)
        self._evidence, self._size = np.zeros((1, EVIDENCE), np.float32), 1

    def read(self, pool: Pool) -> Record:
        """Return the record as of the morning after the last step added."""
        pairs = self._pairs.find(pool.queries, pool.docs)
        known, slots = np.flatnonzero(pairs >= 0), np.zeros(len(pairs), np.int32)
        arrivals, slots[known] = self._pairs.values.take(pairs.take(known), axis=0).T
        ages = np.repeat(np.where(self._asked[pool.lists.queries], np.float32(0), np.inf), np.diff(pool.starts))
        ages[known] = self._step + 1 - arrivals
        return Record(pairs, slots, ages)

    def evidence(self, slots: Ints) -> Floats:
        """Return a row of evidence for each slot."""
        return self._evidence.take(slots, axis=0)

    def advance(self, step: int, half_life: float) -> None:
        """Let what is known fade until `step`."""
        fading = 0.5 ** (max(step - self._step, 0) / half_life)
        self._evidence[: self._size] *= fading
        self.searches *= fading
        self._step = step

    def add(self, pool: Pool, record: Record, searches: Floats, shown: Ints, evidence: Floats) -> None:
        """Add each row's `searches` and the `evidence` on the entries `shown`. `record` gets their new slots."""
        pairs, slots, queries = record.pairs, record.slots, pool.lists.queries
        new = np.flatnonzero((pairs < 0) & (pool.queries != self._once))
        pairs[new] = self._pairs.insert(pool.queries.take(new), pool.docs.take(new))
        self._pairs.values[pairs[new], _ARRIVAL] = np.where(record.ages[new] == 0, self._step, -np.inf)
        recurring = (queries != self._once) & (np.diff(pool.starts) > 0)
        self._asked[queries[recurring]] = True
        self.searches[queries[recurring]] += searches[recurring]

        kept = pairs.take(shown) >= 0
        first = shown[kept & (slots.take(shown) == 0)]
        slots[first] = self._pairs.values[pairs[first], _SLOT] = self._size + np.arange(len(first))
        self._size += len(first)
        if self._size > len(self._evidence):
            self._evidence = np.pad(self._evidence, ((0, self._size), (0, 0)))
        self._evidence[slots.take(shown[kept])] += evidence[kept]
