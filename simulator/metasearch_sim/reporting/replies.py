"""What the servers of `http` engines answered, in words."""

import polars as pl

from metasearch_sim.study.results.folder import Results

_MOST_PROBLEMS = 5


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
