"""A few queries of any text, put to a scenario's engines at the same time.

The broker works on numbers. Text and results that the world does not know get the numbers after the world's
own, for one round only, so nothing is left behind however many different ones arrive.
"""

import asyncio
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from metasearch_agents.adversaries.clone import Clone
from metasearch_agents.core.draws import key_of
from metasearch_agents.engines.agent import TextEngine
from metasearch_agents.messages.lists import NO_DOC, Batch, Lists, Reply
from metasearch_sim.remote.catalogue import Catalogue
from metasearch_sim.remote.engine import HttpEngine
from metasearch_sim.remote.replies import Hit, Outcome
from metasearch_sim.remote.urls import normalise
from metasearch_sim.serving.wording import KnownQueries

if TYPE_CHECKING:
    from metasearch_sim.simulation.model import MetaSearchModel


def source_of(engine: Any) -> Any:
    """Return the engine whose lists this one gives: itself, unless it is a clone."""
    return engine.original if isinstance(engine, Clone) and engine.listed else engine


class Round:
    """Some distinct texts. With http engines there is only one, so that none waits for another.

    Attributes:
        queries: The texts' numbers, in rising order.
        texts: The text of each number.
        nearest: For each text outside the world, the world's nearest query or None.
        hits: How servers gave each document that they returned.
        problems: What went wrong, by engine.
    """

    def __init__(
        self, model: "MetaSearchModel", known: KnownQueries, texts: list[str], serial: int, patient: bool
    ) -> None:
        self._model, self._serial, self._patient = model, serial, patient
        size = len(known.numbers)
        self.texts = {known.numbers.get(text, size + spare): text for spare, text in enumerate(texts)}
        self.queries = np.array(sorted(self.texts), np.int32)
        self.nearest = {query: known.nearest(text) for query, text in self.texts.items() if query >= size}
        self._stand_ins = {
            query: key_of(self.texts[query]) % size if near is None else near for query, near in self.nearest.items()
        }
        self.hits: dict[int, Hit] = {}
        self.problems: dict[str, str] = {}
        self._returned: list[tuple[int, str, int, Hit]] = []
        self._strangers: dict[str, int] = {}
        self._requests: dict[str, asyncio.Task[Outcome]] = {}

    def engines(self) -> list["_Engine"]:
        """Return the scenario's engines, able to answer this round's texts."""
        return [_Engine(engine.name, engine.listed, engine, self) for engine in self._model.engines]

    async def answer(self, engine: Any, batch: Batch) -> Reply:
        """Answer as an engine would. Latency and faults are keyed by the round, so each draws anew."""
        queries = batch.queries.tolist()
        stand_ins = np.array([self._stand_ins.get(query, query) for query in queries], np.int32)
        drawn = replace(batch, step=self._serial, queries=stand_ins)
        source = source_of(engine)
        if isinstance(source, HttpEngine):
            reply = await self._fetch(source, batch)
        else:
            reply = await engine.respond(drawn)
            rows = [row for row, query in enumerate(queries) if query in self.nearest]
            if rows and isinstance(source, TextEngine):
                texts = [self.texts[queries[row]] for row in rows]
                reply.docs[rows], reply.scores[rows] = source.retrieve(texts, batch.depth)
            elif rows:
                reply.docs[[row for row in rows if self.nearest[queries[row]] is None]] = NO_DOC
        for fault in engine.faults:
            reply = fault(drawn, reply)
        return reply

    async def _fetch(self, engine: HttpEngine, batch: Batch) -> Reply:
        if engine.name not in self._requests:  # its clones share the one request
            (text,) = self.texts.values()
            client = self._model.access.network.client(engine.name, engine.params)  # type: ignore[union-attr]
            patience = None if self._patient else batch.deadline
            self._requests[engine.name] = asyncio.create_task(client.ask(text, batch.depth, batch.deadline, patience))
        outcome = await self._requests[engine.name]
        if outcome.problem:
            self.problems[engine.name] = outcome.problem
        reply, catalogue = Reply.blank(batch, outcome.status), Catalogue.of(self._model)
        reply.elapsed[0] = outcome.elapsed
        docs, first_spare = [], len(self._model.world.published)
        for place, hit in enumerate(outcome.hits):
            doc = catalogue.find(hit, engine.params.document_url)
            if doc == NO_DOC:
                doc = self._strangers.setdefault(normalise(hit.url or hit.id), first_spare + len(self._strangers))
            docs.append(doc)
            self._returned.append((place, engine.name, doc, hit))
        reply.docs[0, : len(docs)], reply.scores[0, : len(docs)] = docs, [hit.score for hit in outcome.hits]
        return reply

    def settle(self, lists: Lists) -> None:
        """Remove all trace of the order in which replies arrived.

        Results outside the world are renumbered by their keys, since ties go to the smaller number. A result is
        shown as the engine that ranked it highest gave it, or the first by name of several.
        """
        first_spare = len(self._model.world.published)
        numbers = np.empty(len(self._strangers), np.int32)
        for place, key in enumerate(sorted(self._strangers)):
            numbers[self._strangers[key] - first_spare] = first_spare + place
        outside = lists.docs >= first_spare
        lists.docs[outside] = numbers[lists.docs[outside] - first_spare]
        for _, _, doc, hit in sorted(self._returned):
            self.hits.setdefault(doc if doc < first_spare else int(numbers[doc - first_spare]), hit)


@dataclass
class _Engine:
    name: str
    listed: bool
    agent: Any
    round: Round

    async def search(self, batch: Batch) -> Reply:
        return await self.round.answer(self.agent, batch)

    def time_limit(self, batch: Batch) -> float | None:
        return self.agent.time_limit(batch)
