"""Means over replicates by step, with their intervals."""

from functools import cache
from typing import Any

import polars as pl
import polars.selectors as cs

from metasearch_sim.reporting.runs import Runs
from metasearch_sim.reporting.schedule import schedule
from metasearch_sim.reporting.style import DIGITS, NEGLIGIBLE, spaced
from metasearch_sim.study.analysis.statistics import t_quantile

MOST_STEPS = 200
MOST_ARMS = 28
NO_ROWS = pl.DataFrame(schema={"step": pl.Int64, "mean": pl.Float64})

Series = dict[tuple[Any, ...], pl.DataFrame]


class Means:
    """The curves of a study's tables. Each table is worked out for all its measures at once, and kept.

    Attributes:
        arms: Those that are drawn.
        logged: Every logged step.
    """

    def __init__(self, runs: Runs) -> None:
        self.runs, self.arms = runs, runs.arms[:MOST_ARMS]
        self.logged = runs.distinct("steps", "step")["step"].sort().to_list()
        self.by_step = cache(self._by_step)

    @property
    def thinning(self) -> str:
        """A sentence for a caption, if not every step is drawn."""
        total = len(self.logged)
        return f" About {MOST_STEPS} of the {total:,} logged steps are drawn." if total > MOST_STEPS else ""

    def measures(self, table: str, *keys: str) -> list[str]:
        """Return a table's numeric columns, but for `keys` and those that are never other than 0."""
        largest = self._numbers(*keys).as_expr().abs().max()
        found = self.runs.results.scan(table).select(largest).collect(engine="streaming")
        return [column.name for column in found if (column.item() or 0) > NEGLIGIBLE]

    def _by_step(self, table: str, by: str, point: int, baseline: str | None = None, **equal: str) -> Series:
        """Return `step`, `mean`, `low` and `high`, by measure and by the value of column `by`.

        With a `baseline`, each value is the difference from that arm's in the same replicate.
        """
        edges = [step for each in schedule(self.runs, point, self.arms) for step in (each.start, each.stop) if step]
        steps = [*spaced(self.logged, MOST_STEPS), *edges, *(step - 1 for step in edges)]
        rows = self.runs.scan(table, point, **equal).filter(pl.col("step").is_in(steps))
        values = rows.select(pl.col(by).cast(pl.String), "replicate", "step", self._numbers(by).cast(pl.Float64))
        values = values.unpivot(index=[by, "replicate", "step"], variable_name="measure")
        if baseline is not None:
            own = pl.col("arm") == baseline
            values = values.filter(~own).join(values.filter(own), ["measure", "replicate", "step"])
            values = values.with_columns(value=pl.col("value") - pl.col("value_right"))
        value = pl.col("value")
        means = (
            values.filter(value.is_finite())
            .group_by("measure", by, "step")
            .agg(mean=value.mean(), deviation=value.std(), count=pl.len())
            .collect(engine="streaming")
        )
        half = means["deviation"] / means["count"].sqrt() * t_quantile(means["count"].to_numpy() - 1.0)
        means = means.select("measure", by, "step", "mean", low=pl.col("mean") - half, high=pl.col("mean") + half)
        # The order of polars' sums varies. The first rounding keeps that from tipping the second.
        means = means.with_columns(cs.float().fill_nan(None).round(10).round_sig_figs(DIGITS))
        in_order = pl.col(by).str.extract(r"(\d{1,9})$").cast(pl.Int64, strict=False)  # web-2 before web-10
        return means.sort(pl.col(by).str.replace(r"\d+$", ""), in_order, by, "step").partition_by(
            "measure", by, as_dict=True
        )

    def _numbers(self, *keys: str) -> cs.Selector:
        return cs.numeric() - cs.by_name("replicate", "step", *keys, *self.runs.points[0], require_all=False)
