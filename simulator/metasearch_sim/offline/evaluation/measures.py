"""Measures of a ranked list, named as in ir_measures.

nDCG and ERR are worked out here, because the programs behind ir_measures take only whole grades.
"""

import ast
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import count, filterfalse
from math import floor, isnan, log2, nan
from typing import Any

import ir_measures

from metasearch_agents.core.errors import InputError

Ranked = Mapping[str, Sequence[str]]
"""Each query's documents, best first."""

_GRADED = ("nDCG", "ERR")
_TOP_GRADE = 4
"""ERR takes a result of this grade to satisfy 15 users in 16, as in the TREC Web track."""


def parse_measure(name: str) -> Any:
    """Return the ir_measures object for a name such as `nDCG@10` or `P(rel=2)@5`."""
    try:
        measure = _evaluated(ast.parse(name.strip(), mode="eval").body)
        measure.validate_params()
        if (measure.NAME in _GRADED or ir_measures.DefaultPipeline.supports(measure)) and all(
            0 < measure.params.get(key, 1) < 2**31 for key in ("cutoff", "rel")
        ):
            return measure
    except (SyntaxError, ValueError, AssertionError, KeyError, TypeError):
        pass
    raise InputError(f"ir_measures cannot work out {name!r}. Try nDCG@10, AP, P@10, RR, R@100 or Judged@10.")


def gain(measure: Any, grade: float) -> float:
    """Return what a grade is worth to a measure: its gain, its chance to satisfy, or 1 if it is relevant."""
    if measure.NAME == "ERR":
        if grade > _TOP_GRADE:
            raise InputError(f"ERR takes grades up to {_TOP_GRADE}, but one is {grade:g}. Use nDCG, or rescale them.")
        return (2 ** max(grade, 0) - 1) / 2**_TOP_GRADE
    if measure.NAME == "nDCG":
        worth = max(measure.params.get("gains", {}).get(grade, grade), 0)
        return 2.0**worth - 1 if measure["dcg"] == "exp-log2" else worth
    return float(grade >= measure.params.get("rel", 1))


def ideal_dcg(measure: Any, grades: Mapping[str, float]) -> float:
    """Return the DCG of one query's judged documents in the best order."""
    cutoff = measure.params.get("cutoff")
    best = grades.values() if "gains" in measure.params else sorted(grades.values(), reverse=True)[:cutoff]
    return _dcg(sorted((gain(measure, grade) for grade in best), reverse=True)[:cutoff])


def scorer(measure: Any, qrels: Mapping[str, Mapping[str, float]]) -> Callable[[Ranked], list[float]]:
    """Return a function that gives the measure's value for each of some judged queries' lists."""
    if measure.NAME in _GRADED:
        gains = {grade: gain(measure, grade) for grade in set().union(*(each.values() for each in qrels.values()))}
        ideals = {query: ideal_dcg(measure, grades) for query, grades in qrels.items()}
        return lambda lists: [_graded(measure, qrels[each], gains, ideals[each], lists[each]) for each in lists]
    if ir_measures.pytrec_eval.supports(measure):  # which asks only if a grade reaches a whole number
        qrels = {query: {doc: floor(grade) for doc, grade in grades.items()} for query, grades in qrels.items()}
    evaluator = ir_measures.evaluator([measure], qrels)  # of its own, or one measure's parameters leak into another

    def values(lists: Ranked) -> list[float]:
        # Places stand in for scores, since each library behind ir_measures breaks ties in its own way.
        run = {
            query: dict(zip(docs, count(float(len(docs)), -1), strict=False)) for query, docs in lists.items() if docs
        }
        found = {each.query_id: each.value for each in evaluator.iter_calc(run)}
        return [found.get(query, nan) for query in lists]

    return values


def _graded(
    measure: Any, grades: Mapping[str, float], worth: Mapping[float, float], ideal: float, docs: Sequence[str]
) -> float:
    """Return one list's nDCG or ERR, given each grade's `worth`. A document that nobody judged is worth nothing."""
    if measure.params.get("judged_only"):
        docs = [doc for doc in docs if grades.get(doc, -1) >= 0]
    gains = [worth[grades[doc]] if doc in grades else 0 for doc in docs[: measure.params.get("cutoff")]]
    if measure.NAME == "nDCG":
        return _dcg(gains) / ideal if any(gains) else 0.0
    total, reading = 0.0, 1.0
    for rank, chance in enumerate(gains, 1):
        total, reading = total + reading * chance / rank, reading * (1 - chance)
    return total


def aggregated(measure: Any, values: Iterable[float]) -> float:
    """Return the mean of the queries' values, or their sum for a count such as NumRet, as trec_eval does."""
    aggregator = measure.aggregator()
    for value in filterfalse(isnan, values):
        aggregator.add(value)
    return float(aggregator.result())


def _dcg(gains: Sequence[float]) -> float:
    return sum(each / log2(rank + 1) for rank, each in enumerate(gains, 1) if each)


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
