"""The `stress` table of a test that was stopped before it could write its own."""

import polars as pl

from metasearch_sim.reporting.unfinished import outline
from metasearch_sim.results.folder import Results
from metasearch_sim.stress_testing.plan import Cell, Plan
from metasearch_sim.stress_testing.tables import tables


def with_stress_table(results: Results) -> Results:
    """Return the results of an unfinished stress test with a table of the merges that met every attack.

    Any other results come back as they are.
    """
    scenarios = results.manifest["scenario"]
    attacked = any(name.startswith("stress/") for each in scenarios.values() for name in each["events"])
    if not attacked or "stress" in results or not {"runs", "steps"} <= set(results):
        return results
    done = set(results.runs.filter(status="finished")["arm"])
    names = (arm.rpartition("/") for arm in scenarios)
    planned = [Cell(merge, attack) for merge, _, attack in names if "@" not in attack]
    behind = {cell.merge for cell in planned if cell.arm not in done}
    cells = [cell for cell in planned if cell.merge not in behind]
    if not cells:
        return results
    steps = results.finished_runs().scan("steps").filter(pl.col("arm").is_in([cell.arm for cell in cells]))
    first, last = results.manifest["analysis"]["window"]
    plan = Plan(outline(results.manifest), cells, range(first, last + 1))
    found = tables(plan, Results(results.manifest, {"steps": steps}))
    every = {name: results.scan(name) for name in results} | {name: table.lazy() for name, table in found.items()}
    return Results(results.manifest, every, results.summary)
