"""The Mesa model. One step is one day."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import networkx as nx
import numpy as np

from metasearch_agents.adversaries.botnet import Botnet
from metasearch_agents.core.compute import BLOCK, Ints, map_threads
from metasearch_agents.core.draws import Draws
from metasearch_agents.core.errors import InputError
from metasearch_agents.core.registry import create, lookup, resolve
from metasearch_agents.engines.agent import EngineAgent
from metasearch_agents.experts.agent import NO_WISHES, ExpertAgent
from metasearch_agents.messages.lists import Lists
from metasearch_agents.messages.pages import Requests
from metasearch_agents.messages.wishes import WishLists
from metasearch_agents.messages.wordings import Wordings
from metasearch_agents.publishers.market import Market
from metasearch_agents.users.browsing import plan_searches
from metasearch_agents.users.dynamics.part import USUAL, Experience
from metasearch_agents.users.population import Population
from metasearch_agents.users.sessions import Searches
from metasearch_agents.world.world import HOW_TO_CHANGE, World
from metasearch_sim.broker.broker import Broker
from metasearch_sim.broker.context import Context
from metasearch_sim.broker.gather import finish
from metasearch_sim.broker.settings import BrokerSettings
from metasearch_sim.broker.stages import Control, Ranking
from metasearch_sim.fusion.weights import with_copies
from metasearch_sim.model.access import Access
from metasearch_sim.model.accounts import mixed_pages, open_accounts, users_followed
from metasearch_sim.model.background import wait_for
from metasearch_sim.model.brokers import Brokers, RoutedBrokers
from metasearch_sim.model.day import Browsed, Day, Shown
from metasearch_sim.model.event import Event
from metasearch_sim.model.events.set_broker import reconfigured
from metasearch_sim.model.log import Log
from metasearch_sim.model.measure import Measure
from metasearch_sim.model.mesa_model import MesaModel, StepsCollector
from metasearch_sim.model.public import add_vectors, public_categories, refile
from metasearch_sim.model.scenario.schema import Scenario, numbered
from metasearch_sim.model.view import ModelView


@dataclass(frozen=True)
class Spare:
    """How many numbers the broker keeps free, after the world's own, for queries and documents from outside it."""

    queries: int = 0
    documents: int = 0


