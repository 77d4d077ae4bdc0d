"""What is known of each result of each query."""

from collections import deque
from dataclasses import dataclass

import numpy as np

from metasearch_agents.core.compute import Bools, Floats, Ints, kernel
from metasearch_agents.core.pairs import PairTable
from metasearch_agents.messages.pool import Pool

_REVIEWS = (1, 3, 8)
"""How many days after a click it is weighed again, by what has since been learned of its account."""
_WORTH, _LOOKS, _ARRIVAL = range(3)


@dataclass(frozen=True)
class Record:
    """What the ledger holds on the entries of one pool.

    Attributes:
        pairs: Each entry's row in the ledger, or -1.
        evidence: (2, entries): the worth of its clicks, and the looks that it has had.
        ages: Steps since an engine first listed it. Infinite if one did when its query was first asked.
        query_looks: The looks at all the entries of each row of the pool.
    """

    pairs: Ints
    evidence: Floats
    ages: Floats
    query_looks: Floats


@dataclass
class Clicks:
    """One day's clicks, and the trust with which each stands in the ledger."""

    accounts: Ints
    entries: Ints
    worth: Floats
    trust: Floats


class Ledger:
    """Sums that fade, and the latest clicks one by one, so that they can be taken back."""

    def __init__(self, queries: int) -> None:
        self._table = PairTable(3)
        self._asked = np.zeros(queries, bool)
        self._step = 0
        self._recent: deque[tuple[int, Ints, Clicks]] = deque(maxlen=max(_REVIEWS))

    def read(self, pool: Pool) -> Record:
        """Return the record as of the morning after the last step added."""
        pairs, asked = self._table.find(pool.queries, pool.docs), self._asked[pool.lists.queries]
        return Record(pairs, *_read(self._table.values, pairs, pool.starts, asked, self._step + 1))

    def advance(self, step: int, half_life: float, trust: Floats) -> None:
        """Let the sums fade until `step`, and weigh recent clicks again by each account's `trust`."""
        values = self._table.values
        for column in (_WORTH, _LOOKS):
            values[:, column] *= 0.5 ** (max(step - self._step, 0) / half_life)
        self._step, worth = step, values[:, _WORTH]
        for age, (then, pairs, clicks) in enumerate(self._recent, 1):
            if age in _REVIEWS:
                before, clicks.trust = clicks.trust, trust.take(clicks.accounts)
                fading = 0.5 ** (max(step - then, 0) / half_life)
                np.add.at(worth, pairs, clicks.worth * (clicks.trust - before) * fading)
        np.maximum(worth, 0, out=worth)

    def add(self, pool: Pool, record: Record, evidence: Floats, clicks: Clicks) -> None:
        """Add one day's (2, entries) evidence, which includes its `clicks`, and note the newcomers."""
        pairs, new = record.pairs, np.flatnonzero(record.pairs < 0)
        queries = pool.queries.take(new)
        pairs[new] = self._table.insert(queries, pool.docs.take(new))
        values, seen = self._table.values, np.flatnonzero(evidence[_LOOKS])
        values[pairs[new], _ARRIVAL] = np.where(self._asked[queries], self._step, -np.inf)
        self._asked[queries] = True
        for column in (_WORTH, _LOOKS):
            values[pairs.take(seen), column] += evidence[column].take(seen)
        self._recent.appendleft((self._step, pairs.take(clicks.entries), clicks))


@kernel
def _read(table: Floats, pairs: Ints, starts: Ints, asked: Bools, today: int) -> tuple[Floats, Floats, Floats]:
    evidence, ages, query_looks = np.zeros((2, len(pairs))), np.empty(len(pairs)), np.zeros(len(asked))
    for row in range(len(asked)):
        for entry in range(starts[row], starts[row + 1]):
            pair = pairs[entry]
            if pair < 0:
                ages[entry] = 0 if asked[row] else np.inf
            else:
                evidence[_WORTH, entry], evidence[_LOOKS, entry] = table[pair, _WORTH], table[pair, _LOOKS]
                ages[entry] = today - table[pair, _ARRIVAL]
                query_looks[row] += table[pair, _LOOKS]
    return evidence, ages, query_looks
