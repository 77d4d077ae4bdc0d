"""Reading the table `replies`, in which a study keeps what its servers answered."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from metasearch_sim.study.results.folder import Results


def scenario_of(manifest: Mapping[str, Any], run: Mapping[str, Any]) -> dict[str, Any]:
    """Return every key of the scenario of a run, given its arm and its values of the swept keys."""
    points = (point for point in manifest["points"] if point["values"].items() <= run.items())
    return next(points, manifest)["scenario"][run["arm"]]


def silent_engines(results: Results) -> str | None:
    """Return what to tell the user if a server failed every request of an arm, or else None.

    An engine that an `outage` names from the first step to the last is meant to fail, and is left out.
    """
    if "replies" not in results:
        return None
    arms = results.scan("replies").group_by("engine", "arm", *results.manifest["sweep"], maintain_order=True)
    found = arms.agg(pl.first("problem"), answered=pl.col("status").is_in(["ok", "partial"]).any())
    said: dict[str, str] = {}
    for row in found.filter(answered=False).collect().iter_rows(named=True):
        if not _always_out(row["engine"], scenario_of(results.manifest, row)):
            said.setdefault(row["engine"], "engine {engine} never answered in arm {arm}: {problem}".format(**row))
    advice = "The figures say nothing of such an engine. Mend it or disable it, and run again with --force."
    return "\n".join([*said.values(), advice]) if said else None


def _always_out(engine: str, scenario: Mapping[str, Any]) -> bool:
    outages = (event for event in scenario["events"].values() if event["enabled"] and event["kind"] == "outage")
    lasting = (each for each in outages if each["start"] <= 1 and scenario["steps"] < (each["stop"] or float("inf")))
    return any(engine in (each["engines"] or ()) and each["rate"] == 1 for each in lasting)
