"""A run in memory, and the way from several runs to the numbered lists that merges take."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from metasearch_agents.core.compute import Floats, Ints, kernel
from metasearch_agents.core.errors import InputError
from metasearch_agents.messages.lists import NO_DOC, Lists
from metasearch_agents.messages.pool import sort_groups
from metasearch_sim.formats.ids import NO_IDS, Ids, cut, unpack

MAX_PLACES = 400_000_000
"""The most that runs × queries × the longest list may come to, where all queries are held at once."""

_MOST_NAMED = 10


class Results(NamedTuple):
    """One query's results: packed ids, and a score for each."""

    ids: Ints
    scores: Floats

    @staticmethod
    def joined(parts: Sequence["Results"]) -> "Results":
        """Lay several end to end."""
        if len(parts) == 1:
            return parts[0]
        return Results(*map(np.concatenate, zip(*parts, strict=True)))

    def as_dict(self) -> dict[str, float]:
        """Return each id's score. An id that is listed twice keeps its better one."""
        ids, scores = unpack(self.ids), self.scores.tolist()
        once = dict(zip(ids, scores, strict=True))
        return once if len(once) == len(ids) else dict(sorted(zip(ids, scores, strict=True)))


class Run(dict[str, Results]):
    """One system's results, by query."""

    @classmethod
    def of(cls, queries: Sequence[str], starts: Ints, ids: Ints, scores: Floats) -> "Run":
        """Make a run in which `queries[g]` has the results `starts[g]:starts[g + 1]`, and may come again."""
        numbers = {query: number for number, query in enumerate(dict.fromkeys(queries))}
        owners, sizes = np.array([numbers[query] for query in queries], np.int64), np.diff(starts)
        if (np.diff(owners) < 0).any():
            order = np.argsort(np.repeat(owners, sizes), kind="stable")
            ids, scores = Ids.of(ids).take(order).packed(), scores[order]
        starts = starts_of(np.bincount(owners, sizes).astype(np.int64))
        parts = (scores[start:stop] for start, stop in pairwise(starts.tolist()))
        return cls(zip(numbers, map(Results, cut(ids, starts), parts), strict=True))

    def to_dict(self) -> dict[str, dict[str, float]]:
        """Return the nested dict that ranx, pytrec_eval and ir_measures take."""
        return {query: results.as_dict() for query, results in self.items()}


NO_RESULTS = Results(NO_IDS, np.empty(0))


def starts_of(sizes: Ints | Sequence[int]) -> Ints:
    """Return where each of some consecutive groups starts, and where the last one ends."""
    return np.append(0, np.cumsum(sizes, dtype=np.int64))


def in_query_order(queries: Iterable[str]) -> list[str]:
    """Sort distinct query ids, shorter ones first, so that q9 comes before q10."""
    return sorted(sorted(set(queries)), key=len)


def mismatches(runs: Mapping[str, Run], judged: Collection[str]) -> list[str]:
    """Name the judged queries that each run lacks, and the queries that nobody judged."""

    def listed(queries: Iterable[str]) -> str:
        names = in_query_order(queries)
        return ", ".join(names[:_MOST_NAMED]) + f" and {len(names) - _MOST_NAMED:,} more" * (len(names) > _MOST_NAMED)

    answered = {query for run in runs.values() for query in run}
    if answered.isdisjoint(judged):
        raise InputError(
            f"no query of the runs ({listed(answered)}) is among the judged ({listed(judged)}). "
            "Check that the files belong together."
        )
    notes = [
        f"{name} lacks judged queries, which score 0: {listed(missing)}."
        for name, run in runs.items()
        if (missing := set(judged) - run.keys())
    ]
    if unjudged := answered.difference(judged):
        notes.append(f"Skipped in scoring, as nobody judged them: {listed(unjudged)}.")
    return notes


def stack(
    runs: Mapping[str, Run], queries: Sequence[str], *, apart: bool = False, others: Ints = NO_IDS
) -> tuple[Lists, Ids]:
    """Number the documents in the order of their ids, and sort every list.

    A list goes by falling score, and equal scores by falling id, which is how trec_eval reads a run.

    Args:
        runs: Each becomes an engine.
        queries: The rows of the lists.
        apart: Number each query's documents apart from the other queries', which is much faster.
        others: Packed ids that need a number too. Not with `apart`.

    Returns:
        The lists, and the id with each number.
    """
    results = [run.get(query, NO_RESULTS) for query in queries for run in runs.values()]
    starts = starts_of([len(each.scores) for each in results])
    depth = int(np.diff(starts).max(initial=0))
    if len(results) * depth > MAX_PLACES:
        raise InputError(
            f"{len(runs):,} runs × {len(queries):,} queries × a longest list of {depth:,} is more than the "
            f"limit of {MAX_PLACES:,} results held at once. Use fewer queries or shorter lists."
        )
    ids = Ids.of(*(each.ids for each in results), others)
    numbers, names = ids.number(starts[:: len(runs)].copy() if apart else np.array([0, len(ids)]))
    scores = np.concatenate([each.scores for each in [NO_RESULTS, *results]])
    order = np.empty((len(results), depth), np.int32)
    sort_groups(starts, scores, -numbers, order)
    shape = len(runs), len(queries), depth
    docs, given = np.empty(shape, np.int32), np.empty(shape)
    _lay_out(order, numbers, scores, docs, given)
    return Lists.of(list(runs), docs, given), names


@kernel
def _lay_out(order: Ints, numbers: Ints, scores: Floats, docs: Ints, given: Floats) -> None:
    """Turn rows of indices, which go query by query, into (engines, queries, depth) lists."""
    for row in range(len(order)):
        query, engine = divmod(row, len(docs))
        own_docs, own_scores = docs[engine, query], given[engine, query]
        for rank, i in enumerate(order[row]):
            own_docs[rank] = numbers[np.uint32(i)] if i >= 0 else NO_DOC
            own_scores[rank] = scores[np.uint32(i)] if i >= 0 else 0
