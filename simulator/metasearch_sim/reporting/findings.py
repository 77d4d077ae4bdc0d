"""What a study found, in words and tables. Every figure is read from its results, never worked out again."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

import polars as pl

from metasearch_sim.reporting.arms import about, arms_in_words, difference
from metasearch_sim.reporting.brokers import broker_tables, size_sentences
from metasearch_sim.reporting.charts import NEGLIGIBLE
from metasearch_sim.reporting.contrasts import answering, contrast_sentences, contrast_table
from metasearch_sim.reporting.design import presenter
from metasearch_sim.reporting.in_short import pictures
from metasearch_sim.reporting.runs import Row, Runs, late_events, statistic
from metasearch_sim.reporting.tables import MOST_ROWS, Table
from metasearch_sim.reporting.wording import counted, listed, named, number
from metasearch_sim.study.results.folder import Results

_MOST_SENTENCES = 40
_MOST_COHORTS = 4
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
    runs, own = Runs(results), presenter(results)
    (sentences, tables), swept = own.findings(runs), list(runs.points[0])
    question = own.question or runs.scenario(0, runs.arms[0])["description"]
    compared = own.compared(runs) or [counted(len(runs.arms), "arm")]
    compared += [counted(len(runs.points), "sweep point")] if swept else []
    arms, leading, gloss = {}, 0, ""
    if not own.question:
        sentences += list(size_sentences(runs))[:_MOST_SENTENCES]
        said = list(contrast_sentences(runs))
        arms, leading, gloss = arms_in_words(runs), len(sentences) + len(answering(runs)), _gloss(runs)
        tables += [contrast_table(runs)] if said else []
        sentences += [*said[:_MOST_SENTENCES], *(_extremes(runs) if swept else _course(runs)), *pictures(runs, named)]
        if len(said) > _MOST_SENTENCES:
            sentences.append(f"The table has {counted(len(said) - _MOST_SENTENCES, 'more contrast')}.")
    tables += broker_tables(runs)
    sentences += describe(results)[:MOST_ROWS]
    exact = [
        f"Compared with {named(runs.arms[0])}, the arm {named(arm)} {difference(runs, arm)}."
        for arm in runs.arms[1 : 1 + _MOST_SENTENCES]
        if arms and about(runs, arm)
    ]
    setting, warnings = _setting(runs, compared), list(_warnings(results))
    return Findings(question, setting, warnings, sentences, tables, changes(runs) + exact, arms, leading, gloss)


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


def _setting(runs: Runs, compared: list[str]) -> str:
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
        *compared,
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
    """Yield sentences on how the featured arm fared, and on what the broker learned of each cohort in it."""
    arm, several = runs.featured, len(runs.arms) > 1
    overall: Row = next((row for row in runs.figures if row["arm"] == arm and row["cohort"] is None), {"measures": {}})
    start, end = (statistic(overall, runs.measure, which) for which in ("start", "end"))
    if start is None or end is None:
        return
    yield (
        f"{f'In {named(arm)}' if several else 'Over the run'}, {runs.column(runs.measure).title} "
        f"went from {number(start)} at the first logged step to {number(end)} at the last."
    )
    for row in runs.favourites[:_MOST_COHORTS]:
        if "replicate" not in row and overall["replicates"] > 1:
            continue  # version 0.1.0 averaged these over worlds with different favourites
        if len(row["learned"]) < 2 or _tied(row["learned"]) or _tied(row["true"]):
            continue
        (learned, believed), (true, share) = (next(iter(row[key].items())) for key in ("learned", "true"))
        truth = "which is right (truly" if learned == true else f"but the true one is {named(true)} (at"
        yield (
            f"In replicate {row.get('replicate', 1)}{f' of {named(arm)}' * several}, "
            f"the top interest learned for {named(row['cohort'])} was {named(learned)} ({believed:.0%}), "
            f"{truth} {share:.0%})."
        )


def _tied(shares: dict[str, float]) -> bool:
    """Say whether the two largest are equal, as in an empty tree, so that neither is the top."""
    first, second, *_ = *shares.values(), 0
    return first - second < NEGLIGIBLE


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
