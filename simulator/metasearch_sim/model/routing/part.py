"""What a routing is."""

import math
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from metasearch_agents.core.compute import Ints
from metasearch_agents.core.draws import Draws, pick
from metasearch_agents.core.errors import InputError, unknown
from metasearch_agents.core.parameters import Share
from metasearch_agents.core.registry import Component, Spec, lookup, refuse_uncalled
from metasearch_agents.experts.agent import ExpertAgent
from metasearch_agents.messages.pages import ALL
from metasearch_sim.fusion.merge import Stage


class Routing(Component):
    """Says which broker answers each search. Brokers are numbered in the order of the scenario's `[brokers]`.

    Attributes:
        randomised: Whether users keep the homes that chance gave them, so that a run is an online test.
        homes: Each user's broker, or `ALL`. They are first drawn by `shares`. A bot goes where some user does.
        view: The model, as a measure sees it.
    """

    randomised: ClassVar[bool] = False

    class Params(Spec):
        shares: dict[str, Share] = Field({}, description="Each broker's share of users at the start; left out, equal.")
        shared_logs: bool = Field(False, description="Every broker learns from every page, whoever made it.")
        portable_profiles: bool = Field(False, description="A user's interest tree goes with them when they move.")

        def check(self, scenario: Any) -> None:
            """Refuse shares that do not divide the users, and memories that would leak or be left behind."""
            for name, spec in () if self.shared_logs else scenario.experts.items():
                if spec.enabled and spec.count and lookup("expert", spec.kind).learn is not ExpertAgent.learn:
                    raise InputError(f"the expert '{name}' learns from every broker's pages. Set shared_logs = true.")
            for broker in scenario.brokers.values() if self.portable_profiles else ():
                for spec in broker.personalise.values():
                    if spec.enabled and lookup("personaliser", spec.kind).learn is not Stage.learn:
                        raise InputError(f"portable_profiles moves only interest trees, not what '{spec.kind}' learns.")
            for name in self.shares:
                if name not in scenario.brokers:
                    raise InputError(f"shares: {unknown('broker', name, scenario.brokers)}")
            if self.shares and (missing := [name for name in scenario.brokers if name not in self.shares]):
                raise InputError(f"shares: '{missing[0]}' has none. Give every broker a share, which may be 0.")
            if self.shares and not math.isclose(total := sum(self.shares.values()), 1, abs_tol=1e-3):
                raise InputError(f"shares: they add up to {total:g}, but must add up to 1.")

    def __init__(self, params: Any, model: Any) -> None:
        self.view, self.names = model.view, list(model.config.brokers)
        self.draws: Draws = model.draws.stream("routing")
        shares = np.array([params.shares.get(name, 1.0) for name in self.names])
        self.homes = pick(shares, self.draws.stream("home").uniform(model.population.keys))
        super().__init__(params, model)

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        refuse_uncalled(cls, ("setup", "assign", "mix", "update"))

    def assign(self, users: Ints, queries: Ints) -> Ints:
        """Return each search's broker, or `ALL` for a page that `mix` makes. It must change nothing."""
        return self.homes.take(users)

    def mix(self, users: Ints, queries: Ints, lists: Ints) -> tuple[Ints, Ints]:
        """Return (searches, places) twice: whose result each place holds, and its place in that broker's list.

        `lists` is (brokers, searches, places), padded with `NO_DOC`. To leave a place empty, point it at padding.
        """
        raise InputError(f"the routing '{self.params.kind}' gives a search to all brokers ({ALL}), so it needs mix().")

    def update(self, day: Any) -> None:
        """Change `homes` in place, first thing in the morning, given the `Day` before."""
