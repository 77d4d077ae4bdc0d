"""The figures and findings of `stress`: every merge under every attack."""

from collections.abc import Iterator
from typing import Any

import polars as pl
import polars.selectors as cs

from metasearch_sim.reporting.charts import grid, named_axis
from metasearch_sim.reporting.panel import Panel, measure_menu
from metasearch_sim.reporting.runs import Runs
from metasearch_sim.reporting.style import DIGITS, Figure, axis, compose, inert, look
from metasearch_sim.reporting.tables import MOST_ROWS, Table
from metasearch_sim.reporting.wording import number
from metasearch_sim.results.folder import Results

CLEAN, SEARCHED = "clean", "searched"
"""The rows of a `stress` table that are not of the suite's attacks."""

_OWN_COLUMNS = {"retention": "share of clean nDCG@10 kept", "recovery": "steps to recover"}


def worst_cases(table: pl.DataFrame) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    """Yield, for each merge of a `stress` table, the row by which it is ranked and its clean row."""
    for own in table.partition_by("merge"):
        worst = own.sort(pl.col("attack") != SEARCHED, "ndcg", nulls_last=True, maintain_order=True)
        yield worst.row(0, named=True), own.filter(attack=CLEAN).row(0, named=True)


def has_held_out(table: pl.DataFrame) -> bool:
    """Return whether a `stress` table has figures for held-out queries."""
    return bool(table["ndcg_unseen"].count())


def budget_in_words(searched: pl.DataFrame) -> str:
    """Return a sentence on what the attacks of a `searched` table were allowed."""
    counts = searched.select("engines", "of_engines").unique(maintain_order=True).rows()
    engines = " or ".join(f"{count} of {total}" for count, total in counts)
    budget = f"{searched['bots'][0] * 100:g}% of all searches for bots, and {engines} engines"
    return f"The search's budget was {budget}. An attack of the suite that needs more does not count in the ranking."


def attack_panels(runs: Runs) -> Iterator[Panel]:
    """Yield the ranking and the heat map of a `stress` table, whose merges come best first."""
    table = runs.results["stress"].with_columns(cs.float().round_sig_figs(DIGITS))
    merges, attacks = (table[name].unique(maintain_order=True).to_list() for name in ("merge", "attack"))

    def heat(measure: str) -> Figure:
        cells = {(merge, attack): z for merge, attack, z in table.select("merge", "attack", measure).rows()}
        return grid(
            cells, ("merge", merges), ("attack", attacks), _OWN_COLUMNS.get(measure) or runs.column(measure).title
        )

    def ranking() -> Figure:
        clean, searched = pl.col("attack") == CLEAN, pl.col("attack") == SEARCHED
        worst = ~searched & (pl.col("ndcg") == pl.col("ndcg").filter(~searched).min()).over("merge")
        groups = {
            "each attack": (table.filter(~clean & ~worst & ~searched), {"color": "#bbbbbb", "size": 7}),
            "clean": (table.filter(clean), look(0)["marker"] | {"size": 13}),
            "worst of the suite": (table.filter(worst), look(1)["marker"] | {"size": 10}),
            "searched": (table.filter(searched), look(2)["marker"] | {"size": 12}),
        }
        traces = [
            {
                "type": "scatter",
                "mode": "markers",
                "name": name,
                "x": rows["ndcg"].to_list(),
                "y": [inert(merge, 400) for merge in rows["merge"]],
                "hovertext": [inert(attack) for attack in rows["attack"]],
                "marker": marker,
            }
            for name, (rows, marker) in groups.items()
            if rows.height
        ]
        order = {"categoryarray": [inert(merge, 400) for merge in merges], "autorange": "reversed"}
        return compose(
            traces,
            xaxis=axis(runs.column("ndcg").title),
            yaxis=named_axis("merge", merges, **order) | {"showgrid": True},
            height=130 + 36 * len(merges),
        )

    numbers = table.select(cs.numeric() - cs.by_name("rank", "worst_ndcg", "ndcg_low", "ndcg_high"))
    yield Panel("ranking", "Merges, by their worst case", "The safest is at the top.", {}, ranking, wide=True)
    yield Panel(
        "stress",
        "Every merge under every attack",
        "Means over replicates. Retention compares a merge with itself, so a poor merge can keep all it had. "
        "A blank cell has no value: in recovery, the merge was not attacked or did not recover.",
        {"measure": measure_menu((column.name for column in numbers if column.count()), "ndcg")},
        heat,
        wide=True,
    )


def attack_findings(results: Results) -> tuple[list[str], list[Table]]:
    """Return the verdict of a stress test, and its tables."""
    rows, held_out = [], has_held_out(results["stress"])
    for worst, clean in worst_cases(results["stress"]):
        if worst["ndcg"] is None:
            continue
        unseen = {"Held out, attacked": number(worst["ndcg_unseen"]), "Held out, clean": number(clean["ndcg_unseen"])}
        rows.append(
            {
                "Rank": worst["rank"],
                "Merge": worst["merge"],
                "Worst case": number(worst["ndcg"]),
                "Clean": number(clean["ndcg"]),
                "Kept": "-" if worst["retention"] is None else f"{worst['retention']:.0%}",
                "Worst attack": worst["attack"],
            }
            | (unseen if held_out else {})
        )
    if not rows:
        return [], []
    verdict = (
        "{Merge} has the best worst case: its nDCG@10 is {Worst case} under {Worst attack}, and {Clean} when clean."
    )
    caption = "nDCG@10, averaged over replicates. The ranking is by those means, and is not a test of significance."
    tables = [Table.of(rows, caption, name="ranking", numeric=rows[0].keys() - {"Merge", "Worst attack"})]
    sentences = [verdict.format_map(rows[0]).replace(f" under {SEARCHED},", " under the attack that was searched for,")]
    if held_out:
        sentences.append(
            "On held-out queries, which nobody asks, it has {Held out, attacked} and {Held out, clean}.".format_map(
                rows[0]
            )
        )
    if SEARCHED in results:
        sentences.append(budget_in_words(results[SEARCHED]))
        found = [
            {"Merge": row["merge"], "nDCG@10": number(row["ndcg"]), "Events": row["events"], "Trials": row["trials"]}
            | {"Scenario": row["scenario"] or "-"}
            for row in results[SEARCHED].iter_rows(named=True)
        ]
        about = "The worst attack found on each merge. Its nDCG is from replicates that the search did not see."
        tables.append(Table.of(found, about, name=SEARCHED, numeric=["nDCG@10", "Trials"], minor=["Scenario"]))
    if "breaking" in results and results["breaking"].height:
        columns = "merge", "attack", "parameter"
        points = [
            {name.title(): row[name] for name in columns}
            | {"Strength": "not reached" if row["strength"] is None else f"{row['strength']:.3g}"}
            for row in results["breaking"].head(MOST_ROWS).iter_rows(named=True)
        ]
        about = "The strength at which an attack costs a merge 10% of its nDCG."
        tables.append(Table.of(points, about, name="breaking", numeric=["Strength"]))
    return sentences, tables
