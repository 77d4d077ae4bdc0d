"""All the publishers: who owns what, the attention that each gets, and the changes that they make."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from metasearch_agents.core.compute import Floats, Ints
from metasearch_agents.core.draws import Draws
from metasearch_agents.core.errors import InputError
from metasearch_agents.core.registry import lookup
from metasearch_agents.messages.lists import NO_DOC
from metasearch_agents.messages.pages import Feedback
from metasearch_agents.publishers.agent import Listing, PublisherAgent
from metasearch_agents.world.world import CUTOFF, World


@dataclass
class Decisions:
    """What publishers have decided this evening."""

    imitations: list[tuple[int, int]] = field(default_factory=list)
    trades: list[tuple[int, float, float]] = field(default_factory=list)
    withdrawals: list[int] = field(default_factory=list)


class Market:
    """The world's documents are dealt out evenly, category by category, so each publisher has a speciality.

    Attributes:
        owners: Each document's publisher; -1 for one that an attack injected. Anyone may know this.
        active: Which publishers have not withdrawn.
        exposure: Each publisher's attention so far, as `Feedback.exposure` counts it.
    """

    def __init__(self, model: Any, tables: Mapping[str, Any]) -> None:
        self._world: World = model.world
        self._draws: Draws = model.draws.stream("publishers")
        size, world = sum(spec.count for spec in tables.values()), self._world
        if size > world.genuine:
            raise InputError(f"publishers: there are {size:,}, but only {world.genuine:,} documents. Lower a count.")
        order = np.lexsort(
            (self._draws.stream("deal").uniform(world.genuine), world.documents.categories[: world.genuine])
        )
        shelves = np.array_split(order, size)
        self.owners = np.full(len(world.published), -1, np.int32)
        self.agents: list[PublisherAgent] = []
        specs = [spec for spec in tables.values() for _ in range(spec.count)]
        for index, (spec, shelf) in enumerate(zip(specs, self._draws.stream("shelves").permutation(size), strict=True)):
            self.owners[shelves[shelf]] = index
            self.agents.append(lookup("publisher", spec.kind)(model, self, spec, index, shelves[shelf].tolist()))
        self.active, self.decisions = np.ones(size, bool), Decisions()
        self.exposure, self._clicks = np.zeros(size), np.zeros(size, np.int64)
        strategic = [type(agent).act is not PublisherAgent.act for agent in self.agents]
        self._every = np.array([spec.every for spec in specs]) * strategic
        self._at_last_decision = np.zeros((3, size))
        self._pages = np.full((len(world.queries.texts), CUTOFF), NO_DOC, np.int32)
        self._listings: list[list[Listing]] | None = None

    def observe(self, feedback: Feedback, queries: Ints, ranked: Ints) -> None:
        """Count the day's attention and clicks, and keep the (queries, candidates) merged rankings as public pages."""
        size, clicked = len(self.agents), feedback.results.docs.take(feedback.results.click_cells)
        self.exposure += feedback.exposure(self.owners, size)
        self._clicks += np.bincount(self.owners.take(clicked) + 1, minlength=size + 1)[1:]
        own_wording, top = queries < len(self._pages), ranked[:, :CUTOFF]
        self._pages[queries[own_wording], : top.shape[1]] = top[own_wording]

    def act(self, step: int) -> Ints:
        """Let the publishers whose day it is decide, and change the world. Return the (own, other) imitations."""
        due = np.flatnonzero(self.active & (self._every > 0) & (step % np.maximum(self._every, 1) == 0))
        self.decisions, self._listings = Decisions(), None
        if len(due):
            now = np.array([self.exposure[due], self._clicks[due], np.full(len(due), self.exposure.sum())])
            exposure, clicks, total = now - self._at_last_decision[:, due]
            self._at_last_decision[:, due] = now
            shares = np.divide(exposure * len(self.agents), total, out=np.ones(len(due)), where=total > 0)
            facts = due, shares, clicks.astype(int), self._draws.stream("chance", step).uniform(due)
            for index, *own in zip(*(each.tolist() for each in facts), strict=True):
                agent = self.agents[index]
                agent.exposure, agent.clicks, agent.chance = own
                agent.act()
        imitations = np.array(self.decisions.imitations, np.int32).reshape(-1, 2)
        if self.decisions != Decisions():
            with self._world.keeping_ideal():
                self._apply(imitations)
        return imitations

    def listings(self, publisher: int) -> list[Listing]:
        """Return where a publisher's documents stand on the public pages."""
        if self._listings is None:
            self._listings = [[] for _ in range(len(self.agents) + 1)]  # the last is for documents with no owner
            owners_by_page = self.owners.take(self._pages, mode="clip").tolist()
            for docs, owners in zip(self._pages.tolist(), owners_by_page, strict=True):
                page = docs if docs[-1] != NO_DOC else [doc for doc in docs if doc != NO_DOC]
                for rank, doc in enumerate(page, 1):
                    self._listings[owners[rank - 1]].append(Listing(doc, rank, page))
        return self._listings[publisher]

    def _apply(self, imitations: Ints) -> None:
        world, decisions = self._world, self.decisions
        if len(imitations):
            world.set_categories(imitations[:, 0], world.documents.categories[imitations[:, 1]])
        if decisions.trades:
            publishers, appeal, cost = np.array(decisions.trades).T
            docs = self._docs_of(publishers)
            world.set_bait(docs, np.minimum(world.bait[docs] + self._spread(publishers, appeal)[docs], 1))
            world.set_quality(docs, world.documents.quality[docs] * (1 - self._spread(publishers, cost)[docs]).clip(0))
        if decisions.withdrawals:
            world.withdraw(self._docs_of(np.array(decisions.withdrawals)))
            self.active[decisions.withdrawals] = False
            for index in set(decisions.withdrawals):
                self.agents[index].remove()

    def _docs_of(self, publishers: Floats | Ints) -> Ints:
        return np.flatnonzero(np.isin(self.owners, publishers.astype(np.int32)))

    def _spread(self, publishers: Floats, amounts: Floats) -> Floats:
        """Return, for each document, the sum of its owner's amounts."""
        return np.bincount(publishers.astype(np.int32), amounts, len(self.agents)).astype(float).take(self.owners)
