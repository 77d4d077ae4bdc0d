"""What the worlds with people's judgements have in common."""

import logging
from collections.abc import Collection, Mapping, Sequence
from glob import glob
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import polars as pl
from pydantic import BeforeValidator, Field, ValidationInfo

from metasearch_agents.core.compute import Bools, Floats, Ints
from metasearch_agents.core.draws import Draws
from metasearch_agents.core.errors import InputError
from metasearch_agents.engines.agent import MAX_ENGINES
from metasearch_agents.world.judged import Replay
from metasearch_sim.formats.paths import InputFile
from metasearch_sim.formats.runs import TrecRun, mismatches, numbered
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

    def check_holdout(self, count: int) -> None:
        """Refuse a `holdout` that would leave none of `count` queries on one side."""
        if (holdout := self.params.holdout) and not 1 <= round(holdout * count, 9) <= count - 1:
            raise InputError(
                f"world.holdout: {holdout} of {count:,} queries must leave one to hold out and one to ask."
            )

    def held_out(self, count: int, replicate: int) -> Bools:
        """Return which queries a replicate holds out. Over 1 / holdout replicates, each query is held out once."""
        start, stop = (int(round(number * self.params.holdout * count, 9)) for number in (replicate - 1, replicate))
        return np.isin(Draws.root(0).stream("folds").permutation(count), np.arange(start, stop) % count)

    def popularity(self, count: int, draws: Draws) -> Floats:
        """Return how often each of `count` queries is asked: by Zipf's law, in a random order."""
        return (1.0 + draws.stream("popularity").permutation(count)) ** -self.params.zipf


def read_named_runs(files: Sequence[Path], order: Mapping[str, Order], judged: Collection[str]) -> dict[str, TrecRun]:
    """Return runs by name, and say where their queries are not the `judged` ones."""
    runs = dict(zip(run_names(files), read_runs(list(files), dict(order)), strict=True))
    for note in mismatches(runs, judged):
        logging.getLogger(__name__).warning(note)
    return runs


def replays_of(
    runs: Mapping[str, TrecRun], queries: Sequence[str], others: Sequence[str]
) -> tuple[dict[str, Replay], Ints, list[str]]:
    """Return the runs' lists for some queries, the numbers of some other documents, and each number's id."""
    parts = [run.select(queries).top(len(run.docs)) for run in runs.values()]
    (*numbers, own), names = numbered([*(part.docs for part in parts), pl.Series(others, dtype=pl.String)])
    replays = (
        Replay(part.starts, docs, part.scores, np.array([query in part.unranked for query in queries], bool))
        for part, docs in zip(parts, numbers, strict=True)
    )
    return dict(zip(runs, replays, strict=True)), own, names.to_list()
