"""The interest trees of a study's cohorts and sampled users, as two sunbursts: true beside learned."""

import textwrap
from collections.abc import Iterator
from functools import cache, partial
from typing import Any

import networkx as nx
import numpy as np
import polars as pl

from metasearch_agents.core.compute import Floats, Ints
from metasearch_agents.core.taxonomy import Taxonomy
from metasearch_sim.broker.profiles import TREES
from metasearch_sim.reporting.charts import Figure, compose, inert, spaced
from metasearch_sim.reporting.panel import Panel, run_menus
from metasearch_sim.reporting.runs import Runs

_MOST_STEPS = 30
_LEAST_STEPS = 8
_SHARES_PER_TREE = 12_000
MOST_NODES = 1200
_FILLS = ("#4d9cc9", "#e28e4d", "#4dbb9d", "#dba1c1", "#eebc4d", "#89cbf0", "#999999", "#f5ec7b")
"""Tints of the lines' colours, on all of which black text is legible."""
_LINE = 14
_SIDES = ("true", "learned")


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

    @cache
    def world(point: int, arm: str) -> tuple[Taxonomy, list[int]]:
        """Return an arm's categories, and the steps to draw."""
        rows = runs.scan("categories", point, arm=arm).select("category", "parent", "label").unique().collect()
        graph = nx.DiGraph()
        graph.add_nodes_from((category, {"label": label}) for category, _, label in rows.iter_rows())
        graph.add_edges_from(rows.drop_nulls("parent").select("parent", "category").iter_rows())
        steps = runs.scan("steps", point, arm=arm).select(pl.col("step").unique().sort()).collect()["step"]
        return Taxonomy(graph), spaced(steps.to_list(), most)

    def draw(table: str, arm: str, point: int, **equal: Any) -> Figure:
        taxonomy, steps = world(point, arm)
        wanted = pl.col("step").is_in(steps) & pl.col("category").is_in(taxonomy.names)
        return sunbursts(taxonomy, runs.scan(table, point, arm=arm, **equal).filter(wanted).collect(engine="streaming"))

    menus = run_menus(runs, "categories")
    replicates = {number: str(number) for number in runs.distinct("preferences", "replicate")["replicate"].sort()}
    peopled = runs.results.scan("preferences").drop_nulls("true").select("cohort").unique(maintain_order=True)
    cohorts = sorted(peopled.collect()["cohort"], key=lambda name: name != runs.first_contrast.get("cohort"))
    yield Panel(
        "tree",
        "A cohort's interests, true and learned",
        "A slice's angle is its share of the cohort's interest, averaged over its users in one replicate, since "
        f"each replicate is another world. The broker starts with equal shares, and learns from clicks.{folded}",
        {"cohort": {name: name for name in cohorts}, **menus, "replicate": replicates},
        partial(draw, "preferences"),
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
            partial(draw, "users", replicate=1),
            most=16,
            hint=how,
            wide=True,
        )


def sunbursts(taxonomy: Taxonomy, shares: pl.DataFrame) -> Figure:
    """Draw the last step, with a slider for any others.

    Args:
        taxonomy: The categories.
        shares: `step`, `category`, `true` and `learned`. Each step is scaled to add up to 1. It may have `learned_by`.
    """
    shares = shares.filter(pl.sum_horizontal(_SIDES) > 0)  # a cohort has none until it arrives
    if shares.is_empty():
        return compose([], xaxis={"visible": False}, yaxis={"visible": False})
    steps, rows = np.unique(shares["step"].to_numpy(), return_inverse=True)
    nodes = shares["category"].replace_strict(taxonomy.names, range(len(taxonomy))).to_numpy()
    values = np.zeros((len(taxonomy), len(steps), len(_SIDES)))
    values[nodes, rows] = shares.select(_SIDES).fill_null(0).to_numpy()
    values /= np.maximum(values.sum(axis=0), 1e-12)
    kept = _fold_smallest(values, taxonomy.parent)
    frames = values[kept].round(5).transpose(1, 2, 0).tolist()
    traces = [
        {
            "type": "sunburst",
            "name": side,
            "ids": [str(node) for node in kept],
            "parents": ["", *(str(parent) for parent in taxonomy.parent[kept[1:]])],
            "labels": [f"<b>{side.title()}</b>", *(_wrapped(taxonomy.labels[node]) for node in kept[1:])],
            "values": frames[-1][column],
            "domain": {"row": 0, "column": column},
            "sort": False,
            "leaf": {"opacity": 1},
            "marker": {"line": {"color": "white"}},
            "insidetextfont": {"color": "black"},
            "hovertemplate": "%{label}: %{percentRoot:.1%}<extra></extra>",
        }
        for column, side in enumerate(_SIDES)
    ]
    learners = shares.sort("step").get_column("learned_by", default=pl.Series([None])).unique(maintain_order=True)
    whose = f"Learned by {inert(' then '.join(dict.fromkeys(name or TREES for name in learners)), 60)}"
    paper = {"xref": "paper", "yref": "paper"}
    slider = {
        "active": len(steps) - 1,
        "currentvalue": {"prefix": "Step "},
        "pad": {"t": 10, "b": 10},
        "steps": [
            {"label": str(step), "method": "restyle", "args": [{"values": frame}]}
            for step, frame in zip(steps, frames, strict=True)
        ],
    }
    return compose(
        traces,
        height=580,
        grid={"rows": 1, "columns": 2, "xgap": 0.04, "ygap": 0.04},
        shapes=_key(taxonomy),
        annotations=[{"text": whose, "x": 1, "y": 0, "yanchor": "top", "showarrow": False, **paper}],
        margin={"l": 10, "r": 10, "t": 10, "b": 24},
        showlegend=True,
        meta={"step": int(steps[-1])},
        sunburstcolorway=_FILLS,
        extendsunburstcolors=False,
        uniformtext={"minsize": 11, "mode": "hide"},
        sliders=[slider] if len(steps) > 1 else [],
    )


def _fold_smallest(values: Floats, parents: Ints) -> Ints:
    """Return the nodes of the largest branches, and move every other node's share into its parent."""
    weight = values.sum(axis=(1, 2)) + (parents < 1)  # the tops stay, so that each keeps its colour
    for node in range(len(parents) - 1, 0, -1):
        weight[parents[node]] += weight[node]
    kept = np.sort(np.argsort(-weight, kind="stable")[: min(np.count_nonzero(weight), MOST_NODES)])
    for node in np.setdiff1d(np.arange(len(parents)), kept)[::-1]:
        values[parents[node]] += values[node]
    return kept


def _key(taxonomy: Taxonomy) -> list[dict[str, Any]]:
    """Name the top branches, whose slices may be too thin for a label. Only shapes can give a sunburst a legend."""
    tops = np.flatnonzero(taxonomy.depth == 1)
    unseen = {"type": "rect", "xref": "paper", "yref": "paper", "x0": 0, "x1": 0, "y0": 0, "y1": 0}
    return [
        unseen | {"showlegend": True, "name": inert(taxonomy.labels[top], 44), "fillcolor": fill, "line": {"width": 0}}
        for top, fill in zip(tops, _FILLS, strict=False)
        if len(tops) <= len(_FILLS)
    ]


@cache
def _wrapped(label: str) -> str:
    lines = textwrap.wrap(
        label[:200], _LINE, max_lines=3, placeholder="…", break_long_words=False, break_on_hyphens=False
    )
    return "<br>".join(inert(line, 32) for line in lines)
