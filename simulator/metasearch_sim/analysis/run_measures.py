"""Each finished run's measures, as arrays. Sums are NumPy's, since polars' vary with the threads."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from metasearch_agents.core.compute import Floats, Ints
from metasearch_sim.results.folder import Results
from metasearch_sim.study.study import Study
from metasearch_sim.study.sweep import Label


@dataclass(frozen=True)
class Series:
    """The rows of one arm at one sweep point, for one cohort or for all users."""

    replicates: Ints
    steps: Ints
    values: Floats
    """(rows, measures), NaN where undefined."""

    def means(self, first: int, last: int, replicates: int) -> Floats:
        """Return (replicates, measures): the means over the steps from `first` to `last`, NaN without any."""
        rows = (first <= self.steps) & (self.steps <= last)
        known = np.isfinite(self.values[rows])
        totals, counts = np.zeros((2, replicates, self.values.shape[1]))
        np.add.at(totals, self.replicates[rows] - 1, np.where(known, self.values[rows], 0))
        np.add.at(counts, self.replicates[rows] - 1, known)
        with np.errstate(invalid="ignore"):
            return totals / counts


class Figures:
    """The `steps` and `cohorts` tables of the finished runs, cut down to the steps that the analysis uses.

    Attributes:
        measures: The names of the columns of each `Series`.
        replicates: How many were planned.
    """

    def __init__(self, study: Study | None, results: Results) -> None:
        """Read the steps that the analysis of `study` uses or, without one, all of them."""
        self.replicates: int = next(iter(results.manifest["scenario"].values()))["replicates"]
        self._series: dict[tuple[Any, ...], dict[str | None, Series]] = {}
        self.measures: list[str] = []
        if "steps" not in results:
            return
        keys = ["arm", *results.manifest["sweep"], "cohort"]
        table = pl.concat([results.scan("steps"), results.scan("cohorts")], how="diagonal_relaxed")
        numeric = table.drop(*keys, "replicate", "step").select(pl.selectors.numeric() | pl.selectors.boolean())
        self.measures = numeric.collect_schema().names()
        if not self.measures:
            return
        rows = table.filter(_used_steps(study) if study else True).collect()
        for (*setting, cohort), own in rows.partition_by(keys, as_dict=True).items():
            self._series.setdefault(tuple(setting), {})[cohort] = Series(
                own["replicate"].to_numpy(), own["step"].to_numpy(), own[self.measures].cast(pl.Float64).to_numpy()
            )

    def of(self, point: Mapping[str, Label], arm: str) -> dict[str | None, Series]:
        """Return an arm's rows by cohort, with None for all users. Nothing, if none of its runs finished."""
        return self._series.get((arm, *point.values()), {})


def _used_steps(study: Study) -> pl.Expr:
    """Select the first logged steps, and everything from the earliest window on."""
    scenarios, comparisons = study.scenarios, study.analysis.comparisons(study.points)
    starts = [study.analysis.steps([scenario])[0] for scenario in scenarios]
    starts += [min(each.window, each.versus_window or each.window)[0] for each in comparisons]
    return (pl.col("step") >= min(starts)) | pl.col("step").is_in({each.log.every for each in scenarios})
