"""Merges beside their inputs, with paired tests against RRF and the best input."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from metasearch_agents.core.compute import Floats
from metasearch_sim.analysis.statistics import holm, interval
from metasearch_sim.evaluation.measures import aggregated
from metasearch_sim.reporting.tables import Table

_TESTS = {"measure": str, "merge": str, "against": str, "difference": float, "low": float, "high": float, "p": float}
_METHOD = "Paired t tests by query, against plain RRF and the best input. Holm's method corrects p within each measure."


@dataclass(frozen=True)
class Comparison:
    """The (measures, queries) values of some runs by name, and of plain RRF. `note` says what they are."""

    measures: Sequence[Any]
    inputs: Mapping[str, Floats]
    merges: Mapping[str, Floats]
    rrf: Floats
    note: str

    @cached_property
    def scores(self) -> pl.DataFrame:
        """A row for each `run`, with its `kind` and the mean of each measure."""
        rows = [
            {"run": name, "kind": kind}
            | {str(measure): aggregated(measure, row) for measure, row in zip(self.measures, values, strict=True)}
            for kind, runs in (("input", self.inputs), ("merge", self.merges))
            for name, values in runs.items()
        ]
        return pl.DataFrame(rows)

    @cached_property
    def tests(self) -> pl.DataFrame:
        """A row for each `measure`, `merge` and `against`: the `difference`, its interval `low` to `high`, and `p`."""
        rows = [row for number in range(len(self.measures)) for row in self._tests(number)]
        return pl.DataFrame(rows, _TESTS, orient="row")

    def render(self, style: str = "text") -> str:
        """Return the scores and under them the tests, as `text`, `markdown` or `latex`."""
        rows = [[name, kind, *(f"{mean:.4f}" for mean in means)] for name, kind, *means in self.scores.rows()]
        tables = [Table(self.scores.columns, rows, self.note)]
        if rows := [
            [*names, f"{difference:+.4f}", f"{low:+.4f} to {high:+.4f}", "<0.001" if p < 0.001 else f"{p:.3f}"]
            for *names, difference, low, high, p in self.tests.drop_nulls().rows()
        ]:
            tables.append(Table(["measure", "merge", "against", "difference", "95% interval", "p"], rows, _METHOD))
        return "\n\n".join(table.render(style) for table in tables)

    def _tests(self, measure: int) -> Iterator[tuple[Any, ...]]:
        best = max(self.inputs, key=lambda name: np.nansum(self.inputs[name][measure]))
        tests = [
            (name, against, interval((values[measure] - baseline[measure]).round(12)))
            for name, values in self.merges.items()
            for against, baseline in (("RRF", self.rrf), (best, self.inputs[best]))
            if not (name == "rrf" and baseline is self.rrf and np.array_equal(values, baseline, equal_nan=True))
        ]
        for (name, against, test), p in zip(tests, holm([test.p for _, _, test in tests]), strict=True):
            yield str(self.measures[measure]), name, against, test.mean, test.low, test.high, p
