"""Mixing visitors in among the honest users, so that the broker cannot tell them apart."""

from collections.abc import Sequence

import numpy as np

from metasearch_agents.adversaries.visitor import Visitors
from metasearch_agents.core.compute import Ints
from metasearch_agents.core.draws import Draws
from metasearch_agents.messages.pages import Feedback, Pages, Requests, Signals
from metasearch_agents.messages.pool import Pool
from metasearch_agents.users.population import Population


def open_accounts(groups: Sequence[Population | Visitors], spare: int, draws: Draws) -> Ints:
    """Deal out account numbers at random among the groups, with `spare` more after them.

    Returns:
        For each account, the number that it would have had without the shuffle.
    """
    edges = np.cumsum([len(group.accounts) for group in groups])
    if len(groups) > 1:
        numbers = draws.permutation(int(edges[-1])).astype(np.int32)
        for group, own in zip(groups, np.split(numbers, edges[:-1]), strict=True):
            group.accounts = np.sort(own)
    return np.argsort(np.concatenate([*(group.accounts for group in groups), edges[-1] + np.arange(spare)]))


def pooled_feedback(
    pool: Pool, requests: list[Requests], pages: list[Pages], reactions: list[tuple[Signals, Signals]]
) -> Feedback:
    """Put every group's page views together, in the order of the accounts."""
    asked, rows = Requests.join(requests), np.concatenate([each.rows for each in pages])
    results, recommended = (Signals.join(parts) for parts in zip(*reactions, strict=True))
    if len(requests) > 1:
        order = np.argsort(asked.accounts, kind="stable")
        asked, rows, results, recommended = asked[order], rows[order], results[order], recommended[order]
    return Feedback(pool.lists.step, asked.accounts, asked.queries, asked.offsets, results, recommended, pool, rows)
