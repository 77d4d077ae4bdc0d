"""A run in memory, and the way from several runs to the numbered lists that merges take.

numba is imported only for `stack`, so that `fuse` can be reading its files while numba loads.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, count, pairwise
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
import polars as pl

from metasearch_agents.core.errors import InputError

if TYPE_CHECKING:
    from metasearch_agents.core.compute import Bools, Floats, Ints
    from metasearch_agents.messages.lists import Lists

MAX_PLACES = 400_000_000
"""The most that runs × queries × the longest list may come to, where all queries are held at once."""

_MOST_NAMED = 10
_SPARE_BITS = 18
NO_LABEL = "-1", str(2**64 - 1)
_NO_SCORE = 3.4028e38, 3.4029e38
"""A vector index fills a short list with the label -1, signed or not, and the largest single-precision number."""

Given = Literal["descending", "ascending", "ranks"]
"""How results came: with scores that fall or rise from the best to the worst, or with no scores."""

SURE_STEPS = 9
"""Scores that rise this many times in a list, and never fall, are taken to be sorted on purpose."""


@dataclass(frozen=True, eq=False, repr=False)
class TrecRun(Mapping[str, dict[str, float]]):
    """One system's results. `run[query]` is `{doc: score}`, best first.

    Attributes:
        queries: Their ids.
        starts: The results of query `q` are `starts[q]:starts[q + 1]`, best first. A document may come twice.
        docs: Each result's id.
        scores: Each result's score.
        unranked: The queries whose results have equal scores and no ranks, so that their order means nothing.
        given: How the results came. Ascending scores and ranks have been negated.
    """

    queries: Sequence[str]
    starts: Ints
    docs: pl.Series
    scores: Floats
    unranked: Collection[str] = frozenset()
    given: Given = "descending"

    @classmethod
    def of(cls, queries: Sequence[str], sizes: Ints, docs: pl.Series, scores: Floats, ranks: Any, given: Given) -> Self:
        """Return the run of some unsorted results. Each of `queries`, which may repeat, has the next `sizes` of them.

        A list goes by falling score, and equal scores by falling id, as in trec_eval. One whose scores are all
        equal goes by its `ranks`, if it has any. The padding of a vector index is dropped.
        """
        numbers = {query: number for number, query in enumerate(dict.fromkeys(queries))}
        owners = np.repeat(np.array([numbers[query] for query in queries], np.int32), sizes)
        ranks = np.broadcast_to(0.0, len(docs)) if ranks is None else ranks
        if (padding := is_padding(docs, scores)).any():
            rows = np.flatnonzero(~padding)
            owners, docs, scores, ranks = owners[rows], docs.gather(rows), scores[rows], ranks[rows]
        if len(numbers) < len(queries) or ((scores[1:] > scores[:-1]) & (owners[1:] == owners[:-1])).any():
            rows = np.lexsort((-scores, owners))
            owners, docs, scores, ranks = owners[rows], docs.gather(rows), scores[rows], ranks[rows]
        starts = np.searchsorted(owners, np.arange(len(numbers) + 1, dtype=np.int32))
        run = cls(list(numbers), starts, docs, scores, given=given)
        tied = np.append(False, (scores[1:] == scores[:-1]) & (owners[1:] == owners[:-1]))
        return run._with_ties_sorted(tied, owners, ranks) if tied.any() else run

    def _with_ties_sorted(self, tied: Bools, owners: Ints, ranks: Floats) -> Self:
        """Return the run with its ties in order. `tied` marks the results that score as the one above does."""
        rows, flat = np.flatnonzero(tied | np.roll(tied, -1)), np.isin(self.queries, self.flat())
        owner, tie, order = owners[rows], np.cumsum(~tied[rows]), np.arange(len(tied))
        ties = pl.DataFrame({"row": rows, "tie": tie, "rank": ranks[rows] * flat[owner], "doc": self.docs[rows]})
        order[rows] = ties.sort("tie", "rank", "doc", descending=[False, False, True])["row"]
        level = ties.select(pl.col("rank").min().over("tie") == pl.col("rank").max().over("tie")).to_series().to_numpy()
        unranked = {self.queries[number] for number in np.unique(owner[flat[owner] & level])}
        return replace(self, docs=self.docs.gather(order), unranked=unranked)

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {query: number for number, query in enumerate(self.queries)}

    @property
    def owners(self) -> Ints:
        """The number of each result's query."""
        return np.repeat(np.arange(len(self)), np.diff(self.starts))

    @property
    def ranks(self) -> Ints:
        """Each result's rank, from 1."""
        return np.arange(1, len(self.docs) + 1) - np.repeat(self.starts[:-1], np.diff(self.starts))

    def __len__(self) -> int:
        return len(self.queries)

    def __iter__(self) -> Iterator[str]:
        return iter(self.queries)

    def __contains__(self, query: object) -> bool:
        return query in self._numbers

    def __getitem__(self, query: str) -> dict[str, float]:
        start, stop = self.starts[self._numbers[query] :][:2].tolist()
        return _scored(self.docs.slice(start, stop - start).to_list(), self.scores[start:stop].tolist())

    def to_dict(self) -> dict[str, dict[str, float]]:
        """Return the nested dict that ranx, pytrec_eval and ir_measures take."""
        docs, scores, spans = self.docs.to_list(), self.scores.tolist(), pairwise(self.starts.tolist())
        return {query: _scored(docs[a:b], scores[a:b]) for query, (a, b) in zip(self.queries, spans, strict=True)}

    def firsts(self) -> dict[str, str]:
        """Return the best result of each query that has any."""
        numbers = np.flatnonzero(np.diff(self.starts))
        docs = self.docs.gather(self.starts[numbers]).to_list()
        return {self.queries[number]: doc for number, doc in zip(numbers.tolist(), docs, strict=True)}

    def flat(self) -> list[str]:
        """Return the queries that have several results, all with one score."""
        several = np.flatnonzero(np.diff(self.starts) > 1)
        equal = self.scores[self.starts[several]] == self.scores[self.starts[several + 1] - 1]
        return [self.queries[number] for number in several[equal]]

    def spans(self, queries: Sequence[str]) -> tuple[Ints, Ints]:
        """Return where the results of each of some queries start, and how many they are."""
        numbers = np.array([self._numbers.get(query, -1) for query in queries], int)
        return self.starts[numbers], (self.starts[numbers + 1] - self.starts[numbers]) * (numbers >= 0)

    def select(self, queries: Sequence[str]) -> TrecRun:
        """Return the run of just these queries, in their order. One that it lacks has no results."""
        firsts, sizes = self.spans(queries)
        starts = starts_of(sizes)
        shifts = firsts - starts[:-1]
        if len(set(shifts.tolist())) == 1:
            rows: Any = slice(shifts[0], shifts[0] + starts[-1])
        else:
            rows = np.arange(starts[-1]) + np.repeat(shifts, sizes)
        return replace(self, queries=queries, starts=starts, docs=self.docs[rows], scores=self.scores[rows])

    def top(self, most: int | None) -> TrecRun:
        """Return the first `most` distinct results of each query, or the run itself for None."""
        if most is None:
            return self
        rows = pl.DataFrame({"query": self.owners, "doc": self.docs})
        new = rows.select(pl.struct(pl.all()).is_first_distinct()).to_series().to_numpy()
        before = starts_of(new)
        return self.filter(new & (before[1:] - before[self.starts[self.owners]] <= min(most, len(new))))

    def filter(self, kept: Bools) -> TrecRun:
        """Return the run of just the results that are `kept`."""
        return replace(self, starts=starts_of(kept)[self.starts], docs=self.docs.filter(kept), scores=self.scores[kept])


