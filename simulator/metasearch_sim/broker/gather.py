"""Asking all the engines at once, under one deadline."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from metasearch_agents.core.compute import Bools
from metasearch_agents.messages.lists import NO_DOC, Batch, Engine, Lists, Reply, Status


async def gather(
    engines: Sequence[Engine], batch: Batch, chosen: Bools, suspended: Bools, waiting: bool = True
) -> Lists:
    """Ask each engine its `chosen` (engines, queries), and keep whatever arrives within the deadline.

    Without `waiting`, which is for engines that never wait, they are asked in turn and no event loop is needed.
    """
    shape = (*chosen.shape, batch.depth)
    lists = Lists(
        step=batch.step,
        engines=[engine.name for engine in engines],
        queries=batch.queries,
        docs=np.empty(shape, np.int32),
        scores=np.empty(shape),
        status=np.full(chosen.shape, Status.NOT_ASKED, np.int8),
        elapsed=np.zeros(chosen.shape),
    )
    unranked = np.zeros(chosen.shape, bool)

    async def ask(number: int, engine: Engine) -> None:
        wanted = chosen[number] & engine.listed
        if suspended[number]:
            lists.status[number, wanted] = Status.SUSPENDED
        elif wanted.any():
            rows = slice(None) if wanted.all() else wanted
            own = replace(batch, queries=batch.queries[rows])
            reply = await (_reply(engine, own) if waiting else engine.search(own))
            lists.docs[number, rows], lists.scores[number, rows] = reply.docs, reply.scores
            lists.status[number, rows], lists.elapsed[number, rows] = reply.status, reply.elapsed
            if reply.unranked is not None:
                unranked[number, rows] = reply.unranked

    if waiting:
        await asyncio.gather(*(ask(number, engine) for number, engine in enumerate(engines)))
    else:
        for number, engine in enumerate(engines):
            await ask(number, engine)
    lists.status[lists.elapsed > batch.deadline] = Status.TIMED_OUT
    np.minimum(lists.elapsed, batch.deadline, out=lists.elapsed)
    lost = lists.status != Status.OK
    lists.docs[lost], lists.scores[lost] = NO_DOC, 0
    suspects = ~lost & (lists.docs[..., 0] == NO_DOC)
    lists.status[suspects] = np.where((lists.docs[suspects] == NO_DOC).all(axis=1), Status.EMPTY, Status.OK)
    return replace(lists, unranked=unranked) if unranked.any() else lists


async def _reply(engine: Engine, batch: Batch) -> Reply:
    try:
        async with asyncio.timeout(engine.time_limit(batch)):
            return await engine.search(batch)
    except TimeoutError:
        reply = Reply.blank(batch, Status.TIMED_OUT)
        reply.elapsed[:] = batch.deadline
        return reply
