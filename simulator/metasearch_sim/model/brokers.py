"""A model's brokers. One answers every search; several share them as a routing says."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from metasearch_agents.core.compute import Bools, Floats, Ints
from metasearch_agents.core.errors import InputError
from metasearch_agents.messages.lists import NO_DOC, Batch, Lists, Status
from metasearch_agents.messages.pages import ALL, Pages, Requests, RoutedPages
from metasearch_agents.messages.pool import Pool
from metasearch_sim.broker.broker import Broker
from metasearch_sim.broker.context import Context, Learner
from metasearch_sim.broker.gather import Mapper, gather, narrowed
from metasearch_sim.broker.profiles import TREES
from metasearch_sim.broker.settings import BrokerSettings
from metasearch_sim.broker.stages import Ranking
from metasearch_sim.model.routing.part import Routing

ONLY_ONE = (
    "this needs one broker, but there are several: {}. To use [broker] alone, "
    "add --set 'brokers={{}}' --set routing.enabled=false."
)


class Brokers(dict[str, Broker]):
    """The brokers by name. This class serves for just one, and only passes things on to it."""

    routing: Routing | None = None

    @property
    def public(self) -> Context:
        """A context to read the documents' and the accounts' public facts from. All brokers have the same."""
        return next(iter(self.values())).context

    @property
    def settings(self) -> BrokerSettings:
        """The common `page`, and the largest `depth`, `deadline` and `candidates`, which bound any broker's."""
        own = [broker.settings for broker in self.values()]
        most = {key: max(getattr(each, key) for each in own) for key in ("depth", "deadline", "candidates")}
        return own[0].model_copy(update=most) if len(own) > 1 else own[0]

    def only(self) -> Broker:
        """Return the one broker, or refuse to choose among several."""
        if len(self) > 1:
            raise InputError(f"{ONLY_ONE.format(', '.join(self))} A plug-in can take each from view.brokers.")
        return next(iter(self.values()))

    def of_user(self, user: int) -> Broker:
        """Return the broker that a user has today. It is an InputError for one who has them all."""
        home = self.routing.homes[user] if self.routing else ALL
        return self.only() if home == ALL else list(self.values())[home]

    def routes(self, requests: Requests) -> Ints:
        """Return the number of the broker that answers each request today, or `ALL`."""
        return np.zeros(len(requests), np.int8)

    async def gather(self, step: int, requests: Requests, mapper: Mapper | None = None) -> list[Lists]:
        """Return each broker's lists. The last entry holds all that the engines were asked."""
        return [await self.only().gather(step, requests.queries, mapper)]

    def rank(self, lists: list[Lists]) -> Ranking:
        """Return the merged candidates of each distinct query."""
        return self.only().rank(lists[0])

    def pages(self, requests: Requests, ranking: Ranking) -> Pages:
        """Return each request's page."""
        return self.only().pages(requests, ranking)

    def apart(self, ranking: Ranking, pages: Pages) -> Iterator[tuple[str, Ranking, Pages]]:
        """Yield each broker's name and own ranking, and the pages with their rows and slots in it, or else -1."""
        yield next(iter(self)), ranking, pages

    def learn(self, day: Any, experts: Sequence[Learner]) -> None:
        """Let the brokers and the experts take in a `Day`."""
        self.only().learn(day.feedback, experts)

    def reroute(self, yesterday: Any) -> None:
        """Let the routing move users, first thing in the morning."""

    def public_pages(self, day: Any) -> Ints:
        """Return the top of each query's merged list, from the busiest broker that ranked it."""
        return day.ranking.docs

    def learned_shares(self, users: Ints, accounts: Ints) -> Floats:
        """Return (users, categories): the shares of interest that their own brokers believe some users have."""
        return self.only().learned_shares(accounts)

    @property
    def learned_by(self) -> dict[str, str]:
        """The column that says whose those shares are. It is left out where they are all the interest trees'."""
        kinds = {each.profiler.params.kind if each.profiler else TREES: None for each in self.values()}
        return {} if list(kinds) == [TREES] else {"learned_by": " and ".join(kinds)}


