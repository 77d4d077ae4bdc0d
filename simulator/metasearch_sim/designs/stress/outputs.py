"""What a stress test adds to its folder: its tables, `stress.json`, and the scenarios of searched attacks."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from metasearch_sim.designs.stress.plan import CLEAN, SEARCHED, Cell, event_tables
from metasearch_sim.study.analysis.statistics import interval
from metasearch_sim.study.results.folder import Results
from metasearch_sim.study.study import Study

RECOVERED = 0.98
"""The share of the clean run's nDCG from which a merge has recovered."""
BROKEN = 0.9
"""The retention at or below which a merge is broken."""

_AVERAGED = ("spam", "judged", "ndcg_head", "ndcg_tail", "ndcg_unseen")
_WITH_OPINIONS = ("shown_stance", "opinion")
_STRESS = (
    {"merge": pl.String, "attack": pl.String}
    | dict.fromkeys(("ndcg", "ndcg_low", "ndcg_high", "retention"), pl.Float64)
    | {"recovery": pl.Int64}
    | dict.fromkeys(_AVERAGED, pl.Float64)
    | {"arm": pl.String}
)
_BREAKING = {"merge": pl.String, "attack": pl.String, "parameter": pl.String, "strength": pl.Float64}
_SEARCHED = {"merge": pl.String, "ndcg": pl.Float64, "events": pl.String, "scenario": pl.String, "trials": pl.Int64}
_SEARCHED |= {"bots": pl.Float64, "engines": pl.Int64, "of_engines": pl.Int64}
_TRIALS = {"merge": pl.String, "events": pl.String, "ndcg": pl.Float64, "fingerprint": pl.String}


def tables(results: Results) -> dict[str, pl.DataFrame]:
    """Return the tables of the merges that met every attack."""
    cells, steps = _paired(results)
    (first, last), notes = results.manifest["analysis"]["window"], results.manifest["notes"]
    runs = _Runs(steps.partition_by("arm", as_dict=True), range(first, last + 1))
    rows = {cell: runs.row(cell) for cell in cells if cell.strength is None}
    for cell in [cell for cell in rows if cell.arm in notes.get("candidates", ())]:
        own, searched = rows[cell], rows[Cell(cell.merge, SEARCHED)]  # the search never ends above a suite's attack
        if None not in (own["ndcg"], searched["ndcg"]) and own["ndcg"] < searched["ndcg"]:
            rows[Cell(cell.merge, SEARCHED)] = own | {"attack": SEARCHED}
    schema = _STRESS | {name: pl.Float64 for name in _WITH_OPINIONS if name in steps.columns}
    found = {"stress": _ranked(pl.DataFrame(list(rows.values()), schema))}

    ladders: dict[tuple[str, str, str | None], float | None] = {}
    for cell in cells:
        key = cell.merge, cell.attack, cell.parameter
        if cell.strength is not None and ladders.get(key) is None:
            retention = runs.row(cell)["retention"]
            ladders[key] = cell.strength if retention is not None and retention <= BROKEN else None
    if ladders:
        points = [(*key, strength) for key, strength in ladders.items()]
        found["breaking"] = pl.DataFrame(points, _BREAKING, orient="row")
    if "searched" in notes:
        worst = [
            row | notes["searched"][row["merge"]] | {"events": notes["candidates"][row["arm"]]["words"]}
            for row in found["stress"].filter(attack=SEARCHED).to_dicts()
        ]
        found[SEARCHED] = pl.DataFrame(worst, _SEARCHED)
        found["trials"] = pl.DataFrame(notes["trials"], _TRIALS, orient="row")
    return found


def worst_cases(table: pl.DataFrame) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    """Yield, for each merge of a `stress` table, the row by which it is ranked and its clean row."""
    for own in table.partition_by("merge"):
        worst = own.sort(pl.col("attack") != SEARCHED, "ndcg", nulls_last=True, maintain_order=True)
        yield worst.row(0, named=True), own.filter(attack=CLEAN).row(0, named=True)


def _paired(results: Results) -> tuple[list[Cell], pl.DataFrame]:
    """Return the cells of the merges that met every attack, and their steps in the replicates that all of them have."""
    cells, done = [Cell(**labels) for labels in results.manifest["arms"].values()], set(results.steps["arm"])
    behind = {cell.merge for cell in cells if cell.arm not in done}
    cells = [cell for cell in cells if cell.merge not in behind]
    steps = results.steps.filter(pl.col("arm").is_in([cell.arm for cell in cells]))
    steps = steps.filter(pl.col("arm").n_unique().over("replicate") == len(cells))
    return cells if steps.height else [], steps


