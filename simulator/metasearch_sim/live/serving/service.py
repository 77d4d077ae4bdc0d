"""A scenario's broker and engines, answering any text in real time for `search` and `serve`."""

import asyncio
import time
from collections.abc import Collection
from copy import copy
from dataclasses import replace
from itertools import count
from typing import NamedTuple

import numpy as np

from metasearch_agents.core.compute import Bools, Floats, Ints
from metasearch_agents.core.errors import InputError
from metasearch_agents.core.registry import create, resolve, summary
from metasearch_agents.engines.indexing import IndexingEngine
from metasearch_agents.messages.lists import NO_DOC, Lists
from metasearch_sim.broker.broker import Broker
from metasearch_sim.fusion.merge import Contributions, attribute
from metasearch_sim.live.remote.catalogue import Catalogue
from metasearch_sim.live.remote.endpoint import Endpoint
from metasearch_sim.live.remote.engine import HttpEngine
from metasearch_sim.live.serving.answers import Answer, EngineReport
from metasearch_sim.live.serving.query_batch import KnownQueries, QueryBatch, source_of
from metasearch_sim.model.background import wait_for
from metasearch_sim.model.model import MetaSearchModel, Spare
from metasearch_sim.model.scenario.schema import Scenario, numbered
from metasearch_sim.study.servers import grant

LONGEST_HANG = 60.0
"""Seconds after which a simulated engine, asked alone, gives up. Until then the caller's deadline decides."""

OTHER_MERGES = ("rrf", "isr", "borda", "combsum", "combmnz", "combmax")
"""What a search may choose in place of the scenario's merge. They need neither clicks nor the truth."""

_MOST_AT_ONCE = 256
_DEEPEST = 1000


class Route(NamedTuple):
    """Which engines a search goes to, and how their lists are ranked.

    Attributes:
        among: Ask only these engines, whatever the selector would choose.
        merge: One of `OTHER_MERGES`, with its default parameters, in place of the scenario's.
        alone: Ask only this engine, and give its own list and scores.
    """

    among: frozenset[str] | None = None
    merge: str = ""
    alone: str | None = None


_Ranked = tuple[Ints, Ints, Floats, Ints, Contributions]
"""How many results each query has; and for all of those in turn, their documents, scores, ranks and terms."""
_USUAL = Route()


