"""The `trec` world."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from glob import glob
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import polars as pl
from pydantic import BeforeValidator, Field, ValidationInfo, model_validator

from metasearch_agents.core.compute import Bools, Ints
from metasearch_agents.core.draws import Draws
from metasearch_agents.core.errors import InputError
from metasearch_agents.core.registry import register
from metasearch_agents.core.taxonomy import Taxonomy
from metasearch_agents.engines.agent import MAX_ENGINES
from metasearch_agents.engines.replayed import Replay, ReplayedWorld
from metasearch_agents.world.world import Documents, Needs, Queries, Relevance, World
from metasearch_sim.formats.clicks import NOT_TRUTH
from metasearch_sim.formats.judgements import read_qrels
from metasearch_sim.formats.paths import InputFile
from metasearch_sim.formats.runs import Run, in_query_order, mismatches, numbered
from metasearch_sim.formats.trec import Order, read_runs, run_names
from metasearch_sim.formats.versions import Version
from metasearch_sim.sources.source import WorldSource


def _expand(patterns: Any, info: ValidationInfo) -> Any:
    """Turn patterns and folders into the files that they stand for."""
    patterns = [patterns] if isinstance(patterns, str | Path) else patterns
    if not isinstance(patterns, list | tuple) or not all(isinstance(each, str | Path) for each in patterns):
        return patterns
    folder, files = info.context.folder if info.context else Path(), []
    for pattern in (Path(each).expanduser() for each in patterns):
        if (folder / pattern).is_dir():
            found = [str(pattern / name) for name in glob("*", root_dir=folder / pattern)]  # noqa: PTH207
        else:
            found = [] if (folder / pattern).is_file() else glob(str(pattern), root_dir=folder)  # noqa: PTH207
        files += sorted(name for name in found if (folder / name).is_file()) or [str(pattern)]
    return files


@register("world", "trec")
class TrecWorld(WorldSource):
    """Real systems and real judgements: each run file is an engine, and users ask the judged queries.

    Gain is the grade over the top grade, and an unjudged document has none. There is one category.
    """

    engine_kind = "replayed"

    class Params(WorldSource.Params):
        runs: Annotated[list[InputFile], BeforeValidator(_expand)] = Field(
            min_length=1, max_length=MAX_ENGINES, description="Run files: a pattern, a folder or a list."
        )
        qrels: InputFile = Field(description="The judgements.")
        order: dict[str, Order] = Field(
            {}, description="`ascending` for each run, by name, whose smallest score is its best, as with distances."
        )
        holdout: float = Field(
            0.0, ge=0, lt=1, description="Share of queries that nobody asks. Each replicate takes the next fold."
        )
        zipf: float = Field(0.0, ge=0, le=10, description="Exponent of query popularity; 0 is uniform.")

        @property
        def names(self) -> list[str]:
            """The name of each run."""
            return list(run_names(self.runs))

        @model_validator(mode="before")
        @classmethod
        def _needs_judgements(cls, table: Any) -> Any:
            if isinstance(table, dict) and "log" in table and "qrels" not in table:
                raise InputError(f"give `qrels`. Nothing can be scored without it: {NOT_TRUTH}.")
            return table

    def setup(self) -> None:
        files, order = tuple(map(Version.of, self.params.runs)), tuple(self.params.order.items())
        self._collection = _read(files, Version.of(self.params.qrels), order)
        count, holdout = len(self._collection.queries), self.params.holdout
        if holdout and not 1 <= round(holdout * count, 9) <= count - 1:
            raise InputError(
                f"world.holdout: {holdout} of {count:,} queries must leave one to hold out and one to ask."
            )

    def taxonomy(self) -> Taxonomy:
        return Taxonomy.from_paths(["documents"])

    def default_engines(self) -> dict[str, dict[str, Any]]:
        return {name: {} for name in self._collection.runs}

    def build(self, draws: Draws, replicate: int) -> World:
        collection = self._collection
        count, size = len(collection.queries), len(collection.ids)
        documents = Documents(collection.ids, collection.ids, np.ones(size, np.int32), np.ones(size, np.float32))
        queries = Queries(collection.queries, np.zeros(count, bool), self._fold(count, replicate))
        popularity = (1.0 + draws.stream("popularity").permutation(count)) ** -self.params.zipf
        needs = Needs(np.arange(count, dtype=np.int32), np.ones(count, np.int32), popularity)
        return ReplayedWorld(
            collection.runs, self.taxonomy(), documents, queries, needs, collection.relevance, np.array([0.0, 1.0])
        )

    def _fold(self, count: int, replicate: int) -> Bools:
        """Take the next stretch of one fixed shuffle: 1 / holdout replicates hold out each query once."""
        start, stop = (int(round(number * self.params.holdout * count, 9)) for number in (replicate - 1, replicate))
        return np.isin(Draws.root(0).stream("folds").permutation(count), np.arange(start, stop) % count)


@dataclass(frozen=True)
class _Collection:
    queries: list[str]
    ids: list[str]
    runs: dict[str, Replay]
    relevance: Relevance


@lru_cache(maxsize=1)
def _read(files: tuple[Version, ...], judgements: Version, order: tuple[tuple[str, Order], ...]) -> _Collection:
    qrels, paths = read_qrels(judgements.path), run_names([file.path for file in files])
    runs = dict(zip(paths, read_runs(list(paths.values()), dict(order)), strict=True))
    for note in mismatches(runs, qrels):
        logging.getLogger(__name__).warning(note)
    queries = in_query_order(qrels)
    judged = [doc for query in queries for doc in qrels[query]]
    grades = np.array([grade for query in queries for grade in qrels[query].values()]).clip(0)
    if not grades.any():
        raise InputError(f"{judgements.path}: no document has a grade above 0, so no page could score.")
    replays, numbers, ids = replays_of(runs, queries, judged)
    if not any(np.isin(replay.docs, numbers).any() for replay in replays.values()):
        raise InputError(
            f"no retrieved document is judged: {judgements.path} has ids such as {judged[0]!r}, and the runs such as "
            f"{next(run.docs[0] for run in runs.values() if len(run.docs))!r}. Name documents in the same way in both."
        )
    relevance = Relevance(
        np.repeat(np.arange(len(queries), dtype=np.int32), [len(qrels[query]) for query in queries]),
        numbers,
        (grades / grades.max()).astype(np.float32),
    )
    return _Collection(queries, ids, replays, relevance)


def replays_of(
    runs: Mapping[str, Run], queries: Sequence[str], others: Sequence[str]
) -> tuple[dict[str, Replay], Ints, list[str]]:
    """Return the runs' lists for some queries, the numbers of some other documents, and each number's id."""
    parts = [run.select(queries).top(len(run.docs)) for run in runs.values()]
    (*numbers, own), names = numbered([*(part.docs for part in parts), pl.Series(others, dtype=pl.String)])
    replays = (Replay(part.starts, docs, part.scores) for part, docs in zip(parts, numbers, strict=True))
    return dict(zip(runs, replays, strict=True)), own, names.to_list()
