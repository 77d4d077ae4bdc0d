"""Yoda's printed experiment: does the genetic algorithm recover a wish-list from noisy feedback?

`findings_papers.py` writes its table.

Each user has a true profile, which gives a true top 100 of 5,000 items. Their feedback is that list, with a share
of it replaced by other items of random value. Accuracy is the share of the true list that the learned one holds.
"""

from dataclasses import dataclass

import numpy as np

from metasearch_agents.core.draws import Draws
from metasearch_agents.messages.wishes import WishLists
from metasearch_sim.broker.methods.yoda.genetic import Evolution
from metasearch_sim.broker.methods.yoda.wish_index import WishIndex

ITEMS, EXPERTS, LENGTH, TERMS, TOP, C = 5_000, 50, 100, 8, 100, 3.0
POPULATION, MUTATIONS = 30, 2
NOISE = (0, 0.2, 0.4, 0.6, 0.8)


@dataclass
class Problem:
    """The experts' lists, and each user's true list and feedback."""

    index: WishIndex
    true: np.ndarray
    docs: np.ndarray
    b: np.ndarray

    @classmethod
    def draw(cls, users, noise, seed=1):
        rng = np.random.default_rng(seed)
        lists = {str(e): (rng.choice(ITEMS, LENGTH, replace=False), rng.random(LENGTH)) for e in range(EXPERTS)}
        index = WishIndex(WishLists.of(lists), ITEMS, TERMS)
        true, b, _ = index.top(rng.integers(TERMS, size=(users, EXPERTS + 1), dtype=np.uint8), TOP)
        docs, wrong = true.copy(), round(noise * TOP)
        for user in range(users):
            places = rng.choice(TOP, wrong, replace=False)
            docs[user, places] = rng.choice(np.setdiff1d(np.arange(ITEMS), true[user]), wrong, replace=False)
            b[user, places] = rng.random(wrong)
        return cls(index, true, docs, b)

    def fitness(self, members):
        return self.index.fitness(members, TOP, self.index.listed(self.docs), self.b, C)

    def evolved(self, generations):
        """Return the profiles that the genetic algorithm finds, starting from no confidence in anyone."""
        users = np.arange(len(self.true))
        known = np.zeros((len(users), EXPERTS + 1), np.uint8)
        return Evolution(TERMS, POPULATION, generations, MUTATIONS).best(self.fitness, known, users, Draws.root(1))

    def guessed(self, generations):
        """Return the best of as many random profiles as `evolved` scores, drawn as the true ones were."""
        shape = len(self.true), POPULATION + generations * (POPULATION - 1), EXPERTS + 1
        members = np.random.default_rng(0).integers(TERMS, size=shape, dtype=np.uint8)
        return members[np.arange(len(members)), self.fitness(members).argmax(axis=1)]

    def accuracy(self, profiles):
        learned, _, _ = self.index.top(profiles, TOP)
        return np.array([np.isin(true, own).mean() for true, own in zip(self.true, learned, strict=True)])
