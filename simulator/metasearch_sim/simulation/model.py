"""The Mesa model. One step is one day."""

from dataclasses import dataclass
from typing import Any

import mesa
import numpy as np

from metasearch_agents.adversaries.visitor import Visitors
from metasearch_agents.core.compute import Ints
from metasearch_agents.core.draws import Draws
from metasearch_agents.core.registry import create, lookup
from metasearch_agents.engines.agent import EngineAgent
from metasearch_agents.experts.agent import ExpertAgent
from metasearch_agents.messages.pages import Requests
from metasearch_agents.messages.wishes import WishLists
from metasearch_agents.users.population import Population, Searches
from metasearch_agents.world.world import World
from metasearch_sim.broker.broker import Broker
from metasearch_sim.broker.context import Context
from metasearch_sim.broker.settings import BrokerSettings
from metasearch_sim.broker.stages import Control, Ranking
from metasearch_sim.scenario.schema import Scenario, numbered
from metasearch_sim.simulation.access import Access
from metasearch_sim.simulation.accounts import open_accounts, pooled_feedback
from metasearch_sim.simulation.background import wait_for
from metasearch_sim.simulation.day import Day, Shown
from metasearch_sim.simulation.event import Event
from metasearch_sim.simulation.log import Log
from metasearch_sim.simulation.measure import Measure


@dataclass(frozen=True)
class Spare:
    """How many numbers the broker keeps free, after the world's own, for queries and documents from outside it."""

    queries: int = 0
    documents: int = 0


class MetaSearchModel(mesa.Model):
    """One run of one arm of a scenario.

    Attributes:
        config: The resolved scenario. (`scenario` is Mesa's own name.)
        access: What `http` engines may reach. It comes from the caller, never from the scenario.
        log: The rows measured so far. `log.latest` has the last logged step's figures.
        day: The last step, in full.
    """

    def __init__(
        self, config: Scenario, replicate: int = 1, access: Access | None = None, spare: Spare | None = None
    ) -> None:
        self.draws = Draws.root(config.seed, replicate)
        super().__init__(rng=self.draws.key)
        self.config, self.replicate, self.access = config, replicate, access or Access()
        source = create("world", config.world)
        self.world: World = source.make(self.draws.stream("world"), replicate)
        self.events: list[Event] = [
            lookup("event", spec.kind)(spec, self, name) for name, spec in config.events.items() if spec.enabled
        ]
        added = {name: cohort for event in self.events for name, cohort in event.cohorts().items()}
        self.population = Population(self, config.users | added)
        self.log = Log(self.population.names)
        self.engines: list[EngineAgent] = self._agents_of("engine", config.engines)
        self.experts: list[ExpertAgent] = self._agents_of("expert", config.experts)
        self.visitors: list[Visitors] = []
        for event in self.events:
            event.prepare()
        accounts = open_accounts([self.population, *self.visitors], source.strangers, self.draws.stream("accounts"))
        self.broker = Broker(config.broker, self.engines, self._public_facts(accounts, spare or Spare()))
        self.configure(config.broker)
        self.measures: list[Measure] = [
            create("measure", spec, self) for spec in config.measures.values() if spec.enabled
        ]
        self.day: Day | None = None
        self._closed = False
        source.begin(self)

    def step(self) -> None:
        """Live one day. Everyone meets the state that it began with."""
        step, users = self.steps, self.population
        self._begin_day()

        searches = users.search(step)
        requests = [users.requests(searches), *(visitors.requests(step) for visitors in self.visitors)]
        ranking = self._gather_and_merge(Requests.join(requests))
        pages = [self.broker.pages(each, ranking) for each in requests]

        shown = Shown.judged(self.world, searches, ranking, pages[0])
        results = users.react(step, searches.users, pages[0].docs, shown.gains)
        extra_gains = users.recommended_gains(searches.users, pages[0].recommended)
        recommended = users.react(step, searches.users, pages[0].recommended, extra_gains, "recommended")
        reactions = [(results, recommended), *(v.react(step, p) for v, p in zip(self.visitors, pages[1:], strict=True))]
        feedback = pooled_feedback(ranking.pool, requests, pages, reactions)

        self.day = day = Day(
            **vars(shown),
            step=step,
            results=results,
            recommended=recommended,
            recommended_gains=extra_gains,
            feedback=feedback,
            cohorts=users.members(searches.users),
        )
        logged = step % self.config.log.every == 0 or step == self.config.steps
        for measure in self.measures:
            measure.observe(day, logged)

        self.broker.learn(feedback, self.experts)
        users.end_day(searches.users, shown.ndcg, [results, recommended])

        if logged:
            with self.log.step(step):
                for measure in self.measures:
                    measure.record(day, self.log)
        self.running = step < self.config.steps

    def probe(self, searches: Searches) -> Shown:
        """Return the pages that some searches would get now. Nothing learns from them, and nothing is logged."""
        requests = self.population.requests(searches)
        ranking = self._gather_and_merge(requests)
        return Shown.judged(self.world, searches, ranking, self.broker.pages(requests, ranking))

    def configure(self, settings: BrokerSettings) -> None:
        """Change the broker between steps. A control is shown the truth."""
        self.broker.configure(settings)
        for stage in self.broker.stages():
            if isinstance(stage, Control):
                stage.reveal(self)

    def stand_at(self, step: int) -> None:
        """Put the events of a day in force without living the days before it. From then on nothing learns."""
        while self.steps < step:
            self.steps += 1
            self._begin_day()
        self.broker.context.learning = False

    def close(self) -> None:
        """Log the totals of the run, and release what the model holds."""
        if self._closed:
            return
        self._closed = True
        for measure in self.measures:
            measure.finish(self.log)
        for engine in self.engines:
            wait_for(engine.close())
        getattr(mesa.Agent, "_ids", {}).pop(self, None)  # through this, Mesa 3.3 keeps every model alive

    def _begin_day(self) -> None:
        """Stop and start the events due today, and hand the broker the experts' wish-lists."""
        for event in reversed(self.events):
            if event.params.stop == self.steps:
                event.end()
        for event in self.events:
            if event.params.start == self.steps:
                event.begin()
        self.broker.context.wishes = self._wishes()

    def _gather_and_merge(self, requests: Requests) -> Ranking:
        return self.broker.rank(wait_for(self.broker.gather(self.steps, requests.queries)))

    def _wishes(self) -> WishLists:
        return WishLists.of({expert.name: expert.wish_list() for expert in self.experts})

    def _agents_of(self, family: str, tables: dict[str, Any]) -> list[Any]:
        return [lookup(family, spec.kind)(self, name, spec, number) for name, spec, number in numbered(tables)]

    def _public_facts(self, accounts: Ints, spare: Spare) -> Context:
        """Return all that the broker may know."""
        return Context(
            taxonomy=self.world.taxonomy,
            categories=np.pad(self.world.documents.categories.astype(np.int32), (0, spare.documents)),
            query_texts=[*self.world.queries.texts, *[""] * spare.queries],
            engines=[engine.name for engine in self.engines],
            accounts=len(accounts),
            draws=self.draws.stream("broker"),
            page=self.config.broker.page,
            wishes=self._wishes(),
            _unshuffled=accounts,
        )
