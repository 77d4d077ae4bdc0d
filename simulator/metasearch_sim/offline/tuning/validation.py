"""Cross-validation: fitting on some queries, and judging the fit on the others."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import numpy as np

from metasearch_agents.core.compute import Bools, Ints
from metasearch_agents.core.errors import InputError
from metasearch_sim.formats.runs import TrecRun, in_query_order, listed
from metasearch_sim.offline.batch.merging import joined, merged_run
from metasearch_sim.offline.tuning.objective import Objective

_INNER_FOLDS = 4

Tuner = Callable[[Bools], dict[str, Any]]
"""A way to fit one merge: given which of the objective's queries to train on, it returns the merge's table."""


def deal(objective: Objective, folds: int, seed: int) -> Ints:
    """Return each query's fold. It depends only on the judged queries' ids and the seed, and sizes differ by one."""
    dealt = np.random.default_rng(seed % 2**64).permutation(len(objective.queries)) % folds
    return dealt[np.argsort(np.argsort(objective.queries))]


def as_given(objective: Objective, folds: Mapping[str, str], retrieved: Collection[str]) -> Ints:
    """Return each query's fold, given their names. A query that is `retrieved` but not judged is passed over."""
    if strangers := folds.keys() - {*objective.queries, *retrieved}:
        raise InputError(
            f"folds: neither the runs nor the judgements have {listed(strangers)}. "
            f"Remove those, or name them as the runs do, such as '{objective.queries[0]}'."
        )
    if missing := set(objective.queries) - folds.keys():
        raise InputError(f"folds: no fold holds {listed(missing)}. Give each one, or take it out of the judgements.")
    numbers = {name: number for number, name in enumerate(in_query_order(map(folds.__getitem__, objective.queries)))}
    if len(numbers) < 2:
        raise InputError("folds: all the judged queries are in one fold. Give at least two.")
    return np.array([numbers[folds[query]] for query in objective.queries])


def held_out(objective: Objective, tuner: Tuner, folds: Ints, depth: int | None) -> TrecRun:
    """Return the judged queries, each merged by a fit to the other folds."""
    return run_of(objective, [tuner(folds != fold) for fold in range(folds.max() + 1)], folds, depth)


def run_of(objective: Objective, tables: Sequence[Mapping[str, Any]], choices: Ints, depth: int | None) -> TrecRun:
    """Return the judged queries, each merged by the one of `tables` that `choices` gives it."""
    parts, ends = [], np.cumsum([len(block.queries) for block in objective.blocks])
    for block, own in zip(objective.blocks, np.split(choices, ends[:-1]), strict=True):
        scores, by_entry = np.empty(len(block.pool.docs)), own[block.pool.rows]
        for choice in np.unique(own):
            np.copyto(scores, block.scores(tables[choice]), where=by_entry == choice)
        parts.append(merged_run(block.queries, block.pool, scores, block.names, depth))
    return joined(parts, objective.queries)


def fit_best(objective: Objective, tuners: Collection[Tuner], folds: Ints, training: Bools) -> dict[str, Any]:
    """Return the fit of whichever tuner does best in a cross-validation within the training queries, or the first."""
    numbers = np.flatnonzero(training)
    numbers = numbers[np.argsort(folds[numbers], kind="stable")]
    inner = np.array_split(numbers, min(_INNER_FOLDS, len(numbers))) if len(numbers) > 1 and len(tuners) > 1 else []

    def total(tuner: Tuner) -> float:
        fits = (tuner(training & ~np.isin(np.arange(len(folds)), held)) for held in inner)
        return sum(objective.of_merge(table)[held].sum() for table, held in zip(fits, inner, strict=True))

    return max(tuners, key=total)(training)
