"""The results that the model is fitted to."""

from dataclasses import dataclass

import numpy as np

from metasearch_agents.core.compute import Bools, Floats, Ints
from metasearch_agents.messages.pages import Rows
from metasearch_sim.methods.adaptive.model import EVIDENCE
from metasearch_sim.methods.adaptive.parameters import curves

_MOST_RECURRING = 20_000
_MOST_ONE_OFF = 3_000
_FADING = 0.8
_LEAST_WEIGHT = 0.05


@dataclass(frozen=True)
class Sample(Rows):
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
    def empty(cls, engines: int) -> "Sample":
        """Return a sample of no results."""
        numbers, evidence = np.empty(0, np.int32), np.empty((0, EVIDENCE), np.float32)
        return cls(numbers, numbers, np.empty((0, engines), np.int32), np.empty(0, bool), evidence, evidence[:, 0])

    def updated(self, today: "Sample") -> "Sample":
        """Return today's results and then the earlier ones that they do not replace, up to a limit."""
        recurring = self.slots > 0
        weights = np.where(recurring & np.isin(self.queries, today.queries), _FADING * self.weights, self.weights)
        kept = (weights > _LEAST_WEIGHT) & ~(recurring & np.isin(self.slots, today.slots))
        earlier = self.take(np.flatnonzero(kept))
        earlier.weights[:] = weights[kept]
        both = Sample.join([today, earlier])
        return both.take(within_limits(both.slots))

    def features(self, engines: Ints) -> Floats:
        """Return (curves × engines + 1, results): each curve at each of some engines' ranks, and `newcomers`."""
        values = curves(int(self.ranks.max(initial=0))).astype(np.float32).take(self.ranks.T[engines], axis=1)
        return np.vstack([*values, self.newcomers])


def within_limits(slots: Ints) -> Ints:
    """Return the first results with these slots that a sample has room for."""
    return np.append(np.flatnonzero(slots)[:_MOST_RECURRING], np.flatnonzero(slots == 0)[:_MOST_ONE_OFF])
