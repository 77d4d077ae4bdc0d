"""What would make a study's figures mean less than they seem to."""

from collections import Counter, defaultdict
from collections.abc import Iterator

import polars as pl

from metasearch_sim.reporting.runs import Runs, late_events
from metasearch_sim.reporting.wording import counted
from metasearch_sim.results.folder import Results


def cautions(results: Results) -> Iterator[str]:
    """Say if nobody searched, if an event never happened, or if a server never gave a result."""
    runs = Runs(results)
    steps = results.scan("steps") if "steps" in results else pl.LazyFrame()
    if "searches" in steps.collect_schema() and not steps.select(pl.max("searches")).collect().item():
        yield "Nobody searched on any logged step, so no page was judged. Check the cohorts' activity."

    missed = defaultdict(list)
    for point, values in enumerate(runs.points):
        scenarios = [runs.scenario(point, arm) for arm in runs.arms]
        enabled = Counter(name for each in scenarios for name, event in each["events"].items() if event["enabled"])
        late = Counter(name for each in scenarios for name in late_events(each))
        for name in (name for name in enabled if late[name] == enabled[name]):
            missed[name].append(values)
    for name, points in missed.items():
        others = f" and {counted(len(points) - 1, 'more point')}" if len(points) > 1 else ""
        where = f" at {runs.in_words(points[0])}{others}" if len(points) < len(runs.points) else ""
        yield f"The event {name} never happened{where}: it starts after the last step. Lower its start, or raise steps."

    if "replies" in results:
        returned = results.scan("replies").group_by("engine").agg(pl.sum("returned")).collect()
        for engine in returned.filter(returned=0)["engine"].sort():
            yield (
                f"The engine {engine} never gave a result, so these figures say nothing of it. If its server "
                "answered, check that it holds the documents, and that the request names the fields to search."
            )
