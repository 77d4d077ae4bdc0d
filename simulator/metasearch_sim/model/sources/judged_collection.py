"""A test collection: its documents, queries, judgements and runs, joined by their ids and given categories."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from metasearch_agents.core.compute import Ints
from metasearch_agents.core.errors import InputError
from metasearch_agents.core.taxonomy import Taxonomy
from metasearch_agents.messages.lists import NO_DOC
from metasearch_agents.world.judged import TopicIds
from metasearch_agents.world.text.collection import Text
from metasearch_agents.world.world import Documents, Needs, Relevance
from metasearch_sim.formats.corpus import ONLY_CATEGORY, Fields, own_tree, read_documents, shown_title, tidy_categories
from metasearch_sim.formats.judgements import read_judgements
from metasearch_sim.formats.queries import MAX_QUERIES, popularity_of
from metasearch_sim.formats.runs import in_query_order
from metasearch_sim.formats.tables import refuse_rows
from metasearch_sim.formats.taxonomy import find_categories, read_intents, read_taxonomy
from metasearch_sim.formats.topics import read_topics
from metasearch_sim.formats.trec import Order
from metasearch_sim.formats.versions import cached_by_version
from metasearch_sim.model.sources.assessed import Collection, arrays, join_judgements, relevance_of

_log = logging.getLogger(__name__)
_NEED = ["query", "intent"]


class Files(NamedTuple):
    """Where the parts of a test collection lie."""

    documents: Path
    queries: Path
    qrels: Path
    intents: Path | None
    taxonomy: Path | None
    runs: Sequence[Path]


@dataclass(frozen=True, eq=False)
class TextCollection(Collection):
    """A collection with text. The rest is as `JudgedWorld` takes it. A document that has no category has -1."""

    text: Text
    topics: TopicIds
    judgements: Relevance


@cached_by_version
def read_collection(files: Files, fields: Fields, separator: str, order: Mapping[str, Order]) -> TextCollection:
    """Read a test collection. A document that is judged or retrieved, but is not in the corpus, has no text."""
    judged = read_judgements(files.qrels)
    listed = read_documents(files.documents, fields, judged["doc"])
    if "id" not in listed:
        raise InputError(
            f"{files.documents} has no column of ids, so the judgements cannot be matched to it. "
            'Add one, or name it in world.fields, as in { id = "sku" }.'
        )
    all_topics = read_topics(files.queries, ["category", "popularity"], needed=set(judged["query"]))
    if "id" not in all_topics:  # the judgements then name queries by their text
        all_topics = all_topics.with_columns(id="query")
    topics = _asked(files, all_topics, judged["query"])
    judged = topics.select("number", "weight", query="id").join(judged, "query", maintain_order="left")
    _check_ids(judged.filter(pl.col("grade") > 0)["doc"], files.qrels, listed["id"], files.documents)
    judged, ids, runs = join_judgements(judged, files.qrels, files.runs, order, listed["id"].to_list())
    documents = pl.DataFrame({"id": ids}).with_row_index("document").join(listed, "id", "left", maintain_order="left")
    for run, path in zip(runs.values(), files.runs, strict=True):
        _check_ids(documents["id"].gather(run.docs), path, listed["id"], files.documents)
    taxonomy, needs, categories, groups = _categorise(files, separator, documents, topics, judged)

    needs = needs.sort("category", "number", "query", "intent").with_row_index("need")
    gains = judged.filter(pl.col("gain") > 0).join(needs, _NEED, nulls_equal=True).sort("need", "document")
    searches = pl.col("weight") / pl.len().over("query")
    needs = needs.with_columns(searches=searches).with_columns(total=pl.sum("searches").over("number"))
    needs = needs.with_columns(share=(pl.col("searches") / pl.col("total")).fill_nan(0))
    titles, bodies = (documents[name].fill_null("").to_list() for name in ("title", "text"))
    shown = documents.select(shown_title()).to_series().to_list()
    firsts = topics.unique("number", keep="first", maintain_order=True)
    return TextCollection(
        taxonomy,
        Documents(ids, shown, categories, np.ones(len(ids), np.float32), bodies),
        firsts["query"].to_list(),
        Needs(*arrays(needs, "number", "category", "share")),
        relevance_of(judged.sort("document")),
        runs,
        needs.unique("number").sort("number")["total"].to_numpy() if "popularity" in topics else None,
        Text(titles, bodies, listed["id"].to_list(), categories, groups, "auto"),
        TopicIds(firsts["id"].to_list(), all_topics["id"].fill_null("").to_list(), _copies(firsts, documents)),
        Relevance(*arrays(gains, "need", "document", "gain")),
    )


def _asked(files: Files, topics: pl.DataFrame, judged: pl.Series) -> pl.DataFrame:
    """Return the queries whose ids are `judged`, each with a `weight` and the `number` of its text.

    The other rows are never used, so they are not checked.
    """
    path = files.queries
    _check_ids(judged, files.qrels, topics["id"].drop_nulls(), path, "queries", "They are left out.")
    topics = topics.filter(pl.col("id").is_in(judged.unique().implode()))
    message = "the id '{id}' has another text on an earlier row. Keep one of the two."
    refuse_rows(path, topics, pl.col("query") != pl.col("query").first().over("id"), message)
    topics = topics.with_columns(weight=popularity_of(path, topics) if "popularity" in topics else 1.0)
    ordered = pl.DataFrame({"id": in_query_order(topics["id"].unique())})
    topics = ordered.join(topics.unique("id", keep="first"), "id", maintain_order="left")
    if len(topics) > MAX_QUERIES:
        raise InputError(f"{files.qrels} judges {len(topics):,} queries, but the limit is {MAX_QUERIES:,}.")
    texts = topics.select("query").unique(maintain_order=True).with_row_index("number")
    return topics.join(texts, "query", maintain_order="left")


def _check_ids(
    named: pl.Series,
    source: object,
    known: pl.Series,
    file: Path,
    what: str = "documents",
    outcome: str = "They still count, but have no text to be found by.",
) -> None:
    """Refuse ids of which none is known, and say so if some are not."""
    named = named.unique().sort()
    missing = named.filter(~named.is_in(known.implode()))
    examples = ", ".join(missing.head(3))
    if 0 < len(missing) == len(named):
        raise InputError(
            f"none of the {what} in {source} ({examples}) is in {file} ({', '.join(known.head(3))}). "
            "Check that the files belong together, and spell their ids alike."
        )
    if len(missing):
        _log.warning(
            f"{file} lacks {len(missing):,} of {len(named):,} {what} in {source}, such as {examples}. {outcome}"
        )


def _copies(topics: pl.DataFrame, documents: pl.DataFrame) -> Ints:
    """Return the document that each query is, as in BEIR's ArguAna, or `NO_DOC`."""
    same = topics.select("id", "query").join(documents, "id", "left", maintain_order="left")
    is_copy = pl.col("text").str.replace_all(r"\s+", " ") == pl.col("query")
    return arrays(same.select(pl.when(is_copy).then("document").otherwise(NO_DOC)), "document")[0]


