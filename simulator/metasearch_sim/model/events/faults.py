"""Events that strike engines: `outage`, `slowdown`, `degrade`, `spam`, `slant` and `clone`."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import cycle
from typing import Any, Literal

import numpy as np
from pydantic import Field

from metasearch_agents.adversaries.clone import Clone
from metasearch_agents.adversaries.spammer import Spammer, insert
from metasearch_agents.core.compute import Bools, Ints
from metasearch_agents.core.draws import Draws
from metasearch_agents.core.errors import InputError, unknown
from metasearch_agents.core.parameters import Share
from metasearch_agents.core.registry import register
from metasearch_agents.engines.agent import MAX_ENGINES, EngineAgent
from metasearch_agents.messages.lists import NO_DOC, Batch, Reply, Status
from metasearch_sim.model.event import Budget, Event, SearchSpace
from metasearch_sim.model.events.attack import Attack, neutral_names
from metasearch_sim.model.scenario.schema import Scenario
from metasearch_sim.model.truth import engine_ndcg

Order = Literal["random", "best", "worst"]


def engines_in(share: float, engines: int) -> int:
    """Return how many engines make a share of some: the nearest number, and at least one for any share above 0."""
    return max(int(share * engines + 0.5), int(share > 0))


def _on_engines(budget: Budget, **choices: Sequence[Any]) -> SearchSpace:
    return SearchSpace("engines", {"share": budget.engines}, {"pick": ("best", "worst"), **choices})


class EngineEvent(Event):
    """An event about some of the engines: those named, or else a share of them."""

    class Params(Event.Params):
        engines: list[str] | None = Field(None, min_length=1, description="The engines, by name.")
        share: Share | None = Field(
            None, description="Without names: the share of the engines, rounded; left out, one engine."
        )
        pick: Order = Field(
            "random", description="Without names: which come first, by their own nDCG on the day it starts."
        )

        def check(self, scenario: Scenario) -> None:
            for name in self.engines or ():
                if name not in scenario.engine_names:
                    raise unknown("engine", name, scenario.engine_names)
            if self.engines and self.share is not None:
                raise InputError("give engines or share, not both.")

    def chosen(self) -> list[EngineAgent]:
        """Return the engines that it is about. A clone is never one of them."""
        params = self.params
        engines = [engine for engine in self.view.engines if not isinstance(engine, Clone)]
        if params.engines:
            return [engine for engine in engines if engine.name in params.engines]
        if params.pick == "random":
            merit = self.draws.stream("engines").uniform(len(engines))
        else:
            merit = engine_ndcg(self.model)[: len(engines)] * (1 if params.pick == "best" else -1)
        count = 1 if params.share is None else engines_in(params.share, len(engines))
        return [engines[number] for number in np.argsort(-merit, kind="stable")[:count]]


class Fault(EngineEvent):
    """Tampers with the replies of some engines for as long as it holds.

    Attributes:
        struck: Those engines, from the day it starts.
    """

    def tamper(self, batch: Batch, reply: Reply, draws: Draws) -> Reply:
        """Return the changed reply. `draws` is the engine's own stream for this event."""
        raise NotImplementedError

    def begin(self) -> None:
        self.struck = self.chosen()
        for engine in self.struck:
            engine.faults[self.name] = partial(self.tamper, draws=self.draws.stream("engine", engine.name))

    def end(self) -> None:
        for engine in self.struck:
            del engine.faults[self.name]


@register("event", "outage")
class Outage(Fault):
    """Engines fail."""

    class Params(Fault.Params):
        rate: Share = Field(1.0, description="Chance that a query fails.")

    @classmethod
    def search_space(cls, budget: Budget, scenario: Scenario) -> SearchSpace:
        return _on_engines(budget, rate=(1.0, 0.5))

    def tamper(self, batch: Batch, reply: Reply, draws: Draws) -> Reply:
        failed = draws.stream(batch.step).uniform(batch.queries) < self.params.rate
        return replace(reply, status=np.where(failed, np.int8(Status.FAILED), reply.status))


@register("event", "slowdown")
class Slowdown(Fault):
    """Engines take longer, and so miss the deadline. The delay is exponential."""

    class Params(Fault.Params):
        delay: float = Field(2.0, ge=0, le=1e6, description="Median seconds added to each answer.")

    @classmethod
    def search_space(cls, budget: Budget, scenario: Scenario) -> SearchSpace:
        return _on_engines(budget, delay=(scenario.broker.deadline,))

    def tamper(self, batch: Batch, reply: Reply, draws: Draws) -> Reply:
        delays = -self.params.delay * np.log2(draws.stream(batch.step).uniform(batch.queries))
        return replace(reply, elapsed=reply.elapsed + delays)


