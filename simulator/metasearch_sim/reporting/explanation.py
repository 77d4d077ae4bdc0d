"""Why one user saw one page, in words."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import polars as pl

from metasearch_agents.core.errors import InputError, unknown
from metasearch_sim.formats.reformulations import with_reformulations
from metasearch_sim.fusion.merge import rounded
from metasearch_sim.reporting.charts import spaced
from metasearch_sim.reporting.runs import Runs, in_words, learner
from metasearch_sim.reporting.wording import printable
from metasearch_sim.study.parts import brokers_of
from metasearch_sim.study.results.folder import Results, load

_DECIMALS = 4
_MOST_NAMED = 8
_LEGEND = """\
Score: the merge's, and the change that each later stage made. The total orders the page. A stage that
blends in a score of its own lowers any result that it rates below the score so far.
SECount: the engines that returned it, of those that answered. UserCount: earlier searches for this
query that clicked it. Rank = UserCount × log10(answered / SECount) / SECount.
Gain: what the result was truly worth to this user, from 0 to 1. The broker never sees it."""
_MERGE_LEGEND = """
Merge: what each engine, at its rank, added to the merge's score. The remainder is the part of that
score that the merge does not divide among engines."""
_REFORMULATION_LEGEND = "\nA query that ends in ~ and a number stands for the same need in other words."


def explain(
    results: Results | str | Path,
    user: int,
    step: int,
    *,
    arm: str | None = None,
    replicate: int = 1,
    point: Mapping[str, Any] | None = None,
) -> str:
    """Return one sampled user's pages on one day, with the reasons for their order and what the user did.

    Args:
        results: What `run` or `load` returned, or a results folder.
        user: As in the `user` column of the `searches` table.
        step: The day.
        arm: Left out, the last.
        replicate: From 1.
        point: Values of swept keys. A key that is left out has its first value.
    """
    runs = Runs(results if isinstance(results, Results) else load(results))
    arm, number = runs.arms[-1] if arm is None else arm, runs.find(point or {})
    if arm not in runs.arms:
        raise unknown("arm", arm, runs.arms)
    if not {"searches", "users"} <= set(runs.results):
        raise InputError("these results keep no user's pages. Run the scenario with the `sample` measure.")
    if max(map(abs, (user, step, replicate))) >= 2**31:
        raise InputError("no user, step or replicate has so large a number.")
    steps, searches, users = (
        runs.scan(table, number, arm=arm, replicate=replicate) for table in ("steps", "searches", "users")
    )
    page = searches.filter(user=user, step=step).sort("rank").collect()
    if page.is_empty():
        if not (logged := _distinct(steps, "step")):
            planned = runs.scenario(number, arm)["replicates"]
            raise InputError(f"replicate {replicate} of arm {arm} was not run. The scenario has 1 to {planned}.")
        raise InputError(_why_no_page(logged, searches, users, user, step))

    run = filter(None, [f"arm {arm}", f"replicate {replicate}", in_words(runs.points[number])])
    lines = [
        f"User {user} ({page['cohort'][0]}) on step {step}; {', '.join(run)}",
        *_interests(users.filter(user=user, step=step - 1).collect()),
    ]
    added = [name for name in page.columns if name.startswith("from:")]  # perhaps by an event
    stages = {
        name: list(dict.fromkeys([*(f"from:{stage}" for stage in ("merge", *broker["personalise"])), *added]))
        for name, broker in brokers_of(runs.scenario(number, arm)).items()
    }
    pages = page.sort("turn", "rank").partition_by("turn") if "turn" in page else [page]
    for own in pages:
        first = own.row(0, named=True)
        which = f"Search {first['turn']} of the day: s" if len(pages) > 1 else "S"
        lines += ["", f'{which}earched for "{first["query"]}", with {first["intent"]} in mind.']
        if inferred := next((row for row in own.iter_rows(named=True) if row.get("inferred_intent")), None):
            guess = f"{inferred['inferred_intent']}, with a chance of {inferred['inferred_chance']:.0%}"
            lines.append(f"Before the page, the broker's likeliest intent was {guess}.")
        for row in own.iter_rows(named=True):
            lines += ["", *_result(row, stages[row.get("broker") or "broker"])]
    divided = any(name.startswith("merge:") for name in page.columns)
    reformulated = (page["query"] != with_reformulations(page)["original_query"]).any()
    return "\n".join(
        [*map(printable, lines), "", _LEGEND + _MERGE_LEGEND * divided + _REFORMULATION_LEGEND * reformulated]
    )


def _interests(tree: pl.DataFrame) -> Iterator[str]:
    """Yield the largest shares as they were the evening before, if that was logged and there is a choice."""
    for side in ("true", "learned") if tree.height > 1 else ():
        if largest := tree.filter(pl.col(side) >= 0.005).sort(-pl.col(side), "category").head(3).to_dicts():
            words = "True interests last night" if side == "true" else f"Learned so far, by {learner(largest[0])}"
            yield f"{words}: " + ", ".join(f"{row['category']} {row[side]:.0%}" for row in largest)


def _result(row: dict[str, Any], stages: list[str]) -> Iterator[str]:
    ranks = {name.removeprefix("rank:"): rank for name, rank in row.items() if name.startswith("rank:") and rank}
    engines = (f"{name} #{ranks[name]}" for name in sorted(ranks, key=lambda name: (ranks[name], name)))
    changes = [(stage.removeprefix("from:"), row[stage]) for stage in stages if row.get(stage) is not None]
    title = "" if row["title"] in (None, "", row["doc"]) else f"{row['title']}  "
    yield f"{row['rank']:>2}. {title}[{row['doc']}, {row['category']}]"
    if row.get("broker"):
        yield f"    Broker   {row['broker']}" + ", with no credit, as both agree down to here" * (not row["credited"])
    yield f"    Score    {_sum(row['score'], changes)}; the merge had it at #{row['merged_rank']}"
    if terms := _contributions(row, ranks):
        yield f"    Merge    {_sum(row['from:merge'], terms)}"
    yield f"    Engines  {', '.join(engines)}"
    yield (
        f"    Counts   SECount {row['se_count']} of {row['answered']}, UserCount {row['user_count']}, "
        f"Rank {row['rank_score']:.{_DECIMALS}f}"
    )
    yield f"    User     {_reaction(row)}; gain {row['gain']:.2f}"


def _contributions(row: dict[str, Any], ranks: dict[str, int]) -> list[tuple[str, float]]:
    """Return the terms of the merge's score: the engines' by rank, and then the others'."""
    engines, others = (
        {name.removeprefix(prefix): term for name, term in row.items() if name.startswith(prefix) and term is not None}
        for prefix in ("by:", "merge:")
    )
    ranked = sorted(engines.keys() & ranks, key=lambda name: (ranks[name], name))
    rest = [(name, term) for name, term in engines.items() if name not in ranks] + list(others.items())
    return [(f"{name} #{ranks[name]}", engines[name]) for name in ranked] + [each for each in rest if each[1]]


