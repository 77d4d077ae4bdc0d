"""The files that a stress test adds to its folder: `stress.json`, and the scenarios of searched attacks."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from metasearch_sim.designs.stress.plan import CLEAN, SEARCHED, event_tables
from metasearch_sim.designs.stress.tables import worst_cases
from metasearch_sim.study.results.folder import Results
from metasearch_sim.study.study import Study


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
    events = event_tables(study.notes["candidates"][arm]["events"], range(first, last + 1))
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