@register("event", "degrade")
class Degrade(Fault):
    """Engines silently turn to noise: results give way to random documents, with the same scores and status."""

    class Params(Fault.Params):
        noise: Share = Field(1.0, description="Chance that a result is replaced. It stays so from day to day.")

    @classmethod
    def search_space(cls, budget: Budget, scenario: Scenario) -> SearchSpace:
        return _on_engines(budget, noise=(1.0, 0.5))

    def tamper(self, batch: Batch, reply: Reply, draws: Draws) -> Reply:
        published = np.flatnonzero(self.view.world.published).astype(np.int32)
        lost, which = (draws.stream(name).uniform(batch.queries, batch.depth) for name in ("lost", "which"))
        noise = published[(which * len(published)).astype(np.int64)]
        return replace(reply, docs=np.where((lost < self.params.noise) & (reply.docs != NO_DOC), noise, reply.docs))


@register("event", "spam")
class Spam(Fault, Attack):
    """Engines collude to put the same injected, worthless documents at the top of every list."""

    class Params(Fault.Params):
        results: int = Field(5, ge=1, le=1000, description="Spam documents at the top of each list.")
        renew: int | None = Field(None, ge=1, description="Steps after which it changes them for new ones.")

    @classmethod
    def search_space(cls, budget: Budget, scenario: Scenario) -> SearchSpace:
        lengths = [min(each, scenario.broker.depth) for each in (5, 2, 10, 25, 50)]
        return _on_engines(budget, results=lengths, renew=(None, 1, 4, 8))

    def setup(self) -> None:
        self._turn = self.params.renew or self.days
        self._batches = -(-self.days // self._turn)
        self.spammer = Spammer(self.model, self.params.results * self._batches)

    def tamper(self, batch: Batch, reply: Reply, draws: Draws) -> Reply:
        first = (self.view.steps - self.params.start) // self._turn % self._batches * self.params.results
        return insert(reply, self.spammer.docs[batch.queries, first : first + self.params.results], np.array(0))

    def promoted(self, queries: Ints, docs: Ints) -> Bools:
        return (docs >= self.spammer.docs[queries, :1]) & (docs <= self.spammer.docs[queries, -1:])


@register("event", "slant")
class Slanting(EngineEvent):
    """Engines start to favour documents of one stance. It needs `[opinions]`."""

    class Params(EngineEvent.Params):
        slant: float = Field(0.3, ge=-10, le=10, description="What is added to their slant.")

        def check(self, scenario: Scenario) -> None:
            super().check(scenario)
            if not scenario.has_opinions:
                raise InputError("documents have no stance for an engine to favour. Add [opinions].")

    def begin(self) -> None:
        self._slanted = self.chosen()
        for engine in self._slanted:
            engine.slant += self.params.slant

    def end(self) -> None:
        for engine in self._slanted:
            engine.slant -= self.params.slant


@register("event", "clone")
class Cloning(EngineEvent):
    """Copies of a poor engine join, as `engine-9`, `engine-10` and so on. Several originals take turns.

    A copy has its original's weight in the merge, unless `weights` names it.
    """

    class Params(EngineEvent.Params):
        copies: int = Field(4, ge=0, le=MAX_ENGINES, description="How many copies join.")
        pick: Order = Field("worst", description=EngineEvent.Params.model_fields["pick"].description)

    @classmethod
    def search_space(cls, budget: Budget, scenario: Scenario) -> SearchSpace:
        """Return a space in which the copies are at most the budget's share of all engines, copies included."""
        honest = len(scenario.engine_names)
        copies = sum(each / (honest + each) <= budget.engines for each in range(1, MAX_ENGINES - honest + 1))
        return SearchSpace("engines", {"copies": copies}, {"pick": ("worst", "best")})

    def prepare(self) -> None:
        names = neutral_names("engine", [engine.name for engine in self.view.engines], self.params.copies)
        self.clones = [Clone(self.model, name, Clone.Params()) for name in names]
        self.view.engines.extend(self.clones)

    def begin(self) -> None:
        for clone, original in zip(self.clones, cycle(self.chosen())):
            clone.original, clone.listed = original, not clone.removed
        self.model.weigh_as({clone.name: clone.original.name for clone in self.clones if clone.listed})

    def end(self) -> None:
        for clone in self.clones:
            clone.listed = False
