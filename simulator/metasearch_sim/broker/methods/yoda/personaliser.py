"""Yoda's personaliser, which learns each user's confidence in each expert.

Source: Chen and Shahabi, “Improving User Profiles for E-Commerce by Genetic Algorithms”.
"""

import numpy as np
from pydantic import Field

from metasearch_agents.core.compute import Ints, map_blocks
from metasearch_agents.core.registry import register
from metasearch_agents.messages.pages import Feedback
from metasearch_sim.broker.methods.yoda.genetic import Evolution
from metasearch_sim.broker.methods.yoda.navigation import Navigation, Weights
from metasearch_sim.broker.methods.yoda.wish_list import WishList

_CELLS_PER_BLOCK = 400_000


@register("personaliser", "yoda")
class Yoda(WishList):
    """`wish-list`, with each user's confidence in each expert learned by a genetic algorithm.

    Once a user has made `after` new clicks, the algorithm looks overnight for the profile whose wish-list Q
    best fits their navigation B, by Cos(Q,B) + c·Avg(Q,B). A profile stays unless another is fitter.
    """

    class Params(WishList.Params):
        after: int = Field(20, ge=1, description="New clicks after which a user's profile is learned again.")
        memory: int = Field(64, ge=1, le=1000, description="A user's latest clicks that count as feedback.")
        navigation: Weights = Field(default_factory=Weights, description="How navigation becomes feedback.")
        c: float = Field(3.0, ge=0, le=1e6, description="Weight of Avg in the fitness.")
        population: int = Field(16, ge=2, le=1000, description="Profiles in a generation.")
        generations: int = Field(8, ge=0, le=10_000, description="Generations in each run.")
        mutations: int = Field(2, ge=0, le=500, description="Genes of each child that are drawn anew.")

    restarts_on = ("terms", "memory")

    def setup(self) -> None:
        super().setup()
        accounts = self.context.accounts
        self._navigation = Navigation(accounts, self.params.memory)
        self._profiles = np.zeros((accounts, len(self.context.wishes.experts) + 1), np.uint8)
        self._learned = np.zeros(accounts, bool)

    def profiles(self, accounts: Ints) -> Ints:
        profiles = self._profiles.take(accounts, axis=0)
        profiles[~self._learned.take(accounts)] = super().profiles(accounts[:1])
        return profiles

    def learn(self, feedback: Feedback) -> None:
        params, navigation = self.params, self._navigation
        if not self.context.wishes.experts:
            return
        navigation.add(feedback.accounts, feedback.results, feedback.recommended)
        due = np.flatnonzero(navigation.fresh >= params.after)
        if not len(due):
            return
        navigation.fresh[due] = 0
        evolution = Evolution(params.terms, params.population, params.generations, params.mutations)
        index, draws = self.index, self.context.by_account(self.context.draws.stream("yoda", feedback.step))

        def evolve(block: slice) -> None:
            docs, b = navigation.feedback(due[block], params.navigation)
            items = index.listed(docs)
            telling = items.any(axis=1)  # for the others, every profile has a fitness of 0
            if not telling.any():
                return
            accounts, items, b = due[block][telling], items[telling], b[telling]
            self._profiles[accounts] = evolution.best(
                lambda members: index.fitness(members, params.size, items, b, params.c),
                self.profiles(accounts),
                accounts,
                draws,
            )
            self._learned[accounts] = True

        cells = params.population * (params.size + self._profiles.shape[1])
        map_blocks(evolve, len(due), max(_CELLS_PER_BLOCK // cells, 1))