def _sum(total: float, terms: list[tuple[str, float]]) -> str:
    """Write a score as a sum whose digits add up exactly."""
    values = rounded((value for _, value in terms), _DECIMALS)
    written = (
        f"{'-' if value < 0 else '+'} {abs(value):.{_DECIMALS}f} {name}"
        for (name, _), value in zip(terms, values, strict=True)
    )
    return f"{total:.{_DECIMALS}f} = {' '.join(written).removeprefix('+ ')}"


def _reaction(row: dict[str, Any]) -> str:
    if not row["clicked"]:
        return "no click"
    acts = {
        f"clicked, read for {row['dwell']:.0f} s": True,
        "downloaded": row["downloaded"],
        "voted up": row["vote"] > 0,
        "voted down": row["vote"] < 0,
    }
    return ", ".join(act for act, done in acts.items() if done)


def _why_no_page(logged: list[int], searches: pl.LazyFrame, users: pl.LazyFrame, user: int, step: int) -> str:
    sampled = _distinct(pl.concat([users.select("user"), searches.select("user")], how="vertical_relaxed"), "user")
    if user not in sampled:
        return (
            f"user {user} was not sampled. Sampled users: {_some(sampled)}. "
            "To keep everyone's pages, run with --set log.sample=all."
        )
    if step not in logged:
        return f"step {step} was not logged. Logged steps: {_some(logged)}."
    days = _some(_distinct(searches.filter(user=user), "step"))
    return f"user {user} did not search on step {step}, or got no results. Steps with a page: {days}."


def _distinct(rows: pl.LazyFrame, column: str) -> list[int]:
    return rows.select(column).unique().collect(engine="streaming")[column].sort().to_list()


def _some(numbers: list[int]) -> str:
    """Write sorted numbers as a few ranges: `0-9, 200-209`."""
    spans: list[list[int]] = []
    for number in numbers:
        if spans and spans[-1][1] == number - 1:
            spans[-1][1] = number
        else:
            spans.append([number, number])
    named = ", ".join(str(low) if low == high else f"{low}-{high}" for low, high in spaced(spans, _MOST_NAMED))
    return f"{named} and others" if len(spans) > _MOST_NAMED else named or "none"
