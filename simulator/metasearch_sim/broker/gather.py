"""Asking all the engines at once under one deadline, and suspending those that keep failing."""

import asyncio
from collections.abc import Callable, Coroutine, Iterable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
from pydantic import Field

from metasearch_agents.core.compute import Bools
from metasearch_agents.core.parameters import Parameters
from metasearch_agents.messages.lists import NO_DOC, Batch, Engine, Lists, Reply, Status

T = TypeVar("T")
Mapper = Callable[..., Iterable[Any]]


async def gather(
    engines: Sequence[Engine], batch: Batch, chosen: Bools, suspended: Bools, mapper: Mapper | None = None
) -> Lists:
    """Ask each engine its `chosen` (engines, queries), and keep whatever arrives within the deadline.

    Engines that never wait need no event loop. A `mapper` asks those: `map` in turn, or `map_threads` in threads.
    """
    shape = (*chosen.shape, batch.depth)
    lists = Lists(
        step=batch.step,
        engines=[engine.name for engine in engines],
        queries=batch.queries,
        docs=np.empty(shape, np.int32),
        scores=np.empty(shape),
        status=np.full(chosen.shape, int(Status.NOT_ASKED), np.int8),
        elapsed=np.zeros(chosen.shape),
    )
    unranked, size = np.zeros(chosen.shape, bool), len(batch.queries)

    async def ask(number: int, engine: Engine) -> None:
        wanted = chosen[number]
        if not engine.listed or not (count := np.count_nonzero(wanted)):
            return
        if suspended[number]:
            lists.status[number, wanted] = Status.SUSPENDED
        else:
            rows, own = (
                (slice(None), batch) if count == size else (wanted, replace(batch, queries=batch.queries[wanted]))
            )
            reply = await (engine.search(own) if mapper else _reply(engine, own))
            lists.docs[number, rows], lists.scores[number, rows] = reply.docs, reply.scores
            lists.status[number, rows], lists.elapsed[number, rows] = reply.status, reply.elapsed
            if reply.unranked is not None:
                unranked[number, rows] = reply.unranked

    if mapper:
        list(mapper(lambda number: finish(ask(number, engines[number])), range(len(engines))))
    else:
        await asyncio.gather(*(ask(number, engine) for number, engine in enumerate(engines)))
    lists.status[lists.elapsed > batch.deadline] = int(Status.TIMED_OUT)
    np.minimum(lists.elapsed, batch.deadline, out=lists.elapsed)
    lost = lists.status != int(Status.OK)
    lists.docs[lost], lists.scores[lost] = NO_DOC, 0
    if (suspects := ~lost & (lists.docs[..., 0] == NO_DOC)).any():
        lists.status[suspects] = np.where((lists.docs[suspects] == NO_DOC).all(axis=1), Status.EMPTY, Status.OK)
    return replace(lists, unranked=unranked) if unranked.any() else lists


def finish(coroutine: Coroutine[Any, Any, T]) -> T:
    """Return the result of a coroutine that never waits."""
    try:
        coroutine.send(None)
    except StopIteration as done:
        return done.value
    raise RuntimeError("an engine waited, though it declared that it never does")


def narrowed(lists: Lists, batch: Batch, chosen: Bools, suspended: Bools) -> Lists:
    """Return what `gather` would for one broker, cut from lists that were gathered for several."""
    deepest = replace(lists, docs=lists.docs[..., : batch.depth], scores=lists.scores[..., : batch.depth])
    own = deepest.take(lists.queries.searchsorted(batch.queries))
    own.status[own.elapsed > batch.deadline] = Status.TIMED_OUT
    own.status[suspended[:, None] & (own.status != Status.NOT_ASKED)] = Status.SUSPENDED
    own.status[~chosen] = Status.NOT_ASKED
    own.elapsed[:] = own.asked * np.minimum(own.elapsed, batch.deadline)
    lost = own.status != Status.OK
    own.docs[lost], own.scores[lost] = NO_DOC, 0
    return own


async def _reply(engine: Engine, batch: Batch) -> Reply:
    try:
        async with asyncio.timeout(engine.time_limit(batch)):
            return await engine.search(batch)
    except TimeoutError:
        reply = Reply.blank(batch, Status.TIMED_OUT)
        reply.elapsed[:] = batch.deadline
        return reply


class Suspension(Parameters):
    """When the broker stops asking an engine, and for how long."""

    enabled: bool = Field(True, description="Set to false to go on asking failing engines.")
    threshold: float = Field(0.5, ge=0, lt=1, description="A step is bad if more than this share of calls fails.")
    after: int = Field(2, ge=1, description="Bad steps in a row that suspend an engine.")
    length: int = Field(3, ge=1, description="Steps that a suspension lasts; seconds under `serve`.")


class Health:
    """Counts each engine's bad steps. After a suspension, one more bad step renews it and a good one ends it."""

    def __init__(self, engines: int) -> None:
        self._bad_steps = np.zeros(engines, np.int64)
        self._until = np.full(engines, -np.inf)

    def suspended(self, now: float) -> Bools:
        """Return which engines are not to be asked."""
        return now <= self._until

    def record(self, now: float, lists: Lists, rule: Suspension) -> None:
        """Take note of how the engines did."""
        calls = lists.asked.sum(axis=1)
        bad = calls - lists.answered.sum(axis=1) > rule.threshold * calls
        self._bad_steps = np.where(bad, self._bad_steps + 1, self._bad_steps * (calls == 0))
        if rule.enabled:
            self._until[bad & (self._bad_steps >= rule.after)] = now + rule.length
