"""What users met and did in a day, as their dynamics see it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from metasearch_agents.core.compute import Floats, Ints
from metasearch_agents.messages.lists import NO_DOC
from metasearch_agents.messages.pages import Signals
from metasearch_agents.users.sessions import Searches
from metasearch_agents.world.world import World


@dataclass(frozen=True)
class DailyShares:
    """A sparse (users, categories) table, in which each user's entries sum to 1. A cell may come more than once."""

    users: Ints
    categories: Ints
    shares: Floats

    def add_to(self, table: Floats, weights: Floats) -> None:
        """Add each user's shares, times that user's weight, to a (users, categories) table."""
        cells = self.users.astype(np.int64) * table.shape[1] + self.categories
        np.add.at(table.reshape(-1), cells, (weights[self.users] * self.shares).astype(np.float32))


@dataclass(frozen=True)
class Experience:
    """The searches that were made on one step, with a row of `results` and of `recommended` for each."""

    step: int
    world: World
    searches: Searches
    results: Signals
    recommended: Signals

    @cached_property
    def clicks(self) -> tuple[Ints, Ints, Floats]:
        """The user, the document and the dwell of every click."""
        blocks = [
            (self.searches.users.take(own.clicked[0]), own.clicked_docs, own.dwell.take(own.click_cells))
            for own in (self.results, self.recommended)
        ]
        users, docs, dwell = map(np.concatenate, zip(*blocks, strict=True))
        return users, docs, dwell

    @cached_property
    def consumed(self) -> DailyShares:
        """Each category's share of a user's dwell."""
        return self._shares(*self.clicks)

    @cached_property
    def exposure(self) -> DailyShares:
        """Each category's share of what a user was shown, where a result at rank r counts 1/log2(r + 1)."""
        blocks = []
        for docs, paged in ((self.results.docs, True), (self.recommended.docs, False)):
            rows, places = np.nonzero(docs != NO_DOC)
            ranks = places + 1 + self.searches.pages[rows] * np.int64(paged * docs.shape[1])
            blocks.append((self.searches.users[rows], docs[rows, places], 1 / np.log2(ranks + 1)))
        return self._shares(*map(np.concatenate, zip(*blocks, strict=True)))

    def _shares(self, users: Ints, docs: Ints, amounts: Floats) -> DailyShares:
        """Return shares of the amounts, without the categories that have no queries and so cannot be interests."""
        categories = self.world.documents.categories[docs]
        kept = self.world.askable[categories]
        users, amounts = users[kept], amounts[kept]
        return DailyShares(users, categories[kept], amounts / np.bincount(users, amounts)[users])
