"""Yoda's genetic algorithm, run for many users at once. The paper's operators and rates are lost; these are ours."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from metasearch_agents.core.compute import Floats, Ints, kernel
from metasearch_agents.core.draws import Draws

_PAIRING = 6
"""Uniforms that make a child before it mutates: two tournaments of two, and two crossover points."""


@dataclass(frozen=True)
class Evolution:
    """Tournaments of two, two-point crossover, random resets, and one elite who passes on unchanged.

    Attributes:
        terms: A gene is a whole number below this.
        mutations: How many genes of each child are drawn anew.
    """

    terms: int
    population: int
    generations: int
    mutations: int

    def best(self, fitness: Callable[[Ints], Floats], known: Ints, users: Ints, draws: Draws) -> Ints:
        """Return each user's fittest chromosome. Their `known` one stays unless another beats it.

        Args:
            fitness: Scores (users, members, genes) chromosomes. A user's are scored
                population + generations × (population - 1) times.
            known: (users, genes) uint8. Each joins random others in its user's first generation.
            users: What each user's draws are keyed by.
            draws: The stream for this run.
        """
        count, children = len(known), self.population - 1
        members = np.concatenate([known[:, None], self._strangers(known.shape[1], users, draws)], axis=1)
        scores, everyone = fitness(members), np.arange(count)
        for generation in range(self.generations):
            chances = draws.stream(generation).uniform(users, children * (_PAIRING + self.mutations))
            young = _breed(members, scores, chances.reshape(count, children, -1), self.terms)
            elite = scores.argmax(axis=1)
            members[:, 0], scores[:, 0] = members[everyone, elite], scores[everyone, elite]
            members[:, 1:], scores[:, 1:] = young, fitness(young)
        return members[everyone, scores.argmax(axis=1)]

    def _strangers(self, genes: int, users: Ints, draws: Draws) -> Ints:
        """Return each user's random chromosomes, which run from about one gene above 0 to all of them.

        Only the most trusted experts reach a wish-list, so sparse chromosomes are what tries the others out.
        """
        count = self.population - 1
        density = genes ** (np.arange(1, count + 1) / count - 1)
        chances = draws.stream("first").uniform(users, count * genes).reshape(-1, count, genes)
        chances *= self.terms / density[:, None]
        return (chances * (chances < self.terms)).astype(np.uint8)


@kernel
def _winner(scores: Floats, user: int, first: float, second: float) -> int:
    one, other = int(first * scores.shape[1]), int(second * scores.shape[1])
    return one if scores[user, one] >= scores[user, other] else other


@kernel
def _breed(members: Ints, scores: Floats, chances: Floats, terms: int) -> Ints:
    genes = members.shape[2]
    young = np.empty((len(members), chances.shape[1], genes), np.uint8)
    for user in range(len(members)):
        for child in range(chances.shape[1]):
            u = chances[user, child]
            mother, father = _winner(scores, user, u[0], u[1]), _winner(scores, user, u[2], u[3])
            for gene in range(genes):
                young[user, child, gene] = members[user, mother, gene]
            for gene in range(int(min(u[4], u[5]) * (genes + 1)), int(max(u[4], u[5]) * (genes + 1))):
                young[user, child, gene] = members[user, father, gene]
            for mutation in range(_PAIRING, len(u)):
                place = u[mutation] * genes  # the whole part says which gene, and the rest its new term
                young[user, child, int(place)] = int((place - int(place)) * terms)
    return young
