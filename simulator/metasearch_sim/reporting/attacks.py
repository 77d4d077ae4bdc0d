"""The figures and findings of `stress`: every merge under every attack."""

from collections.abc import Iterator

import polars as pl
import polars.selectors as cs

from metasearch_sim.reporting.charts import grid, named_axis
from metasearch_sim.reporting.panel import Panel, measure_label, measure_menu
from metasearch_sim.reporting.style import DIGITS, Figure, axis, compose, inert, look
from metasearch_sim.reporting.tables import MOST_ROWS, Table
from metasearch_sim.reporting.wording import number
from metasearch_sim.results.folder import Results


def attack_panels(table: pl.DataFrame) -> Iterator[Panel]:
    """Yield the ranking and the heat map of a `stress` table, whose merges come best first."""
    table = table.with_columns(cs.float().round_sig_figs(DIGITS))
    merges, attacks = (table[name].unique(maintain_order=True).to_list() for name in ("merge", "attack"))

    def heat(measure: str) -> Figure:
        cells = {(merge, attack): z for merge, attack, z in table.select("merge", "attack", measure).rows()}
        return grid(cells, ("merge", merges), ("attack", attacks), measure_label(measure))

    def ranking() -> Figure:
        clean = pl.col("attack") == "clean"
        worst = (pl.col("ndcg") == pl.col("ndcg").min()).over("merge")
        groups = {
            "each attack": (table.filter(~clean & ~worst), {"color": "#bbbbbb", "size": 7}),
            "clean": (table.filter(clean), look(0)["marker"] | {"size": 13}),
            "worst": (table.filter(worst), look(1)["marker"] | {"size": 10}),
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
        ]
        order = {"categoryarray": [inert(merge, 400) for merge in merges], "autorange": "reversed"}
        return compose(
            traces,
            xaxis=axis(measure_label("ndcg")),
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
    rows = []
    for own in results["stress"].drop_nulls("ndcg").partition_by("merge"):
        worst = own.sort("ndcg", maintain_order=True).row(0, named=True)
        rows.append(
            {
                "Rank": worst["rank"],
                "Merge": worst["merge"],
                "Worst case": number(worst["ndcg"]),
                "Clean": number(dict(own.select("attack", "ndcg").rows()).get("clean")),
                "Kept": "-" if worst["retention"] is None else f"{worst['retention']:.0%}",
                "Worst attack": worst["attack"],
            }
        )
    if not rows:
        return [], []
    verdict = (
        "{Merge} has the best worst case: its nDCG@10 is {Worst case} under {Worst attack}, and {Clean} when clean."
    )
    caption = "nDCG@10, averaged over replicates. The ranking is by those means, and is not a test of significance."
    tables = [Table("ranking", rows, ["Rank", "Worst case", "Clean", "Kept"], caption)]
    if "breaking" in results and results["breaking"].height:
        columns = "merge", "attack", "parameter"
        points = [
            {name.title(): row[name] for name in columns}
            | {"Strength": "not reached" if row["strength"] is None else f"{row['strength']:.3g}"}
            for row in results["breaking"].head(MOST_ROWS).iter_rows(named=True)
        ]
        tables.append(
            Table("breaking", points, ["Strength"], "The strength at which an attack costs a merge 10% of its nDCG.")
        )
    return [verdict.format_map(rows[0])], tables
