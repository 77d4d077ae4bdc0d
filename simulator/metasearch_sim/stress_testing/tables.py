"""The `stress` and `breaking` tables."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from metasearch_sim.analysis.statistics import interval
from metasearch_sim.reporting.attacks import CLEAN, SEARCHED
from metasearch_sim.results.folder import Results
from metasearch_sim.stress_testing.plan import Cell, Plan

RECOVERED = 0.98
"""The share of the clean run's nDCG from which a merge has recovered."""
BROKEN = 0.9
"""The retention at or below which a merge is broken."""

_AVERAGED = ("spam", "judged", "ndcg_head", "ndcg_tail", "ndcg_unseen")
_STRESS = (
    {"merge": pl.String, "attack": pl.String}
    | dict.fromkeys(("ndcg", "ndcg_low", "ndcg_high", "retention"), pl.Float64)
    | {"recovery": pl.Int64}
    | dict.fromkeys(_AVERAGED, pl.Float64)
    | {"arm": pl.String}
)
_BREAKING = {"merge": pl.String, "attack": pl.String, "parameter": pl.String, "strength": pl.Float64}


def tables(plan: Plan, results: Results) -> dict[str, pl.DataFrame]:
    """Summarise the replicates in which every run finished, so that all figures are paired."""
    steps = results.steps.filter(pl.col("arm").n_unique().over("replicate") == len(plan.cells))
    if steps.is_empty():
        return {}
    runs = _Runs(steps.partition_by("arm", as_dict=True), plan.window)
    rows = {cell: runs.row(cell) for cell in plan.cells if cell.strength is None}
    for cell in plan.search.allowed if plan.search else ():  # the search does not end above a suite's attack
        own, searched = rows[cell], Cell(cell.merge, SEARCHED)
        if own["ndcg"] is not None and own["ndcg"] < rows[searched]["ndcg"]:
            rows[searched] = own | {"attack": SEARCHED}
    stress = pl.DataFrame(list(rows.values()), _STRESS)
    counted = (pl.col("attack") == SEARCHED) | (pl.col("attack") != SEARCHED).all()
    stress = stress.with_columns(worst_ndcg=pl.col("ndcg").filter(counted).min().over("merge"))
    stress = stress.with_columns(rank=pl.col("worst_ndcg").rank("min", descending=True).cast(pl.Int64))
    stress = stress.with_columns(rank=(pl.col("rank") - 1) // pl.len().over("merge").cast(pl.Int64) + 1)
    found = {"stress": stress.sort("rank", nulls_last=True, maintain_order=True)}

    ladders: dict[tuple[str, str, str], float | None] = {}
    for cell in plan.cells:
        key = cell.merge, cell.attack, cell.parameter
        if cell.strength is not None and ladders.get(key) is None:
            retention = runs.row(cell)["retention"]
            ladders[key] = cell.strength if retention is not None and retention <= BROKEN else None
    if ladders:
        points = [(*key, strength) for key, strength in ladders.items()]
        found["breaking"] = pl.DataFrame(points, _BREAKING, orient="row")
    return found


@dataclass(frozen=True)
class _Runs:
    """Each arm's rows of `steps`."""

    by_arm: dict[tuple[Any, ...], pl.DataFrame]
    window: range

    def row(self, cell: Cell) -> dict[str, Any]:
        own, clean = self._means(cell), self._means(cell.clean)
        ndcg, usual = interval(own["ndcg"].to_numpy()), interval(clean["ndcg"].to_numpy())
        return {name: own[name].mean() for name in _AVERAGED if name in own.columns} | {
            "merge": cell.merge,
            "attack": cell.attack,
            "arm": cell.arm,
            "ndcg": ndcg.mean,
            "ndcg_low": ndcg.low,
            "ndcg_high": ndcg.high,
            "retention": ndcg.mean / usual.mean if usual.mean and ndcg.mean is not None else None,
            "recovery": None if cell.attack == CLEAN else self._recovery(cell),
        }

    def _means(self, cell: Cell) -> pl.DataFrame:
        """Return each replicate's means over the window."""
        during = self.by_arm[cell.arm,].filter(pl.col("step").is_between(self.window[0], self.window[-1]))
        names = [name for name in ("ndcg", *_AVERAGED) if name in during.columns]
        return pl.concat(each.select(names).mean() for each in during.partition_by("replicate"))

    def _recovery(self, cell: Cell) -> int | None:
        """Count the steps after the attack before the first whose nDCG is back near the clean run's."""
        own, clean = (
            self.by_arm[each.arm,]
            .filter(pl.col("step") >= self.window.stop)
            .group_by("step")
            .agg(pl.col("ndcg").mean())
            .sort("step")["ndcg"]
            for each in (cell, cell.clean)
        )
        return (own >= RECOVERED * clean).arg_true().first()  # type: ignore[return-value]
