"""Merges that ask, of each pair of results, which one most engines prefer.

Their time grows with the square of a query's distinct results. No table of pairs is ever stored.
"""

from collections.abc import Callable
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from metasearch_agents.core.compute import Floats, Ints, kernel, map_blocks
from metasearch_agents.core.errors import InputError
from metasearch_agents.core.registry import OneOf, register
from metasearch_agents.messages.pool import Pool
from metasearch_sim.fusion.weights import Weighted

MAX_RESULTS = 50_000
"""The most distinct results that one query may have."""

_PAIRS_PER_BLOCK = 1 << 21

Ballots = tuple[Ints, Ints, Ints]
"""One query's (engines, results) ranks, 0 where absent; the engines' weights; the results' head starts."""


class Majority(Weighted):
    """One result beats another if the engines that rank it higher outweigh those that rank it lower."""

    class Params(Weighted.Params):
        missing: Literal["last", "abstain"] = Field(
            "last", description="A list that lacks a result ranks it `last`, or must `abstain` on its pairs."
        )

    def vote(self, pool: Pool, count: Callable[..., None], *arguments: Any) -> Floats:
        """Return each entry's score, which the kernel `count` works out from the engines' pairwise votes."""
        most = int(np.diff(pool.starts).max(initial=1))
        if most > MAX_RESULTS:
            raise InputError(
                f"'{self.params.kind}' compares every pair of results, and takes at most {MAX_RESULTS:,} for "
                f"one query, not {most:,}. Use shorter lists or another merge."
            )
        weights = self.weights(pool.lists.engines)
        # As whole numbers, weights add up exactly and in any order: 0.1 and 0.2 tie with 0.3. The 9 is for thirds.
        whole = np.rint(weights * 9 * 10 ** np.floor(np.log10(2e8 / len(weights) / weights.max())))
        unranked = np.zeros(pool.entries.shape[:2], bool) if pool.lists.unranked is None else pool.lists.unranked
        votes = pool.entries, pool.starts, unranked, whole.astype(np.int32), self.params.missing == "last"
        scores = np.empty(len(pool.docs))
        block = max(_PAIRS_PER_BLOCK // most**2, 1)
        map_blocks(lambda rows: count(votes, rows.start, rows.stop, scores, *arguments), len(pool.starts) - 1, block)
        return scores


@register("merge", "condorcet")
class Condorcet(Majority):
    """Condorcet fusion by Copeland's score: a point for each result that it beats, and half for a draw.

    Ties go to the smaller document id. Montague and Aslam sort by the majority instead, which
    has no one answer when the majority runs in a circle.

    Source: Montague and Aslam, “Condorcet fusion for improved retrieval”, CIKM 2002.
    """

    def scores(self, pool: Pool) -> Floats:
        """Return each entry's Copeland score."""
        return self.vote(pool, _copeland)


@register("merge", "mc4")
class MarkovChain(Majority):
    """MC4: the time spent at each result by a walk that picks any, and moves there if a majority prefers it.

    Ties go to the smaller document id.

    Source: Dwork, Kumar, Naor and Sivakumar, “Rank aggregation methods for the Web”, WWW 2001.
    """

    class Params(Majority.Params):
        teleport: float = Field(0.15, ge=0.01, le=1, description="The chance of moving whatever the vote.")

    def scores(self, pool: Pool) -> Floats:
        """Return each query's stationary distribution."""
        return self.vote(pool, _walk, float(self.params.teleport))


@register("merge", "local-kemeny")
class LocalKemeny(Majority):
    """Local Kemenisation: take results in another merge's order, and lift each above those that it beats.

    A result stops rising at the first that it does not beat, so draws keep the order of the base. Of n
    results, the first scores n and the last 1.

    Source: Dwork, Kumar, Naor and Sivakumar, “Rank aggregation methods for the Web”, WWW 2001.
    """

    class Params(Majority.Params):
        base: Annotated[Any, OneOf("merge", "rrf")] = Field("rrf", description="The merge to start from.")

    def setup(self) -> None:
        """Make the base."""
        super().setup()
        self.base = self.part("merge", self.params.base)

    def scores(self, pool: Pool) -> Floats:
        """Return each entry's place, counted from the bottom."""
        return self.vote(pool, _kemenise, pool.order(self.base.checked_scores(pool)))


@kernel
def _ballots(votes: Any, query: int) -> Ballots:
    """Return one query's ballots. If missing results come last, a head start is the weight of a result's lists."""
    entries, starts, unranked, weights, missing_last = votes
    size = starts[query + 1] - starts[query]
    ranks, head_starts = np.zeros((len(weights), size), np.int32), np.zeros(size, np.int32)
    for engine in range(len(weights)):
        for rank in range(entries.shape[2]):
            result = entries[engine, query, rank] - starts[query]
            if result >= 0:
                ranks[engine, result] = 1 if unranked[engine, query] else rank + 1
                head_starts[result] += weights[engine] * missing_last
    return ranks, weights, head_starts


@kernel
def _contest(ballots: Ballots, result: int, margins: Ints) -> None:
    """Fill `margins` with how much more weight prefers `result` to each of the others than the reverse."""
    ranks, weights, head_starts = ballots
    own = head_starts[result]
    for other in range(len(margins)):
        margins[other] = own - head_starts[other]
    for engine in range(len(weights)):
        own, weight = ranks[engine, result], weights[engine]
        if own:
            for other in range(len(margins)):
                rank = ranks[engine, other]
                margins[other] += weight * (rank > own) - weight * ((rank < own) & (rank > 0))


@kernel
def _record(margins: Ints) -> tuple[int, int]:
    wins = losses = 0
    for other in range(len(margins)):
        wins += margins[other] > 0
        losses += margins[other] < 0
    return wins, losses


@kernel
def _copeland(votes: Any, start: int, stop: int, scores: Floats) -> None:
    for query in range(start, stop):
        ballots, first = _ballots(votes, query), votes[1][query]
        margins = np.empty_like(ballots[2])
        for result in range(len(margins)):
            _contest(ballots, result, margins)
            wins, losses = _record(margins)
            scores[first + result] = (len(margins) - 1 + wins - losses) / 2


@kernel
def _walk(votes: Any, start: int, stop: int, scores: Floats, teleport: float) -> None:
    """Solve share × (teleport × n + stay × losses) = teleport + stay × the shares of those beaten.

    Shares flow from losers to winners, so each sweep goes from the fewest wins to the most; a few suffice.
    They are whole numbers, and those with equal wins change together, so that equal results tie exactly.
    """
    unit, stay = 2.0**60, 1 - teleport
    for query in range(start, stop):
        ballots, first = _ballots(votes, query), votes[1][query]
        size = len(ballots[2])
        margins, outflow = np.empty(size, np.int32), np.empty(size)
        with_wins, next_equal = np.full(size, -1), np.empty(size, np.int64)
        for result in range(size):
            _contest(ballots, result, margins)
            wins, losses = _record(margins)
            outflow[result] = teleport * size + stay * losses
            next_equal[result], with_wins[wins] = with_wins[wins], result
        shares, moving = np.zeros(size, np.int64), True
        while moving:
            moving = False
            for head in with_wins:
                result = head
                while result >= 0:
                    _contest(ballots, result, margins)
                    inflow = 0
                    for other in range(size):
                        inflow += shares[other] * (margins[other] > 0)
                    scores[first + result] = (teleport + stay * inflow / unit) / outflow[result]
                    result = next_equal[result]
                while head >= 0:
                    share = np.int64(scores[first + head] * unit)
                    moving |= share - shares[head] > share * 1e-10
                    shares[head], head = share, next_equal[head]


@kernel
def _kemenise(votes: Any, start: int, stop: int, scores: Floats, order: Ints) -> None:
    for query in range(start, stop):
        ballots, first = _ballots(votes, query), votes[1][query]
        margins, placed = np.empty_like(ballots[2]), np.empty_like(ballots[2])
        for end in range(len(placed)):
            result, place = order[first + end] - first, end
            _contest(ballots, result, margins)
            while place and margins[placed[place - 1]] > 0:
                placed[place] = placed[place - 1]
                place -= 1
            placed[place] = result
        for place, result in enumerate(placed):
            scores[first + result] = len(placed) - place
