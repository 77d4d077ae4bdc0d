"""`metasearch-sim stress`."""

from typing import Annotated, Any

import typer

from metasearch_sim.cli.options import experiment


@experiment("stress")
def command(
    merges: Annotated[
        list[str] | None,
        typer.Option("--merge", metavar="NAME,NAME", help="The merges to compare. Left out: the scenario's arms."),
    ] = None,
    attacks: Annotated[
        list[str] | None, typer.Option("--attack", metavar="NAME,NAME", help="Left out: the whole suite.")
    ] = None,
    breaking: Annotated[
        bool, typer.Option("--breaking", help="Also seek the least strength of each attack that costs 10%.")
    ] = False,
    search: Annotated[
        bool, typer.Option("--search", help="Also seek each merge's worst attack within a budget, and rank by it.")
    ] = False,
    bots: Annotated[
        float | None, typer.Option(metavar="SHARE", help="The budget's share of all searches. Left out: 0.1.")
    ] = None,
    engines: Annotated[
        float | None, typer.Option(metavar="SHARE", help="The budget's share of the engines. Left out: 0.34.")
    ] = None,
    fail_under: Annotated[
        float | None, typer.Option(metavar="NDCG", help="Exit with 1 if any merge's worst case is under this.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the summary as JSON, in place of the tables.")] = False,
) -> dict[str, Any]:
    """Put merges through a suite of faults and attacks, and rank them by their worst case."""
    suite = {"merges": _names(merges), "attacks": _names(attacks), "breaking": breaking or None}
    return suite | {"search": search or None, "bots": bots, "engines": engines, "fail_under": fail_under}


def _names(lists: list[str] | None) -> list[str] | None:
    return [name.strip() for each in lists or () for name in each.split(",")] or None
