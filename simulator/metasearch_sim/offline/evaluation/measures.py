"""Measures of a ranked list, named as in ir_measures.

nDCG and ERR are worked out here, because the programs behind ir_measures take only whole grades.
"""

import ast
from collections.abc import Iterable, Mapping, Sequence
from itertools import filterfalse
from math import isnan, log2
from typing import Any

import ir_measures

from metasearch_agents.core.errors import InputError

GRADED = ("nDCG", "ERR")

_TOP_GRADE = 4
"""ERR takes a result of this grade to satisfy 15 users in 16, as in the TREC Web track."""


def parse_measure(name: str) -> Any:
    """Return the ir_measures object for a name such as `nDCG@10` or `P(rel=2)@5`."""
    try:
        measure = _evaluated(ast.parse(name.strip(), mode="eval").body)
        measure.validate_params()
        if (measure.NAME in GRADED or ir_measures.DefaultPipeline.supports(measure)) and all(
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


class Graded:
    """nDCG or ERR under some judgements. A document that nobody judged is worth nothing."""

    def __init__(self, measure: Any, qrels: Mapping[str, Mapping[str, float]]) -> None:
        self._measure, self._qrels = measure, qrels
        self._gains = {
            grade: gain(measure, grade) for grade in set().union(*(each.values() for each in qrels.values()))
        }
        self._ideals = {query: ideal_dcg(measure, grades) for query, grades in qrels.items()}

    def of(self, query: str, docs: Sequence[str]) -> float:
        """Return the value of one query's list."""
        measure, grades = self._measure, self._qrels[query]
        if measure.params.get("judged_only"):
            docs = [doc for doc in docs if grades.get(doc, -1) >= 0]
        gains = [self._gains[grades[doc]] if doc in grades else 0 for doc in docs[: measure.params.get("cutoff")]]
        if measure.NAME == "nDCG":
            return _dcg(gains) / self._ideals[query] if any(gains) else 0.0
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
