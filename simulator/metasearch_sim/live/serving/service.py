"""A scenario's broker and engines, answering any text in real time for `search` and `serve`."""

import asyncio
import time
from collections.abc import Collection, Iterator, Sequence
from copy import copy
from dataclasses import replace
from itertools import count
from typing import NamedTuple

import numpy as np

from metasearch_agents.core.compute import Bools, Ints
from metasearch_agents.core.errors import InputError
from metasearch_agents.core.registry import create, resolve
from metasearch_agents.engines.agent import TextEngine
from metasearch_agents.messages.lists import NO_DOC, Batch, Lists
from metasearch_sim.broker.broker import Broker
from metasearch_sim.broker.gather import gather
from metasearch_sim.fusion.merge import Contributions, attribute
from metasearch_sim.live.remote.catalogue import Catalogue
from metasearch_sim.live.remote.endpoint import Endpoint
from metasearch_sim.live.remote.engine import HttpEngine
from metasearch_sim.live.serving.answers import Answer, RankedList, ScoredResult, engine_reports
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


class _Route(NamedTuple):
    """Which engines a search goes to: one `alone`, unmerged; or those `among` which the broker may choose."""

    alone: int | None
    among: frozenset[int] | None
    merge: str


class SearchService:
    """Searches that arrive together go through the broker together. Nothing learns or is personalised.

    Use it on one event loop. Simulated latency is slept, and a second counts as a step for suspension.

    Args:
        scenario: Its first replicate is used.
        live: Allow its http engines to contact their servers.
        step: The day whose events are in force.
        wait_for_hosts: Wait for a host's limits however long they take, and not only for one deadline.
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
        self._rankers = {"": model.broker} | {kind: _merging_by(kind, model.broker) for kind in OTHER_MERGES}
        self._catalogue, self._known = Catalogue.of(model), KnownQueries(model.world.queries.texts)
        sources = [source_of(engine) for engine in model.engines]
        self._remote = np.array([isinstance(each, HttpEngine) for each in sources])
        self._needs_known_queries = any(e.listed and not isinstance(e, HttpEngine | TextEngine) for e in sources)
        self._wait_for_hosts, self._serials = wait_for_hosts, count(1)
        self._open: dict[_Route, tuple[dict[str, None], asyncio.Task[dict[str, Answer]]]] = {}
        self._second, self._statuses = 0, list[Ints]()
        wait_for(self._warm_up())

    @property
    def queries(self) -> Sequence[str]:
        """The world's queries."""
        return self._model.world.queries.texts

    @property
    def examples(self) -> list[str]:
        """A few of them."""
        return list(self.queries[:3])

    async def search(
        self, text: str, engine: int | None = None, among: frozenset[int] | None = None, merge: str = ""
    ) -> Answer:
        """Return the merged answer to some text, when its slowest engine would.

        Args:
            text: Any query.
            engine: Return this engine's own list and scores, unmerged.
            among: Merge only these engines, whatever the selector would choose.
            merge: One of `OTHER_MERGES`, with its default parameters, in place of the scenario's.
        """
        arrived, route = time.perf_counter(), _Route(engine, among, merge)
        texts, task = self._open.get(route, ({}, None))
        if task is None or len(texts) == (1 if self._remote.any() else _MOST_AT_ONCE):
            texts = {}
            task = asyncio.create_task(self._answer(texts, route))
            self._open[route] = texts, task
        texts[text] = None
        answer = (await asyncio.shield(task))[text]
        if (early := arrived + max(answer.elapsed) - time.perf_counter()) > 0:
            await asyncio.sleep(early)
        return answer

    def results(self, answer: Answer, first: int, size: int) -> Iterator[ScoredResult]:
        """Yield some of an answer's results, starting at place `first` (from 0)."""
        docs, scores, ranks, terms = answer.ranked
        for place in range(first, min(first + size, answer.total)):
            doc = int(docs[place])
            own = {name: rank for name, rank in zip(self.engines, ranks[place].tolist(), strict=True) if rank}
            yield ScoredResult(
                self._catalogue.show(doc, answer.hits.get(doc)),
                float(scores[place]),
                own,
                {name: float(term[place]) for name, term in terms.engines.items() if name in own or term[place]},
                {name: float(term[place]) for name, term in terms.others.items() if term[place]},
            )

    def lines(self, answer: Answer, page: int) -> Iterator[str]:
        """Yield a page of an answer as plain text, and then how each engine did."""
        if answer.nearest_query:
            yield f"Simulated engines answered the nearest query that they know: {answer.nearest_query}"
        first = (page - 1) * self.settings.page
        for rank, result in enumerate(self.results(answer, first, self.settings.page), first + 1):
            yield f"{rank:>3}. {result.hit.title or result.hit.id or result.hit.url}"
            yield f"     {result.hit.url}"
            yield f"     {result.score_in_words()}"
        if not answer.answered:
            yield "No engine answered."
        elif answer.total <= first:
            yield f"No results on page {page}." if answer.total else f"No results. {answer.why_empty}"
            yield f"The world's queries are like: {'; '.join(self.examples)}"
        yield ""
        width = max(map(len, self.engines))
        for engine in engine_reports(self.engines, answer):
            yield f"{engine.name:<{width}}  {engine.time:>8}  {engine.status}"

    async def close(self) -> None:
        """Close the engines' connections."""
        for engine in self._model.engines:
            await engine.close()

    async def _warm_up(self) -> None:
        """Rank and compile now, and not at the first request. No server is asked."""
        asked = QueryBatch(self._model, self._known, [self.examples[0], "?"], 0, self._wait_for_hosts)
        chosen = np.repeat(~self._remote[:, None], 2, axis=1)
        lists = await self._gather(asked, chosen, np.zeros_like(self._remote), LONGEST_HANG)
        for ranker in self._rankers.values():
            ranker.rank(lists)

    async def _gather(self, asked: QueryBatch, chosen: Bools, suspended: Bools, deadline: float) -> Lists:
        texts = self._model.broker.context.query_texts
        batch = Batch(self._model.steps, asked.queries, texts, self.settings.depth, deadline)
        lists = await gather(asked.engines(), batch, chosen, suspended)
        asked.deduplicate(lists)
        return lists

    async def _answer(self, texts: dict[str, None], route: _Route) -> dict[str, Answer]:
        self._open.pop(route, None)
        asked = QueryBatch(self._model, self._known, list(texts), next(self._serials), self._wait_for_hosts)
        alone, among, merge = route
        lists, rows = await (self._merged(asked, among, merge) if alone is None else self._alone(asked, alone))
        answers = {}
        for query, own, status, elapsed in zip(
            asked.queries.tolist(), rows, lists.status.T.tolist(), lists.elapsed.T.tolist(), strict=True
        ):
            outside = self._needs_known_queries and query in asked.nearest
            near = asked.nearest[query] if outside else None
            nearest, unknown = None if near is None else self.queries[near], outside and near is None
            answers[asked.texts[query]] = Answer(own, status, elapsed, asked.problems, asked.hits, nearest, unknown)
        return answers

    async def _merged(
        self, asked: QueryBatch, among: frozenset[int] | None, merge: str
    ) -> tuple[Lists, list[RankedList]]:
        broker, ranker = self._model.broker, self._rankers[merge]
        chosen = self._only(among, asked) if among else broker.choose(self._model.steps, asked.queries)
        lists = await self._gather(asked, chosen, self._suspended(), self.settings.deadline)
        self._statuses.append(lists.status)
        ranking = ranker.rank(lists)
        listed = ranking.entries >= 0
        docs, scores, entries = ranking.docs[listed], ranking.scores[listed], ranking.entries[listed]
        ranks, terms = ranking.pool.ranks[entries], attribute(ranker.merge, ranking.pool, entries, scores)
        # Indexing by arrays copies, so that an answer kept for paging does not keep its whole batch.
        places = np.split(np.arange(len(docs)), ranking.sizes.cumsum()[:-1])
        return lists, [RankedList(docs[own], scores[own], ranks[own], terms.take(own)) for own in places]

    async def _alone(self, asked: QueryBatch, engine: int) -> tuple[Lists, list[RankedList]]:
        deadline = self.settings.deadline if self._remote[engine] else LONGEST_HANG
        lists = await self._gather(asked, self._only({engine}, asked), np.zeros_like(self._remote), deadline)
        ranks = np.zeros((self.settings.depth, len(self.engines)), np.int32)
        ranks[:, engine] = np.arange(1, self.settings.depth + 1)
        name = self.engines[engine]
        return lists, [
            RankedList(docs[listed], scores[listed], ranks[: listed.sum()], Contributions({name: scores[listed]}))
            for docs, scores, listed in zip(
                lists.docs[engine], lists.scores[engine], lists.docs[engine] != NO_DOC, strict=True
            )
        ]

    def _only(self, engines: Collection[int], asked: QueryBatch) -> Bools:
        chosen = np.zeros((len(self.engines), len(asked.queries)), bool)
        chosen[list(engines)] = True
        return chosen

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


def _merging_by(kind: str, broker: Broker) -> Broker:
    """Return a broker that ranks with another merge, and shares all else."""
    other = copy(broker)
    other.merge = create("merge", resolve("merge", kind), broker.context)
    return other
