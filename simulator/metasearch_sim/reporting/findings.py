"""What a study found, in words and tables. Every figure is read from its results, never worked out again."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import polars as pl

from metasearch_sim.reporting.arms import about, arms_in_words, difference
from metasearch_sim.reporting.brokers import broker_tables, size_sentences
from metasearch_sim.reporting.contrasts import answering, contrast_sentences, contrast_table
from metasearch_sim.reporting.design import Design, presenter
from metasearch_sim.reporting.in_short import pictures
from metasearch_sim.reporting.runs import Row, Runs, statistic
from metasearch_sim.reporting.tables import MOST_ROWS, Table
from metasearch_sim.reporting.wording import counted, listed, named, number
from metasearch_sim.study.results.folder import Results

_MOST_SENTENCES = 40
_MOST_VALUES = 12
_MOST_PROBLEMS = 5


@dataclass(frozen=True)
class Findings:
    """The top of the report.

    Attributes:
        arms: A sentence on each, by name.
        leading: How many of the sentences answer the question. The first figure follows them.
        gloss: What the measure of that answer means.
    """

    question: str
    setting: str
    warnings: list[str]
    sentences: list[str]
    tables: list[Table]
    changes: list[str] = field(default_factory=list)
    arms: dict[str, str] = field(default_factory=dict)
    leading: int = 0
    gloss: str = ""


def findings(results: Results) -> Findings:
    """Return what there is to say about a study."""
    runs, design = Runs(results), presenter(results)
    sentences, tables = design.findings(runs)
    setting, warnings, engines = _setting(runs, design), list(_warnings(results)), describe(results)[:MOST_ROWS]
    if design.question:
        tables += broker_tables(runs)
        return Findings(design.question, setting, warnings, sentences + engines, tables, changes(runs), leading=1)

    sentences += list(size_sentences(runs))[:_MOST_SENTENCES]
    leading, gloss = (len(sentences), "") if sentences else (len(answering(runs)), _gloss(runs))
    said = list(contrast_sentences(runs))
    sentences += said[:_MOST_SENTENCES]
    if len(said) > _MOST_SENTENCES:
        sentences.append(f"The table has {counted(len(said) - _MOST_SENTENCES, 'more contrast')}.")
    sentences += _extremes(runs) if runs.points[0] else [*_course(runs), *pictures(runs, named)]
    tables += [*([contrast_table(runs)] if said else []), *broker_tables(runs)]
    exact = [difference(runs, arm) for arm in runs.arms[1 : 1 + _MOST_SENTENCES] if about(runs, arm)]
    changed, arms = [*changes(runs), *exact, *design.methods(runs)], arms_in_words(runs)
    question = runs.scenario(0, runs.arms[0])["description"]
    return Findings(question, setting, warnings, sentences + engines, tables, changed, arms, leading, gloss)


def _gloss(runs: Runs) -> str:
    column = runs.column(runs.first_contrast.get("measure", runs.measure))
    return f"The measure is {column.title}. {column.meaning}" if column.meaning else ""


def changes(runs: Runs) -> list[str]:
    """Return sentences about what was swept, and about each event."""
    sweep = runs.results.manifest["sweep"]
    sentences = [
        f"{key}{f', called {named(short)} here,' * (short != key)} takes {counted(len(sweep[key]), 'value')}"
        + (f": {listed(map(str, sweep[key]))}." if len(sweep[key]) <= _MOST_VALUES else ".")
        for key, short in runs.short.items()
    ]
    events = [] if presenter(runs.results).question else runs.schedule(0, runs.arms)
    if events and any(runs.schedule(point, runs.arms) != events for point in range(1, len(runs.points))):
        sentences.append(
            f"Events differ between sweep points. These are the events at {runs.in_words(runs.points[0])}."
        )
    return sentences + [event.sentence() for event in events]


def _setting(runs: Runs, design: Design) -> str:
    scenarios = [runs.scenario(point, arm) for point in range(len(runs.points)) for arm in runs.arms]

    def span(counts: list[int], noun: str) -> str:
        return f"{min(counts):,} to " * (min(counts) < max(counts)) + counted(max(counts), noun)

    def users(scenario: Row) -> int:
        events = (each for each in scenario["events"].values() if each["kind"] == "add-users" and each["enabled"])
        added = [each for each in events if each["start"] <= scenario["steps"]]
        return sum(each["count"] for each in (*scenario["users"].values(), *added))

    parts = [
        span(list(map(users, scenarios)), "user"),
        span([each["steps"] for each in scenarios], "step"),
        *(design.compared(runs) or [counted(len(runs.arms), "arm")]),
        *([counted(len(runs.points), "sweep point")] if runs.points[0] else []),
        counted(scenarios[0]["replicates"], "replicate"),
    ]
    return " · ".join([f"{scenarios[0]['world']['kind']} world", *parts])


def _warnings(results: Results) -> Iterator[str]:
    if not results.manifest["finished"]:
        statuses = results.runs["status"].to_list() if "runs" in results else []
        done, failed = statuses.count("finished"), statuses.count("failed")
        shown = "Only those are counted below" if done else "The figures show the steps done so far"
        yield (
            f"This study is unfinished: {done} of {counted(results.manifest['runs'], 'run')} reached the end"
            f"{f', and {failed} failed' if failed else ''}. {shown}. Run it again with --resume to do the rest."
        )
    yield from cautions(results)


def _extremes(runs: Runs) -> Iterator[str]:
    """Yield a sentence on where in a sweep the primary measure was lowest and highest."""
    means = []
    for row in runs.figures:
        mean = statistic(row, runs.measure)
        if row["cohort"] is None and mean is not None and not runs.misses_an_event(row["point"], row["arm"]):
            means.append((mean, f"{named(row['arm'])}, " * (len(runs.arms) > 1) + runs.in_words(row["point"])))
    if means:
        low, high = (f"{number(mean)} ({place})" for mean, place in (min(means), max(means)))
        yield f"Across the sweep, {runs.column(runs.measure).title} ran from {low} to {high}."


def _course(runs: Runs) -> Iterator[str]:
    """Yield a sentence on how the leading arm fared."""
    arm = runs.leading_arms[0]
    for row in (row for row in runs.figures if row["arm"] == arm and row["cohort"] is None):
        start, end = (statistic(row, runs.measure, which) for which in ("start", "end"))
        if start is not None and end is not None:
            yield (
                f"{f'In {named(arm)}' if len(runs.arms) > 1 else 'Over the run'}, {runs.title(runs.measure)} "
                f"went from {number(start)} at the first logged step to {number(end)} at the last."
            )


def cautions(results: Results) -> Iterator[str]:
    """Say if nobody searched, if an event never happened, or if a server never gave a result."""
    runs = Runs(results)
    steps = results.scan("steps") if "steps" in results else pl.LazyFrame()
    if "searches" in steps.collect_schema() and not steps.select(pl.max("searches")).collect().item():
        yield "Nobody searched on any logged step, so no page was judged. Check the cohorts' activity."

    for name, late in runs.late_events.items():
        having = {*late, *(arm for arm in runs.arms if runs.scenario(0, arm)["events"].get(name, {}).get("enabled"))}
        if not (points := [each for each in runs.points if all(tuple(each.values()) in late[arm] for arm in having)]):
            continue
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


def describe(results: Results) -> list[str]:
    """Say, for each http engine, what share of its results matched no document, and what went wrong."""
    if "replies" not in results:
        return []
    totals = (
        results.scan("replies")
        .group_by("engine", "status", "problem")
        .agg(pl.len(), pl.sum("returned", "unmatched"))
        .sort("engine", "len", "problem", descending=[False, True, False])
        .collect()
    )
    lines = []
    for (engine,), own in totals.group_by("engine", maintain_order=True):
        replies, returned, unmatched = own.select("len", "returned", "unmatched").sum().row(0)
        found = f"{unmatched / returned:.1%} of {returned:,} results matched no document" if returned else "no results"
        lines.append(f"Engine {engine}: {replies:,} replies recorded; {found}.")
        problems = own.drop_nulls("problem").select("status", "problem", "len")
        for status, problem, count in problems.head(_MOST_PROBLEMS).rows():
            lines.append(f"  {count:,} {status.replace('_', ' ')}: {problem}")
        if others := problems["len"][_MOST_PROBLEMS:].sum():
            lines.append(f"  {others:,} more had other problems, which the table `replies` lists.")
    return lines
