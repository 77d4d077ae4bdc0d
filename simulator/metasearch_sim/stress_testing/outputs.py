"""What a stress test adds to its results folder: its tables, `stress.json`, and the scenarios of searched attacks."""

import json
import re
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import polars as pl

from metasearch_sim.events.faults import engines_in
from metasearch_sim.reporting.attacks import SEARCHED, worst_cases
from metasearch_sim.results.folder import Results
from metasearch_sim.stress_testing.plan import Cell, Plan, event_tables
from metasearch_sim.stress_testing.search import in_words
from metasearch_sim.stress_testing.tables import tables
from metasearch_sim.stress_testing.trials import JOURNAL

SUMMARY = "stress.json"


def outputs(plan: Plan, folder: Path | None, fail_under: float | None, results: Results) -> dict[str, Any]:
    """Return the tables by name, and the text of each other file by its name."""
    found: dict[str, Any] = tables(plan, results)
    if plan.search:
        if "stress" in found:
            found |= _searched(plan, found["stress"], folder)
        found["trials"] = plan.search.trials
        if folder:
            (folder / JOURNAL).unlink(missing_ok=True)
    if "stress" in found:
        said = summary(plan, found, results.manifest["finished"], fail_under)
        found[SUMMARY] = json.dumps(said, indent=2, ensure_ascii=False) + "\n"
    return found


def summary(plan: Plan, found: Mapping[str, pl.DataFrame], finished: bool, fail_under: float | None) -> dict[str, Any]:
    """Return the ranking, and whether each merge's worst case reaches `fail_under`. An unfinished test never passes."""
    searched = {row.pop("merge"): row for row in found[SEARCHED].to_dicts()} if SEARCHED in found else {}
    merges = []
    for worst, clean in worst_cases(found["stress"]):
        merge, ndcg = worst["merge"], worst["ndcg"]
        merges.append(
            {
                "merge": merge,
                "rank": worst["rank"],
                "passed": None if fail_under is None else finished and ndcg is not None and ndcg >= fail_under,
                "worst_ndcg": ndcg,
                "worst_attack": worst["attack"],
                "clean_ndcg": clean["ndcg"],
                "ndcg": dict(found["stress"].filter(merge=merge).select("attack", "ndcg").rows()),
                "ndcg_unseen": dict(
                    found["stress"].filter(merge=merge).select("attack", "ndcg_unseen").drop_nulls().rows()
                ),
                "searched": searched.get(merge),
            }
        )
    return {
        "name": plan.study.name,
        "finished": finished,
        "fail_under": fail_under,
        "passed": None if fail_under is None else all(each["passed"] for each in merges),
        "window": [plan.window[0], plan.window[-1]],
        "budget": plan.search and asdict(plan.search.budget),
        "skipped": plan.skipped,
        "merges": merges,
    }


def _searched(plan: Plan, stress: pl.DataFrame, folder: Path | None) -> dict[str, Any]:
    """Return the table `searched`, and each merge's scenario."""
    assert plan.search
    rows, files, budget = [], {}, plan.search.budget
    cells = {cell.arm: cell for cell in plan.cells}
    for merge, arm, ndcg in stress.filter(attack=SEARCHED).select("merge", "arm", "ndcg").rows():
        name = f"searched-{re.sub('[^a-z0-9]+', '-', merge.lower()).strip('-')[-60:]}"
        while f"{name}.toml" in files:
            name += "_"
        if folder:
            files[f"{name}.toml"] = _scenario(plan, cells[arm], folder)
        engines = len(plan.study.arms[arm].engine_names)
        rows.append(
            {
                "merge": merge,
                "ndcg": ndcg,
                "events": in_words(plan.events[cells[arm]]),
                "scenario": folder and f"{name}.toml",
                "trials": plan.search.trials.filter(merge=merge).height,
                "bots": float(budget.bots),
                "engines": engines_in(budget.engines, engines),
                "of_engines": engines,
            }
        )
    return {SEARCHED: pl.DataFrame(rows, schema_overrides={"ndcg": pl.Float64, "scenario": pl.String}), **files}


def _scenario(plan: Plan, cell: Cell, folder: Path) -> str:
    """Return a scenario whose arm `searched` is the run of a cell, beside the arm `clean`."""
    study, config = plan.study, plan.study.arms[cell.arm]
    assert study.origin
    recipe = study.recipes[0][plan.made_from[cell.merge]]
    _, given = recipe.document.resolve({study.name: recipe.changes.layers(recipe.arm, recipe.swept)})
    own = {key: value for key, value in given.items() if key not in ("measures", "log")}
    if config.broker.merge != recipe.scenario.broker.merge:
        own["broker"] = own.get("broker", {}) | {"merge": config.broker.merge}
    events = event_tables(plan.events[cell], plan.window)
    own |= {
        "description": f"What does the worst attack found do to {cell.merge}?",
        "mask_accounts": config.mask_accounts,
        "events": own.get("events", {}) | events,
        "arms": {"clean": {"events": {name: {"enabled": False} for name in events}} if events else {}, SEARCHED: {}},
        "analysis": {"window": [plan.window[0], plan.window[-1]]},
    }
    notes = ["Give this to `metasearch-sim run`. The figure is the mean ndcg of the arm searched, over the window."]
    notes += [f"It needs --plugin {json.dumps(str(path))}." for path in study.plugins]
    text = replace(study.origin, tables=own, settings={}).toml(folder, bool(study.inputs))
    return "".join(f"# {note}\n" for note in notes) + text
