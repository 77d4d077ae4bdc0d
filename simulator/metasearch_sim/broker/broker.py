"""The broker: select, gather, merge, personalise, and learn."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from metasearch_agents.core.compute import BLOCK, Bools, Floats, Ints, map_blocks
from metasearch_agents.core.errors import InputError
from metasearch_agents.core.registry import create
from metasearch_agents.messages.lists import Batch, Engine, Lists
from metasearch_agents.messages.pages import Feedback, Pages, Requests
from metasearch_agents.messages.pool import Pool
from metasearch_sim.broker.context import Context, Learner
from metasearch_sim.broker.gather import Health, Mapper, gather
from metasearch_sim.broker.paging import cut
from metasearch_sim.broker.settings import BrokerSettings
from metasearch_sim.broker.stages import Candidates, Personaliser, Profiler, Ranking, Selector
from metasearch_sim.fusion.merge import Merge, Stage


class Broker:
    """Only `learn` changes what the broker knows, so everyone in a step meets the same broker."""

    def __init__(self, settings: BrokerSettings, engines: Sequence[Engine], context: Context) -> None:
        self.engines, self.context = engines, context
        self.health = Health(len(engines))
        self.selector: Selector = create("selector", settings.select, context)
        self.merge: Merge = create("merge", settings.merge, context)
        self._personalisers: dict[str, Personaliser] = {}
        self.configure(settings)

    def configure(self, settings: BrokerSettings) -> None:
        """Take new settings between steps. A stage that keeps its kind keeps what it has learned."""
        self.settings = settings
        self.own_engines = np.isin(self.context.engines, settings.engines or self.context.engines)
        self.context.page, self.context.trees.half_life = settings.page, settings.half_life
        self.selector = self.selector.retuned("selector", settings.select)
        self.merge = self.merge.retuned("merge", settings.merge)
        self.personalisers: dict[str, Personaliser] = {}
        for name, spec in settings.personalise.items():
            if spec.enabled:
                old = self._personalisers.get(name)
                new = old.retuned("personaliser", spec) if old else create("personaliser", spec, self.context)
                self.personalisers[name] = self._personalisers[name] = new

    @property
    def profiler(self) -> Profiler | None:
        """The last personaliser in use that has its own picture of each account."""
        return next((stage for stage in reversed(self.personalisers.values()) if isinstance(stage, Profiler)), None)

    def learned_shares(self, accounts: Ints) -> Floats:
        """Return (accounts, categories): the profiler's shares of interest or, without one, the interest trees'."""
        return (self.profiler or self.context.trees).shares(accounts)

    def stages(self) -> Iterator[Stage]:
        """Yield every stage in use, and the stages that they build on."""
        for stage in (self.selector, self.merge, *self.personalisers.values()):
            yield from stage.walk()

    async def gather(self, step: int, queries: Ints, mapper: Mapper | None = None) -> Lists:
        """Ask the selected engines each distinct query. `mapper` is as for `gather`."""
        return await gather(self.engines, *self.plan(step, queries), mapper)

    def plan(self, step: int, queries: Ints) -> tuple[Batch, Bools, Bools]:
        """Return the distinct queries, (engines, queries) which to ask of whom, and which engines are suspended."""
        distinct = np.flatnonzero(np.bincount(queries)).astype(np.int32)
        batch = Batch(step, distinct, self.context.query_texts, self.settings.depth, self.settings.deadline)
        suspended = self.health.suspended(step)
        self.context.available = np.array([engine.listed for engine in self.engines]) & self.own_engines & ~suspended
        return batch, self.choose(step, distinct), suspended

    def choose(self, step: int, queries: Ints) -> Bools:
        """Return (engines, queries): which of its own engines the selector asks each query."""
        return np.logical_and(self.selector.choose(step, queries), self.own_engines[:, None])

    def rank(self, lists: Lists, pool: Pool | None = None) -> Ranking:
        """Merge once per distinct query, and keep the candidates for personalisation. `pool` is that of `lists`."""
        pool = pool or Pool(lists)
        scores = self.merge.checked_scores(pool)
        return Ranking.of(pool, scores, max(self.settings.candidates, self.settings.page), self.context.categories)

    def pages(self, requests: Requests, ranking: Ranking) -> Pages:
        """Personalise each request's candidates, and cut its page."""
        queries = ranking.pool.lists.queries
        row_of = np.zeros(queries.max(initial=0) + 1, np.int32)
        row_of[queries] = np.arange(len(queries))
        rows = row_of.take(requests.queries)
        docs, slots = np.empty((2, len(requests), self.settings.page), np.int32)

        def personalise(block: slice) -> Ints:
            candidates = self.candidates(requests[block], rows[block], ranking)
            blocks: list[Ints] = [np.empty((len(candidates.rows), 0), np.int32)]
            for stage in self.personalisers.values():
                candidates = _rescored(stage, candidates)
                blocks.append(stage.recommend(candidates))
            cut(candidates, requests.offsets[block], docs[block], slots[block], bool(self.personalisers))
            return np.concatenate(blocks, axis=1, dtype=np.int32)

        recommended = np.concatenate(map_blocks(personalise, len(requests), BLOCK // 3))
        return Pages(docs, recommended, rows, slots)

    def candidates(self, requests: Requests, rows: Ints, ranking: Ranking) -> Candidates:
        """Return some requests' candidates with their merged scores."""
        step = ranking.pool.lists.step
        return Candidates(step, requests.accounts, requests.queries, rows, ranking, ranking.scores.take(rows, axis=0))

    def trace(self, candidates: Candidates) -> Iterator[tuple[str, Floats]]:
        """Yield each personaliser's name, and the scores that it leaves."""
        for name, stage in self.personalisers.items():
            candidates = _rescored(stage, candidates)
            yield name, candidates.scores.copy()

    def learn(self, feedback: Feedback, experts: Sequence[Learner] = ()) -> None:
        """Take in one step's behaviour, unless learning is off. Failing engines are suspended either way."""
        self.health.record(feedback.step, feedback.pool.lists, self.settings.suspension)
        if self.context.learning:
            self.context.teach(feedback, [*self.stages(), *experts])


def _rescored(stage: Personaliser, candidates: Candidates) -> Candidates:
    scores = np.ascontiguousarray(stage.rescore(candidates), np.float32)
    if scores.shape != candidates.scores.shape or np.isnan(scores.max(initial=0)):
        raise InputError(f"the personaliser '{stage.params.kind}' must give one score, never NaN, to each candidate.")
    return replace(candidates, scores=scores)
