"""The classic merges of bare ranks: Borda's count, the median rank, and taking turns."""

import numpy as np

from metasearch_agents.core.compute import Floats, Ints, kernel
from metasearch_agents.core.registry import register
from metasearch_agents.messages.pool import Pool
from metasearch_sim.fusion.combine import Combining, Reduction, Values, combine
from metasearch_sim.fusion.merge import Merge
from metasearch_sim.fusion.normalise import borda_points
from metasearch_sim.fusion.positional import ranks_of
from metasearch_sim.fusion.weights import Weighted


@register("merge", "borda")
class Borda(Weighted, Combining):
    """Borda count: Σ weight × (n + 1 - rank), for a query with n distinct results.

    A list shares the points that it leaves among the results that it lacks. Ties go to the smaller
    document id.

    Source: Aslam and Montague, “Models for metasearch”, SIGIR 2001.
    """

    def values(self, pool: Pool) -> Values:
        """Return each engine's weighted points, which it gives even to a result that it lacks."""
        return borda_points(pool).weighted(self.weights(pool.lists.engines))


@register("merge", "median-rank")
class MedianRank(Merge):
    """Median rank: L + 1 - the median of a result's ranks, where the query's longest list has L results.

    A list that lacks a result ranks it L + 1, so one that most lists lack scores 0. Ties go to the smaller
    document id.

    Source: Fagin, Kumar and Sivakumar, “Efficient similarity search and classification via rank aggregation”, SIGMOD
    2003.
    """

    pure = True

    def scores(self, pool: Pool) -> Floats:
        """Return how far each entry's median rank is above the bottom."""
        longest = pool.lengths.max(axis=0, initial=0)
        return combine(pool, Values(longest[:, None] + 1 - ranks_of(pool), 0.0), Reduction.MEDIAN)


@register("merge", "round-robin")
class RoundRobin(Merge):
    """Every engine's first result, then every engine's second, and so on, passing over those already taken.

    Engines take turns in the order they were given. Of n results, the first scores n and the last 1.
    """

    pure = True

    def scores(self, pool: Pool) -> Floats:
        """Return each entry's place, counted from the bottom."""
        return _take_turns(pool.entries, pool.starts)


@kernel
def _take_turns(entries: Ints, starts: Ints) -> Floats:
    engines, queries, depth = entries.shape
    scores = np.zeros(starts[-1])
    for query in range(queries):
        left = starts[query + 1] - starts[query]
        for rank in range(depth):
            for engine in range(engines):
                entry = entries[engine, query, rank]
                if entry >= 0 and scores[entry] == 0:
                    scores[entry] = left
                    left -= 1
    return scores
