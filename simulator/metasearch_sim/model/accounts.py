"""Mixing visitors in among the honest users, so that the broker cannot tell them apart."""

from collections.abc import Sequence

import numpy as np

from metasearch_agents.adversaries.botnet import Botnet, Visit
from metasearch_agents.core.compute import Ints
from metasearch_agents.core.draws import Draws
from metasearch_agents.messages.pages import Feedback, Pages, Requests, RoutedPages, Signals
from metasearch_agents.messages.pool import Pool
from metasearch_agents.messages.wordings import Wordings
from metasearch_agents.users.population import Population
from metasearch_sim.broker.stages import Ranking
from metasearch_sim.model.brokers import Brokers


def open_accounts(groups: Sequence[Population | Botnet], spare: int, masked: bool, draws: Draws) -> Ints:
    """Deal out account numbers at random among the groups, with `spare` more after them.

    Returns:
        What each account's draws are keyed by. With visitors, or if `masked`, it is a random number that stays
        with its user in every arm and says nothing of who that is. Otherwise it is the account's own number.
    """
    edges = np.cumsum([len(group.accounts) for group in groups])
    if len(groups) == 1 and not masked:
        return np.arange(edges[-1] + spare)
    if len(groups) > 1:
        numbers = draws.permutation(int(edges[-1])).astype(np.int32)
        for group, own in zip(groups, np.split(numbers, edges[:-1]), strict=True):
            group.accounts = np.sort(own)
    keys = np.empty(edges[-1] + spare, np.int64)
    for number, accounts in enumerate([edges[-1] + np.arange(spare), *(group.accounts for group in groups)]):
        keys[accounts] = draws.stream("keys", number).uniform(len(accounts)) * 2**52
    return keys


def users_followed(population: Population, accounts: int, draws: Draws) -> Ints:
    """Return a user for each account: its owner or, for a visitor's, one at random."""
    users = (draws.uniform(accounts) * len(population)).astype(np.int32)
    users[population.accounts] = np.arange(len(population))
    return users


def mixed_pages(brokers: Brokers, requests: list[Requests], ranking: Ranking) -> list[Pages]:
    """Return each group's pages. The broker meets all the requests together, in the order of the accounts."""
    if len(requests) == 1:
        return [brokers.pages(requests[0], ranking)]
    asked = Requests.join(requests)
    order = np.argsort(asked.accounts, kind="stable")
    pages, places = brokers.pages(asked.take(order), ranking), np.argsort(order)
    return [pages.take(own) for own in np.split(places, np.cumsum([len(each) for each in requests[:-1]]))]


def mixed_feedback(pool: Pool, wordings: Wordings, groups: Sequence[Visit]) -> Feedback:
    """Return every group's page views, in the order of the accounts. Fresh wordings are filed under `once`."""
    requests, pages, *reactions = zip(*groups, strict=True)
    asked, shown = Requests.join(requests), type(pages[0]).join(pages)
    whose = (shown.routes, shown.sources) if isinstance(shown, RoutedPages) else ()
    if wordings.fresh(pool.lists.queries).any():
        pool = pool.renumbered(wordings.filed(pool.lists.queries))
    results, recommended = map(Signals.join, reactions)
    views = asked.accounts, pool.lists.queries.take(shown.rows), asked.offsets, results, recommended
    feedback = Feedback(pool.lists.step, *views, pool, shown.rows, *whose)
    return feedback.take(np.argsort(asked.accounts, kind="stable")) if len(groups) > 1 else feedback