class MetaSearchModel(MesaModel):
    """One run of one arm of a scenario.

    Attributes:
        config: The resolved scenario. (`scenario` is Mesa's own name.)
        access: What `http` engines may reach. It comes from the caller, never from the scenario.
        log: The rows measured so far. `log.latest` has the last logged step's figures.
        view: What events and measures see of it.
        brokers: The brokers by name, with their `routing`.
        day: The last step, in full. It is None from when users search until they have browsed.
    """

    def __init__(
        self, config: Scenario, replicate: int = 1, access: Access | None = None, spare: Spare | None = None
    ) -> None:
        spare = spare or Spare()
        self.draws = Draws.root(config.seed, replicate)
        super().__init__(rng=self.draws.key)
        self.config, self.replicate, self.access = config, replicate, access or Access()
        source = create("world", config.world)
        self.world_seed = config.seed if self.access.world_seed is None else self.access.world_seed
        self.world: World = source.make(Draws.root(self.world_seed, replicate).stream("world"), replicate)
        self.wordings = Wordings(self.world.queries.texts, self.draws.stream("wordings"))
        self.view = ModelView(self)
        self._originals: dict[str, str] = {}
        self.events: list[Event] = [
            lookup("event", spec.kind)(spec, self, name) for name, spec in config.events.items() if spec.enabled
        ]
        added = {name: cohort for event in self.events for name, cohort in event.cohorts().items()}
        self._first_user_id = self._take_ids(config.user_count + sum(cohort.count for cohort in added.values()))
        self.population = Population(self, config.users | added)
        if config.network and config.network.enabled:
            draws = self.draws.stream("network")
            self.population.friends = config.network.adjacency(config.user_count, len(self.population), draws)
        for name, spec in ({name: resolve("dynamics", name) for name in USUAL} | config.all_dynamics).items():
            if spec.enabled:
                self.population.dynamics.append(lookup("dynamics", spec.kind)(spec, self, name))
        self.log = Log(self.population.names)
        self.engines: list[EngineAgent] = self._agents_of("engine", config.engines)
        self.experts: list[ExpertAgent] = self._agents_of("expert", config.experts)
        self.visitors: list[Botnet] = []
        publishers = {name: spec for name, spec in config.publishers.items() if spec.enabled and spec.count}
        self.market = Market(self, publishers) if publishers else None
        for event in self.events:
            _act(event, event.prepare)
        groups: list[Population | Botnet] = [self.population, *self.visitors]
        keys = open_accounts(groups, len(source.log_users), config.mask_accounts, self.draws.stream("accounts"))
        context = self._public_facts(keys, spare)
        for settings in config.all_brokers.values():
            add_vectors(context, self.world, settings, self.draws)
        if self.market:
            context.owners = np.pad(self.market.owners, (0, spare.documents), constant_values=-1)
        self.brokers = self._brokers_of(context)
        for name, settings in config.all_brokers.items():
            self.configure(settings, name)
        self.measures: list[Measure] = [
            create("measure", spec, self) for spec in config.measures.values() if spec.enabled
        ]
        self.day: Day | None = None
        self._closed, self.built = False, True
        self.datacollector = StepsCollector()
        self._set_up_users()
        source.begin(self)

    def step(self) -> None:
        """Live one day. Everyone meets the state that it began with."""
        self._begin_day()
        self.day = None  # so that two days are never in memory
        searches, requests = self._choose_searches()
        lists = self._ask_engines(Requests.join(requests))
        ranking = self.brokers.rank(lists)
        self.day = self._browse(searches, requests, ranking)
        self._learn_and_change(self.day)
        self._log(self.day)

    @property
    def broker(self) -> Broker:
        """The only broker. With several, it is an InputError."""
        return self.brokers.only()

    @cached_property
    def network(self) -> nx.Graph:
        """The friendships, as a frozen graph of the users' indices. Without a `[network]` it has no edges."""
        if self.population.friends is None:
            return nx.freeze(nx.empty_graph(len(self.population)))
        return nx.freeze(nx.from_scipy_sparse_array(self.population.friends))

    def probe(self, searches: Searches) -> Shown:
        """Return the pages that some searches would get now. Nothing learns from them, and nothing is logged."""
        requests = self.population.requests(searches, self.brokers.settings.page)
        ranking = self.brokers.rank(self._ask_engines(requests))
        return Shown.judged(self.population, searches, ranking, self.brokers.pages(requests, ranking))

    def configure(self, settings: BrokerSettings | Mapping[str, Any], name: str | None = None) -> None:
        """Change the only or the named broker's settings between steps, and show the truth to any control.

        The settings may be dotted keys, as in `{"broker.merge": "borda"}` or `{"brokers.entrant.depth": 20}`.
        """
        if isinstance(settings, Mapping):
            if name is not None:
                raise InputError(f"with dotted keys, name the broker in them: brokers.{name}.KEY.")
            self.config, changed = reconfigured(self.config, settings, self.steps)
            for each, own in changed.items():
                self.configure(own, each)
            return
        broker = self.broker if name is None else self.brokers[name]
        add_vectors(broker.context, self.world, settings, self.draws)
        broker.configure(with_copies(settings, self._originals))
        for stage in broker.stages():
            if isinstance(stage, Control):
                stage.reveal(self)

    def weigh_as(self, originals: dict[str, str]) -> None:
        """Give each engine that is a key of `originals` the merge's weight for the engine that it maps to."""
        self._originals |= originals
        for name, broker in self.brokers.items():
            for stage in broker.merge.walk():  # in place, so that a merge keeps what it learned over its base
                stage.params = with_copies(stage.params, originals)
            self.configure(broker.settings, name)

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

    def _begin_day(self) -> None:
        """Let users change brokers; stop, start and step the events due today; and hand out the wish-lists."""
        if self.day:
            self.brokers.reroute(self.day)
        for event in reversed(self.events):
            if event.params.stop == self.steps:
                _act(event, event.end)
        for event in self.events:
            if event.params.start == self.steps:
                _act(event, event.begin)
        for event in self.events:
            if event.params.holds(self.steps):
                _act(event, event.step)
        wishes = self._wishes()
        for broker in self.brokers.values():
            broker.context.wishes = wishes

    def _choose_searches(self) -> tuple[Searches, list[Requests]]:
        """Return the users' planned searches, and the requests of each group: the users, and then any visitors."""
        searches = plan_searches(self.population, self.steps)
        own = self.population.requests(searches, self.brokers.settings.page)
        return searches, [own, *(group.requests(self.steps) for group in self.visitors)]

    def _ask_engines(self, requests: Requests) -> list[Lists]:
        if any(engine.waits for engine in self.engines):
            return wait_for(self.brokers.gather(self.steps, requests))
        threaded = len(requests) > BLOCK and all(each.only_reads(self.brokers.settings.depth) for each in self.engines)
        return finish(self.brokers.gather(self.steps, requests, map_threads if threaded else map))

    def _browse(self, searches: Searches, requests: list[Requests], ranking: Ranking) -> Day:
        """Return what each group did with its pages. Measures observe it before anything has learned from it."""
        users, visits = self.population, []

        def show(rows: Ints | slice) -> Shown:
            own, *others = mixed_pages(self.brokers, [requests[0][rows], *requests[1:]], ranking)
            for group, asked, shown in zip(self.visitors, requests[1:], others, strict=True):
                visits.append(group.react(self.steps, asked, shown))
            return Shown.judged(users, searches[rows], ranking, own)

        # Rounds would let a broker tell users from visitors, and would change the order of the calls of hooks.
        at_once = bool(self.visitors) or any(users.overriding("click"))
        day = Day.of(users, self.steps, *Browsed.in_rounds(users, self.steps, searches, show, at_once), visits)
        for measure in self.measures:
            measure.observe(day, self._logged)
        return day

    def _learn_and_change(self, day: Day) -> None:
        """Let the broker and the experts learn, the users change, agents step, and the publishers act."""
        self.brokers.learn(day, [expert for expert in self.experts if not expert.removed])
        today = Experience(day.step, self.world, day.searches, day.results, day.recommended)
        self.population.end_day(today, day.ndcg, day.finds)
        self._step_agents()
        if self.market:
            self.market.observe(day.feedback, day.ranking.pool.lists.queries, self.brokers.public_pages(day))
            refile(self.brokers.public, self.world, self.market.act(day.step), self.draws)

    def _log(self, day: Day) -> None:
        if self._logged:
            with self.log.step(day.step):
                for measure in self.measures:
                    measure.record(day, self.log)
        self.running &= day.step < self.config.steps
        if self.datacollector is not None:
            self.datacollector.collect(self)

    @property
    def _logged(self) -> bool:
        return self.steps % self.config.log.every == 0 or self.steps == self.config.steps

    def _wishes(self) -> WishLists:
        return WishLists.of(
            {expert.name: NO_WISHES if expert.removed else expert.wish_list() for expert in self.experts}
        )

    def _agents_of(self, family: str, tables: dict[str, Any]) -> list[Any]:
        return [lookup(family, spec.kind)(self, name, spec, number) for name, spec, number in numbered(tables)]

    def _brokers_of(self, context: Context) -> Brokers:
        """Return the scenario's brokers. Several share the public facts of `context`, and no memory."""
        if not self.config.brokers or self.config.routing is None:
            return Brokers(broker=Broker(self.config.broker, self.engines, context))
        brokers = {
            name: Broker(own, self.engines, context.for_another(name)) for name, own in self.config.brokers.items()
        }
        followed = users_followed(self.population, context.accounts, self.draws.stream("followed"))
        return RoutedBrokers(brokers, create("routing", self.config.routing, self), followed)

    def _public_facts(self, account_keys: Ints, spare: Spare) -> Context:
        """Return all that the broker may know."""
        varied = not spare.queries and any(each.fresh or each.reword for each in self.population.cohorts.values())
        settings = next(iter(self.config.all_brokers.values()))
        categories = public_categories(self.world, settings, self.draws.stream("guesses"))
        categories = np.pad(categories, (0, spare.documents))
        return Context(
            taxonomy=self.world.taxonomy,
            categories=categories,
            query_texts=self.wordings if varied else [*self.world.queries.texts, *[""] * spare.queries],
            engines=[engine.name for engine in self.engines],
            accounts=len(account_keys),
            draws=self.draws.stream("broker"),
            page=settings.page,
            wishes=self._wishes(),
            account_keys=account_keys,
            once=self.wordings.once if varied else -1,
        )


def _act(event: Event, hook: Callable[[], None]) -> None:
    """Call an event's hook. If it writes into one of the world's arrays, say how the world is changed."""
    try:
        hook()
    except ValueError as error:
        if "read-only" not in str(error):
            raise
        raise InputError(f"events.{event.name}: {error}. {HOW_TO_CHANGE}") from error
