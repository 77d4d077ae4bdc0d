"""What a stress test adds to its folder: its tables, `stress.json`, and the scenarios of searched attacks."""

import json
from collections.abc import Iterator
from dataclasses import asdict, replace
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
_STRESS = {
    **dict.fromkeys(("merge", "attack"), str),
    **dict.fromkeys(("ndcg", "ndcg_low", "ndcg_high", "retention"), float),
    "recovery": int,
    **dict.fromkeys(_AVERAGED, float),
    "arm": str,
}
_RUNGS = {"merge": str, "attack": str, "parameter": str, "strength": float, "retention": float}
_SEARCHED = {"merge": str, "ndcg": float, "events": str, "scenario": str, "trials": int}
_SEARCHED |= {"bots": float, "engines": int, "of_engines": int}
_TRIALS = {"merge": str, "events": str, "ndcg": float, "fingerprint": str}


def tables(results: Results) -> dict[str, pl.DataFrame]:
    """Return the tables of the merges that met every attack."""
    cells, steps = _paired(results)
    (first, last), notes = results.manifest["analysis"]["window"], results.manifest["notes"]
    by_arm = {arm: own for (arm,), own in steps.partition_by("arm", as_dict=True).items()}
    every = {cell: _row(cell, by_arm[cell.arm], by_arm[cell.clean.arm], first, last) for cell in cells}
    rows = {cell: row for cell, row in every.items() if cell.strength is None}
    for cell in [cell for cell in rows if cell.arm in notes.get("candidates", ())]:
        own, searched = rows[cell], rows[Cell(cell.merge, SEARCHED)]  # the search never ends above a suite's attack
        if None not in (own["ndcg"], searched["ndcg"]) and own["ndcg"] < searched["ndcg"]:
            rows[Cell(cell.merge, SEARCHED)] = own | {"attack": SEARCHED}
    schema = _STRESS | {name: float for name in _WITH_OPINIONS if name in steps.columns}
    found = {"stress": _ranked(pl.DataFrame(list(rows.values()), schema))}

    if rungs := [row | asdict(cell) for cell, row in every.items() if cell.strength is not None]:
        ladders = pl.DataFrame(rungs, _RUNGS).group_by("merge", "attack", "parameter", maintain_order=True)
        found["breaking"] = ladders.agg(pl.col("strength").filter(pl.col("retention") <= BROKEN).min())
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


def _row(cell: Cell, steps: pl.DataFrame, clean: pl.DataFrame, first: int, last: int) -> dict[str, Any]:
    """Return a cell's row of `stress`, given its steps, those of its merge's clean run, and the attack's window."""
    names = [name for name in ("ndcg", *_AVERAGED, *_WITH_OPINIONS) if name in steps.columns]
    during = [each.filter(pl.col("step").is_between(first, last)) for each in (steps, clean)]
    means, usual = (pl.concat(run.select(names).mean() for run in each.partition_by("replicate")) for each in during)
    ndcg, unharmed = interval(means["ndcg"].to_numpy()), interval(usual["ndcg"].to_numpy()).mean
    after = [each.filter(pl.col("step") > last).group_by("step").agg(pl.mean("ndcg")) for each in (steps, clean)]
    ours, theirs = (each.sort("step")["ndcg"] for each in after)
    return {name: means[name].mean() for name in names} | {
        "merge": cell.merge,
        "attack": cell.attack,
        "arm": cell.arm,
        "ndcg": ndcg.mean,
        "ndcg_low": ndcg.low,
        "ndcg_high": ndcg.high,
        "retention": ndcg.mean / unharmed if unharmed and ndcg.mean is not None else None,
        "recovery": None if cell.attack == CLEAN else (ours >= RECOVERED * theirs).arg_true().first(),
    }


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
    own = {key: value for key, value in recipe.tables.items() if key not in ("measures", "log")}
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
