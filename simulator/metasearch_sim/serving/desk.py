"""A scenario's broker and engines, answering any text in real time for `search` and `serve`."""

import asyncio
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import count
from typing import NamedTuple

import numpy as np

from metasearch_agents.core.compute import Bools, Floats, Ints
from metasearch_agents.core.errors import InputError
from metasearch_agents.engines.agent import TextEngine
from metasearch_agents.messages.lists import NO_DOC, Batch, Lists, Status
from metasearch_sim.broker.gather import gather
from metasearch_sim.remote.access import grant
from metasearch_sim.remote.catalogue import Catalogue
from metasearch_sim.remote.endpoint import Endpoint
from metasearch_sim.remote.engine import HttpEngine
from metasearch_sim.remote.replies import Hit
from metasearch_sim.scenario.schema import Scenario, numbered
from metasearch_sim.serving.rounds import Round, source_of
from metasearch_sim.serving.wording import KnownQueries
from metasearch_sim.simulation.background import wait_for
from metasearch_sim.simulation.model import MetaSearchModel, Spare

LONGEST_HANG = 60.0
"""Seconds after which a simulated engine, asked alone, gives up. Until then the caller's deadline decides."""

_MOST_AT_ONCE = 256
_DEEPEST = 1000


class Result(NamedTuple):
    """A result, its score, and the rank that each engine gave it."""

    hit: Hit
    score: float
    ranks: dict[str, int]


@dataclass(frozen=True)
class Answer:
    """One query's list, best first, and what came of asking each engine.

    Attributes:
        ranks: (results, engines): from 1, or 0 where an engine did not return the result.
        borrowed: The world's query that simulated engines answered in place of the text, if any.
    """

    docs: Ints
    scores: Floats
    ranks: Ints
    status: list[int]
    elapsed: list[float]
    problems: Mapping[str, str]
    hits: Mapping[int, Hit]
    borrowed: str | None

    @property
    def heard(self) -> bool:
        """Whether any engine answered, with results or without."""
        return min(self.status) <= Status.EMPTY


