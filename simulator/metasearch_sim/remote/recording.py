"""The `replies` table: everything that servers answered, so that a run can be replayed without them."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from metasearch_agents.core.errors import InputError
from metasearch_agents.messages.lists import Batch, Status
from metasearch_sim.remote.endpoint import Endpoint
from metasearch_sim.remote.presets import PRESETS
from metasearch_sim.remote.replies import Hit, Outcome
from metasearch_sim.results.folder import load
from metasearch_sim.simulation.log import Log

TABLE = "replies"


def record(log: Log, engine: str, batch: Batch, outcomes: Sequence[Outcome], unmatched: Sequence[int]) -> None:
    """Log a row for each query of a batch."""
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
        unmatched=unmatched,
        results=np.array([json.dumps([hit[:3] for hit in each.hits]) for each in outcomes], object),
    )


def withheld(hit: Hit, doc: int) -> Hit:
    """Return what is recorded of a hit whose id or URL holds the key: only the number of the document that it is."""
    return Hit(f"[withheld {doc}]", "", hit.score)


def withheld_document(hit: Hit) -> int | None:
    """Return the document's number if a recorded hit was `withheld`, or else None."""
    found = re.fullmatch(r"\[withheld (-1|[0-9]+)\]", hit.id)
    return int(found[1]) if found else None


class Recording:
    """One engine's replies in one run of an earlier study."""

    def __init__(self, folder: Path, labels: Mapping[str, Any], engine: str, endpoint: Endpoint) -> None:
        self._name = f"{folder}, {', '.join(f'{key} {value}' for key, value in labels.items())}, engine {engine}"
        table = load(folder).scan(TABLE)
        columns = table.collect_schema().names()
        if set(columns[: columns.index("step")]) != set(labels):
            raise InputError(f"{folder} was recorded with another sweep. Replay it with the same one.")
        own = table.filter(*(pl.col(key).eq_missing(value) for key, value in labels.items()), engine=engine)
        self._rows = own.collect()
        keys = self._rows.select("step", "query", "depth", "status").rows()
        self._on_step = {key[:3]: row for row, key in enumerate(keys)}
        last = {key[1:3]: row for row, key in enumerate(keys)}  # a reply that was asked for again was not kept
        kept = ("ok", "partial") if PRESETS[endpoint.preset].relays else ("ok",)
        self._good = {asked: row for asked, row in last.items() if endpoint.reuse and keys[row][3] in kept}

    def answer(self, batch: Batch) -> list[Outcome]:
        """Return what was recorded on this step or, with `reuse`, a good reply from any step."""
        return [self._outcome(batch.step, text, batch.depth) for text in batch.texts]

    def _outcome(self, step: int, text: str, depth: int) -> Outcome:
        number = self._on_step.get((step, text, depth), self._good.get((text, depth)))
        if number is None:
            raise InputError(
                f"{self._name}: no reply to {text!r} at depth {depth} was recorded for step {step}. "
                "Replay with the scenario and seed that were recorded, or record again with --live."
            )
        row = self._rows.row(number, named=True)
        status = Status.OK if row["status"] == "partial" else Status[row["status"].upper()]
        hits = [Hit(*hit) for hit in json.loads(row["results"])]
        return Outcome(status, row["problem"] or "", row["latency"], hits, self._good.get((text, depth)) == number)
