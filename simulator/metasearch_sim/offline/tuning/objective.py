"""What tuning maximises: one measure, worked out quickly for many ways of scoring the same results."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from metasearch_agents.core.compute import Bools, Floats, Ints, kernel
from metasearch_agents.core.registry import create, resolve
from metasearch_agents.messages.pool import LEAST_BLOCK, Pool
from metasearch_sim.broker.methods.batched_dcg import CASCADE, PRECISION, SUM, fill_values, log_discounts
from metasearch_sim.formats.runs import TrecRun, stack, starts_of
from metasearch_sim.fusion.positional import plain_rrf
from metasearch_sim.offline.batch.merging import blocks, is_pure, taught
from metasearch_sim.offline.evaluation.measures import gain, ideal_dcg, parse_measure

DEEPEST = 100
"""The last rank that counts while fitting, for a measure such as AP that has no cutoff of its own."""

_FORMS = {"nDCG": SUM, "P": SUM, "R": SUM, "AP": PRECISION, "RR": CASCADE, "ERR": CASCADE, "Success": CASCADE}


class GradedResults(NamedTuple):
    """Results laid end to end. Those of query `q` are `starts[q]:starts[q + 1]`, and ties go to the smaller doc."""

    starts: Ints
    docs: Ints
    gains: Floats


@dataclass(frozen=True)
class Block:
    """Some queries' lists, and the `entries` of their pool that the measure sees, as `results` in the order of RRF."""

    queries: Sequence[str]
    pool: Pool
    names: pl.Series
    entries: Ints
    results: GradedResults

    def scores(self, table: Mapping[str, Any]) -> Floats:
        """Return the score that a merge gives to each entry of the pool."""
        spec = resolve("merge", table)
        (merge,) = (
            [create("merge", spec)] if is_pure(spec) else taught([spec], self.pool.lists, self.queries, self.names)[0]
        )
        return merge.checked_scores(self.pool)


class Objective:
    """A measure on the judged queries of some runs.

    Attributes:
        measure: The one that was asked for, or nDCG if that one cannot be worked out from the top of a list.
        queries: The judged queries, in the order of every array of values.
    """

    def __init__(self, runs: Mapping[str, TrecRun], qrels: Mapping[str, Mapping[str, float]], measure: Any) -> None:
        self.measure = measure if measure.NAME in _FORMS else parse_measure("nDCG")
        self.engines, self._qrels = list(runs), qrels
        self._gain = cache(partial(gain, self.measure))
        self.blocks = [self._block(runs, some) for some in blocks(runs, sorted(qrels), LEAST_BLOCK)]
        self.queries = [query for block in self.blocks for query in block.queries]
        most = max(int(np.diff(block.results.starts).max()) for block in self.blocks)
        ranks = np.arange(1.0, max(min(self.measure.params.get("cutoff", DEEPEST), most), 1) + 1)
        by_name = {"nDCG": log_discounts(len(ranks)), "AP": 1 / ranks, "RR": 1 / ranks, "ERR": 1 / ranks}
        self._discounts = by_name.get(self.measure.NAME, np.ones(len(ranks)))
        self._scales = np.array([1 / (self._divisor(qrels[query]) or 1) for query in self.queries])

    def of_merge(self, table: Mapping[str, Any]) -> Floats:
        """Return each query's value under a merge."""
        one = np.ones((1, 1))
        values = [self._values(each.results, each.scores(table)[each.entries, None], one) for each in self.blocks]
        return np.concatenate(values, axis=1)[0] * self._scales

    def of_weights(self, results: GradedResults, terms: Floats, weights: Floats) -> Floats:
        """Return (trials, queries) values, where a trial scores results by their `terms` times its row of `weights`."""
        return self._values(results, terms, weights) * self._scales.astype(np.float32)

    def contenders(self, terms_of: Callable[[Block], Floats]) -> tuple[GradedResults, Floats]:
        """Return the results that can reach a rank that counts under some positive weights, and their terms.

        `terms_of` gives (entries, terms) for a block's pool.
        """
        parts = []
        for block in self.blocks:
            terms, (starts, docs, gains) = terms_of(block)[block.entries], block.results
            kept = _contending(starts, terms, len(self._discounts))
            parts.append((np.diff(starts_of(kept)[starts]), docs[kept], gains[kept], terms[kept]))
        sizes, docs, gains, terms = map(np.concatenate, zip(*parts, strict=True))
        return GradedResults(starts_of(sizes), docs, gains), terms

    def _values(self, results: GradedResults, terms: Floats, weights: Floats) -> Floats:
        by_term, form = np.ascontiguousarray(terms.T), _FORMS[self.measure.NAME]
        values = np.empty((len(weights), len(results.starts) - 1), np.float32)
        fill_values(*results, by_term, np.ascontiguousarray(weights), self._discounts, form, values)
        return values

    def _divisor(self, grades: Mapping[str, float]) -> float:
        if self.measure.NAME == "nDCG":
            return ideal_dcg(self.measure, grades)
        if self.measure.NAME in ("AP", "R"):
            return sum(map(self._gain, grades.values()))
        return self.measure["cutoff"] if self.measure.NAME == "P" else 1

    def _block(self, runs: Mapping[str, TrecRun], queries: Sequence[str]) -> Block:
        lists, names = stack(runs, queries)
        pool = Pool(lists)
        entries = pool.order(plain_rrf(pool))
        ids, grades = names.gather(pool.docs[entries]).to_list(), np.empty(len(entries))
        for query, start, stop in zip(queries, pool.starts, pool.starts[1:], strict=False):
            grades[start:stop] = [self._qrels[query].get(doc, np.nan) for doc in ids[start:stop]]
        levels, which = np.unique(grades, return_inverse=True)
        gains = np.array([0.0 if np.isnan(level) else self._gain(level) for level in levels.tolist()])[which]
        seen = grades >= 0 if self.measure.params.get("judged_only") else np.ones(len(grades), bool)
        results = GradedResults(starts_of(seen)[pool.starts], pool.docs[entries[seen]], gains[seen].astype(float))
        return Block(queries, pool, names, entries[seen], results)


@kernel
def _contending(starts: Ints, terms: Floats, depth: int) -> Bools:
    """Return which results can reach the top `depth`: fewer earlier ones than that equal or beat them in every term."""
    kept, rivals = np.zeros(len(terms), np.bool_), np.empty(len(terms), np.int64)
    for query in range(len(starts) - 1):
        count = 0
        for result in range(starts[query], starts[query + 1]):
            beaten = 0
            for rival in rivals[:count]:
                for term in range(terms.shape[1]):
                    if terms[rival, term] < terms[result, term]:
                        break
                else:
                    beaten += 1
                    if beaten == depth:
                        break
            if beaten < depth:
                kept[result], rivals[count] = True, result
                count += 1
    return kept
