"""What events and measures see of the model."""

from typing import TYPE_CHECKING, Any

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
from metasearch_sim.scenario.schema import Scenario
from metasearch_sim.simulation.day import Shown

if TYPE_CHECKING:
    from metasearch_sim.simulation.model import MetaSearchModel


class ModelView:
    """The truth, the agents and what the broker has learned, each by one name. None of them can be replaced."""

    __slots__ = ("_model",)

    def __init__(self, model: "MetaSearchModel") -> None:
        self._model = model

    @property
    def config(self) -> Scenario:
        """The resolved scenario."""
        return self._model.config

    @property
    def steps(self) -> int:
        """Today's number, from 1."""
        return self._model.steps

    @property
    def world(self) -> World:
        """The documents, the queries and the true gains."""
        return self._model.world

    @property
    def population(self) -> Population:
        """The honest users."""
        return self._model.population

    @property
    def engines(self) -> list[EngineAgent]:
        """The engines, those that an event has yet to bring in included."""
        return self._model.engines

    @property
    def experts(self) -> list[ExpertAgent]:
        """The experts, likewise."""
        return self._model.experts

    @property
    def market(self) -> Market | None:
        """The publishers, if there are any."""
        return self._model.market

    @property
    def events(self) -> list[Any]:
        """The scenario's events."""
        return self._model.events

    @property
    def broker(self) -> Broker:
        """The broker, with its settings and its stages."""
        return self._model.broker

    @property
    def trees(self) -> InterestTrees:
        """The interests that the broker has learned, by account."""
        return self.broker.context.trees

    @property
    def clicks(self) -> PairTable:
        """The broker's count of clicks, by query and document."""
        return self.broker.context.clicks

    def learned_shares(self, users: Ints) -> Any:
        """Return (users, categories): the shares of interest that the broker believes these users have."""
        return self.trees.shares(self.population.accounts[users])

    def probe(self, searches: Searches) -> Shown:
        """Return the pages that some searches would get now. Nothing learns from them, and nothing is logged."""
        return self._model.probe(searches)
