"""Click bots."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from metasearch_agents.core.compute import Bools, Floats, Ints
from metasearch_agents.core.draws import Draws, pick
from metasearch_agents.core.errors import InputError
from metasearch_agents.core.pairs import PairTable
from metasearch_agents.core.parameters import Parameters
from metasearch_agents.messages.pages import Pages, Requests, Signals
from metasearch_agents.messages.wordings import VARIANTS
from metasearch_agents.users import sessions
from metasearch_agents.users.cohort import MAX_USERS
from metasearch_agents.users.interests import draw_intents
from metasearch_agents.users.population import Population
from metasearch_agents.users.reactions import NO_QUERY, PageViews, Reader
from metasearch_agents.users.sessions import Searches
from metasearch_agents.world.agent import EventAgent

Visit = tuple[Requests, Pages, Signals, Signals]
"""Page views that were made, their pages, and what was done with the results and with the recommended block."""

_USUAL_TARGETS = {"deep": 3, "low": 1}


class Tactics(Parameters):
    """How many bots there are, and what they do."""

    share: float = Field(0.04, ge=0, le=0.95, description="Share of all searches that come from bots.")
    style: Literal["deep", "spam", "worthless", "low"] = Field(
        "deep",
        description="Page down through all the candidates to a few targets (deep); or stay on the page, and click "
        "the injected spam (spam), every worthless result (worthless), or the lowest of those, at length (low).",
    )
    targets: int | None = Field(
        None, ge=1, description="Most targets clicked in one search; left out, 3 if deep, 1 if low, and otherwise all."
    )
    focus: float = Field(
        1.0, gt=0, le=1, description="Share of the traffic whose queries they crowd into, chosen anew each day."
    )
    rare: float = Field(
        1.0, gt=0, le=1, description="Ask only the rarest queries, which together have this share of honest sessions."
    )
    camouflage: bool = Field(
        False, description="Word queries and use pages as users do, and fake dwell, downloads and votes on targets."
    )
    stealth: bool = Field(False, description="Click a target only where an honest user would have looked.")
    throwaway: bool = Field(False, description="Open a new account for every session.")
    sleepers: int | None = Field(
        None,
        ge=1,
        le=1000,
        description="Use this many teams of accounts, a team a day. They behave honestly from step 1 until start.",
    )

    @model_validator(mode="after")
    def _check_accounts(self) -> Self:
        if self.throwaway and self.sleepers:
            raise InputError("sleepers keep their accounts, and throwaway bots do not. Choose one of the two.")
        return self

    def most_targets(self, page: int) -> int:
        """Return how many targets a bot clicks in one search, at most."""
        return self.targets or _USUAL_TARGETS.get(self.style, page)


class Botnet(EventAgent):
    """Accounts that search as often as the honest users, and for the same things, but click on targets.

    In each session a bot plays an honest user. It has that user's interests and habits, and searches again whenever
    that user would have, so the bots' share of the sessions is also their share of the searches.

    Attributes:
        accounts: Their numbers, which the model shuffles in among the users'.
        active: Whether they attack today.
        sleeping: Whether they search as honest users, which sleepers do until they first attack.
        pushed: The queries and documents that they have promoted so far.
    """

    def __init__(
        self, model: Any, tactics: Tactics, days: int, draws: Draws, wanted: Callable[[Ints, Ints], Bools]
    ) -> None:
        """Open accounts for some `days`. `wanted` tells which (n, k) documents are worth pushing for n queries."""
        super().__init__(model)
        self.tactics, self.draws, self._wanted = tactics, draws, wanted
        self.users: Population = model.population
        daily = self.users.activity.sum() * tactics.share / (1 - tactics.share)
        self._size = math.ceil(round(len(self.users) * tactics.share / (1 - tactics.share), 6))
        if tactics.throwaway:
            self._size = math.ceil(round(daily, 6))
        self._activity = daily / max(self._size, 1)
        self._teams = days if tactics.throwaway else tactics.sleepers or 1
        count = self._size * self._teams
        if count > MAX_USERS:
            raise InputError(
                f"click-fraud would open {count:,} accounts, above the limit of {MAX_USERS:,}. Lower its share."
            )
        self.accounts: Ints = np.arange(count, dtype=np.int32)
        self._shuffled, self._keys = draws.stream("accounts").permutation(count), np.arange(count)
        self._played, self._last_need = np.full((2, count), -1, np.int32)
        self.active, self.sleeping, self.pushed = False, bool(tactics.sleepers), PairTable()

    def requests(self, step: int) -> Requests:
        """Return every page view that today's sessions may come to: for each search, its page or all pages in turn."""
        users, settings = self.users, self.model.brokers.settings
        first, draws = self._first_searches(step), self.draws.stream("session", step)
        cohorts = zip(users.readers, users.members(self._played[first.users]), strict=True)
        searches = Searches.join([sessions.plan(first[rows], self._keys, each.habits, draws) for each, rows in cohorts])
        if not (self.tactics.camouflage or self.sleeping):  # clicks in a fresh wording promote nothing
            searches = replace(searches, forms=searches.forms % VARIANTS)
        deep = self.tactics.style == "deep" and self.active
        offsets = np.arange(0, settings.candidates if deep else 1, settings.page, dtype=np.int32)
        self._searches, self._views = searches, len(offsets)
        views = searches.take(np.repeat(np.arange(len(searches)), self._views))
        return Requests(
            self.accounts[self._shuffled[views.users]],
            users.wordings.numbers(users.world.needs.queries[views.needs], views.forms),
            np.tile(offsets, len(searches)) if deep else views.pages * np.int32(settings.page),
        )

    def react(self, step: int, requests: Requests, pages: Pages) -> Visit:
        """Return the page views that were really made, and what was done on them. The broker learns of no others."""
        parts = []
        cohorts = self.users.members(self._played[self._searches.users])
        for reader, own in zip(self.users.readers, cohorts, strict=True):
            rows = slice(own.start * self._views, own.stop * self._views)
            parts.append(self._browse(step, reader, self._searches[own], pages[rows]))
        made, results, recommended = zip(*parts, strict=True)
        kept = np.flatnonzero(np.concatenate(made))
        return requests.take(kept), pages.take(kept), Signals.join(results).take(kept), Signals.join(recommended)[kept]

    def _first_searches(self, step: int) -> Searches:
        """Return the searches that open today's sessions, in the order of the users who are played."""
        users, world, tactics = self.users, self.users.world, self.tactics
        honest = users.activity * (users.present & ~users.away)
        searching = honest.any() and (self.active or self.sleeping)
        chance = self._activity * honest.sum() / users.activity.sum() if searching else 0
        bots = np.flatnonzero(self.draws.stream("activity", step).uniform(self._size) < chance)
        bots += self._size * (step % self._teams)
        uniforms = self.draws.stream("search", step).uniform(bots, 4)
        played = pick(honest, uniforms[:, 0])
        if tactics.sleepers:
            played = np.where(self._played[bots] < 0, played, self._played[bots])
        intents = draw_intents(users.current, played, world.askable, users.stray, uniforms[:, 1:3].copy())
        needs = world.draw_needs(intents, uniforms[:, 3].copy())
        if self.active and len(bots):
            if tactics.rare < 1:
                needs = pick(self._rare_needs(honest), uniforms[:, 3])
            order = np.argsort(self.draws.stream("focus", step).uniform(world.needs.queries[needs]), kind="stable")
            needs[order] = np.resize(needs[order[: math.ceil(tactics.focus * len(needs))]], len(needs))
        if tactics.camouflage or self.sleeping:
            refind = users.setting("refind", played)
            back = (self.draws.stream("refind", step).uniform(bots) < refind) & (self._last_need[bots] >= 0)
            needs[back] = self._last_need[bots[back]]
        self._played[bots], self._last_need[bots] = played, needs
        return Searches.plain(bots, needs).take(np.argsort(played, kind="stable"))

    def _rare_needs(self, honest: Floats) -> Floats:
        """Return how often users with these activities have each need of the rarest queries, and 0 for the others."""
        users, world, needs = self.users, self.users.world, self.users.world.needs
        demand = (honest * (1 - users.stray)).astype(np.float32) @ users.interests
        demand = demand + honest @ users.stray / world.askable.sum()
        weights = needs.popularity * ~world.queries.held_out[needs.queries]
        chances = demand[needs.intents] * weights / np.bincount(needs.intents, weights)[needs.intents].clip(1e-300)
        by_query = np.bincount(needs.queries, chances)
        order = np.lexsort((self.draws.stream("rare").uniform(len(by_query)), by_query))
        rarer = np.cumsum(by_query[order]) - by_query[order]
        return chances * np.isin(needs.queries, order[rarer < self.tactics.rare * by_query.sum()])

    def _browse(self, step: int, reader: Reader, searches: Searches, pages: Pages) -> tuple[Bools, Signals, Signals]:
        """Return which of one cohort's page views are made, and the signals on their results and recommendations."""
        world, tactics, draws = self.users.world, self.tactics, self.draws.stream("react", step)
        each = searches.take(np.repeat(np.arange(len(searches)), self._views))
        queries, gains = world.needs.queries[each.needs], world.gains(each.needs, pages.docs)
        views = PageViews(self._played[each.users], each.keys(self._keys), queries, pages.docs, gains)
        honest, signals, tops = Signals.blank(pages.docs), Signals.blank(pages.docs), slice(None, None, self._views)
        examined, honest.clicks[:] = reader.scan(views, draws)
        made = np.repeat(self._made(step, reader, searches, honest[tops], gains[tops]), self._views)

        targets = self._targets(queries, pages.docs, examined) & made[:, None] & self.active
        self.pushed.insert(queries[targets.nonzero()[0]], pages.docs[targets])
        signals.clicks[:] = targets
        if tactics.camouflage or self.sleeping:
            signals.clicks[tops] |= honest.clicks[tops]
        if tactics.camouflage or tactics.style == "low":
            gains[targets] = 1
        reader.follow(signals, views, draws)
        return made, signals, self._browse_recommended(step, reader, each, pages.recommended)

    def _made(self, step: int, reader: Reader, searches: Searches, honest: Signals, gains: Floats) -> Bools:
        """Return which planned searches an honest user would come to, given the clicks that they would make."""
        keys, draws = self._keys[searches.users], self.draws.stream("session", step)
        finds = sessions.found(honest, gains, keys, draws)
        return sessions.reached(searches, sessions.go_on(searches, honest, finds, keys, reader.habits, draws))

    def _browse_recommended(self, step: int, reader: Reader, searches: Searches, docs: Ints) -> Signals:
        """Return what is done with the recommended block. Only sleepers have lasting interests to judge it by."""
        signals, draws = Signals.blank(docs), self.draws.stream("recommended", step)
        if self.tactics.sleepers and docs.size:
            played = self._played[searches.users]
            gains = self.users.recommended_gains(played, docs)
            views = PageViews(played, searches.keys(self._keys), np.full(len(docs), NO_QUERY), docs, gains)
            signals.clicks[:] = reader.scan(views, draws)[1]
            reader.follow(signals, views, draws)
        return signals

    def _targets(self, queries: Ints, docs: Ints, examined: Bools) -> Bools:
        """Return what to click. The bots share one order of preference, so they agree without conferring."""
        wanted, seen = self._wanted(queries, docs), examined | (not self.tactics.stealth)
        if self.tactics.style == "low":
            preference = np.where(wanted & seen, -np.arange(docs.shape[1]), np.inf)
        else:
            preference = np.where(wanted, self.draws.stream("targets").uniform(queries, docs), np.inf)
        by_search = preference.reshape(-1, self._views * docs.shape[1])
        last = np.sort(by_search, axis=1)[:, : self.tactics.most_targets(docs.shape[1])][:, -1:]
        return wanted & seen & (by_search <= last).reshape(docs.shape)
