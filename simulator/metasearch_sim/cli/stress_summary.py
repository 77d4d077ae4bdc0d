"""The tables that end a stress test in the terminal."""

from collections.abc import Callable, Iterator
from typing import Any

import polars as pl

from metasearch_sim.cli.summary import Section, number
from metasearch_sim.results.folder import Results
from metasearch_sim.stress_testing.plan import CLEAN

_MOST_COLUMNS = 5
"""More merges than this side by side would break their numbers across lines."""


def sections(results: Results) -> Iterator[Section]:
    """Yield the ranking, every merge under every attack, and any breaking points."""
    stress, ranking = results.stress, []
    for own in stress.partition_by("merge"):
        worst = own.sort("ndcg", nulls_last=True, maintain_order=True).row(0, named=True)
        clean = own.filter(attack=CLEAN)["ndcg"].item()
        ranking.append([worst["rank"] or "-", worst["merge"], number(worst["ndcg"]), worst["attack"], number(clean)])
    first, last = results.manifest["analysis"]["window"]
    title = f"Ranked by worst-case nDCG@10 in steps {first}-{last}"
    yield title, ["rank", "merge", "worst case", "under", "clean"], ranking, []

    merges = stress["merge"].unique(maintain_order=True).to_list()

    def grids(title: str, table: pl.DataFrame, labels: list[str], text: Callable[[Any], str]) -> Iterator[Section]:
        cells = {
            key: {row["merge"]: text(row) for row in own.iter_rows(named=True)}
            for key, own in table.partition_by(labels, as_dict=True).items()
        }
        for first in range(0, len(merges), _MOST_COLUMNS):
            some = merges[first : first + _MOST_COLUMNS]
            yield title, [*labels, *some], [[*key, *map(own.get, some)] for key, own in cells.items()], []

    yield from grids("nDCG@10, and retention", stress, ["attack"], _quality)
    if "breaking" in results:
        title = "The least strength tried that costs 10%"
        yield from grids(title, results.breaking, ["attack", "parameter"], _strength)


def _quality(row: dict[str, Any]) -> str:
    return "-" if row["retention"] is None else f"{row['ndcg']:.3f} {row['retention']:4.0%}"


def _strength(row: dict[str, Any]) -> str:
    return "none" if row["strength"] is None else f"{row['strength']:.3g}"
