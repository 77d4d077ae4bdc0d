"""The `trec` world."""

from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field, model_validator

from metasearch_agents.core.draws import Draws
from metasearch_agents.core.errors import InputError
from metasearch_agents.core.registry import register
from metasearch_agents.core.taxonomy import Taxonomy
from metasearch_agents.engines.agent import MAX_ENGINES
from metasearch_agents.engines.replayed import ReplayedWorld
from metasearch_agents.world.judged import Replay
from metasearch_agents.world.world import Documents, Needs, Queries, Relevance, World
from metasearch_sim.formats.clicks import NOT_TRUTH
from metasearch_sim.formats.corpus import ONLY_CATEGORY
from metasearch_sim.formats.judgements import read_qrels
from metasearch_sim.formats.paths import InputFile
from metasearch_sim.formats.runs import in_query_order
from metasearch_sim.formats.trec import Order
from metasearch_sim.formats.versions import cached_by_version
from metasearch_sim.model.sources.assessed import AssessedSource, RunFiles, read_named_runs, replays_of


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

    def setup(self) -> None:
        self._queries, self._ids, self._runs, self._relevance = _read(
            self.params.runs, self.params.qrels, self.params.order
        )
        self.check_holdout(len(self._queries))

    def taxonomy(self) -> Taxonomy:
        return Taxonomy.from_paths([ONLY_CATEGORY])

    def default_engines(self) -> dict[str, dict[str, Any]]:
        return {name: {} for name in self._runs}

    def build(self, draws: Draws, replicate: int) -> World:
        count, size = len(self._queries), len(self._ids)
        documents = Documents(self._ids, self._ids, np.ones(size, np.int32), np.ones(size, np.float32))
        queries = Queries(self._queries, np.zeros(count, bool), self.held_out(count, replicate))
        needs = Needs(np.arange(count, dtype=np.int32), np.ones(count, np.int32), self.popularity(count, draws))
        return ReplayedWorld(
            self._runs, self.taxonomy(), documents, queries, needs, self._relevance, np.array([0.0, 1.0])
        )


@cached_by_version
def _read(
    files: list[Path], judgements: Path, order: dict[str, Order]
) -> tuple[list[str], list[str], dict[str, Replay], Relevance]:
    """Return the judged queries, the documents' ids, the runs by name, and the gains."""
    qrels = read_qrels(judgements)
    runs = read_named_runs(files, order, qrels)
    queries = in_query_order(qrels)
    judged = [doc for query in queries for doc in qrels[query]]
    grades = np.array([grade for query in queries for grade in qrels[query].values()]).clip(0)
    if not grades.any():
        raise InputError(f"{judgements}: no document has a grade above 0, so no page could score.")
    replays, numbers, ids = replays_of(runs, queries, judged)
    if not any(np.isin(replay.docs, numbers).any() for replay in replays.values()):
        raise InputError(
            f"no retrieved document is judged: {judgements} has ids such as {judged[0]!r}, and the runs such as "
            f"{next(run.docs[0] for run in runs.values() if len(run.docs))!r}. Name documents in the same way in both."
        )
    relevance = Relevance(
        np.repeat(np.arange(len(queries), dtype=np.int32), [len(qrels[query]) for query in queries]),
        numbers,
        (grades / grades.max()).astype(np.float32),
    )
    return queries, ids, replays, relevance