def _scored(docs: list[str], scores: list[float]) -> dict[str, float]:
    """Return `{doc: score}`, in which a document that comes twice keeps its first place and score."""
    once = dict(zip(docs, scores, strict=True))
    return once if len(once) == len(docs) else once | dict(zip(docs[::-1], scores[::-1], strict=True))


def is_padding(docs: pl.Series, scores: Floats) -> Bools:
    """Tell which results only fill up a vector index's short list."""
    padding = ((docs == NO_LABEL[0]) | (docs == NO_LABEL[1])).fill_null(False).to_numpy()
    low, high = _NO_SCORE
    return padding | (scores > low) & (scores < high) | (scores < -low) & (scores > -high)


def starts_of(sizes: Ints | Bools | Sequence[int]) -> Ints:
    """Return where each of some consecutive groups starts, and where the last one ends."""
    return np.append(0, np.cumsum(sizes, dtype=np.int64))


def in_query_order(queries: Iterable[str]) -> list[str]:
    """Sort distinct query ids, shorter ones first, so that q9 comes before q10."""
    return sorted(sorted(set(queries)), key=len)


def all_queries(runs: Mapping[str, TrecRun]) -> list[str]:
    """Return the queries that any of some runs has, in order."""
    return in_query_order(chain(*runs.values()))


