"""The tables that end a stress test in the terminal."""

from collections.abc import Callable, Iterator
from typing import Any

import polars as pl

from metasearch_sim.reporting.attacks import SEARCHED, budget_in_words, has_held_out, worst_cases
from metasearch_sim.reporting.tables import Table
from metasearch_sim.reporting.wording import number
from metasearch_sim.results.folder import Results

_MOST_COLUMNS = 5
"""More merges than this side by side would break their numbers across lines."""


def sections(results: Results) -> Iterator[Table]:
    """Yield the ranking, every merge under every attack, and any breaking points and searched attacks."""
    stress = results.stress
    yield _ranking(results)
    merges = stress["merge"].unique(maintain_order=True).to_list()

    def grids(title: str, table: pl.DataFrame, labels: list[str], text: Callable[[Any], str]) -> Iterator[Table]:
        cells = {
            key: {row["merge"]: text(row) for row in own.iter_rows(named=True)}
            for key, own in table.partition_by(labels, as_dict=True).items()
        }
        for first in range(0, len(merges), _MOST_COLUMNS):
            some = merges[first : first + _MOST_COLUMNS]
            yield Table([*labels, *some], [[*key, *map(own.get, some)] for key, own in cells.items()], title=title)

    yield from grids("nDCG@10, and retention", stress, ["attack"], _quality)
    if has_held_out(stress):
        yield from grids("nDCG@10 of the held-out queries, which nobody asks", stress, ["attack"], _held_out)
    if "breaking" in results:
        title = "The least strength tried that costs 10%"
        yield from grids(title, results.breaking, ["attack", "parameter"], _strength)
    if SEARCHED in results:
        rows = [list(row) for row in results[SEARCHED].select("merge", "trials", "events", "scenario").rows()]
        yield Table(["merge", "trials", "events", "repeat it with"], rows, title="The searched attacks")


def _ranking(results: Results) -> Table:
    held_out, rows, footer = has_held_out(results.stress), [], []
    header = ["rank", "merge", "worst case", "under", "clean", *["held out: attacked", "held out: clean"] * held_out]
    for worst, clean in worst_cases(results.stress):
        row = [worst["rank"] or "-", worst["merge"], number(worst["ndcg"]), worst["attack"], number(clean["ndcg"])]
        rows.append(row + [number(each["ndcg_unseen"]) for each in (worst, clean) if held_out])
    if SEARCHED in results:
        footer.append(budget_in_words(results[SEARCHED]))
    first, last = results.manifest["analysis"]["window"]
    return Table(header, rows, "\n".join(footer), f"Ranked by worst-case nDCG@10 in steps {first}-{last}")


def _quality(row: dict[str, Any]) -> str:
    return "-" if row["retention"] is None else f"{row['ndcg']:.3f} {row['retention']:4.0%}"


def _held_out(row: dict[str, Any]) -> str:
    return "-" if row["ndcg_unseen"] is None else f"{row['ndcg_unseen']:.3f}"


def _strength(row: dict[str, Any]) -> str:
    return "none" if row["strength"] is None else f"{row['strength']:.3g}"