class Desk:
    """Searches that arrive together go through the broker together. Nothing learns or is personalised.

    Use it on one event loop. Simulated latency is slept, and a second counts as a step for suspension.

    Args:
        scenario: Its first replicate is used.
        live: Allow its http engines to contact their servers.
        step: The day whose events are in force.
        patient: Wait for a host's limits however long they take, and not only for one deadline.
    """

    def __init__(self, scenario: Scenario, live: bool = False, step: int = 1, patient: bool = False) -> None:
        if not 1 <= step <= scenario.steps:
            raise InputError(f"--step {step}: the scenario's steps run from 1 to {scenario.steps}.")
        servers = sum(isinstance(spec, Endpoint) for _, spec, _ in numbered(scenario.engines))
        spare = Spare(queries=_MOST_AT_ONCE, documents=_DEEPEST * servers)
        self._model = model = MetaSearchModel(scenario, 1, grant([scenario], live), spare)
        model.stand_at(step)
        whole = min(len(model.engines) * model.broker.settings.depth, _DEEPEST)
        model.configure(model.broker.settings.model_copy(update={"candidates": whole}))
        self.settings, self.engines = model.broker.settings, [engine.name for engine in model.engines]
        self._catalogue, self._known = Catalogue.of(model), KnownQueries(model.world.queries.texts)
        sources = [source_of(engine) for engine in model.engines]
        self._remote = np.array([isinstance(each, HttpEngine) for each in sources])
        self._borrows = any(e.listed and not isinstance(e, HttpEngine | TextEngine) for e in sources)
        self._patient, self._serials = patient, count(1)
        self._open: dict[int | None, tuple[dict[str, None], asyncio.Task[dict[str, Answer]]]] = {}
        self._second, self._statuses = 0, list[Ints]()
        wait_for(self._warm_up())

    @property
    def examples(self) -> list[str]:
        """A few of the world's queries."""
        return list(self._model.world.queries.texts[:3])

    async def search(self, text: str, engine: int | None = None) -> Answer:
        """Return the merged answer to some text, or one engine's own, when its slowest engine would."""
        arrived = time.perf_counter()
        texts, task = self._open.get(engine, ({}, None))
        if task is None or len(texts) == (1 if self._remote.any() else _MOST_AT_ONCE):
            texts = {}
            task = asyncio.create_task(self._answer(texts, engine))
            self._open[engine] = texts, task
        texts[text] = None
        answer = (await asyncio.shield(task))[text]
        if (early := arrived + max(answer.elapsed) - time.perf_counter()) > 0:
            await asyncio.sleep(early)
        return answer

    def results(self, answer: Answer, first: int, size: int) -> Iterator[Result]:
        """Yield some of an answer's results, starting at place `first` (from 0)."""
        part = slice(first, first + size)
        for doc, score, ranks in zip(
            answer.docs[part].tolist(), answer.scores[part].tolist(), answer.ranks[part].tolist(), strict=True
        ):
            hit = self._catalogue.show(doc, answer.hits.get(doc))
            yield Result(hit, score, {name: rank for name, rank in zip(self.engines, ranks, strict=True) if rank})

    async def close(self) -> None:
        """Close the engines' connections."""
        for engine in self._model.engines:
            await engine.close()

    async def _warm_up(self) -> None:
        """Rank and compile now, and not at the first request. No server is asked."""
        round_ = Round(self._model, self._known, [self.examples[0], "?"], 0, self._patient)
        chosen = np.repeat(~self._remote[:, None], 2, axis=1)
        self._model.broker.rank(await self._gather(round_, chosen, np.zeros_like(self._remote), LONGEST_HANG))

    async def _gather(self, round_: Round, chosen: Bools, suspended: Bools, deadline: float) -> Lists:
        texts = self._model.broker.context.query_texts
        batch = Batch(self._model.steps, round_.queries, texts, self.settings.depth, deadline)
        lists = await gather(round_.engines(), batch, chosen, suspended)
        round_.settle(lists)
        return lists

    async def _answer(self, texts: dict[str, None], engine: int | None) -> dict[str, Answer]:
        self._open.pop(engine, None)
        round_ = Round(self._model, self._known, list(texts), next(self._serials), self._patient)
        lists, rows = await (self._merged(round_) if engine is None else self._alone(round_, engine))
        answers = {}
        for query, own, status, elapsed in zip(
            round_.queries.tolist(), rows, lists.status.T.tolist(), lists.elapsed.T.tolist(), strict=True
        ):
            near = round_.nearest.get(query)
            borrowed = self._model.world.queries.texts[near] if self._borrows and near is not None else None
            answers[round_.texts[query]] = Answer(*own, status, elapsed, round_.problems, round_.hits, borrowed)
        return answers

    async def _merged(self, round_: Round) -> tuple[Lists, list[tuple[Ints, Floats, Ints]]]:
        broker = self._model.broker
        chosen = broker.selector.choose(self._model.steps, round_.queries)
        lists = await self._gather(round_, chosen, self._suspended(), self.settings.deadline)
        self._statuses.append(lists.status)
        ranking = broker.rank(lists)
        return (
            lists,
            [  # copies, so that an answer kept for paging does not keep its whole round
                (
                    ranking.docs[row, :size].copy(),
                    ranking.scores[row, :size].copy(),
                    ranking.pool.ranks.take(ranking.entries[row, :size], axis=0),
                )
                for row, size in enumerate(ranking.sizes.tolist())
            ],
        )

    async def _alone(self, round_: Round, engine: int) -> tuple[Lists, list[tuple[Ints, Floats, Ints]]]:
        chosen = np.zeros((len(self.engines), len(round_.queries)), bool)
        chosen[engine] = True
        deadline = self.settings.deadline if self._remote[engine] else LONGEST_HANG
        lists = await self._gather(round_, chosen, np.zeros_like(self._remote), deadline)
        ranks = np.zeros((self.settings.depth, len(self.engines)), np.int32)
        ranks[:, engine] = np.arange(1, self.settings.depth + 1)
        return lists, [
            (docs[listed], scores[listed], ranks[: listed.sum()])
            for docs, scores, listed in zip(
                lists.docs[engine], lists.scores[engine], lists.docs[engine] != NO_DOC, strict=True
            )
        ]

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


def explain(status: int, problem: str = "") -> str:
    """Put an engine's status, and its problem if it has one, into words."""
    if status == Status.OK and problem:
        return f"partial: {problem}"
    words = Status(status).name.lower().replace("_", " ")
    if status == Status.SUSPENDED:
        problem = problem or "it kept failing."
    return f"{words}: {problem}" if problem else words