def _ranked(stress: pl.DataFrame) -> pl.DataFrame:
    """Return the table with each merge's `worst_ndcg` and `rank`, the best first. Ties share a rank."""
    counted = (pl.col("attack") == SEARCHED) | (pl.col("attack") != SEARCHED).all()
    stress = stress.with_columns(worst_ndcg=pl.col("ndcg").filter(counted).min().over("merge"))
    stress = stress.with_columns(rank=pl.col("worst_ndcg").rank("min", descending=True).cast(pl.Int64))
    stress = stress.with_columns(rank=(pl.col("rank") - 1) // pl.len().over("merge").cast(pl.Int64) + 1)
    return stress.sort("rank", nulls_last=True, maintain_order=True)


@dataclass(frozen=True)
class _Runs:
    """Each arm's rows of `steps`."""

    by_arm: dict[tuple[Any, ...], pl.DataFrame]
    window: range

    def row(self, cell: Cell) -> dict[str, Any]:
        own, clean = self._means(cell), self._means(cell.clean)
        ndcg, usual = interval(own["ndcg"].to_numpy()), interval(clean["ndcg"].to_numpy())
        return {name: own[name].mean() for name in own.columns} | {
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
        names = [name for name in ("ndcg", *_AVERAGED, *_WITH_OPINIONS) if name in during.columns]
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


def summary(results: Results) -> dict[str, Any]:
    """Return the ranking, and whether each merge's worst case reaches `fail_under`. An unfinished test never passes."""
    manifest, stress = results.manifest, results["stress"]
    finished, limit = manifest["finished"], manifest["design"]["fail_under"]
    searched = {row.pop("merge"): row for row in results[SEARCHED].to_dicts()} if SEARCHED in results else {}
    merges = []
    for worst, clean in worst_cases(stress):
        ndcg, own = worst["ndcg"], stress.filter(merge=worst["merge"])
        merges.append(
            {
                "merge": worst["merge"],
                "rank": worst["rank"],
                "passed": None if limit is None else finished and ndcg is not None and ndcg >= limit,
                "worst_ndcg": ndcg,
                "worst_attack": worst["attack"],
                "clean_ndcg": clean["ndcg"],
                "ndcg": dict(own.select("attack", "ndcg").rows()),
                "ndcg_unseen": dict(own.select("attack", "ndcg_unseen").drop_nulls().rows()),
                "searched": searched.get(worst["merge"]),
            }
        )
    return {
        "name": manifest["name"],
        "finished": finished,
        "fail_under": limit,
        "passed": None if limit is None else finished and all(each["passed"] for each in merges),
        "window": manifest["analysis"]["window"],
        "budget": manifest["notes"].get("budget"),
        "skipped": manifest["notes"]["skipped"],
        "merges": merges,
    }


def files(study: Study, results: Results, folder: Path) -> dict[str, str]:
    """Return the text of each file, by its name."""
    found = {"stress.json": json.dumps(summary(results), indent=2, ensure_ascii=False) + "\n"}
    for merge, arm in results["stress"].filter(attack=SEARCHED).select("merge", "arm").rows():
        found[study.notes["searched"][merge]["scenario"]] = _scenario(study, results, merge, arm, folder)
    return found


def _scenario(study: Study, results: Results, merge: str, arm: str, folder: Path) -> str:
    """Return a scenario whose arm `searched` is one of the test's arms, beside the arm `clean`."""
    assert study.origin
    config, recipes, (first, last) = study.arms[arm], study.recipes[0], results.manifest["analysis"]["window"]
    recipe = next(iter(recipes.values())) if results.manifest["design"]["merges"] else recipes[merge]
    _, given = recipe.document.resolve({study.name: recipe.changes.layers(recipe.arm, recipe.swept)})
    own = {key: value for key, value in given.items() if key not in ("measures", "log")}
    if config.broker.merge != recipe.scenario.broker.merge:
        own["broker"] = own.get("broker", {}) | {"merge": config.broker.merge}
    events = event_tables(recipe.scenario, study.notes["candidates"][arm]["events"], range(first, last + 1))
    own |= {
        "description": f"What does the worst attack found do to {merge}?",
        "mask_accounts": config.mask_accounts,
        "events": own.get("events", {}) | events,
        "arms": {CLEAN: {"events": {name: {"enabled": False} for name in events}} if events else {}, SEARCHED: {}},
        "analysis": {"window": [first, last]},
    }
    notes = ["Give this to `metasearch-sim run`. The figure is the mean ndcg of the arm searched, over the window."]
    notes += [f"It needs --plugin {json.dumps(str(path))}." for path in study.plugins]
    return replace(study.origin, tables=own, settings={}).toml(folder, bool(study.inputs), notes)
