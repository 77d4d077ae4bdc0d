"""The interests that the broker has learned: one weighted tree of categories per account (P-Search)."""

import numpy as np

from metasearch_agents.core.compute import Floats, Ints, kernel, map_blocks
from metasearch_agents.core.taxonomy import Taxonomy

HALF_LIFE = 6.0
TREES = "interest-tree"
"""Whose the learned shares are, in a table with no `learned_by`."""
_VISITS_PER_BLOCK = 16_384


class InterestTrees:
    """A visit adds 1 to every node on its category's path, and weights halve every `half_life` days.

    All of a tree's weights decay at one rate, so a tree is stored as of its owner's last visit, and anything
    that reads it only as proportions needs no decay.

    Attributes:
        stored: (accounts, categories) node weights as of each account's last visit. The root holds the total.
        filled: Which categories have documents of their own.
    """

    def __init__(self, taxonomy: Taxonomy, categories: Ints, accounts: int) -> None:
        self.taxonomy = taxonomy
        self.half_life = HALF_LIFE
        self.stored = np.zeros((accounts, len(taxonomy)), np.float32)
        self.filled = np.bincount(categories, minlength=len(taxonomy)) > 0
        self._last_visit = np.zeros(accounts, np.int32)
        self._under_filled = np.flatnonzero(self.filled[taxonomy.parent] & (taxonomy.parent >= 0))

    def visit(self, step: int, accounts: Ints, categories: Ints) -> None:
        """Record one visit for each pair of an account and a category."""
        if (accounts[1:] < accounts[:-1]).any():
            order = np.argsort(accounts, kind="stable")
            accounts, categories = accounts[order], categories[order]
        accounts, categories = accounts.astype(np.int32), categories.astype(np.int32)

        def visit_block(block: slice) -> None:
            # Blocks are moved to start where an account does, so that no two threads share a tree.
            start, stop = (
                np.searchsorted(accounts, accounts[edge]) if edge < len(accounts) else edge
                for edge in (block.start, block.stop)
            )
            visits = accounts[start:stop], categories[start:stop]
            _visit(self.stored, self._last_visit, self.taxonomy.parent, *visits, step, float(self.half_life))

        map_blocks(visit_block, len(accounts), _VISITS_PER_BLOCK)

    def adopt(self, other: "InterestTrees", accounts: Ints) -> None:
        """Replace some accounts' trees with those that another broker has learned."""
        self.stored[accounts], self._last_visit[accounts] = other.stored[accounts], other._last_visit[accounts]

    def weights(self, account: int, step: int) -> Floats:
        """Return one account's node weights as read on a given day."""
        return self.stored[account] * 2 ** (-(step - int(self._last_visit[account])) / self.half_life)

    def shares(self, accounts: Ints) -> Floats:
        """Return (accounts, categories): the share of each account's visits that went to each category itself.

        An empty tree is uniform over the categories that have documents.
        """
        filled = self.filled.astype(np.float32)
        return _shares(self.stored, accounts.astype(np.int32), filled, self.taxonomy.parent, self._under_filled)


@kernel
def _visit(
    stored: Floats, last_visit: Ints, parent: Ints, accounts: Ints, categories: Ints, step: int, half_life: float
) -> None:
    overnight = np.float32(2.0 ** (-1 / half_life))
    tiny = np.float32(1e-30)  # subnormal numbers are very slow
    for i, account in enumerate(accounts):
        days = step - last_visit[account]
        if days:
            decay = overnight if days == 1 else np.float32(2.0 ** (-days / half_life))
            for node in range(stored.shape[1]):
                weight = stored[account, node] * decay
                stored[account, node] = weight if weight > tiny else np.float32(0)
            last_visit[account] = step
        node = categories[i]
        while node >= 0:
            stored[account, np.uint32(node)] += np.float32(1)
            node = parent[np.uint32(node)]


@kernel
def _shares(stored: Floats, accounts: Ints, filled: Floats, parent: Ints, under_filled: Ints) -> Floats:
    out = np.empty((len(accounts), len(filled)), np.float32)
    uniform = np.float32(1 / filled.sum())
    for i, account in enumerate(accounts):
        tree, row = stored[account], out[i]
        scale, floor = (np.float32(1) / tree[0], np.float32(0)) if tree[0] else (np.float32(0), uniform)
        for node in range(len(row)):
            row[node] = (tree[node] * scale + floor) * filled[node]
        for child in under_filled:
            row[parent[child]] = max(row[parent[child]] - tree[child] * scale, np.float32(0))
    return out
