"""Scoring runs against judgements, with ir_measures."""

import ast
from collections.abc import Callable, Mapping, Sequence
from subprocess import CalledProcessError
from typing import Any

import ir_measures
import numpy as np

from metasearch_agents.core.errors import InputError
from metasearch_sim.formats.ids import unpack
from metasearch_sim.formats.runs import Results, Run
from metasearch_sim.formats.trec import Qrels

USUAL_MEASURES = ("nDCG@10", "AP", "P@10")


class Judge:
    """Takes means over all judged queries, as `trec_eval -c` does: one that a run lacks scores 0.

    Every list is cut at `depth`, so that inputs and merges are compared at one length.
    """

    def __init__(self, qrels: Qrels, names: Sequence[str] = (), depth: int | None = None) -> None:
        self.qrels, self._depth = qrels, depth
        self.measures = list(map(_measure, names or USUAL_MEASURES))
        self._evaluator = ir_measures.evaluator(self.measures, qrels)

    def score(self, run: Run) -> list[float]:
        """Return each measure's mean, for lists in the order that trec_eval gives them."""
        return self._means(run, _as_trec_eval_sorts)

    def score_merged(self, run: Run) -> list[float]:
        """Score lists that are best first in that very order, as their file would be."""
        return self._means(run, lambda results: unpack(results.ids))

    def _means(self, run: Run, order: Callable[[Results], list[str]]) -> list[float]:
        """Hand over places for scores, since each library behind ir_measures breaks ties in its own way."""
        lists = ((query, order(run[query])[: self._depth]) for query in self.qrels if query in run)
        judged = {query: dict(zip(docs, map(float, range(len(docs), 0, -1)), strict=True)) for query, docs in lists}
        try:
            means = self._evaluator.calc_aggregate(judged)
        except CalledProcessError:
            raise InputError(
                "gdeval, which gives ERR and exponential gain, needs numbered queries and grades to 4."
            ) from None
        return [means[measure] for measure in self.measures]

    def table(self, inputs: Mapping[str, Run], merged: Mapping[str, Run]) -> str:
        """Return the scores of the inputs, and under them those of the merges, as text."""
        rows = [(name, "input", self.score(run)) for name, run in inputs.items()]
        rows += [(name, "merge", self.score_merged(run)) for name, run in merged.items()]
        cells = [["run", "kind", *map(str, self.measures)]]
        cells += [[name, kind, *(f"{mean:.4f}" for mean in means)] for name, kind, means in rows]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
        linear = any(each.NAME == "nDCG" and each.params.keys().isdisjoint(["dcg", "gains"]) for each in self.measures)
        note = f"Means over all judged queries ({len(self.qrels):,})." + " nDCG uses linear gain." * linear
        return "\n".join([*lines, "", note])


def _as_trec_eval_sorts(results: Results) -> list[str]:
    """Return the distinct ids by falling single-precision score, and then by falling id."""
    with np.errstate(over="ignore"):
        scores = results.scores.astype(np.float32).tolist()
    return list(dict.fromkeys(doc for _, doc in sorted(zip(scores, unpack(results.ids), strict=True), reverse=True)))


def _measure(name: str) -> Any:
    try:
        measure = _evaluated(ast.parse(name.strip(), mode="eval").body)
        if ir_measures.DefaultPipeline.supports(measure) and all(
            0 < measure.params.get(key, 1) < 2**31 for key in ("cutoff", "rel")
        ):
            return measure
    except (SyntaxError, ValueError, AssertionError, KeyError, TypeError):
        pass
    raise InputError(f"ir_measures cannot work out {name!r}. Try nDCG@10, AP, P@10, RR, R@100 or Judged@10.")


def _evaluated(node: ast.expr) -> Any:
    """Read `Name(key=value)@cutoff`. `ir_measures.parse_measure` warns from Python 3.12 on, and fails from 3.14."""
    match node:
        case ast.Name(name):
            return ir_measures.measures.registry[name]
        case ast.Call(measure, [], keywords):
            return _evaluated(measure)(**{str(each.arg): ast.literal_eval(each.value) for each in keywords})
        case ast.BinOp(measure, ast.MatMult(), cutoff):
            return _evaluated(measure) @ ast.literal_eval(cutoff)
    raise ValueError