def _categorise(
    files: Files, separator: str, documents: pl.DataFrame, topics: pl.DataFrame, judged: pl.DataFrame
) -> tuple[Taxonomy, pl.DataFrame, Ints, Ints | None]:
    """Return the tree, the needs with their `category`, and the documents' `categories` and `groups` for `Text`.

    A need is an intent that has a relevant document. It has its intent's category, or else its query's, or else the one
    whose documents gain it most. A document has the category in its own file or, if that has none, the one whose needs
    it gains most. Ties go to the first in the tree. If no file gives a category, there is one for everything.
    """
    tables = {
        "documents": documents,
        "queries": topics,
        "intents": read_intents(files.intents) if files.intents else None,
    }
    given = {key: each for key, each in tables.items() if each is not None and "category" in each}
    taxonomy, numbered = _tree(files, separator, {key: each for key, each in given.items() if each["category"].count()})
    relevant, columns = judged.filter(pl.col("gain") > 0), ["number", "weight", *_NEED]
    unmet = judged.join(relevant, "query", "anti").with_columns(intent=None)  # such a query is one need, which scores 0
    needs = pl.concat([relevant.select(columns), unmet.select(columns)]).unique()
    if not numbered:
        return taxonomy, needs.with_columns(category=1), np.ones(len(documents), np.int32), None

    needs = needs.with_columns(category=pl.lit(None, pl.Int32))
    if "documents" in numbered:
        own = numbered["documents"].select("category", "document").drop_nulls()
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
