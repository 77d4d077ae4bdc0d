"""The categories of a judged world: its tree, each need's category and each document's."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from metasearch_agents.core.compute import Ints
from metasearch_agents.core.errors import InputError
from metasearch_agents.core.taxonomy import Taxonomy
from metasearch_sim.formats.corpus import ONLY_CATEGORY, own_tree, tidy_categories
from metasearch_sim.formats.taxonomy import find_categories, read_taxonomy

_NEED = ["query", "intent"]


class Files(NamedTuple):
    """Where the parts of a test collection lie."""

    documents: Path
    queries: Path
    qrels: Path
    intents: Path | None
    taxonomy: Path | None
    runs: Sequence[Path]


def categorise(
    files: Files,
    separator: str,
    documents: pl.DataFrame,
    topics: pl.DataFrame,
    judged: pl.DataFrame,
    intents: pl.DataFrame | None,
) -> tuple[Taxonomy, pl.DataFrame, Ints, Ints | None]:
    """Return the tree, the needs with their `category`, and the documents' `categories` and `groups` for `Text`.

    A need has its intent's category, or else its query's, or else the one whose documents gain it most. A document
    has the category in its own file or, if that has none, the one whose needs it gains most. Ties go to the first in
    the tree. If no file gives a category, there is one for everything.
    """
    tables = {"documents": documents, "queries": topics, "intents": intents}
    given = {key: each for key, each in tables.items() if each is not None and "category" in each}
    taxonomy, numbered = _tree(files, separator, {key: each for key, each in given.items() if each["category"].count()})
    needs = _needs(judged).join(topics.select("number", "weight", query="id"), "query")
    if not numbered:
        return taxonomy, needs.with_columns(category=1), np.ones(len(documents), np.int32), None

    needs, relevant = needs.with_columns(category=pl.lit(None, pl.Int32)), judged.filter(pl.col("gain") > 0)
    if "documents" in numbered:
        own = numbered["documents"].select("category", document="number").drop_nulls()
        usual = _commonest(relevant.join(own, "document"), _NEED)
        needs = needs.drop("category").join(usual, _NEED, "left", nulls_equal=True)
        needs = needs.with_columns(pl.col("category").fill_null(own["category"].mode().min()))
    if "queries" in numbered:
        needs = needs.update(numbered["queries"].select("category", query="id"), "query")
    if "intents" in numbered:
        needs = needs.drop("category").join(_by_intent(files, needs, numbered["intents"]), _NEED, nulls_equal=True)
    for query in needs.filter(pl.col("category").is_null())["query"].sort().head(1):
        raise InputError(f"{files.queries}: the query '{query}' has no category. Give every query one.")

    if "documents" in numbered:
        return taxonomy, needs, numbered["documents"]["category"].fill_null(-1).to_numpy(writable=True), None
    relevant = relevant.join(needs, _NEED, nulls_equal=True)
    labelled = _commonest(relevant, ["document"]).join(relevant.group_by("document").agg(pl.min("number")), "document")
    categories, groups = np.full((2, len(documents)), -1, np.int32)
    docs = labelled["document"].to_numpy()
    categories[docs], groups[docs] = labelled["category"].to_numpy(), labelled["number"].to_numpy()
    return taxonomy, needs, categories, groups


def _tree(files: Files, separator: str, tables: dict[str, Any]) -> tuple[Taxonomy, dict[str, pl.DataFrame]]:
    """Return the tree, and the tables with their categories as numbers."""
    if not tables:
        if unused := files.intents or files.taxonomy:
            raise InputError(f"{unused} has no use, as no document, query or intent is given a category.")
        return Taxonomy.from_paths([ONLY_CATEGORY]), {}
    tree = read_taxonomy(files.taxonomy) if files.taxonomy else None
    tables = {key: tidy_categories(table, tree, separator) for key, table in tables.items()}
    names = pl.concat(table["category"] for table in tables.values()).drop_nulls().unique().sort().to_list()
    tree = tree or own_tree(getattr(files, next(iter(tables))), names, separator)
    return tree, {
        key: table.with_columns(category=pl.Series(find_categories(getattr(files, key), table, tree)).replace(-1, None))
        for key, table in tables.items()
    }


def _needs(judged: pl.DataFrame) -> pl.DataFrame:
    """Return each query's intents that have a relevant document. A query with none is one need, which scores 0."""
    met = judged.filter(pl.col("gain") > 0).select(_NEED).unique()
    unmet = judged.join(met, "query", "anti").select("query", intent=pl.lit(None, pl.String)).unique()
    return pl.concat([met, unmet])


def _commonest(rows: pl.DataFrame, key: list[str]) -> pl.DataFrame:
    """Return, for each value of `key`, the category with the most gain."""
    totals = rows.group_by(*key, "category").agg(pl.sum("gain").round(9)).sort(-pl.col("gain"), "category")
    return totals.unique(key, keep="first").drop("gain")


def _by_intent(files: Files, needs: pl.DataFrame, intents: pl.DataFrame) -> pl.DataFrame:
    """Return each need's category by the intents file. One that has no intent keeps its own, or takes the first."""
    if needs["intent"].is_null().all():
        raise InputError(
            f"{files.qrels} names no intents, so {files.intents} has no use. Add a column `intent` to the judgements, "
            "or a column `category` to the queries."
        )
    key = [name for name in _NEED if name in intents]
    found = needs.select(*_NEED, own="category").join(intents.select(*key, "category"), key, "left")
    lacking = found.filter(pl.col("category").is_null(), pl.col("intent").is_not_null())
    for query, intent in lacking.select(_NEED).sort(_NEED).head(1).rows():
        raise InputError(f"{files.intents} lacks the intent '{intent}' of the query '{query}'. Add a row for it.")
    return found.select(*_NEED, category=pl.coalesce("category", "own", pl.min("category")))