@dataclass(frozen=True)
class JointRanking(Ranking):
    """Several brokers' rankings side by side, over the pool of all that was asked. Padding may lie between them."""

    own: list[Ranking]
    rows: list[Ints]
    """For each broker, the row here of each row of its own ranking."""
    starts: Ints
    """The slot at which each broker's candidates start."""

    @classmethod
    def side_by_side(cls, pool: Pool, own: list[Ranking]) -> "JointRanking":
        """Return some brokers' rankings as one, given the pool of the lists from which theirs were cut."""
        rows: list[Ints] = [pool.lists.queries.searchsorted(each.pool.lists.queries) for each in own]
        starts = np.cumsum([0, *(each.docs.shape[1] for each in own)], dtype=np.int32)
        shape = len(pool.lists.queries), starts[-1]
        entries, docs = np.full((2, *shape), NO_DOC, np.int32)
        categories, scores = np.zeros(shape, np.int32), np.zeros(shape, np.float32)
        for each, where, start, stop in zip(own, rows, starts, starts[1:], strict=False):
            entry_of = np.empty(len(each.pool.docs) + 1, np.int32)
            entry_of.put(each.pool.entries, pool.entries[..., : each.pool.entries.shape[2]].take(where, axis=1))
            entry_of[-1], cells = -1, (where, slice(start, stop))
            entries[cells], docs[cells] = entry_of.take(each.entries), each.docs
            categories[cells], scores[cells] = each.categories, each.scores
        return cls(pool, entries, docs, categories, scores, np.count_nonzero(entries >= 0, axis=1), own, rows, starts)

    def own_rows(self, broker: int) -> Ints:
        """Return, for each row here, that of the same query in one broker's ranking, or -1."""
        rows = np.full(len(self.docs), -1, np.int32)
        rows[self.rows[broker]] = np.arange(len(self.rows[broker]))
        return rows


