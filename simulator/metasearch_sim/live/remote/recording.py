"""The `replies` table: everything that servers answered, so that a run can be replayed without them."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from metasearch_agents.core.errors import InputError
from metasearch_agents.messages.lists import NO_DOC, Batch, Status
from metasearch_sim.formats.files import write_chunks, written_whole
from metasearch_sim.live.remote.endpoint import PRESETS, Endpoint
from metasearch_sim.live.remote.replies import Hit, Outcome
from metasearch_sim.model.log import Log
from metasearch_sim.model.scenario.schema import Scenario
from metasearch_sim.study.results.folder import FORMAT_VERSION, MANIFEST, load
from metasearch_sim.study.servers import scenario_of

TABLE = "replies"

_Rows = dict[tuple[str, int], dict[int, dict[str, Any]]]
"""Rows of the table, by query and depth, and then by step."""


def record(log: Log, engine: str, batch: Batch, outcomes: Sequence[Outcome]) -> None:
    """Log a row for each query of a batch. The outcomes' hits have been matched to the world."""
    statuses = ["partial" if each.hits and each.problem else each.status.name.lower() for each in outcomes]
    log.orders[TABLE] = ["step", "engine"]  # and not by which server was quickest
    log.rows(
        TABLE,
        step=batch.step,
        engine=engine,
        query=np.array(batch.texts, object),
        depth=batch.depth,
        status=np.array(statuses, object),
        problem=np.array([each.problem or None for each in outcomes], object),
        latency=[each.elapsed for each in outcomes],
        returned=[len(each.hits) for each in outcomes],
        unmatched=[sum(hit.doc == NO_DOC for hit in each.hits) for each in outcomes],
        results=np.array([json.dumps([hit[:3] for hit in each.hits]) for each in outcomes], object),
    )


def write_recording(folder: Path, replies: pl.DataFrame, scenario: Scenario, ascending: list[str]) -> None:
    """Write a results folder that holds only some replies, and which engines' scores rose down their lists."""
    folder.mkdir(exist_ok=True)
    with written_whole(folder / f"{TABLE}.parquet") as path:
        replies.select(pl.lit("search").alias("arm"), pl.lit(1).alias("replicate"), pl.all()).write_parquet(path)
    manifest = {"format_version": FORMAT_VERSION, "fingerprint": "", "tables": {TABLE: {"file": f"{TABLE}.parquet"}}}
    manifest |= {"scenario": {"search": scenario.model_dump(mode="json")}, "points": [], "ascending": ascending}
    write_chunks(folder / MANIFEST, [json.dumps(manifest, indent=2).encode()])


class Recording:
    """One engine's replies in an earlier study, for one run of a later one.

    The run follows the recorded run that is most like it, failures included, so that arms stay paired. What that
    run never asked comes from any other run that put the same question to the server.
    """

    def __init__(self, folder: Path, labels: Mapping[str, Any], engine: str, endpoint: Endpoint) -> None:
        self._name = f"{folder}, {', '.join(f'{key} {value}' for key, value in labels.items())}, engine {engine}"
        results = load(folder)
        self._manifest, self._table = results.manifest, results.scan(TABLE).filter(engine=engine)
        self.ascending = engine in self._manifest.get("ascending", ())
        self._engine, self._reuse, self._question = engine, endpoint.reuse, endpoint.question
        self._kept = ("ok", "partial") if PRESETS[endpoint.preset].relays else ("ok",)
        columns = self._table.collect_schema().names()
        runs = self._table.select(columns[: columns.index("step")]).unique(maintain_order=True).collect().to_dicts()
        self._runs = sorted(runs, key=lambda run: [run[key] != labels.get(key) for key in ("replicate", *run)])
        if labels in runs:
            self._question = self._question_in(labels)
        self._nearest = _by_query(self._rows_of(islice(self._runs_alike(), 1)))

    def answer(self, batch: Batch) -> list[Outcome]:
        """Return, for each query, what was recorded on this step or, with `reuse`, a good reply from any step."""
        return [self._outcome((text, batch.depth), batch.step) for text in batch.texts]

    def _outcome(self, asked: tuple[str, int], step: int) -> Outcome:
        if outcome := self._pick(self._nearest.get(asked), step) or self._pick(self._others.get(asked), step):
            return outcome
        if not self._nearest:
            raise InputError(
                f"{self._name}: no recorded run had an engine of this name with this url, request and paths. "
                "Give it those that were recorded, or record again with --live."
            )
        if not step:
            raise InputError(f"{self._name}: no good reply to {asked[0]!r} at depth {asked[1]} was kept. Use --live.")
        hint = "" if self._reuse else " Set reuse = true to take a good one from another step."
        raise InputError(
            f"{self._name}: no reply to {asked[0]!r} at depth {asked[1]} was recorded for step {step}.{hint} "
            "Replay with the scenario and seed that were recorded, or record again with --live. "
            "With --set broker.merge=best-engine, a recording has all of a world's queries."
        )

    def _pick(self, by_step: Mapping[int, dict[str, Any]] | None, step: int) -> Outcome | None:
        """Return one query's reply on a step, or else its last reply if that may be reused."""
        if not by_step:
            return None
        *_, last = by_step.values()  # a reply that was asked for again was not kept
        good = last if self._reuse and last["status"] in self._kept else None
        if (row := by_step.get(step, good)) is None:
            return None
        status = Status.OK if row["status"] == "partial" else Status[row["status"].upper()]
        hits = [Hit(*hit) for hit in json.loads(row["results"])]
        return Outcome(status, row["problem"] or "", row["latency"], hits, reusable=row is good)

    @cached_property
    def _others(self) -> _Rows:
        good_last = self._rows_of(self._runs_alike()).sort(pl.col("status").is_in(self._kept), maintain_order=True)
        return _by_query(good_last.unique(["step", "query", "depth"], keep="last", maintain_order=True))

    def _runs_alike(self) -> Iterator[dict[str, Any]]:
        return (run for run in self._runs if self._question_in(run) == self._question)

    def _question_in(self, run: Mapping[str, Any]) -> dict[str, Any]:
        """Return the engine's `question` in a recorded run. `web-2` may belong to the table `web`."""
        tables = scenario_of(self._manifest, run)["engines"]
        return Endpoint(**tables.get(self._engine) or tables[self._engine.rpartition("-")[0]]).question

    def _rows_of(self, runs: Iterable[dict[str, Any]]) -> pl.LazyFrame:
        each = [pl.all_horizontal(pl.col(key).eq_missing(value) for key, value in run.items()) for run in runs]
        return self._table.filter(pl.any_horizontal(each) if each else False)


def _by_query(table: pl.LazyFrame) -> _Rows:
    rows: _Rows = {}
    for row in table.collect().iter_rows(named=True):
        rows.setdefault((row["query"], row["depth"]), {})[row["step"]] = row
    return rows
