"""The files of categories: the taxonomy, and the category of each intent that the judgements name."""

from pathlib import Path

import networkx as nx
import polars as pl

from metasearch_agents.core.compute import Ints
from metasearch_agents.core.errors import InputError, unknown
from metasearch_agents.core.taxonomy import ROOT, Taxonomy
from metasearch_sim.formats.records import QUERY_NAMES
from metasearch_sim.formats.tables import LINE, read_table, refuse_rows, row_error, tidied

_ALIASES = {"intent": ("intent_id", "subtopic", "subtopic_id"), "query_id": QUERY_NAMES}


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


def read_intents(path: Path) -> pl.DataFrame:
    """Return `LINE`, `intent` and `category`, and `query` if the file says whose intent each one is."""
    frame = read_table(path, ["intent", "category"], ["query_id"], aliases=_ALIASES, first_of=["category"])
    frame = frame.rename({"query_id": "query"}, strict=False)
    key = [name for name in ("query", "intent") if name in frame]
    for name in (*key, "category"):
        refuse_rows(path, frame, pl.col(name).is_null(), f"the {name} is empty. Fill it in or remove the row.")
    message = "the intent '{intent}' has another category on an earlier row. Keep one, or add a column of query ids."
    refuse_rows(path, frame, pl.col("category") != pl.col("category").first().over(key), message)
    return frame.unique(key, keep="first", maintain_order=True)