class RoutedBrokers(Brokers):
    """Several brokers. An engine is asked each query once, and a broker gets only the lists that it asked for.

    Args:
        user_of: For each account, the user whose route it takes.
    """

    routing: Routing

    def __init__(self, brokers: dict[str, Broker], routing: Routing, user_of: Ints) -> None:
        super().__init__(brokers)
        self.routing, self._user_of, self._numbered = routing, user_of, list(brokers.values())

    def routes(self, requests: Requests) -> Ints:
        routes = np.asarray(self.routing.assign(self._user_of.take(requests.accounts), requests.queries))
        if routes.shape != (len(requests),) or ((routes < ALL) | (routes >= len(self))).any():
            raise InputError(f"the routing '{self.routing.params.kind}' must give each search a broker's number.")
        return routes.astype(np.int8)

    async def gather(self, step: int, requests: Requests, mapper: Mapper | None = None) -> list[Lists]:
        routes, engines, most = self.routes(requests), self._numbered[0].engines, self.settings
        queries = np.flatnonzero(np.bincount(requests.queries)).astype(np.int32)
        plans = [each.plan(step, requests.queries[self._sees(n, routes)]) for n, each in enumerate(self._numbered)]
        wanted, asked = np.zeros((2, len(engines), len(queries)), bool)
        for own, chosen, suspended in plans:
            wanted[:, rows := queries.searchsorted(own.queries)] |= chosen
            asked[:, rows] |= chosen & ~suspended[:, None]
        batch = Batch(step, queries, self.public.query_texts, most.depth, most.deadline)
        lists = await gather(engines, batch, asked, np.zeros(len(engines), bool), mapper)
        lists.status[wanted & ~asked & np.array([[engine.listed] for engine in engines])] = Status.SUSPENDED
        return [*(narrowed(lists, *plan) for plan in plans), lists]

    def rank(self, lists: list[Lists]) -> JointRanking:
        return JointRanking.side_by_side(Pool(lists[-1]), list(map(Broker.rank, self._numbered, lists)))

    def pages(self, requests: Requests, ranking: Any) -> RoutedPages:
        routes = self.routes(requests)
        groups = [np.flatnonzero(routes == number) for number in range(len(self))]
        parts = [self.alone(number, requests.take(rows), ranking) for number, rows in enumerate(groups)]
        for offset in np.unique(requests.offsets[routes == ALL]).tolist():
            groups.append(np.flatnonzero((routes == ALL) & (requests.offsets == offset)))
            parts.append(self._mixed(requests.take(groups[-1]), offset, ranking))
        order = np.empty(len(requests), np.int64)
        order[np.concatenate(groups)] = np.arange(len(order))
        return RoutedPages.join(_equally_wide(parts)).take(order)

    def alone(self, number: int, requests: Requests, ranking: JointRanking) -> RoutedPages:
        """Return the pages that one broker gives to some requests whose queries it has ranked."""
        own = self._numbered[number].pages(requests, ranking.own[number])
        rows, slots = ranking.rows[number].take(own.rows), own.slots + ranking.starts[number] * (own.slots >= 0)
        routes, sources = np.full(len(own), number, np.int8), np.full(slots.shape, number, np.int8)
        return RoutedPages(own.docs, own.recommended, rows, slots, routes, sources, np.ones(slots.shape, bool))

    def _mixed(self, requests: Requests, offset: int, ranking: JointRanking) -> RoutedPages:
        """Return pages mixed from every broker's list down to their end. The top result's broker recommends."""
        page, everyone = self.settings.page, np.arange(len(requests))
        above = [replace(requests, offsets=np.full_like(requests.offsets, at)) for at in range(0, offset + 1, page)]
        own = [[self.alone(number, each, ranking) for each in above] for number in range(len(self))]
        docs = np.array([np.hstack([each.docs for each in pages]) for pages in own])
        slots = np.array([np.hstack([each.slots for each in pages]) for pages in own])
        mix = self.routing.mix(self._user_of.take(requests.accounts), requests.queries, docs)
        sources, ranks = (each[:, offset:] for each in mix)
        cells = (sources * np.int64(len(requests)) + everyone[:, None]) * docs.shape[2] + ranks
        agreed = np.logical_and.accumulate((docs[1:] == docs[0]).all(axis=0), axis=1)[:, offset:]
        blocks = np.array([each.recommended for each in _equally_wide([pages[-1] for pages in own])])
        whose = np.full(len(requests), ALL, np.int8), sources.astype(np.int8), ~agreed
        return RoutedPages(docs.take(cells), blocks[sources[:, 0], everyone], own[0][0].rows, slots.take(cells), *whose)

    def apart(self, ranking: Any, pages: Any) -> Iterator[tuple[str, Ranking, Pages]]:
        for number, name in enumerate(self):
            slots = np.where((pages.sources == number) & (pages.slots >= 0), pages.slots - ranking.starts[number], -1)
            yield name, ranking.own[number], replace(pages, rows=ranking.own_rows(number).take(pages.rows), slots=slots)

    def learn(self, day: Any, experts: Sequence[Learner]) -> None:
        feedback, ranking = day.feedback, day.ranking
        for number, broker in enumerate(self._numbered):
            own = feedback.take(np.flatnonzero(self._sees(number, feedback.routes)))
            pool = ranking.own[number].pool.renumbered(feedback.pool.lists.queries.take(ranking.rows[number]))
            broker.learn(replace(own, pool=pool, rows=ranking.own_rows(number).take(own.rows)))
        for expert in experts if self.public.learning else ():
            expert.learn(feedback)

    def reroute(self, yesterday: Any) -> None:
        before = self.routing.homes.copy()
        self.routing.update(yesterday)
        if self.routing.params.portable_profiles:
            old, new = before.take(self._user_of), self.routing.homes.take(self._user_of)
            for start, end in np.unique(np.c_[old, new][old != new], axis=0):
                moved = np.flatnonzero((old == start) & (new == end))
                self._numbered[end].context.trees.adopt(self._numbered[start].context.trees, moved)

    def public_pages(self, day: Any) -> Ints:
        ranking, searches = day.ranking, np.bincount(day.feedback.sources[:, 0], minlength=len(self))
        pages = np.empty((len(ranking.docs), np.diff(ranking.starts).min()), np.int32)
        for number in np.argsort(-searches, kind="stable")[::-1]:
            pages[ranking.rows[number]] = ranking.own[number].docs[:, : pages.shape[1]]
        return pages

    def learned_shares(self, users: Ints, accounts: Ints) -> Floats:
        homes, shares = self.routing.homes.take(users), np.empty((len(users), len(self.public.taxonomy)), np.float32)
        for home in np.unique(homes).tolist():
            rows = np.flatnonzero(homes == home)
            brokers = self._numbered if home == ALL else [self._numbered[home]]
            own = [broker.learned_shares(accounts.take(rows)) for broker in brokers]
            shares[rows] = own[0] if len(own) == 1 else np.mean(own, axis=0)
        return shares

    def _sees(self, number: int, routes: Ints) -> Bools:
        """Return which searches a broker ranks and learns from."""
        return (routes == number) | (routes == ALL) | self.routing.params.shared_logs


def _equally_wide(parts: list[RoutedPages]) -> list[RoutedPages]:
    """Return pages whose recommended blocks are padded to the widest."""
    width = max(each.recommended.shape[1] for each in parts)
    padding = (((0, 0), (0, width - each.recommended.shape[1])) for each in parts)
    return [
        replace(each, recommended=np.pad(each.recommended, pad, constant_values=NO_DOC))
        for each, pad in zip(parts, padding, strict=True)
    ]
