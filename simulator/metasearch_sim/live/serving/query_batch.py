"""A few queries of any text, put to a scenario's engines at the same time.

The broker works on numbers. Text and results that the world does not know get the numbers after the world's
own, for one batch only, so nothing is left behind however many different ones arrive.
"""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from metasearch_agents.adversaries.clone import Clone
from metasearch_agents.core.draws import key_of
from metasearch_agents.engines.agent import TextEngine
from metasearch_agents.messages.lists import NO_DOC, Batch, Lists, Reply
from metasearch_sim.broker.methods.collaborative.keywords import words_of
from metasearch_sim.live.remote.catalogue import Catalogue, normalise
from metasearch_sim.live.remote.engine import HttpEngine
from metasearch_sim.live.remote.replies import Hit, Outcome
from metasearch_sim.model.model import MetaSearchModel


class Returned(NamedTuple):
    """A result as one engine gave it. These sort by rank, and then by the engine's name."""

    place: int
    engine: str
    hit: Hit


def source_of(engine: Any) -> Any:
    """Return the engine whose lists this one gives: itself, unless it is a clone."""
    return engine.original if isinstance(engine, Clone) and engine.listed else engine


class KnownQueries:
    """An inverted index of the world's queries, which are all that a simulated engine can answer."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.numbers = {text: query for query, text in enumerate(texts)}
        holders = defaultdict(list)
        self._sizes = np.empty(len(texts))
        for query, text in enumerate(texts):
            words = set(words_of(text))
            self._sizes[query] = len(words)
            for word in words:
                holders[word].append(query)
        self._holders = {word: np.array(queries) for word, queries in holders.items()}

    def nearest(self, text: str) -> int | None:
        """Return the query whose words overlap most, by Jaccard, or None. Ties go to the smaller query."""
        words = set(words_of(text))
        found = [self._holders[word] for word in words if word in self._holders]
        if not found:
            return None
        shared = np.bincount(np.concatenate(found))
        return int(np.argmax(shared / (self._sizes[: len(shared)] + len(words) - shared)))


class QueryBatch:
    """Some distinct texts. With http engines there is only one, so that none waits for another.

    Attributes:
        queries: The texts' numbers, in rising order.
        texts: The text of each number.
        nearest: For each text outside the world, the world's nearest query or None.
        hits: How servers gave each document that they returned.
        problems: What went wrong, by engine.
    """

    def __init__(
        self, model: MetaSearchModel, known: KnownQueries, texts: list[str], serial: int, wait_for_hosts: bool
    ) -> None:
        self._model, self._serial, self._wait_for_hosts = model, serial, wait_for_hosts
        size = len(known.numbers)
        self.texts = {known.numbers.get(text, size + spare): text for spare, text in enumerate(texts)}
        self.queries = np.array(sorted(self.texts), np.int32)
        self.nearest = {query: known.nearest(text) for query, text in self.texts.items() if query >= size}
        self._substitutes = {
            query: key_of(self.texts[query]) % size if near is None else near for query, near in self.nearest.items()
        }
        self.hits: dict[int, Hit] = {}
        self.problems: dict[str, str] = {}
        self._matched: dict[Returned, int] = {}
        self._unmatched: dict[Returned, int] = {}
        self._requests: dict[str, asyncio.Task[Outcome]] = {}

    def engines(self) -> list["_Engine"]:
        """Return the scenario's engines, able to answer this batch's texts."""
        return [_Engine(engine.name, engine.listed, engine, self) for engine in self._model.engines]

    async def answer(self, engine: Any, batch: Batch) -> Reply:
        """Answer as an engine would. Latency and faults are keyed by the batch, so each draws anew."""
        queries = batch.queries.tolist()
        substitutes = np.array([self._substitutes.get(query, query) for query in queries], np.int32)
        drawn = replace(batch, step=self._serial, queries=substitutes)
        source = source_of(engine)
        if isinstance(source, HttpEngine):
            reply = await self._fetch(source, batch)
        else:
            reply = await engine.respond(drawn)
            rows = [row for row, query in enumerate(queries) if query in self.nearest]
            if rows and isinstance(source, TextEngine):
                texts = [self.texts[queries[row]] for row in rows]
                reply.docs[rows], reply.scores[rows] = source.slanted(partial(source.retrieve, texts), batch.depth)
            elif rows:
                reply.docs[[row for row in rows if self.nearest[queries[row]] is None]] = NO_DOC
        for fault in engine.faults.values():
            reply = fault(drawn, reply)
        return reply

    async def _fetch(self, engine: HttpEngine, batch: Batch) -> Reply:
        if engine.name not in self._requests:  # its clones share the one request
            (text,) = self.texts.values()
            client = self._model.access.network.client(engine.name, engine.params)  # type: ignore[union-attr]
            patience = None if self._wait_for_hosts else batch.deadline
            self._requests[engine.name] = asyncio.create_task(client.ask(text, batch.depth, batch.deadline, patience))
        outcome = await self._requests[engine.name]
        if outcome.problem:
            self.problems[engine.name] = outcome.problem
        reply, catalogue = Reply.blank(batch, outcome.status), Catalogue.of(self._model)
        reply.elapsed[0] = outcome.elapsed
        docs, first_spare = [], len(self._model.world.published)
        for place, hit in enumerate(outcome.hits):
            result, doc = Returned(place, engine.name, hit), catalogue.find(hit, engine.params.document_url)
            if doc == NO_DOC:
                docs.append(self._unmatched.setdefault(result, first_spare + len(self._unmatched)))
            else:
                docs.append(self._matched.setdefault(result, doc))
        reply.docs[0, : len(docs)], reply.scores[0, : len(docs)] = docs, [hit.score for hit in outcome.hits]
        return reply

    def deduplicate(self, lists: Lists) -> None:
        """Give results that are one page one number, with no trace of the order in which replies arrived.

        Results outside the world are numbered by their keys, since ties go to the smaller number. A result is
        shown as the engine that ranked it highest gave it, or the first by name of several.
        """
        first_spare = len(self._model.world.published)
        numbers = first_spare + np.array(_page_numbers(list(self._unmatched)), np.int32)
        outside = lists.docs >= first_spare
        lists.docs[outside] = numbers[lists.docs[outside] - first_spare]
        docs = self._matched | dict(zip(self._unmatched, numbers.tolist(), strict=True))
        for result in sorted(docs):
            self.hits.setdefault(docs[result], result.hit)


@dataclass
class _Engine:
    name: str
    listed: bool
    agent: Any
    asked: QueryBatch

    async def search(self, batch: Batch) -> Reply:
        return await self.asked.answer(self.agent, batch)

    def time_limit(self, batch: Batch) -> float | None:
        return self.agent.time_limit(batch)


def _page_numbers(results: Sequence[Returned]) -> list[int]:
    """Return a number from 0 for each result, shared by those that are one page, whatever order they come in.

    Results are one page if their normalised URLs, or ids where they have no URL, are equal and nothing shows
    that they differ. Numbers rise with those keys.
    """
    same_spelling = _joined([[result] for result in sorted(results)], _name)
    pages = _joined(same_spelling, lambda result: normalise(_name(result)))
    numbers = {result: number for number, page in enumerate(pages) for result in page}
    return [numbers[result] for result in results]


def _joined(groups: list[list[Returned]], key: Callable[[Returned], str]) -> list[list[Returned]]:
    """Return the groups by rising key, each joined to the first with its key from which it does not differ."""
    by_key: dict[str, list[list[Returned]]] = defaultdict(list)
    for group in groups:
        alike = by_key[key(group[0])]
        for earlier in alike:
            if not any(_differ(one, other) for one in group for other in earlier):
                earlier.extend(group)
                break
        else:
            alike.append(list(group))
    return [group for each in sorted(by_key) for group in by_key[each]]


def _name(result: Returned) -> str:
    return result.hit.url or result.hit.id


def _differ(one: Returned, other: Returned) -> bool:
    """Return whether one engine lists them under two ids, or two indices hold different texts under their id."""
    a, b = one.hit, other.hit
    if one.engine == other.engine:
        return a.id != b.id and _name(one) != _name(other)
    if a.url or b.url or not (a.index_name and b.index_name) or a.index_name == b.index_name:
        return False
    first, second = (a.title, b.title) if a.title and b.title else (a.content, b.content)
    return bool(first and second) and first != second
