"""Runs against judgements: their faults, their scores, and tests of merges against RRF and the best input."""

from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise

import numpy as np
import polars as pl

from metasearch_agents.core.compute import Floats
from metasearch_agents.core.errors import InputError
from metasearch_sim.formats.judgements import Qrels
from metasearch_sim.formats.runs import TrecRun, listed, mismatches, starts_of
from metasearch_sim.offline.batch.api import fuse
from metasearch_sim.offline.evaluation.measures import Ranked, aggregated, parse_measure, scorer
from metasearch_sim.offline.evaluation.scoreboard import Scoreboard, means, paired_tests

USUAL_MEASURES = ("nDCG@10", "AP", "P@10")
_ENDS = 10
_MUCH_BETTER, _STANDARD_ERRORS = 1.5, 3.5


class Judge:
    """Scores runs by their means over all judged queries, as `trec_eval -c` does.

    A query that a run lacks scores 0. Every list is cut at `depth`, so that all are compared at one length.
    """

    def __init__(
        self, qrels: Mapping[str, Mapping[str, float]], names: Sequence[str] = (), depth: int | None = None
    ) -> None:
        self.qrels, self._depth = qrels, depth
        self.measures = list(map(parse_measure, names or USUAL_MEASURES))
        self._scorers = [scorer(each, qrels) for each in self.measures]

    def score(self, run: TrecRun, merged: bool = False) -> list[float]:
        """Return each measure's mean, for lists as trec_eval sorts them, or in their own order if they are `merged`."""
        return list(map(aggregated, self.measures, self.by_query(self._as_merged(run) if merged else self.ranked(run))))

    def ranked(self, run: TrecRun) -> Ranked:
        """Return the judged queries' lists as trec_eval 10 sorts them: by falling score, and then by falling id."""
        ranked = self._as_merged(run)
        return ranked | {query: sorted(ranked[query], reverse=True) for query in run.flat() if query in ranked}

    def by_query(self, ranked: Ranked) -> Floats:
        """Return (measures, judged queries): the value of each list."""
        lists = {query: ranked.get(query, [])[: self._depth] for query in self.qrels}
        return np.array([score(lists) for score in self._scorers], float)

    def unjudged(self, runs: Mapping[str, Ranked]) -> list[str]:
        """Return a note on the runs of which no document is judged, or refuse the runs if that is true of all."""
        unjudged = [name for name, run in runs.items() if not any(self.qrels[each].keys() & run[each] for each in run)]
        if len(unjudged) < len(runs):
            return [f"No document of {listed(unjudged)} is judged. Check how the ids are spelt."] * bool(unjudged)
        query, doc = next(((query, docs[0]) for run in runs.values() for query, docs in run.items() if docs), ("", ""))
        raise InputError(
            f"no retrieved document is judged: for query {query!r} the runs have ids such as {doc!r}, and the "
            f"judgements such as {next(iter(self.qrels.get(query, ())), '')!r}. Name documents in the same way in both."
        )

    def note(self) -> str:
        """Say how grades are counted, where a reader might assume otherwise."""
        linear = any(each.NAME == "nDCG" and each.params.keys().isdisjoint(["dcg", "gains"]) for each in self.measures)
        binary = [str(each) for each in self.measures if "rel" in each.SUPPORTED_PARAMS and "rel" not in each.params]
        partial = bool(binary) and any(0 < grade < 1 for grades in self.qrels.values() for grade in grades.values())
        return (
            " nDCG uses linear gain." * linear + f" A grade under 1 is not relevant to {', '.join(binary)}." * partial
        )

    def compare(
        self,
        inputs: Mapping[str, TrecRun],
        merged: Mapping[str, TrecRun],
        rrf: str | None = None,
        tuned_on: Mapping[str, Collection[str]] | None = None,
    ) -> Scoreboard:
        """Return the scores of the inputs and of the merges, and the merges' paired tests.

        Args:
            inputs: The runs that were merged, by name.
            merged: The merges' runs, by name.
            rrf: The merge that is plain RRF, if one is.
            tuned_on: For any merge, the queries that it was tuned on, which its tests leave out.
        """
        ranked = {name: self.ranked(run) for name, run in inputs.items()}
        notes = [f"Means over all judged queries ({len(self.qrels):,}).{self.note()}", *self.unjudged(ranked)]
        singles = {name: self.by_query(run) for name, run in ranked.items()}
        merges = {name: self.by_query(self._as_merged(run)) for name, run in merged.items()}
        baseline = merges[rrf] if rrf else self.by_query(self._as_merged(fuse(inputs, depth=self._depth)))
        scores = means(self.measures, singles, merges)
        for name, seen in (tuned_on or {}).items():
            if seen:
                values, others = merges.pop(name), len(self.qrels) - len(seen)
                if others > 1:
                    merges[name] = np.where([query in seen for query in self.qrels], np.nan, values)
                outcome = f"Its tests use only the other {others:,}" if others > 1 else "So it is not tested here"
                notes.append(f"{name} was tuned on {len(seen):,} of these queries, which flatters it. {outcome}.")
        return Scoreboard(scores, paired_tests(self.measures, singles, merges, baseline), " ".join(notes))

    def _as_merged(self, run: TrecRun) -> dict[str, list[str]]:
        judged = run.select([query for query in self.qrels if query in run])
        docs, spans = judged.docs.to_list(), pairwise(judged.starts.tolist())
        return {query: list(dict.fromkeys(docs[a:b])) for query, (a, b) in zip(judged, spans, strict=True)}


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
