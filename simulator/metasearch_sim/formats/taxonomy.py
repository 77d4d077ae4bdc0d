"""The taxonomy file: a row for each category, with its parent and its label."""

from pathlib import Path

import networkx as nx
import polars as pl

from metasearch_agents.core.compute import Ints
from metasearch_agents.core.errors import InputError, unknown
from metasearch_agents.core.taxonomy import ROOT, Taxonomy
from metasearch_sim.formats.tables import LINE, read_table, refuse_rows, row_error, tidied


def read_taxonomy(path: Path) -> Taxonomy:
    """Read the columns `category`, `parent` (empty at the top) and, optionally, `label`."""
    frame = read_table(path, ["category", "parent"], ["label"]).with_columns(tidied(pl.exclude(LINE)))
    if frame.is_empty():
        raise InputError(f"{path} has no categories. Add a row for each.")
    refuse_rows(path, frame, pl.col("category").is_null(), "the category is empty. Name it.")
    rows = frame.to_dicts()
    graph = nx.DiGraph()
    graph.add_nodes_from((row["category"], {"label": row.get("label")}) for row in rows)
    for row in rows:
        parent = row["parent"]
        if parent not in (None, ROOT) and parent not in graph:
            problem = unknown("parent", parent, graph)
            raise row_error(path, row[LINE], f"{problem} Every parent needs a row of its own.")
        if parent or row["category"] != ROOT:
            graph.add_edge(parent or ROOT, row["category"])
    try:
        return Taxonomy(graph)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def find_categories(path: Path, frame: pl.DataFrame, taxonomy: Taxonomy) -> Ints:
    """Return the number of each row's `category`, or -1 where it has none."""
    numbers, frame = {}, frame.with_columns(tidied(pl.col("category")))
    named = frame.drop_nulls("category").unique("category", keep="first", maintain_order=True)
    for line, name in named.select(LINE, "category").rows():
        try:
            numbers[name] = taxonomy.find(name)
        except InputError as error:
            raise row_error(path, line, error) from None
        if name == ROOT:
            raise row_error(path, line, f"'{ROOT}' is the root of the tree. Use a category under it.")
    return frame["category"].replace_strict(numbers, default=-1, return_dtype=pl.Int32).to_numpy(writable=True)
