"""A few queries of any text, put to a scenario's engines at the same time.

The broker works on numbers. Text and results that the world does not know get the numbers after the world's
own, for one batch only, so nothing is left behind however many different ones arrive.
"""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations, compress
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from metasearch_agents.adversaries.clone import Clone
from metasearch_agents.core.compute import Bools
from metasearch_agents.core.draws import key_of
from metasearch_agents.engines.indexing import IndexingEngine
from metasearch_agents.messages.lists import NO_DOC, Batch, Lists, Reply
from metasearch_sim.broker.gather import gather
from metasearch_sim.broker.methods.collaborative.keywords import words_of
from metasearch_sim.live.remote.catalogue import Catalogue, normalise
from metasearch_sim.live.remote.engine import HttpEngine
from metasearch_sim.live.remote.replies import Hit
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

    def __init__(self, model: MetaSearchModel, known: KnownQueries, texts: list[str], serial: int) -> None:
        self._model, self._serial, size = model, serial, len(known.numbers)
        self.texts = {known.numbers.get(text, size + spare): text for spare, text in enumerate(texts)}
        self.queries = np.array(sorted(self.texts), np.int32)
        self.nearest = {query: known.nearest(text) for query, text in self.texts.items() if query >= size}
        self._substitutes = {
            query: key_of(self.texts[query]) % size if near is None else near for query, near in self.nearest.items()
        }
        self.hits: dict[int, Hit] = {}
        self.problems: dict[str, str] = {}

    async def gather(self, chosen: Bools, suspended: Bools, deadline: float, wait_for_hosts: bool) -> Lists:
        """Return the lists of the engines that are `chosen` for each text. A server's clones share its request."""
        model, broker = self._model, self._model.broker
        batch = Batch(model.steps, self.queries, broker.context.query_texts, broker.settings.depth, deadline)
        asked = [source_of(each) for each in compress(model.engines, chosen.any(axis=1) & ~suspended) if each.listed]
        servers = {each.name: each for each in asked if isinstance(each, HttpEngine)}
        replies = asyncio.create_task(self._ask_servers(servers, batch, None if wait_for_hosts else deadline))
        ask = partial(self._search, replies)
        engines: list[Any] = [
            SimpleNamespace(name=each.name, listed=each.listed, time_limit=each.time_limit, search=partial(ask, each))
            for each in model.engines
        ]
        return await gather(engines, batch, chosen, suspended)

    async def _search(self, replies: Awaitable[dict[str, Reply]], engine: Any, batch: Batch) -> Reply:
        """Answer as an engine would. Latency and faults are keyed by the batch, so each draws anew."""
        queries, source = batch.queries.tolist(), source_of(engine)
        substitutes = np.array([self._substitutes.get(query, query) for query in queries], np.int32)
        drawn = replace(batch, step=self._serial, queries=substitutes)
        if isinstance(source, HttpEngine):
            reply = (await replies)[source.name].take(np.array([0]))  # a copy, for its own faults to change
        else:
            reply = await engine.respond(drawn)
            rows = [row for row, query in enumerate(queries) if query in self.nearest]
            if rows and isinstance(source, IndexingEngine):
                texts = [self.texts[queries[row]] for row in rows]
                reply.docs[rows], reply.scores[rows] = source.slanted(partial(source.retrieve, texts), batch.depth)
            elif rows:
                reply.docs[[row for row in rows if self.nearest[queries[row]] is None]] = NO_DOC
        for fault in engine.faults.values():
            reply = fault(drawn, reply)
        return reply

    async def _ask_servers(self, servers: dict[str, Any], batch: Batch, patience: float | None) -> dict[str, Reply]:
        """Return each server's reply, with one number for results that are one page, whoever answered first.

        Results outside the world are numbered by their keys, since ties go to the smaller number. A result is
        shown as the engine that ranked it highest gave it, or the first by name of several.
        """
        text, catalogue = self.texts[batch.queries[0]], Catalogue.of(self._model)
        requests = (each.source.ask(text, batch.depth, batch.deadline, patience) for each in servers.values())
        outcomes = dict(zip(servers, await asyncio.gather(*requests), strict=True))
        self.problems = {name: each.problem for name, each in outcomes.items()}
        results = sorted(Returned(n, name, hit) for name, each in outcomes.items() for n, hit in enumerate(each.hits))
        docs = {each: catalogue.find(each.hit, servers[each.engine].params.document_url) for each in results}
        docs |= _page_numbers([each for each in results if docs[each] == NO_DOC], len(self._model.world.published))
        self.hits = {docs[each]: each.hit for each in reversed(results)}
        replies = {name: Reply.blank(batch, each.status) for name, each in outcomes.items()}
        for name, reply in replies.items():
            reply.elapsed[0] = outcomes[name].elapsed
        for (place, name, hit), doc in docs.items():
            replies[name].docs[0, place], replies[name].scores[0, place] = doc, hit.score
        return replies


def _page_numbers(results: Sequence[Returned], first: int) -> dict[Returned, int]:
    """Return a number from `first` for each result, shared by those that are one page.

    Results are one page if their normalised URLs, or ids where they have no URL, are equal. Numbers rise with those
    keys. Where something shows that two with one key differ, they go by their exact URLs, or ids and texts.
    """
    alike, pages = defaultdict(list), {}
    for result in results:
        alike[normalise(_name(result))].append(result)
    for key, group in alike.items():
        apart = any(_differ(one, other) for one, other in combinations(group, 2))
        for result in group:
            text = "" if result.hit.url else result.hit.title or result.hit.content
            pages[result] = (key, _name(result), text) if apart else (key, "", "")
    numbers = {page: number for number, page in enumerate(sorted(set(pages.values())), first)}
    return {result: numbers[page] for result, page in pages.items()}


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
