"""What the worlds with people's judgements have in common."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from glob import glob
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import polars as pl
from pydantic import BeforeValidator, Field, ValidationInfo

from metasearch_agents.core.compute import Floats
from metasearch_agents.core.draws import Draws
from metasearch_agents.core.errors import InputError
from metasearch_agents.core.taxonomy import Taxonomy
from metasearch_agents.engines.agent import MAX_ENGINES
from metasearch_agents.world.judged import Replay
from metasearch_agents.world.world import Documents, Needs, Queries, Relevance
from metasearch_sim.formats.paths import InputFile
from metasearch_sim.formats.runs import mismatches, numbered
from metasearch_sim.formats.trec import Order, read_runs, run_names
from metasearch_sim.model.sources.source import WorldSource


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


RunFiles = Annotated[list[InputFile], BeforeValidator(_expand)]
"""Files named by a pattern, a folder or a list."""


@dataclass(frozen=True, eq=False)
class Collection:
    """A test collection: all that the replicates of its world share.

    Attributes:
        queries: The distinct texts. Ids that share a text are needs of one query.
        needs: A need's popularity is its share of its query's searches.
        popularity: How often each query is asked, if a file says.
    """

    taxonomy: Taxonomy
    documents: Documents
    queries: Sequence[str]
    needs: Needs
    relevance: Relevance
    runs: dict[str, Replay]
    popularity: Floats | None


class AssessedSource(WorldSource):
    """A world in which users ask the queries that people have judged."""

    class Params(WorldSource.Params):
        assessed = True

        runs: RunFiles = Field([], max_length=MAX_ENGINES, description="Run files: a pattern, a folder or a list.")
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
            return list(run_names(self.runs)) if self.runs else []

    def setup(self) -> None:
        self.collection = self.read()
        holdout, count = self.params.holdout, len(self.collection.queries)
        if holdout and not 1 <= round(holdout * count, 9) <= count - 1:
            raise InputError(
                f"world.holdout: {holdout} of {count:,} queries must leave one to hold out and one to ask."
            )

    def read(self) -> Any:
        """Return the `Collection` in the files."""
        raise NotImplementedError

    def taxonomy(self) -> Taxonomy:
        return self.collection.taxonomy

    def parts(self, documents: Documents, draws: Draws, replicate: int) -> tuple[Any, ...]:
        """Return a replicate's arguments to `World`. Over 1 / holdout replicates, each query is held out once."""
        known, count = self.collection, len(self.collection.queries)
        start, stop = (int(round(number * self.params.holdout * count, 9)) for number in (replicate - 1, replicate))
        held_out = np.isin(Draws.root(0).stream("folds").permutation(count), np.arange(start, stop) % count)
        zipf = (1.0 + draws.stream("popularity").permutation(count)) ** -self.params.zipf
        popularity = zipf if known.popularity is None else known.popularity
        needs = replace(known.needs, popularity=popularity[known.needs.queries] * known.needs.popularity)
        demand = np.bincount(needs.intents, needs.popularity * ~held_out[needs.queries], len(known.taxonomy))
        queries = Queries(known.queries, np.zeros(count, bool), held_out)
        return known.taxonomy, documents, queries, needs, known.relevance, demand


def join_judgements(
    judged: pl.DataFrame, qrels: Path, files: Sequence[Path], order: Mapping[str, Order], listed: Sequence[str] = ()
) -> tuple[pl.DataFrame, list[str], dict[str, Replay]]:
    """Read some runs, and give numbers to the documents that they, the judgements or a `listed` corpus name.

    `judged` has the rows of `qrels`, with the `number` of each one's query. Of ids with one number, a run gives the
    list of the first.

    Returns:
        The judgements with their `document` and `gain`, the id that has each number, and the runs by name.
    """
    if not (judged["grade"] > 0).any():
        raise InputError(f"{qrels}: no document has a grade above 0, so no page could score.")
    runs = dict(zip(run_names(files), read_runs(list(files), dict(order)), strict=True)) if files else {}
    for note in mismatches(runs, judged["query"].unique().to_list()) if runs else ():
        logging.getLogger(__name__).warning(note)
    queries = judged.unique("number", keep="first").sort("number")["query"].to_list()
    parts = [run.select(queries).top(len(run.docs)) for run in runs.values()]
    named = [*(part.docs for part in parts), judged["doc"], pl.Series(listed, dtype=pl.String)]
    (*numbers, own, _), ids = numbered(named)
    replays = {
        name: Replay(part.starts, docs, part.scores, np.array([query in part.unranked for query in queries], bool))
        for name, part, docs in zip(runs, parts, numbers, strict=True)
    }
    return judged.with_columns(document=own, gain=pl.col("grade").clip(0) / pl.max("grade")), ids.to_list(), replays


def relevance_of(judged: pl.DataFrame) -> Relevance:
    """Return each document's best gain for a query, in the order of a query's rows of `join_judgements`."""
    best = judged.group_by("number", "document", maintain_order=True).agg(pl.max("gain"))
    return Relevance(*arrays(best.sort("number", maintain_order=True), "number", "document", "gain"))


def arrays(frame: pl.DataFrame, *names: str) -> list[Any]:
    """Return some columns as arrays of 32 bits."""
    return [frame[name].to_numpy().astype(np.float32 if frame[name].dtype.is_float() else np.int32) for name in names]
