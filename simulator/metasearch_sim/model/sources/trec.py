"""The `trec` world."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from pydantic import Field, model_validator

from metasearch_agents.core.draws import Draws
from metasearch_agents.core.errors import InputError
from metasearch_agents.core.registry import register
from metasearch_agents.core.taxonomy import Taxonomy
from metasearch_agents.engines.agent import MAX_ENGINES
from metasearch_agents.engines.replayed import ReplayedWorld
from metasearch_agents.world.world import Documents, Needs, World
from metasearch_sim.formats.clicks import NOT_TRUTH
from metasearch_sim.formats.corpus import ONLY_CATEGORY
from metasearch_sim.formats.judgements import read_judgements
from metasearch_sim.formats.paths import InputFile
from metasearch_sim.formats.runs import in_query_order
from metasearch_sim.formats.trec import Order
from metasearch_sim.formats.versions import cached_by_version
from metasearch_sim.model.sources.assessed import AssessedSource, Collection, RunFiles, join_judgements, relevance_of


@register("world", "trec")
class TrecWorld(AssessedSource):
    """Real systems and real judgements: each run file is an engine, and users ask the judged queries.

    Gain is the grade over the top grade, and an unjudged document has none. There is one category.
    """

    engine_kind = "replayed"

    class Params(AssessedSource.Params):
        has_categories = False

        runs: RunFiles = Field(
            min_length=1, max_length=MAX_ENGINES, description="Run files: a pattern, a folder or a list."
        )
        qrels: InputFile = Field(description="The judgements.")

        @model_validator(mode="before")
        @classmethod
        def _needs_judgements(cls, table: Any) -> Any:
            if isinstance(table, dict) and "log" in table and "qrels" not in table:
                raise InputError(f"give `qrels`. Nothing can be scored without it: {NOT_TRUTH}.")
            return table

    def read(self) -> Collection:
        return _read(self.params.runs, self.params.qrels, self.params.order)

    def default_engines(self) -> dict[str, dict[str, Any]]:
        return {name: {} for name in self.params.names}

    def build(self, draws: Draws, replicate: int) -> World:
        return ReplayedWorld(self.collection.runs, *self.parts(self.collection.documents, draws, replicate))


@cached_by_version
def _read(files: list[Path], qrels: Path, order: dict[str, Order]) -> Collection:
    """Return a collection in which ids stand for the text of queries and documents, and each query is one need."""
    judged = read_judgements(qrels)
    queries = in_query_order(judged["query"].unique())
    judged = judged.with_columns(number=pl.col("query").cast(pl.Enum(queries)).to_physical())
    judged, ids, runs = join_judgements(judged, qrels, files, order)
    retrieved = np.concatenate([run.docs for run in runs.values()])
    if not np.isin(retrieved, judged["document"]).any():
        raise InputError(
            f"no retrieved document is judged: {qrels} has ids such as {judged['doc'][0]!r}, and the runs such as "
            f"{next((ids[doc] for doc in retrieved), '')!r}. Name documents in the same way in both."
        )
    documents = Documents(ids, ids, np.ones(len(ids), np.int32), np.ones(len(ids), np.float32))
    needs = Needs(np.arange(len(queries), dtype=np.int32), np.ones(len(queries), np.int32), np.ones(len(queries)))
    return Collection(Taxonomy.from_paths([ONLY_CATEGORY]), documents, queries, needs, relevance_of(judged), runs, None)
