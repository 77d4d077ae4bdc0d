"""What would make a study's figures mean less than they seem to."""

from collections.abc import Iterator

import polars as pl

from metasearch_sim.reporting.runs import Runs
from metasearch_sim.results.folder import Results


def cautions(results: Results) -> Iterator[str]:
    """Say if nobody searched, if an event never happened, or if a server never gave a result."""
    runs = Runs(results)
    steps = results.scan("steps") if "steps" in results else pl.LazyFrame()
    if "searches" in steps.collect_schema() and not steps.select(pl.max("searches")).collect().item():
        yield "Nobody searched on any logged step, so no page was judged. Check the cohorts' activity."

    scenarios = [runs.scenario(point, arm) for point in range(len(runs.points)) for arm in runs.arms]
    happened: dict[str, bool] = {}
    for scenario in scenarios:
        for name, event in scenario["events"].items():
            if event["enabled"]:
                happened[name] = happened.get(name, False) or event["start"] <= scenario["steps"]
    for name in (name for name, once in happened.items() if not once):
        yield f"The event {name} never happened: it starts after the last step. Lower its start, or raise steps."

    if "replies" in results:
        returned = results.scan("replies").group_by("engine").agg(pl.sum("returned")).collect()
        for engine in returned.filter(returned=0)["engine"].sort():
            yield f"The engine {engine} never gave a result, so these figures say nothing of it. Check its server."
