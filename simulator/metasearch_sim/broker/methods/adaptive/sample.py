"""The sample of shown results to which the model is fitted."""

from dataclasses import dataclass, replace

import numpy as np

from metasearch_agents.core.compute import Bools, Floats, Ints
from metasearch_agents.messages.pages import Rows
from metasearch_agents.messages.pool import Pool
from metasearch_sim.broker.methods.adaptive.ledger import EVIDENCE, Ledger, Record
from metasearch_sim.broker.methods.adaptive.model import curves
from metasearch_sim.broker.methods.adaptive.points import in_order, ranks_of

_MOST_RECURRING = 20_000
_MOST_ONE_OFF = 3_000
_FADING = 0.8
_LEAST_WEIGHT = 0.05


@dataclass(frozen=True)
class TrainingSet(Rows):
    """Results that have been shown, each as it stood when its query was last asked.

    Attributes:
        queries: Each result's query.
        slots: Its slot in the ledger, or 0 if its query never recurs.
        ranks: (results, engines): its ranks, with 0 where it was absent.
        newcomers: Whether it joined the lists after its query was first asked.
        evidence: (results, evidence).
        weights: 1, less some for each time that its query has been asked since an engine last listed it.
    """

    queries: Ints
    slots: Ints
    ranks: Ints
    newcomers: Bools
    evidence: Floats
    weights: Floats

    @classmethod
    def empty(cls, engines: int) -> "TrainingSet":
        """Return a sample of no results."""
        numbers, evidence = np.empty(0, np.int32), np.empty((0, EVIDENCE), np.float32)
        return cls(numbers, numbers, np.empty((0, engines), np.int32), np.empty(0, bool), evidence, evidence[:, 0])

    @classmethod
    def of(
        cls, pool: Pool, record: Record, ledger: Ledger, shown: Ints, evidence: Floats, chances: Floats
    ) -> "TrainingSet":
        """Return a pool's entries that have ever been shown, given today's `evidence` on those `shown` today.

        If they are too many, the rows with the lowest `chances` are taken.
        """
        kinds = (np.flatnonzero(record.slots), _MOST_RECURRING), (shown[record.slots.take(shown) == 0], _MOST_ONE_OFF)
        chosen = [own[chances.take(pool.rows.take(own)) * len(own) < most] for own, most in kinds]
        entries = in_order(pool, np.concatenate(chosen))
        slots = record.slots.take(entries)
        totals = ledger.evidence(slots)
        totals[slots == 0] = evidence[np.searchsorted(shown, entries[slots == 0])]
        newcomers, weights = record.ages.take(entries) < np.inf, np.ones(len(entries), np.float32)
        return cls(pool.queries.take(entries), slots, ranks_of(pool, entries), newcomers, totals, weights)

    def updated(self, today: "TrainingSet") -> "TrainingSet":
        """Return today's results and then the earlier ones that they do not replace, up to a limit."""
        recurring = self.slots > 0
        weights = np.where(recurring & np.isin(self.queries, today.queries), _FADING * self.weights, self.weights)
        kept = recurring & (weights > _LEAST_WEIGHT) & ~np.isin(self.slots, today.slots)
        taken = np.count_nonzero(today.slots)
        rows = np.append(
            np.flatnonzero(kept)[: max(_MOST_RECURRING - taken, 0)],
            np.flatnonzero(~recurring)[: max(_MOST_ONE_OFF - (len(today) - taken), 0)],
        )
        return TrainingSet.join([today, replace(self, weights=weights).take(rows)])

    def features(self, engines: Ints) -> Floats:
        """Return (curves × engines + 1, results): each curve at each of some engines' ranks, and `newcomers`."""
        values = curves(int(self.ranks.max(initial=0))).astype(np.float32).take(self.ranks.T[engines], axis=1)
        return np.vstack([*values, self.newcomers])
