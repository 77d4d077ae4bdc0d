"""Scoring runs against judgements, and testing merges against RRF and the best of their inputs."""

from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise
from math import floor
from typing import Any

import ir_measures
import numpy as np

from metasearch_agents.core.compute import Floats
from metasearch_agents.core.errors import InputError
from metasearch_sim.batch.api import fuse
from metasearch_sim.evaluation.measures import GRADED, Graded, aggregated, parse_measure
from metasearch_sim.evaluation.scoreboard import Scoreboard, means, paired_tests
from metasearch_sim.formats.runs import TrecRun, listed

USUAL_MEASURES = ("nDCG@10", "AP", "P@10")

Ranked = Mapping[str, Sequence[str]]
"""Each query's documents, best first."""


class Judge:
    """Scores runs by their means over all judged queries, as `trec_eval -c` does.

    A query that a run lacks scores 0. Every list is cut at `depth`, so that all are compared at one length.
    """

    def __init__(
        self, qrels: Mapping[str, Mapping[str, float]], names: Sequence[str] = (), depth: int | None = None
    ) -> None:
        self.qrels, self._depth = qrels, depth
        self.measures = list(map(parse_measure, names or USUAL_MEASURES))
        self._graded = {each: Graded(each, qrels) for each in self.measures if each.NAME in GRADED}
        # One evaluator for each measure, as ir_measures lets the parameters of one leak into another.
        self._evaluators = {each: _evaluator(each, qrels) for each in self.measures if each.NAME not in GRADED}

    def score(self, run: TrecRun) -> list[float]:
        """Return each measure's mean, for lists in the order that trec_eval gives them."""
        return self._means(self.by_query(self.ranked(run)))

    def score_merged(self, run: TrecRun) -> list[float]:
        """Score lists that are best first in that very order, as their file would be."""
        return self._means(self.by_query(self._as_merged(run)))

    def ranked(self, run: TrecRun) -> Ranked:
        """Return the judged queries' lists as trec_eval 10 sorts them: by falling score, and then by falling id."""
        ranked = self._as_merged(run)
        return ranked | {query: sorted(ranked[query], reverse=True) for query in run.flat() if query in ranked}

    def by_query(self, ranked: Ranked) -> Floats:
        """Return (measures, judged queries): the value of each list."""
        lists = {query: ranked.get(query, [])[: self._depth] for query in self.qrels}
        # Places stand in for scores, since each library behind ir_measures breaks ties in its own way.
        places = {
            query: dict(zip(docs, map(float, range(len(docs), 0, -1)), strict=True))
            for query, docs in lists.items()
            if docs and self._evaluators
        }
        rows = []
        for measure in self.measures:
            if measure.NAME in GRADED:
                rows.append([self._graded[measure].of(query, docs) for query, docs in lists.items()])
            else:
                values = {each.query_id: each.value for each in self._evaluators[measure].iter_calc(places)}
                rows.append([values.get(query, np.nan) for query in self.qrels])
        return np.array(rows, float)

    def unjudged(self, runs: Mapping[str, Ranked]) -> list[str]:
        """Return a note on the runs of which no document is judged, or refuse the runs if that is true of all."""
        unjudged = [
            name
            for name, run in runs.items()
            if all(self.qrels[query].keys().isdisjoint(docs) for query, docs in run.items())
        ]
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
        return {
            query: list(dict.fromkeys(docs[start:stop])) for query, (start, stop) in zip(judged, spans, strict=True)
        }

    def _means(self, values: Floats) -> list[float]:
        return list(map(aggregated, self.measures, values))


def _evaluator(measure: Any, qrels: Mapping[str, Mapping[str, float]]) -> Any:
    """Return ir_measures' evaluator. trec_eval asks only if a grade reaches a whole number, so it gets them floored."""
    if ir_measures.pytrec_eval.supports(measure):
        qrels = {query: {doc: floor(grade) for doc, grade in grades.items()} for query, grades in qrels.items()}
    return ir_measures.evaluator([measure], qrels)
