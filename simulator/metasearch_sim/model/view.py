"""What events and measures see of the model."""

from operator import attrgetter
from typing import TYPE_CHECKING, Any

import numpy as np

from metasearch_agents.core.compute import Ints
from metasearch_agents.core.pairs import PairTable
from metasearch_agents.engines.agent import EngineAgent
from metasearch_agents.experts.agent import ExpertAgent
from metasearch_agents.publishers.market import Market
from metasearch_agents.users.population import Population
from metasearch_agents.users.sessions import Searches
from metasearch_agents.world.world import World
from metasearch_sim.broker.broker import Broker
from metasearch_sim.broker.profiles import InterestTrees
from metasearch_sim.model.brokers import Brokers
from metasearch_sim.model.day import Shown
from metasearch_sim.model.scenario.schema import Scenario

if TYPE_CHECKING:
    from metasearch_sim.model.model import MetaSearchModel


def _of_model(path: str, doc: str) -> Any:
    """Return a read-only property that gives an attribute of the model."""
    return property(attrgetter(f"_model.{path}"), doc=doc)


class ModelView:
    """The truth, the agents and what the broker has learned, each by one name. None of them can be replaced."""

    __slots__ = ("_model",)

    config: Scenario = _of_model("config", "The resolved scenario.")
    steps: int = _of_model("steps", "Today's number, from 1.")
    world: World = _of_model("world", "The documents, the queries and the true gains.")
    population: Population = _of_model("population", "The honest users.")
    user_state: dict[str, np.ndarray] = _of_model("population.user_state", "What dynamics keep for each user.")
    document_state: dict[str, np.ndarray] = _of_model("population.document_state", "And for each document.")
    engines: list[EngineAgent] = _of_model("engines", "The engines, with those that an event has yet to bring in.")
    experts: list[ExpertAgent] = _of_model("experts", "The experts, likewise.")
    market: Market | None = _of_model("market", "The publishers, if there are any.")
    events: list[Any] = _of_model("events", "The scenario's events.")
    brokers: Brokers = _of_model("brokers", "The brokers by name. With several, the next three are InputErrors.")
    broker: Broker = _of_model("broker", "The only broker, with its settings and its stages.")
    trees: InterestTrees = _of_model("broker.context.trees", "The interests that the broker has learned, by account.")
    clicks: PairTable = _of_model("broker.context.clicks", "The broker's count of clicks, by query and document.")

    def __init__(self, model: "MetaSearchModel") -> None:
        self._model = model

    def learned_shares(self, users: Ints) -> Any:
        """Return (users, categories): the shares of interest that their brokers believe these users have."""
        return self.brokers.learned_shares(users, self.population.accounts[users])

    def probe(self, searches: Searches) -> Shown:
        """Return the pages that some searches would get now. Nothing learns from them, and nothing is logged."""
        return self._model.probe(searches)
