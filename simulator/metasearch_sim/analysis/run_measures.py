"""Each finished run's measures, as arrays. Sums are NumPy's, since polars' vary with the threads."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from metasearch_agents.core.compute import Floats, Ints
from metasearch_sim.results.folder import Results
from metasearch_sim.study.study import Point, Study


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

    def __init__(self, study: Study, results: Results) -> None:
        self.replicates = next(iter(study.arms.values())).replicates
        self._series: dict[tuple[Any, ...], dict[str | None, Series]] = {}
        self.measures: list[str] = []
        if "steps" not in results:
            return
        keys = ["arm", *study.points[0].values, "cohort"]
        table = pl.concat([results.scan("steps"), results.scan("cohorts")], how="diagonal_relaxed")
        numeric = table.drop(*keys, "replicate", "step").select(pl.selectors.numeric() | pl.selectors.boolean())
        self.measures = numeric.collect_schema().names()
        if not self.measures:
            return
        rows = table.filter(_used_steps(study)).collect()
        for (*setting, cohort), own in rows.partition_by(keys, as_dict=True).items():
            self._series.setdefault(tuple(setting), {})[cohort] = Series(
                own["replicate"].to_numpy(), own["step"].to_numpy(), own[self.measures].cast(pl.Float64).to_numpy()
            )

    def of(self, point: Point, arm: str) -> dict[str | None, Series]:
        """Return an arm's rows by cohort, with None for all users. Nothing, if none of its runs finished."""
        return self._series.get((arm, *point.values.values()), {})


def _used_steps(study: Study) -> pl.Expr:
    """Select the first logged steps, and everything from the earliest window on."""
    scenarios = [scenario for point in study.points for scenario in point.arms.values()]
    starts = [study.analysis.steps([scenario])[0] for scenario in scenarios]
    starts += [each.first_step for point in study.points for each in study.analysis.comparisons(point.arms)]
    return (pl.col("step") >= min(starts)) | pl.col("step").is_in({each.log.every for each in scenarios})
