"""Navigation turned into feedback, from Yoda: what a user opened, how often, for how long and how soon."""

import numpy as np
from pydantic import Field

from metasearch_agents.core.compute import Bools, Floats, Ints, kernel
from metasearch_agents.core.parameters import Parameters, Share
from metasearch_agents.messages.lists import NO_DOC
from metasearch_agents.messages.pages import Signals

_DEVIATIONS = 3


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
        self._next = np.zeros(accounts, np.int32)
        self._docs = np.full((accounts, memory), NO_DOC, np.int32)
        self._seconds = np.zeros((accounts, memory), np.float32)
        self._turns = np.zeros((accounts, memory), np.uint16)

    def add(self, accounts: Ints, *blocks: Signals) -> None:
        """Remember the clicks on some pages. They are taken to be made block by block, from the top down."""
        memory = self._docs, self._seconds, self._turns, self._next, self.fresh
        shown, clicks, dwell = map(np.hstack, zip(*((b.docs, b.clicks, b.dwell) for b in blocks), strict=True))
        _remember(*memory, accounts, shown, clicks, dwell)

    def feedback(self, accounts: Ints, weights: Weights) -> tuple[Ints, Floats]:
        """Return B: each account's distinct documents and their b in [0, 1], padded with `NO_DOC` and 0.

        b is the weighted mean of a document's view time, its hits, and 1/n if it was at best the nth click on
        a page. Each of the three is capped at its mean plus three deviations over the account's documents,
        and divided by its largest capped value.
        """
        shares = np.array([weights.view_time, weights.hits, weights.order])
        order = np.argsort(self._docs[accounts], axis=1, kind="stable")
        return _feedback(self._docs, self._seconds, self._turns, accounts, order, shares / (shares.sum() or 1))


@kernel
def _remember(
    docs: Ints,
    seconds: Floats,
    turns: Ints,
    following: Ints,
    fresh: Ints,
    accounts: Ints,
    shown: Ints,
    clicks: Bools,
    dwell: Floats,
) -> None:
    for row, account in enumerate(accounts):
        turn = 0
        for place in range(shown.shape[1]):
            if clicks[row, place]:
                turn += 1
                slot = following[account]
                docs[account, slot], seconds[account, slot] = shown[row, place], dwell[row, place]
                turns[account, slot] = turn
                following[account] = slot + 1 if slot + 1 < docs.shape[1] else 0
        fresh[account] += turn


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
