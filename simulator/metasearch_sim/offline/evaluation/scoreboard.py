"""Merges beside their inputs, with paired tests against RRF and the best input."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from metasearch_agents.core.compute import Floats
from metasearch_sim.offline.evaluation.measures import aggregated
from metasearch_sim.reporting.tables import Table
from metasearch_sim.study.analysis.statistics import holm, interval

TESTS = {"measure": str, "merge": str, "against": str, "difference": float, "low": float, "high": float, "p": float}


@dataclass(frozen=True)
class Scoreboard:
    """The scores of some runs, and tests of the merges among them.

    Attributes:
        scores: A row for each `run`, with its `kind` and the mean of each measure.
        tests: A row for each `measure`, `merge` and `against`: the `difference`, its interval `low` to `high`, and
            `p`. Bounds have only `low` and `high`.
        note: What the scores are.
        method: What the tests are.
    """

    scores: pl.DataFrame
    tests: pl.DataFrame
    note: str
    method: str = (
        "Paired t tests by query, against plain RRF and the best input. Holm's method corrects p within each measure."
    )

    def render(self, style: str = "text") -> str:
        """Return the scores and under them the tests, as `text`, `markdown` or `latex`."""
        rows = [[name, kind, *(f"{mean:.4f}" for mean in means)] for name, kind, *means in self.scores.rows()]
        tables, tests = [Table(self.scores.columns, rows, self.note)], self.tests.drop_nulls("low")
        if len(tests):
            figures = ["at least", "at most"] if tests["p"].has_nulls() else ["difference", "95% interval", "p"]
            rows = [[*row[:3], *_figures(*row[3:])] for row in tests.rows()]
            tables.append(Table(["measure", "merge", "against", *figures], rows, self.method))
        return "\n\n".join(table.render(style) for table in tables)


def means(measures: Sequence[Any], inputs: Mapping[str, Floats], merges: Mapping[str, Floats]) -> pl.DataFrame:
    """Return `Scoreboard.scores`, given the (measures, queries) values of some runs by name."""
    return pl.DataFrame(
        {"run": name, "kind": kind}
        | {str(measure): aggregated(measure, row) for measure, row in zip(measures, values, strict=True)}
        for kind, runs in (("input", inputs), ("merge", merges))
        for name, values in runs.items()
    )


def paired_tests(
    measures: Sequence[Any], inputs: Mapping[str, Floats], merges: Mapping[str, Floats], rrf: Floats
) -> pl.DataFrame:
    """Return `Scoreboard.tests`, given (measures, queries) values. A query whose value is NaN is left out."""
    rows = []
    for number, measure in enumerate(measures):
        best = max(inputs, key=lambda name: np.nansum(inputs[name][number]))
        tests = [
            (name, against, interval((values[number] - baseline[number]).round(12)))
            for name, values in merges.items()
            for against, baseline in (("RRF", rrf), (best, inputs[best]))
            if not (name == "rrf" and baseline is rrf and np.array_equal(values, baseline, equal_nan=True))
        ]
        for (name, against, test), p in zip(tests, holm([test.p for _, _, test in tests]), strict=True):
            rows.append((str(measure), name, against, test.mean, test.low, test.high, p))
    return pl.DataFrame(rows, TESTS, orient="row")


def _figures(difference: float, low: float, high: float, p: float | None) -> list[str]:
    if p is None:
        return [f"{low:+.4f}", f"{high:+.4f}"]
    return [f"{difference:+.4f}", f"{low:+.4f} to {high:+.4f}", "<0.001" if p < 0.001 else f"{p:.3f}"]
