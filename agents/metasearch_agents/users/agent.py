"""A user as a Mesa agent: a view of one row of the population's arrays."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import networkx as nx
import numpy as np
from mesa.agent import AgentSet

from metasearch_agents.core.compute import Floats
from metasearch_agents.core.errors import InputError
from metasearch_agents.core.registry import Spec, refuse_uncalled, register
from metasearch_agents.users.cohort import Cohort
from metasearch_agents.world.agent import ScenarioAgent

if TYPE_CHECKING:
    from metasearch_agents.users.population import Population

HOOKS = ("setup", "choose_intent", "click", "end_of_day", "step", "advance")


@dataclass(frozen=True)
class Result:
    """One result on a page, as the `click` hook sees it."""

    rank: int
    doc: str
    category: str
    gain: float
    appeal: float
    clicked: bool
    """Whether the cohort's click model would click it."""


def _cell(array: str, doc: str, writable: bool = True) -> Any:
    """Return a property of the user's element in one of the population's arrays."""

    def read(user: "UserAgent") -> Any:
        return getattr(user.population, array)[user.index].item()

    def write(user: "UserAgent", value: float) -> None:
        if not 0 <= value <= 1:
            raise InputError(f"a user's {array} must lie between 0 and 1, but is {value}.")
        getattr(user.population, array)[user.index] = value

    return property(read, write if writable else None, doc=doc)


class _State:
    """The user's row of an array that a dynamics part keeps. In a model without that array it is a plain attribute."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __get__(self, user: "UserAgent | None", owner: type) -> Any:
        if user is not None and self.name in user.population.user_state:
            return user.population.user_state[self.name][user.index]
        if user is not None and self.name in vars(user):
            return vars(user)[self.name]
        raise AttributeError(f"users have no '{self.name}' in this model")

    def __set__(self, user: "UserAgent", value: Any) -> None:
        if hasattr(user, "population") and self.name in user.population.user_state:
            user.population.user_state[self.name][user.index] = value
        else:
            user.__dict__[self.name] = value


def show_state(name: str) -> None:
    """Make `user.name` read and write the user's row of `user_state[name]`. Unlike `__setattr__`, it slows nothing."""
    setattr(UserAgent, name, _State(name))


@register("behaviour", "standard")
class UserAgent(ScenarioAgent):
    """Searches by their interests, and clicks by their cohort's click model.

    Steps run on whole arrays. A subclass may override `setup`, `choose_intent`, `click`, `end_of_day` and Mesa's
    `step`; only those hooks, for its cohort, then run in Python. Overriding anything else is refused.
    """

    Params: ClassVar[type[Spec]] = Spec

    activity = _cell("activity", "Chance of a session on a given day.")
    stray = _cell("stray", "Chance that a search is about any category.")
    drift = _cell("drift", "How far a day's reading moves true interests.")
    anchor = _cell("anchor", "How far true interests return each day to those of the first.")
    boredom = _cell("boredom", "How much a day's reading of a category puts the user off it.")
    recovery = _cell("recovery", "Share of that boredom that wears off each day.")
    leave = _cell("leave", "Chance of leaving after a worthless first page.")
    churn = _cell("churn", "Chance of leaving after any session.")
    comeback = _cell("comeback", "Chance each day of coming back, once the user has left.")
    removed = _cell("gone", "Whether the user has left for good, or has yet to arrive.", writable=False)
    ndcg = _cell("ndcg", "nDCG@10 of the first page of the last session; NaN before the first.", writable=False)
    searches = _cell("searches", "How many searches the user has made.", writable=False)

    def __init__(self, model: Any, population: "Population", index: int) -> None:
        self.population, self.index = population, index
        super().__init__(model)

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        reserved = {name for name in dir(UserAgent) if hasattr(UserAgent, name)}  # which leaves out any `_State`
        refuse_uncalled(cls, HOOKS, reserved - {"Params", "remove"})

    def setup(self) -> None:
        """Create this user's state, once the rest of the model is built."""

    def choose_intent(self, intent: str) -> str:
        """Return the category to search for today, given the one drawn from the user's interests."""
        return intent

    def click(self, page: list[Result]) -> Iterable[Result]:
        """Return the results to click, on a page or in its recommended block."""
        return [result for result in page if result.clicked]

    def end_of_day(self) -> None:
        """Act once the day's learning and drift are done, whether or not the user searched."""

    @property
    def cohort(self) -> str:
        """The name of the user's cohort."""
        return self.population.names[self.population.cohort_of[self.index]]

    @property
    def query(self) -> str | None:
        """The user's latest query, before any rewording; in `click`, that of the page. None before the first."""
        world, need = self.population.world, self.population.latest_need[self.index]
        return None if need < 0 else world.queries.texts[world.needs.queries[need]]

    @property
    def friends(self) -> AgentSet:
        """The user's friends in the `[network]`, apart from any who were removed."""
        users = self.population
        if users.friends is None:
            raise InputError('users have friends only in a network. Add one, as with network.kind = "small-world".')
        own = users.friends.indices[users.friends.indptr[self.index] : users.friends.indptr[self.index + 1]]
        return AgentSet([users.agents[each] for each in own[~users.gone[own]]], random=self.random)

    @property
    def params(self) -> Any:
        """The parameters of the cohort's behaviour."""
        return self.population.cohorts[self.cohort].behaviour

    @property
    def interests(self) -> Floats:
        """True shares by category, in the order of `model.world.taxonomy.names`.

        This is a live view: writes reach the population, and a record of it needs `.copy()`. Assign an array,
        or a dict of shares by name; either is scaled to sum to 1.
        """
        return self.population.interests[self.index]

    @interests.setter
    def interests(self, shares: Floats | dict[str, float]) -> None:
        world = self.population.world
        values = world.taxonomy.spread(shares, world.askable) if isinstance(shares, dict) else np.asarray(shares)
        if not ((values >= 0).all() and 0 < values.sum() < np.inf):
            raise InputError("interests must not be negative, and at least one must be above 0.")
        self.population.interests[self.index] = values / values.sum()

    def interest_tree(self, learned: bool = False) -> nx.DiGraph:
        """Return the taxonomy with a `weight` on every node.

        The weight is the true share of the node's branch or, if `learned`, the broker's decayed count of visits.
        Under a personaliser with a picture of its own, such as `intent`, it is the branch's share in that picture.
        """
        taxonomy, shares = self.population.world.taxonomy, self.interests
        if learned:
            broker, accounts = self.model.brokers.of_user(self.index), self.population.accounts[[self.index]]
            if not broker.profiler:
                return taxonomy.weighted(broker.context.trees.weights(accounts[0], self.model.steps))
            (shares,) = broker.learned_shares(accounts)
        weights = shares @ taxonomy.paths
        weights[0] = shares.sum()
        return taxonomy.weighted(weights)

    def remove(self) -> None:
        """Leave for good. The user searches no more, but the pages that they would get are still scored."""
        self.population.away[self.index] = self.population.gone[self.index] = True
        super(ScenarioAgent, self).remove()

    def _settings(self) -> tuple[str, ...]:
        return *Cohort.model_fields, *self.population.user_state
