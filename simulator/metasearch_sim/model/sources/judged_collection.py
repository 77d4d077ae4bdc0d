"""Joining documents, queries, judgements and runs by their ids."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from metasearch_agents.core.compute import Floats, Ints
from metasearch_agents.core.errors import InputError
from metasearch_agents.core.taxonomy import Taxonomy
from metasearch_agents.messages.lists import NO_DOC
from metasearch_agents.world.judged import Judgements, Replay, TopicIds
from metasearch_agents.world.text.collection import Text
from metasearch_agents.world.world import Needs, Relevance
from metasearch_sim.formats.corpus import Fields, read_documents, shown_title
from metasearch_sim.formats.judgements import read_judgements
from metasearch_sim.formats.queries import MAX_QUERIES, popularity_of
from metasearch_sim.formats.runs import in_query_order
from metasearch_sim.formats.tables import refuse_rows
from metasearch_sim.formats.taxonomy import read_intents
from metasearch_sim.formats.topics import read_topics
from metasearch_sim.formats.trec import Order
from metasearch_sim.formats.versions import cached_by_version
from metasearch_sim.model.sources.assessed import read_named_runs, replays_of
from metasearch_sim.model.sources.judged_categories import Files, categorise

_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Collection:
    """All that every replicate of a judged world shares.

    Attributes:
        titles: Each document's title for display, which is never empty.
        queries: The distinct texts. Ids that share a text are needs of one query.
        needs: A need's popularity is its share of its query's searches.
        popularity: How often each query is asked, if its file says.
    """

    taxonomy: Taxonomy
    ids: Sequence[str]
    titles: Sequence[str]
    text: Text
    queries: Sequence[str]
    topics: TopicIds
    needs: Needs
    popularity: Floats | None
    judgements: Judgements
    relevance: Relevance
    runs: dict[str, Replay]


@cached_by_version
def read_collection(files: Files, fields: Fields, separator: str, order: Mapping[str, Order]) -> Collection:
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
    topics, judged = _asked(files, all_topics, judged)
    _check_ids(judged.filter(pl.col("grade") > 0)["doc"], files.qrels, listed["id"], files.documents)
    firsts = topics.unique("number", keep="first", maintain_order=True)
    runs = read_named_runs(files.runs, order, topics["id"].to_list()) if files.runs else {}
    for run, path in zip(runs.values(), files.runs, strict=True):
        _check_ids(run.docs, path, listed["id"], files.documents)
    replays, _, ids = replays_of(runs, firsts["id"].to_list(), pl.concat([listed["id"], judged["doc"]]).to_list())
    documents = pl.DataFrame({"id": ids}).with_row_index("number").join(listed, "id", "left", maintain_order="left")
    judged = judged.join(documents.select(doc="id", document="number"), "doc").select(
        "query", "intent", "document", gain=pl.col("grade").clip(0) / pl.col("grade").max()
    )
    intents = read_intents(files.intents) if files.intents else None
    taxonomy, needs, categories, groups = categorise(files, separator, documents, topics, judged, intents)

    needs = needs.sort("category", "number", "query", "intent").with_row_index("need")
    judged = judged.join(topics.select("number", query="id"), "query")
    gains = judged.filter(pl.col("gain") > 0).join(needs, ["query", "intent"], nulls_equal=True)
    gains = gains.sort("need", "document")
    best = judged.group_by("number", "document").agg(pl.max("gain")).sort("number", "document")
    share = pl.col("weight") / pl.len().over("query")
    needs = needs.with_columns(searches=share).with_columns(total=pl.sum("searches").over("number"))
    needs = needs.with_columns(share=(pl.col("searches") / pl.col("total")).fill_nan(0))
    titles, bodies = (documents[name].fill_null("").to_list() for name in ("title", "text"))
    return Collection(
        taxonomy,
        ids,
        documents.select(shown_title()).to_series().to_list(),
        Text(titles, bodies, listed["id"].to_list(), categories, groups, "auto"),
        firsts["query"].to_list(),
        TopicIds(firsts["id"].to_list(), all_topics["id"].fill_null("").to_list(), _copies(firsts, documents)),
        Needs(*_arrays(needs, "number", "category", "share")),
        needs.unique("number").sort("number")["total"].to_numpy() if "popularity" in topics else None,
        Judgements(*_arrays(gains, "need", "document", "gain")),
        Relevance(*_arrays(best, "number", "document", "gain")),
        replays,
    )


def _arrays(frame: pl.DataFrame, *names: str) -> list[Any]:
    return [frame[name].to_numpy().astype(np.float32 if frame[name].dtype.is_float() else np.int32) for name in names]


def _asked(files: Files, topics: pl.DataFrame, judged: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the judged queries, each with a `weight` and the `number` of its text, and their judgements.

    The other rows are never used, so they are not checked.
    """
    path = files.queries
    _check_ids(judged["query"], files.qrels, topics["id"].drop_nulls(), path, "queries", "They are left out.")
    topics = topics.filter(pl.col("id").is_in(judged["query"].unique().implode()))
    message = "the id '{id}' has another text on an earlier row. Keep one of the two."
    refuse_rows(path, topics, pl.col("query") != pl.col("query").first().over("id"), message)
    topics = topics.with_columns(weight=popularity_of(path, topics) if "popularity" in topics else 1.0)
    judged = judged.join(topics.select(query="id"), "query", "semi")
    if not (judged["grade"] > 0).any():
        raise InputError(f"{files.qrels}: no document has a grade above 0, so no page could score.")
    ordered = pl.DataFrame({"id": in_query_order(judged["query"].unique())})
    topics = ordered.join(topics.unique("id", keep="first"), "id", maintain_order="left")
    if len(topics) > MAX_QUERIES:
        raise InputError(f"{files.qrels} judges {len(topics):,} queries, but the limit is {MAX_QUERIES:,}.")
    texts = topics.select("query").unique(maintain_order=True).with_row_index("number")
    return topics.join(texts, "query", maintain_order="left"), judged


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
    same = topics.select("id", "query").join(
        documents.select("id", "text", "number"), "id", "left", maintain_order="left"
    )
    is_copy = pl.col("text").str.replace_all(r"\s+", " ") == pl.col("query")
    return same.select(pl.when(is_copy).then(pl.col("number").cast(pl.Int32)).otherwise(NO_DOC)).to_series().to_numpy()
