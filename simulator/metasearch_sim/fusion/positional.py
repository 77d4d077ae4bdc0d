"""Merges of bare ranks. Most give each rank some points, and add up each result's points."""

import numpy as np
from pydantic import Field

from metasearch_agents.core.compute import Floats, Ints, kernel
from metasearch_agents.core.registry import register
from metasearch_agents.messages.pool import Pool
from metasearch_sim.fusion.combine import Combining, Reduction, Values, combine, ranks_of, shared
from metasearch_sim.fusion.merge import Contributions, Merge
from metasearch_sim.fusion.normalise import borda_points
from metasearch_sim.fusion.weights import Weighted


def add_points(pool: Pool, weights: Floats, points: Floats) -> Floats:
    """Return each entry's sum of the engine's weight × the rank's points. Unranked results share theirs."""
    if pool.lists.unranked is not None:
        return combine(pool, Values(points).weighted(weights), Reduction.SUM)
    totals, lightest_first = np.zeros(len(pool.docs)), np.argsort(weights)
    pool.map_rows(lambda rows: _add(pool.entries, rows.start, rows.stop, lightest_first, weights, points, totals))
    return totals


def plain_rrf(pool: Pool) -> Floats:
    """Return each entry's score under RRF with k = 60 and equal weights."""
    return add_points(pool, np.ones(len(pool.entries)), 1 / (60 + ranks_of(pool)))


class Boosted(Weighted):
    """Multiplies a result's sum by a function of its votes. An engine that weighs 0 has no vote."""

    def boost(self, votes: Floats) -> Floats:
        """Return what so many votes multiply a result's sum by."""
        return votes

    def scores(self, pool: Pool) -> Floats:
        """Return each entry's boosted sum."""
        return super().scores(pool) * self._boosts(pool)

    def contributions(self, pool: Pool) -> Contributions:
        """Return each engine's boosted term."""
        return super().contributions(pool).times(self._boosts(pool))

    def _boosts(self, pool: Pool) -> Floats:
        if (weights := self.weights(pool.lists.engines)).all():
            return self.boost(pool.votes.astype(np.float64))
        return self.boost(add_points(pool, np.sign(weights), np.ones(pool.entries.shape[2])))


class Positional(Weighted):
    """Σ weight × the points of the rank."""

    def points(self, ranks: Floats) -> Floats:
        """Return the points of each rank."""
        raise NotImplementedError

    def scores(self, pool: Pool) -> Floats:
        """Return each entry's weighted points."""
        return add_points(pool, self.weights(pool.lists.engines), self.points(ranks_of(pool)))

    def contributions(self, pool: Pool) -> Contributions:
        """Return each engine's weighted points."""
        weights = self.weights(pool.lists.engines)
        return Contributions.of_places(pool, shared(pool, weights[:, None, None] * self.points(ranks_of(pool))))


@register("merge", "rrf")
class ReciprocalRank(Positional):
    """Reciprocal rank fusion: Σ weight / (k + rank).

    Ties go to the smaller document id.

    Source: Cormack, Clarke and Büttcher, “Reciprocal rank fusion outperforms Condorcet and individual rank learning
    methods”, SIGIR 2009.
    """

    class Params(Weighted.Params):
        k: float = Field(60, ge=0, le=1e6, description="The larger, the less the top ranks stand out.")

    def points(self, ranks: Floats) -> Floats:
        return 1 / (self.params.k + ranks)


@register("merge", "rbc")
class RankBiasedCentroid(Positional):
    """Rank-biased centroid: Σ weight × (1 - phi) × phi^(rank - 1).

    Ties go to the smaller document id.

    Source: Bailey, Moffat, Scholer and Thomas, “Retrieval consistency in the presence of query variations”, SIGIR
    2017.
    """

    class Params(Weighted.Params):
        phi: float = Field(0.8, gt=0, lt=1, description="The chance that a reader goes on to the next rank.")

    def points(self, ranks: Floats) -> Floats:
        return (1 - self.params.phi) * self.params.phi ** (ranks - 1)


@register("merge", "isr")
class InverseSquareRank(Boosted, Positional):
    """Inverse square rank: votes × Σ weight / rank².

    Ties go to the smaller document id.

    Source: Mourão, Martins and Magalhães, “Multimodal medical information retrieval with unsupervised rank fusion”,
    Computerized Medical Imaging and Graphics, 2015.
    """

    def points(self, ranks: Floats) -> Floats:
        return 1 / ranks**2


@register("merge", "log-isr")
class LogInverseSquareRank(InverseSquareRank):
    """Logarithmic inverse square rank: ln(votes) × Σ weight / rank².

    A result with one vote scores 0, and ties go to the smaller document id. From the paper of `isr`.

    Source: Mourão, Martins and Magalhães, “Multimodal medical information retrieval with unsupervised rank fusion”,
    Computerized Medical Imaging and Graphics, 2015.
    """

    def boost(self, votes: Floats) -> Floats:
        """Return ln(votes)."""
        return np.log(np.maximum(votes, 1))


@register("merge", "searxng")
class SearXNG(Weighted):
    """SearXNG's formula: the product of the voters' weights × votes × Σ 1 / rank.

    As in SearXNG, a vote from an engine that weighs less than 1 can lower a result. Ties go to the smaller
    document id.
    """

    def scores(self, pool: Pool) -> Floats:
        """Return each entry's score."""
        weights = self.weights(pool.lists.engines)
        scores = pool.votes * add_points(pool, np.ones_like(weights), 1 / ranks_of(pool))
        for engine in np.argsort(weights):
            if weights[engine] != 1:
                entries = pool.entries[engine]
                scores[entries[entries >= 0]] *= weights[engine]
        return scores

    def contributions(self, pool: Pool) -> Contributions:
        """Return each engine's 1 / rank, multiplied as the sum is."""
        terms = Contributions.of_places(pool, shared(pool, 1 / ranks_of(pool)))
        return terms.times(self.scores(pool) / sum(terms.engines.values()))


@kernel
def _add(entries: Ints, start: int, stop: int, engines: Ints, weights: Floats, points: Floats, totals: Floats) -> None:
    """Add by rank and then by weight, so that rounding cannot depend on the order of the engines."""
    for query in range(start, stop):
        for rank in range(len(points)):
            for engine in engines:
                entry = entries[engine, query, rank]
                if entry >= 0:
                    totals[entry] += weights[engine] * points[rank]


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
        turns = pool.entries.transpose(1, 2, 0).ravel()
        numbers, first = np.arange(len(turns)), np.full(len(pool.docs) + 1, len(turns))
        np.minimum.at(first, turns, numbers)
        taken, scores = turns[(first[turns] == numbers) & (turns >= 0)], np.empty(len(pool.docs))
        scores[taken] = pool.starts[pool.rows + 1] - np.arange(len(scores))
        return scores
