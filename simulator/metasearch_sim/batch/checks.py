"""What judgements show to be wrong with runs: one that is read backwards, and queries that retrieve themselves."""

from collections.abc import Collection, Mapping

import numpy as np
import polars as pl

from metasearch_agents.core.errors import InputError
from metasearch_sim.formats.judgements import Qrels
from metasearch_sim.formats.runs import TrecRun, listed, mismatches, starts_of

_ENDS = 10
_MUCH_BETTER, _STANDARD_ERRORS = 1.5, 3.5


def checked(runs: Mapping[str, TrecRun], qrels: Qrels, stated: Collection[str]) -> tuple[dict[str, TrecRun], list[str]]:
    """Return the runs to merge and score, and notes on them. The user has `stated` the order of some."""
    notes = mismatches(runs, qrels)
    runs, on_copies = _without_copies(runs, qrels)
    return runs, [*notes, *on_copies, *backwards(runs, qrels, stated)]


def backwards(runs: Mapping[str, TrecRun], qrels: Qrels, stated: Collection[str]) -> list[str]:
    """Refuse a run that is much better reversed. Return a note on those whose order the user has `stated`."""
    names = [name for name, run in runs.items() if run.given != "ranks" and _is_better_reversed(run, qrels)]
    for name in names:
        if name not in stated:
            raise InputError(
                f"{name} is much better reversed: its last results are more relevant than its first. If its smallest "
                f"score is the best, as with distances, give --order {name}=ascending, or order={{{name!r}: "
                "'ascending'} in Python. If the largest is, say descending."
            )
    return [f"Much better reversed, so check the order that you gave: {listed(names)}."] * bool(names)


def _is_better_reversed(run: TrecRun, qrels: Qrels) -> bool:
    """Tell whether the lists' last results have far more gain than their first, and more than chance would give."""
    flat = set(run.flat())
    counts = np.minimum(np.diff(run.starts) // 2, _ENDS) * [query in qrels and query not in flat for query in run]
    owners = np.repeat(np.arange(len(run)), counts.astype(int))
    places = np.arange(len(owners)) - starts_of(counts)[owners]
    grades = [qrels[run.queries[owner]] for owner in owners.tolist()]
    first, last = (
        np.maximum([own.get(doc, 0) for own, doc in zip(grades, run.docs.gather(rows).to_list(), strict=True)], 0)
        for rows in (run.starts[owners] + places, run.starts[owners + 1] - 1 - places)
    )
    error = np.sqrt((first**2 + last**2).sum())
    return bool(last.sum() > max(_MUCH_BETTER * first.sum(), first.sum() + _STANDARD_ERRORS * error))


def _without_copies(runs: Mapping[str, TrecRun], qrels: Qrels) -> tuple[dict[str, TrecRun], list[str]]:
    """Return the runs without the documents that are their queries, as in BEIR's ArguAna, and a note.

    Runs hold no text, so a copy is an unjudged document that has its query's id. Unless one comes first for most
    queries, the ids are taken to coincide by chance.
    """
    firsts = (pair for run in runs.values() for pair in run.firsts().items())
    copied = {query for query, doc in firsts if doc == query and query in qrels and doc not in qrels[query]}
    found = f"For {len(copied):,} of {len(qrels):,} queries, a run puts first an unjudged document with the same id."
    if 2 * len(copied) <= len(qrels):
        return dict(runs), [f"{found} It is scored here, but BEIR would leave it out."] * bool(copied)

    def without(run: TrecRun) -> TrecRun:
        copies = pl.Series([None if query in qrels.get(query, ()) else query for query in run], dtype=pl.String)
        return run.filter(run.docs.ne_missing(copies.gather(run.owners)).to_numpy())

    note = f"{found} A query that retrieves itself is no result, so those documents are left out, as BEIR does."
    return {name: without(run) for name, run in runs.items()}, [note]
