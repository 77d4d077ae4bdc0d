"""A search engine as a Mesa agent, with simulated latency and failures."""

from collections.abc import Callable
from dataclasses import replace
from hashlib import sha256
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from metasearch_agents.core.compute import Bools, Floats, Ints
from metasearch_agents.core.draws import Draws
from metasearch_agents.core.errors import InputError
from metasearch_agents.core.parameters import Share
from metasearch_agents.messages.lists import NO_DOC, Batch, Reply, Status
from metasearch_agents.world.agent import AgentTable, ScenarioAgent
from metasearch_agents.world.world import World

MAX_ENGINES = 200
SLANTED_DEPTH = 200
"""How many of its best results a slanted engine puts in a new order."""


class EngineAgent(ScenarioAgent):
    """An engine that ranks the world's documents.

    Override `rank` for an engine whose lists depend only on the query and the published documents, or
    `respond` for any other.

    Attributes:
        number: Its place, from 0, among the `count` engines of its table.
        draws: Its own random stream.
        listed: Whether the broker asks it.
        faults: What tampers with every reply, in order, by the name of its event.
        unranked: The queries for which the order that `rank` gives means nothing, if there are any.
        slant: What it adds to a document's score for each unit of its stance. It may change between steps.
    """

    scores_are_gains: ClassVar[bool] = False
    """Whether its scores are estimates of gain. If not, a slant is a share of the range of a list's scores."""

    class Params(AgentTable):
        count: int = Field(1, ge=0, le=MAX_ENGINES, description="How many such engines there are.")
        latency: float = Field(0.0, ge=0, description="Median seconds to answer a query.")
        latency_spread: float = Field(0.5, ge=0, le=10, description="Standard deviation of the log of the latency.")
        failure_rate: Share = Field(0.0, description="Chance that a query fails.")
        slant: float = Field(0.0, ge=-10, le=10, description="With [opinions]: adds this × stance to each score.")

    def __init__(self, model: Any, name: str, params: Any, number: int = 0) -> None:
        super().__init__(model)
        self.name, self.params, self.number = name, params, number
        self.world: World = model.world
        self.draws: Draws = model.draws.stream("engine", name)
        self.listed = True
        self.faults: dict[str, Callable[[Batch, Reply], Reply]] = {}
        self.unranked: Bools | None = None
        self._ranked: tuple[tuple[int, int, float], Ints, Floats] | None = None
        self._digest = b""
        self.slant = params.slant
        self.setup()

    def remove(self) -> None:
        self.listed = False
        super().remove()

    @property
    def slant(self) -> float:
        return self._slant

    @slant.setter
    def slant(self, slant: float) -> None:
        if slant and "stance" not in self.model.view.document_state:
            raise InputError(f"the engine '{self.name}' has a slant, but documents have no stance. Add [opinions].")
        if slant and type(self).rank is EngineAgent.rank:
            raise InputError(f"the engine '{self.name}' cannot have a slant, as it does not rank documents itself.")
        self._slant = slant

    @property
    def waits(self) -> bool:
        """Whether answering may really wait for something, and so needs an event loop."""
        return (type(self).respond, type(self).search) != (EngineAgent.respond, EngineAgent.search)

    def only_reads(self, depth: int) -> bool:
        """Return whether it has its lists ready and no faults, so that it may answer in any thread."""
        return not self.faults and self._ranked is not None and self._ranked[0] == self._key(depth)

    def setup(self) -> None:
        """Create this engine's state."""

    async def close(self) -> None:
        """Release whatever the engine holds open."""

    def rank(self, depth: int) -> tuple[Ints, Floats]:
        """Return the (queries, depth) documents and scores for every query of the world, best first."""
        raise NotImplementedError

    def ranked(self, depth: int) -> tuple[Ints, Floats]:
        """Return `rank(depth)` with any slant, worked out again only when that or the world's documents change."""
        key = self._key(depth)
        if self._ranked is None or self._ranked[0] != key:
            self._ranked, self._digest = (key, *self.slanted(self.rank, depth)), b""
        return self._ranked[1:]

    def _key(self, depth: int) -> tuple[int, int, float]:
        return depth, self.world.version, self.slant

    def slanted(self, rank: Callable[[int], tuple[Ints, Floats]], depth: int) -> tuple[Ints, Floats]:
        """Return the lists that `rank` gives for a depth, once slant × stance has been added to their scores."""
        if not self.slant:
            return rank(depth)
        docs, scores = rank(max(depth, SLANTED_DEPTH))
        listed, lift = docs != NO_DOC, self.slant * self.model.view.document_state["stance"].take(docs)
        if not self.scores_are_gains:
            scores = np.minimum.accumulate(np.where(listed, scores, np.finfo(float).max), axis=1)  # order comes first
            spans = scores[:, :1] - scores[:, -1:]
            lift = lift * np.where(spans > 0, spans, 1)
        scores = np.where(listed, scores + lift, 0)
        order = np.argsort(np.where(listed, -scores, np.inf), axis=1, kind="stable")[:, :depth]
        return np.take_along_axis(docs, order, axis=1), np.take_along_axis(scores, order, axis=1)

    def fingerprint(self, depth: int) -> tuple[object, ...]:
        """Return all that a reply depends on besides the batch, for an engine that has no faults and never `waits`."""
        if not self.listed:
            return (self.name,)
        docs, scores = self.ranked(depth)
        self._digest = self._digest or sha256(docs.tobytes() + scores.tobytes()).digest()
        timing = self.params.latency, self.params.latency_spread, self.params.failure_rate
        return self.name, self.draws.key, self._digest, timing, self.unranked is not None and self.unranked.tobytes()

    async def respond(self, batch: Batch) -> Reply:
        """Answer a batch. Latency is drawn, never slept."""
        docs, scores = self.ranked(batch.depth)
        size = len(batch.queries)
        status, elapsed = np.zeros(size, np.int8), np.zeros(size)
        if self.params.latency:
            spread = self.params.latency_spread * self.draws.stream("latency", batch.step).normal(batch.queries)
            elapsed = self.params.latency * np.exp(spread)
        if self.params.failure_rate:
            failed = self.draws.stream("failure", batch.step).uniform(batch.queries) < self.params.failure_rate
            status[failed] = int(Status.FAILED)
        unranked = None if self.unranked is None else self.unranked.take(batch.queries)
        return Reply(docs.take(batch.queries, axis=0), scores.take(batch.queries, axis=0), status, elapsed, unranked)

    async def search(self, batch: Batch) -> Reply:
        """Answer a batch, with today's faults. A rewording gets its original query's results, reordered."""
        wordings, numbers = self.model.wordings, batch.queries
        originals = Batch(batch.step, numbers % wordings.queries, batch.vocabulary, batch.depth, batch.deadline)
        if type(self).respond is EngineAgent.respond or numbers.max(initial=0) < wordings.queries:
            reply = await self.respond(originals)
        else:  # an override is promised distinct queries
            distinct, rows = np.unique(originals.queries, return_inverse=True)
            reply = (await self.respond(replace(batch, queries=distinct))).take(rows)
        reply.docs = wordings.reordered(reply.docs, numbers)
        for fault in self.faults.values():
            reply = fault(originals, reply)
        return reply

    def time_limit(self, batch: Batch) -> float | None:
        """Return the sum of the queries' deadlines. An engine that never waits cannot reach it."""
        return batch.deadline * len(batch.queries)
