"""The interest trees of a study's cohorts and sampled users."""

from collections.abc import Iterator
from functools import cache, partial
from typing import Any

import networkx as nx
import polars as pl

from metasearch_agents.core.taxonomy import Taxonomy
from metasearch_sim.reporting.panel import Panel, run_menus
from metasearch_sim.reporting.runs import Runs
from metasearch_sim.reporting.style import Figure, spaced
from metasearch_sim.reporting.sunburst import MOST_NODES, sunbursts

_MOST_STEPS = 30
_LEAST_STEPS = 8
_SHARES_PER_TREE = 12_000


def tree_panels(runs: Runs, logged: list[int]) -> Iterator[Panel]:
    """Yield the cohorts' trees and single users' trees, if the world has categories to choose among."""
    if "categories" not in runs.results or not runs.has_tastes:
        return
    size = runs.distinct("categories", "category").height
    most = max(_LEAST_STEPS, min(_MOST_STEPS, _SHARES_PER_TREE // size))
    how = "Move the slider to see it learn. Choose or click a branch to open it, and click the centre to go back."
    if len(logged) > most:
        how += f" The slider has {most} of the {len(logged):,} logged steps."
    folded = ""
    if size >= MOST_NODES:
        folded = f" Past the {MOST_NODES:,} largest of {size:,} categories, a share is counted in its parent's."

    taxonomy_of = cache(partial(_taxonomy, runs))

    def draw(table: str, arm: str, point: int, **equal: Any) -> Figure:
        steps = runs.scan("steps", point, arm=arm).select(pl.col("step").unique().sort()).collect()["step"]
        taxonomy = taxonomy_of(point, arm)
        shares = (
            runs.scan(table, point, arm=arm, **equal)
            .filter(pl.col("step").is_in(spaced(steps.to_list(), most)), pl.col("category").is_in(taxonomy.names))
            .group_by("step", "category")
            .agg(pl.col("true", "learned").cast(pl.Float64).sum().round(10))
        )
        return sunbursts(taxonomy, shares.collect(engine="streaming"))

    menus = run_menus(runs, "categories")
    replicates = {number: str(number) for number in runs.distinct("preferences", "replicate")["replicate"].sort()}
    peopled = runs.results.scan("preferences").drop_nulls("true").select("cohort").unique(maintain_order=True)
    yield Panel(
        "tree",
        "A cohort's interests, true and learned",
        "A slice's angle is its share of the cohort's interest, averaged over its users in one replicate, since "
        f"each replicate is another world. The broker starts with equal shares, and learns from clicks.{folded}",
        {
            "cohort": {name: name for name in peopled.collect(engine="streaming")["cohort"]},
            **menus,
            "replicate": replicates,
        },
        lambda **choice: draw("preferences", **choice),
        most=24,
        hint=how,
        wide=True,
    )
    if "users" in runs.results and (users := runs.distinct("users", "user", "cohort").sort("user")).height:
        yield Panel(
            "user-tree",
            "One user's interests, true and learned",
            f"A sampled user of the first replicate, whose own tastes a cohort's average hides.{folded}",
            {"user": {user: f"{user} ({cohort})" for user, cohort in users.iter_rows()}, **menus},
            lambda **choice: draw("users", replicate=1, **choice),
            most=16,
            hint=how,
            wide=True,
        )


def _taxonomy(runs: Runs, point: int, arm: str) -> Taxonomy:
    rows = runs.scan("categories", point, arm=arm).select("category", "parent", "label").unique().collect()
    graph = nx.DiGraph()
    graph.add_nodes_from((category, {"label": label}) for category, _, label in rows.iter_rows())
    graph.add_edges_from(rows.drop_nulls("parent").select("parent", "category").iter_rows())
    return Taxonomy(graph)
