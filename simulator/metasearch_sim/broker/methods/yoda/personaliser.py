"""Yoda's personaliser, which learns each user's confidence in each expert from what they open, and for how long.

Source: Chen and Shahabi, “Improving User Profiles for E-Commerce by Genetic Algorithms”.
"""

import numpy as np
from pydantic import Field

from metasearch_agents.core.compute import Floats, Ints, kernel, map_blocks
from metasearch_agents.core.parameters import Parameters, Share
from metasearch_agents.core.registry import register
from metasearch_agents.messages.lists import NO_DOC
from metasearch_agents.messages.pages import Feedback, Signals
from metasearch_sim.broker.methods.yoda.genetic import Evolution
from metasearch_sim.broker.methods.yoda.wish_list import WishList

_DEVIATIONS = 3

_CELLS_PER_BLOCK = 400_000


class Weights(Parameters):
    """How much each part of navigation counts. Only their ratios matter."""

    view_time: Share = Field(0.9, description="Weight of the time spent on an item.")
    hits: Share = Field(0.05, description="Weight of the number of visits to it.")
    order: Share = Field(0.05, description="Weight of being opened early on its page.")


class Navigation:
    """Each account's latest clicks.

    Attributes:
        fresh: How many clicks each account has made since its count was last set to 0.
    """

    def __init__(self, accounts: int, memory: int) -> None:
        self.fresh = np.zeros(accounts, np.int32)
        self._total = np.zeros(accounts, np.int64)
        self._docs = np.full((accounts, memory), NO_DOC, np.int32)
        self._seconds = np.zeros((accounts, memory), np.float32)
        self._turns = np.zeros((accounts, memory), np.uint16)

    def add(self, accounts: Ints, *blocks: Signals) -> None:
        """Remember the clicks on some pages. They are taken to be made block by block, from the top down."""
        docs, clicks, dwell = map(np.hstack, zip(*((b.docs, b.clicks, b.dwell) for b in blocks), strict=True))
        cells = np.flatnonzero(clicks)
        cells = cells[np.argsort(accounts[cells // clicks.shape[1]], kind="stable")]
        pages = cells // clicks.shape[1]
        owners = accounts[pages]
        slots = owners, (self._total[owners] + _places_in_runs(owners)) % self._docs.shape[1]
        self._docs[slots], self._seconds[slots] = docs.take(cells), dwell.take(cells)
        self._turns[slots] = _places_in_runs(pages) + 1
        for counts in (self._total, self.fresh):
            counts += np.bincount(owners, minlength=len(counts))

    def feedback(self, accounts: Ints, weights: Weights) -> tuple[Ints, Floats]:
        """Return B: each account's distinct documents and their b in [0, 1], padded with `NO_DOC` and 0.

        b is the weighted mean of a document's view time, its hits, and 1/n if it was at best the nth click on
        a page. Each of the three is capped at its mean plus three deviations over the account's documents,
        and divided by its largest capped value.
        """
        shares = np.array([weights.view_time, weights.hits, weights.order])
        order = np.argsort(self._docs[accounts], axis=1, kind="stable")
        return _feedback(self._docs, self._seconds, self._turns, accounts, order, shares / (shares.sum() or 1))


def _places_in_runs(values: Ints) -> Ints:
    """Return each value's place, from 0, in its run of equal values."""
    places = np.arange(len(values))
    return places - np.maximum.accumulate(places * (np.diff(values, prepend=-1) != 0))


@kernel
def _feedback(
    docs: Ints, seconds: Floats, turns: Ints, accounts: Ints, order: Ints, weights: Floats
) -> tuple[Ints, Floats]:
    items, b = np.full(order.shape, NO_DOC, np.int32), np.zeros(order.shape, np.float32)
    parts = np.empty((3, order.shape[1]))
    for i, account in enumerate(accounts):
        size = 0
        for slot in order[i]:
            if docs[account, slot] == NO_DOC:
                continue
            if size == 0 or items[i, size - 1] != docs[account, slot]:
                items[i, size] = docs[account, slot]
                parts[0, size] = parts[1, size] = parts[2, size] = 0
                size += 1
            parts[0, size - 1] += seconds[account, slot]
            parts[1, size - 1] += 1
            parts[2, size - 1] = max(parts[2, size - 1], 1 / turns[account, slot])
        for part in range(3 if size else 0):
            total, squares, largest = 0.0, 0.0, 0.0
            for j in range(size):
                value = parts[part, j]
                total, squares, largest = total + value, squares + value * value, max(largest, value)
            mean = total / size
            cap = min(largest, mean + _DEVIATIONS * np.sqrt(max(squares / size - mean * mean, 0.0)))
            for j in range(size if cap else 0):
                b[i, j] += weights[part] * min(parts[part, j] / cap, 1.0)
    return items, b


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
