"""What each engine, and anything else that a merge counts, added to a result's score."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import accumulate, pairwise

import numpy as np

from metasearch_agents.core.compute import Floats, Ints
from metasearch_agents.messages.pool import Pool

REMAINDER = "remainder"
"""The name of whatever part of a score its merge does not account for."""

_ROUNDING = 1e-6  # a ranking keeps its scores as float32


@dataclass(frozen=True)
class Contributions:
    """The terms whose sum is a score. Each is an array with a value for every result.

    Attributes:
        engines: The term of each engine, by name.
        others: Terms that come from no one engine, such as `clicks`.
    """

    engines: Mapping[str, Floats] = field(default_factory=dict)
    others: Mapping[str, Floats] = field(default_factory=dict)

    @classmethod
    def of_places(cls, pool: Pool, present: Floats, absent: Floats | float = 0.0) -> "Contributions":
        """Return the engines' terms, given what each list gives to its places and to the results that it lacks.

        `present` broadcasts to (engines, queries, depth), and `absent` to (engines, queries).
        """
        engines = len(pool.entries)
        terms = np.zeros((engines, len(pool.docs) + 1))  # the last column takes the padding
        if np.any(absent):
            terms[:, :-1] = np.where(pool.lengths > 0, absent, 0.0).take(pool.rows, axis=1)
        terms[np.arange(engines)[:, None, None], pool.entries] = present
        return cls(dict(zip(pool.lists.engines, terms[:, :-1], strict=True)))

    def times(self, factor: Floats | float) -> "Contributions":
        """Return every term multiplied by a factor, which may differ from result to result."""
        return Contributions(*({name: term * factor for name, term in own.items()} for own in self._groups))

    def plus(self, name: str, term: Floats) -> "Contributions":
        """Return these terms and another that comes from no engine. It joins any that has its name."""
        return Contributions(self.engines, {**self.others, name: self.others.get(name, 0) + term})

    def take(self, results: Ints | slice) -> "Contributions":
        """Return the terms of some of the results."""
        return Contributions(*({name: term[results] for name, term in own.items()} for own in self._groups))

    def completed(self, scores: Floats) -> "Contributions":
        """Return these terms and a remainder, so that they sum to `scores`."""
        rest = scores.astype(float) - sum(term for own in self._groups for term in own.values())
        return self.plus(REMAINDER, np.where(abs(rest) > _ROUNDING, rest, 0))

    @property
    def _groups(self) -> tuple[Mapping[str, Floats], ...]:
        return self.engines, self.others


def rounded(terms: Iterable[float], decimals: int) -> list[float]:
    """Return terms rounded so that their digits add up to their rounded sum. None is off by over one last digit."""
    totals = [round(total, decimals) for total in accumulate(terms, initial=0.0)]
    return [round(after - before, decimals) for before, after in pairwise(totals)]