def listed(names: Iterable[str]) -> str:
    """Return the first few of some names as text, with a count of the rest."""
    names = in_query_order(names)
    return ", ".join(names[:_MOST_NAMED]) + f" and {len(names) - _MOST_NAMED:,} more" * (len(names) > _MOST_NAMED)


def mismatches(runs: Mapping[str, TrecRun], judged: Collection[str]) -> list[str]:
    """Return a note on the judged queries that runs lack, one on lists of equal scores, and one on unjudged queries."""
    answered = set(chain(*runs.values()))
    if answered.isdisjoint(judged):
        raise InputError(
            f"no query of the runs ({listed(answered)}) is among the judged ({listed(judged)}). "
            "Check that the files belong together."
        )
    lacking = {name: set(judged) - run.keys() for name, run in runs.items()}
    flat, notes = {name: run.flat() for name, run in runs.items()}, []
    by_id = "has lists of equal scores, which are scored by id as in trec_eval, but not merged so"
    for queries, fault in (lacking, "lacks judged queries, which score 0"), (flat, by_id):
        if names := [name for name in queries if queries[name]]:
            notes.append(f"{'Each of ' * (len(names) > 1)}{listed(names)} {fault}: {listed(chain(*queries.values()))}.")
    if unjudged := answered.difference(judged):
        notes.append(f"Skipped in scoring, as nobody judged them: {listed(unjudged)}.")
    return notes


def in_threads(work: Callable[..., Any], *arguments: Iterable[Any]) -> list[Any]:
    """Return what `map(work, *arguments)` would give, worked out in as many threads as polars has."""
    with ThreadPoolExecutor(pl.thread_pool_size()) as threads:
        return list(threads.map(work, *arguments))


def numbered(docs: Sequence[pl.Series]) -> tuple[list[Ints], pl.Series]:
    """Return the numbers of each series of ids, which rise with their text, and the id that has each number."""
    together = pl.concat(docs, rechunk=True)
    for seed in count():  # sorting hashes takes half the time of a cast to `pl.Enum`, and they all but never collide
        rows, hashes = _by_hash(together, seed, len(together))
        first = np.ones(len(rows), bool)
        first[1:] = hashes[1:] != hashes[:-1]
        names, numbers = together.gather(rows[first]).sort(multithreaded=False), np.empty(len(rows), np.int32)
        numbers[rows] = _by_hash(names, seed, len(together))[0].take(first.cumsum(dtype=np.int32) - 1)
        if names.gather(numbers).equals(together):
            break
    return np.split(numbers, np.cumsum([len(each) for each in docs[:-1]], dtype=int)), names


def _by_hash(ids: pl.Series, seed: int, most: int) -> tuple[Ints, Ints]:
    """Return the rows of at most `most` ids in the order of their hashes, and those hashes.

    Among a few, each row's number can take the place of its hash's last bits, and a sort is quicker than an argsort.
    """
    hashes, bits = ids.hash(seed).to_numpy(), np.uint64(most.bit_length())
    if bits > _SPARE_BITS:
        return (rows := hashes.argsort()), hashes[rows]
    keys = hashes >> bits << bits | np.arange(len(ids), dtype=np.uint64)
    keys.sort()
    return (keys & (np.uint64(1) << bits) - np.uint64(1)).astype(np.int32), keys >> bits


def stack(runs: Mapping[str, TrecRun], queries: Sequence[str]) -> tuple[Lists, pl.Series]:
    """Return the lists that the runs, as engines, have for some queries, and the id of each document's number."""
    from metasearch_agents.messages.lists import NO_DOC, Lists

    parts = [run.select(queries) for run in runs.values()]
    sizes = np.array([np.diff(part.starts) for part in parts])
    depth = int(sizes.max(initial=0))
    if sizes.size * depth > MAX_PLACES:
        raise InputError(
            f"{len(runs):,} runs × {len(queries):,} queries × a longest list of {depth:,} is more than the "
            f"limit of {MAX_PLACES:,} results held at once. Use fewer queries, or a window."
        )
    numbers, names = numbered([part.docs for part in parts])
    filled = np.arange(depth) < sizes[:, :, None]
    docs, scores = np.full(filled.shape, NO_DOC, np.int32), np.zeros(filled.shape)
    for engine, part in enumerate(parts):
        docs[engine][filled[engine]], scores[engine][filled[engine]] = numbers[engine], part.scores
    unranked = np.array([[query in part.unranked for query in queries] for part in parts], bool)
    return replace(Lists.of(list(runs), docs, scores), unranked=unranked if unranked.any() else None), names