class SearchService:
    """Searches that arrive together go through the broker together. Nothing learns or is personalised.

    Use it on one event loop. Simulated latency is slept, and a second counts as a step for suspension.

    Args:
        scenario: Its first replicate is used.
        live: Allow its http engines to contact their servers.
        step: The day whose events are in force.
        wait_for_hosts: Wait for a host's limits however long they take, and not only for one deadline.

    Attributes:
        queries: The world's queries. `examples` are a few of them.
        formulas: What each merge that a route may name does, in a sentence.
    """

    def __init__(self, scenario: Scenario, live: bool = False, step: int = 1, wait_for_hosts: bool = False) -> None:
        if not 1 <= step <= scenario.steps:
            raise InputError(f"--step {step}: the scenario's steps run from 1 to {scenario.steps}.")
        servers = sum(isinstance(spec, Endpoint) for _, spec, _ in numbered(scenario.engines))
        spare = Spare(queries=_MOST_AT_ONCE, documents=_DEEPEST * servers)
        self._model = model = MetaSearchModel(scenario, 1, grant([scenario], live), spare)
        model.stand_at(step)
        whole = min(len(model.engines) * model.broker.settings.depth, _DEEPEST)
        model.configure(model.broker.settings.model_copy(update={"candidates": whole}))
        self.settings, self.engines = model.broker.settings, [engine.name for engine in model.engines]
        self.queries, self.examples = model.world.queries.texts, list(model.world.queries.texts[:3])
        self._rankers = {"": model.broker} | {kind: _merging_by(kind, model.broker) for kind in OTHER_MERGES}
        self.formulas = {kind: summary(type(each.merge)) for kind, each in self._rankers.items()}
        self._catalogue, self._known = Catalogue.of(model), KnownQueries(self.queries)
        sources = {engine.name: source_of(engine) for engine in model.engines if engine.listed}
        self._remote = {name for name, each in sources.items() if isinstance(each, HttpEngine)}
        self._needs_known_queries = not all(isinstance(each, HttpEngine | IndexingEngine) for each in sources.values())
        self._wait_for_hosts, self._serials = wait_for_hosts, count(1)
        self._open: dict[Route, tuple[dict[str, None], asyncio.Task[dict[str, Answer]]]] = {}
        self._second, self._statuses = 0, list[Ints]()
        self._warm_up()

    async def search(self, text: str, route: Route = _USUAL) -> Answer:
        """Return the answer to any text, when its slowest engine would."""
        arrived = time.perf_counter()
        texts, task = self._open.get(route, ({}, None))
        if task is None or len(texts) == (1 if self._remote else _MOST_AT_ONCE):
            texts = {}
            task = asyncio.create_task(self._answer(texts, route))
            self._open[route] = texts, task
        texts[text] = None
        answer = (await asyncio.shield(task))[text]
        if (early := arrived + max(engine.elapsed for engine in answer.engines) - time.perf_counter()) > 0:
            await asyncio.sleep(early)
        return answer

    async def close(self) -> None:
        """Close the engines' connections."""
        for engine in self._model.engines:
            await engine.close()

    def _warm_up(self) -> None:
        """Rank and compile now, and not at the first request. No server is asked."""
        asked = QueryBatch(self._model, self._known, [self.examples[0], "?"], 0)
        lists = wait_for(self._gather(asked, frozenset(self.engines) - self._remote, LONGEST_HANG))
        for ranker in self._rankers.values():
            ranker.rank(lists)

    async def _gather(
        self, asked: QueryBatch, among: Collection[str] | None, deadline: float, suspended: Bools | bool = False
    ) -> Lists:
        """Return the lists of some engines or, for None, of those that the selector chooses."""
        if among is None:
            chosen = self._model.broker.choose(self._model.steps, asked.queries)
        else:
            chosen = np.array([[name in among] * len(asked.queries) for name in self.engines])
        return await asked.gather(chosen, np.full(len(chosen), suspended), deadline, self._wait_for_hosts)

    async def _answer(self, texts: dict[str, None], route: Route) -> dict[str, Answer]:
        self._open.pop(route, None)
        asked, deadline = QueryBatch(self._model, self._known, list(texts), next(self._serials)), self.settings.deadline
        if route.alone:
            lists = await self._gather(asked, [route.alone], deadline if route.alone in self._remote else LONGEST_HANG)
            sizes, docs, scores, ranks, terms = _as_given(lists, route.alone)
        else:
            lists = await self._gather(asked, route.among, deadline, self._suspended())
            self._statuses.append(lists.status)
            sizes, docs, scores, ranks, terms = _merged(lists, self._rankers[route.merge])
        answers, problems = {}, [asked.problems.get(name, "") for name in self.engines]
        # Indexing by arrays copies, so that an answer kept for paging does not keep its whole batch.
        for row, own in enumerate(np.split(np.arange(len(docs)), sizes.cumsum()[:-1])):
            query, status, elapsed = asked.queries[row], lists.status[:, row].tolist(), lists.elapsed[:, row].tolist()
            outside = self._needs_known_queries and query in asked.nearest
            near = asked.nearest[query] if outside else None
            answers[asked.texts[query]] = Answer(
                *(docs[own], scores[own], ranks[own], terms.take(own)),
                engines=list(map(EngineReport, self.engines, status, elapsed, problems)),
                hits=asked.hits,
                catalogue=self._catalogue,
                nearest_query=None if near is None else self.queries[near],
                unknown=outside and near is None,
            )
        return answers

    def _suspended(self) -> Bools:
        """Return which engines are suspended, after judging the last second in which any was asked."""
        health, second = self._model.broker.health, int(time.monotonic())
        if second != self._second and self._statuses:
            status = np.concatenate(self._statuses, axis=1)
            nothing = Lists.of(self.engines, np.empty((*status.shape, 0), np.int32))
            health.record(self._second, replace(nothing, status=status), self.settings.suspension)
            self._statuses.clear()
        self._second = second
        return health.suspended(second)


def _merged(lists: Lists, broker: Broker) -> _Ranked:
    ranking = broker.rank(lists)
    listed = ranking.entries >= 0
    scores, entries = ranking.scores[listed], ranking.entries[listed]
    terms = attribute(broker.merge, ranking.pool, entries, scores)
    return ranking.sizes, ranking.docs[listed], scores, ranking.pool.ranks[entries], terms


def _as_given(lists: Lists, name: str) -> _Ranked:
    engine = lists.engines.index(name)
    listed = lists.docs[engine] != NO_DOC
    scores, ranks = lists.scores[engine][listed], np.zeros((listed.sum(), len(lists.engines)), np.int32)
    ranks[:, engine] = listed.cumsum(axis=1)[listed]
    return listed.sum(axis=1), lists.docs[engine][listed], scores, ranks, Contributions({name: scores})


def _merging_by(kind: str, broker: Broker) -> Broker:
    """Return a broker that ranks with another merge, and shares all else."""
    other = copy(broker)
    other.merge = create("merge", resolve("merge", kind), broker.context)
    return other
