"""Click bots."""

import math
from collections.abc import Callable
from typing import Any, Literal

import mesa
import numpy as np
from pydantic import Field

from metasearch_agents.core.compute import Bools, Ints
from metasearch_agents.core.draws import Draws, pick
from metasearch_agents.core.errors import InputError
from metasearch_agents.core.pairs import PairTable
from metasearch_agents.core.parameters import Parameters
from metasearch_agents.messages.pages import Pages, Requests, Signals
from metasearch_agents.users.cohort import MAX_USERS
from metasearch_agents.users.interests import draw_intents
from metasearch_agents.users.population import Population
from metasearch_agents.users.reactions import Views

_DEEP_TARGETS = 3


class Tactics(Parameters):
    """How many bots there are, and what they do."""

    share: float = Field(0.04, ge=0, le=0.95, description="Share of all searches that come from bots.")
    style: Literal["deep", "spam", "worthless"] = Field(
        "deep",
        description="Page down through all the candidates to a few targets (deep); or stay on page one, and "
        "click the injected spam (spam) or every result known to be worthless (worthless).",
    )
    targets: int | None = Field(
        None, ge=1, description="Most targets clicked in one search; left out, 3 for the deep style and all otherwise."
    )
    focus: float = Field(
        1.0, gt=0, le=1, description="Share of the traffic whose queries they crowd into, chosen anew each day."
    )
    camouflage: bool = Field(
        False, description="Use page one as an honest user would, and fake dwell, downloads and votes on targets."
    )
    stealth: bool = Field(False, description="Click a target only where an honest user would have looked.")
    throwaway: bool = Field(False, description="Open a new account for every search.")


class Botnet(mesa.Agent):
    """Accounts that search as often as the honest users, and for the same things, but click on targets.

    Attributes:
        accounts: Their numbers, which the model shuffles in among the users'.
        active: Whether they search today.
        pushed: The queries and documents that they have promoted so far.
    """

    def __init__(
        self, model: Any, tactics: Tactics, days: int, draws: Draws, wanted: Callable[[Ints, Ints], Bools]
    ) -> None:
        """Open accounts for some `days`. `wanted` tells which (n, k) documents are worth pushing for n queries."""
        super().__init__(model)
        self.tactics, self.days, self.draws, self._wanted = tactics, days, draws, wanted
        self.users: Population = model.population
        searches = self.users.activity.sum() * tactics.share / (1 - tactics.share)
        self._size = math.ceil(round(len(self.users) * tactics.share / (1 - tactics.share), 6))
        if tactics.throwaway:
            self._size = math.ceil(round(searches, 6))
        self._activity = searches / max(self._size, 1)
        count = self._size * (days if tactics.throwaway else 1)
        if count > MAX_USERS:
            raise InputError(
                f"click-fraud would open {count:,} accounts, above the limit of {MAX_USERS:,}. Lower its share."
            )
        self.accounts: Ints = np.arange(count, dtype=np.int32)
        self._turns = draws.stream("accounts").permutation(count)
        self.active, self.pushed = False, PairTable()

    def requests(self, step: int) -> Requests:
        """Return today's page views: for each search, page one or every page in turn."""
        users, world, settings = self.users, self.users.world, self.model.broker.settings
        honest = users.activity * (users.present & ~users.away)
        chance = self._activity * honest.sum() / users.activity.sum() if honest.any() and self.active else 0
        bots = np.flatnonzero(self.draws.stream("activity", step).uniform(self._size) < chance)
        if self.tactics.throwaway:
            bots += self._size * (step % self.days)
        uniforms = self.draws.stream("search", step).uniform(bots, 4)
        imitated = pick(honest, uniforms[:, 0])
        intents = draw_intents(users.interests, imitated, world.askable, users.stray, uniforms[:, 1:3].copy())
        needs = world.draw_needs(intents, uniforms[:, 3].copy())
        order = np.argsort(self.draws.stream("focus", step).uniform(world.needs.queries[needs]), kind="stable")
        needs[order] = np.resize(needs[order[: math.ceil(self.tactics.focus * len(needs))]], len(needs))
        offsets = np.arange(0, settings.candidates if self.tactics.style == "deep" else 1, settings.page)
        self._views = len(offsets)
        self._bots, self._needs = np.repeat(bots, self._views), np.repeat(needs, self._views)
        return Requests(
            self.accounts[self._turns[self._bots]],
            world.needs.queries[self._needs],
            np.tile(offsets.astype(np.int32), len(bots)),
        )

    def react(self, step: int, pages: Pages) -> tuple[Signals, Signals]:
        """Click on the targets. Plain bots leave them as soon as anyone would."""
        users, draws, signals = self.users, self.draws.stream("react", step), Signals.blank(pages.docs)
        queries, gains = users.world.needs.queries[self._needs], users.world.gains(self._needs, pages.docs)
        targets = self._targets(queries, pages.docs)
        reader, views = (
            users.readers[int(np.diff(users.starts).argmax())],
            Views(self._bots, queries, pages.docs, gains),
        )
        examined, clicked = reader.scan(views, draws)
        if self.tactics.stealth:
            targets &= examined
        self.pushed.insert(queries[targets.nonzero()[0]], pages.docs[targets])
        signals.clicks[:] = targets
        if self.tactics.camouflage:
            signals.clicks[:: self._views] |= clicked[:: self._views]
            gains[targets] = 1
        reader.follow(signals, views, draws)
        return signals, Signals.blank(pages.recommended)

    def _targets(self, queries: Ints, docs: Ints) -> Bools:
        """Return what to click. The bots share one order of preference, so they agree without conferring."""
        wanted = self._wanted(queries, docs)
        most = self.tactics.targets or (_DEEP_TARGETS if self.tactics.style == "deep" else docs.shape[1])
        preference = np.where(wanted, self.draws.stream("targets").uniform(queries, docs), np.inf)
        by_search = preference.reshape(-1, self._views * docs.shape[1])
        last = np.sort(by_search, axis=1)[:, :most][:, -1:]
        return wanted & (by_search <= last).reshape(docs.shape)
