"""Publishers: their strategies, and the market that counts their exposure and applies their changes to the world."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from pydantic import Field

from metasearch_agents.core.assumptions import Plausible
from metasearch_agents.core.compute import Ints
from metasearch_agents.core.draws import Draws
from metasearch_agents.core.errors import InputError
from metasearch_agents.core.parameters import Share
from metasearch_agents.core.registry import lookup, refuse_uncalled, register
from metasearch_agents.messages.lists import NO_DOC
from metasearch_agents.messages.pages import Feedback
from metasearch_agents.world.agent import AgentTable, ScenarioAgent
from metasearch_agents.world.world import CUTOFF, World

MAX_PUBLISHERS = 100_000


class Listing(NamedTuple):
    """One of a publisher's documents on a public page: the merged results for a query, before personalisation."""

    doc: int
    rank: int
    page: list[int]
    """The page's documents, best first."""


@register("publisher", "steady")
class PublisherAgent(ScenarioAgent):
    """Owns some documents, and leaves them as they are: the control for any strategy.

    A strategy overrides `act`. It may read `exposure`, `clicks`, `visits`, `listings`, `chance` and `docs`, and
    never sees gains, users or anyone else's traffic. It may call `imitate`, `sensationalise` and `withdraw`, which
    take effect together once every publisher has acted.

    Attributes:
        docs: The numbers of its documents.
        exposure: The attention that its documents got since it last acted. An equal share of all attention is 1.
        clicks: How often they were clicked in that time.
        visits: Those clicks, where 1 is an equal share of one click a day from each of the scenario's users. Unlike
            `exposure`, it falls when everyone's does.
        chance: A uniform random number, new each time it acts and the same in every arm.
    """

    class Params(AgentTable):
        count: int = Field(100, ge=0, le=MAX_PUBLISHERS, description="How many such publishers there are.")
        every: int = Field(5, ge=1, description="Days between one decision and the next.")

    def __init__(self, model: Any, market: "Market", params: Any, index: int, docs: list[int]) -> None:
        super().__init__(model)
        self._market, self.params, self.index, self.docs = market, params, index, docs
        self.exposure, self.clicks, self.visits, self.chance = 0.0, 0, 0.0, 0.0
        self.setup()

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        refuse_uncalled(cls, ("setup", "act", "step", "advance"))

    def setup(self) -> None:
        """Create this publisher's state."""

    def act(self) -> None:
        """Decide what to do, on the evening of every `every`th day."""

    @property
    def listings(self) -> list[Listing]:
        """Where its documents stand on the public pages."""
        return self._market.listings(self.index)

    def imitate(self, own: int, other: int) -> None:
        """Rewrite one of its documents to be about the topic of another."""
        if own not in self.docs:
            raise InputError(f"a publisher may change only its own documents, and {own} is not one of them.")
        self._market.imitations.append((own, other))

    def sensationalise(self, appeal: float, cost: float) -> None:
        """Raise its documents' least appeal by `appeal`, and lose the share `cost` of their quality."""
        self._market.trades[self.index] += appeal, cost

    def withdraw(self) -> None:
        """Take its documents out of the world for good, and leave the model."""
        self._market.withdrawals.append(self.index)

    def remove(self) -> None:
        """Withdraw at once."""
        self._market.withdraw([self.index])
        super().remove()


@register("publisher", "imitate")
class Imitator(PublisherAgent):
    """Rewrites one document that lost on a public page, to be about the topic of the one that won.

    The rule is ours.

    Source: Kurland and Tennenholtz, “Competitive search”, SIGIR 2022.
    """

    class Params(PublisherAgent.Params):
        whom: Literal["winner", "random"] = Field(
            "winner", description="Imitate the page's first result or, as a control, any of its results."
        )

    def act(self) -> None:
        if lost := [each for each in self.listings if each.rank > 1]:
            which, rest = divmod(self.chance * len(lost), 1)
            doc, _, page = lost[int(which)]
            self.imitate(doc, page[0 if self.params.whom == "winner" else int(rest * len(page))])


class _Earning(PublisherAgent.Params):
    lives_on: Literal["exposure", "visits"] = Field(
        "exposure",
        description="What `below` is about: exposure, where 1 is an equal share of all attention, or visits, "
        "where 1 is an equal share of one click a day from each user.",
    )


@register("publisher", "sensationalise")
class Sensationalist(PublisherAgent):
    """Trades quality for appeal whenever its exposure, or its visits, are below a threshold."""

    class Params(_Earning):
        below: float = Field(1.0, ge=0, description="The exposure or the visits under which it acts.")
        appeal: Annotated[Share, Plausible(0.05, 0.3)] = Field(0.1, description="The appeal that it adds each time.")
        cost: Annotated[Share, Plausible(0, 0.2)] = Field(0.05, description="The share of quality that this costs.")

    def act(self) -> None:
        if getattr(self, self.params.lives_on) < self.params.below:
            self.sensationalise(self.params.appeal, self.params.cost)


@register("publisher", "withdraw")
class Quitter(PublisherAgent):
    """Withdraws once its exposure, or its visits, have been below a threshold for some decisions in a row.

    The rule is ours.

    Source: Mladenov et al., “Optimizing long-term social welfare in recommender systems: A constrained matching
    approach”, ICML 2020.
    """

    class Params(_Earning):
        below: Annotated[float, Plausible(0.2, 0.6)] = Field(
            0.4, ge=0, description="The exposure or the visits that it needs."
        )
        patience: int = Field(2, ge=1, description="Decisions in a row with less, at the last of which it withdraws.")

    def setup(self) -> None:
        self._losing_streak = 0

    def act(self) -> None:
        losing = getattr(self, self.params.lives_on) < self.params.below
        self._losing_streak = self._losing_streak + 1 if losing else 0
        if self._losing_streak >= self.params.patience:
            self.withdraw()


class Market:
    """The world's documents are dealt out evenly, category by category, so each publisher has a speciality.

    Attributes:
        owners: Each document's publisher; -1 for one that an attack injected. Anyone may know this.
        active: Which publishers have not withdrawn.
        exposure: Each publisher's attention so far, as `Feedback.exposure` counts it.
        imitations, withdrawals, trades: What has been decided this evening. `trades` has each one's appeal and cost.
    """

    def __init__(self, model: Any, tables: Mapping[str, Any]) -> None:
        self._world: World = model.world
        self._draws: Draws = model.draws.stream("publishers")
        self._users: int = model.config.user_count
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
        self.active, self.trades = np.ones(size, bool), np.zeros((size, 2))
        self.imitations: list[tuple[int, int]] = []
        self.withdrawals: list[int] = []
        self.exposure, self._clicks = np.zeros(size), np.zeros(size, np.int64)
        strategic = [type(agent) is not PublisherAgent for agent in self.agents]
        self._every = np.array([spec.every for spec in specs]) * strategic
        self._at_last_decision = np.zeros((3, size))
        self._pages = np.full((len(world.queries.texts), CUTOFF), NO_DOC, np.int32)
        self._listings: list[list[Listing]] | None = None

    def observe(self, feedback: Feedback, queries: Ints, ranked: Ints) -> None:
        """Count the day's attention and clicks, and keep the (queries, candidates) merged rankings as public pages."""
        size, clicked = len(self.agents), feedback.results.clicked_docs
        self.exposure += feedback.exposure(self.owners, size)
        self._clicks += np.bincount(self.owners.take(clicked) + 1, minlength=size + 1)[1:]
        own_wording, top = queries < len(self._pages), ranked[:, :CUTOFF]
        self._pages[queries[own_wording], : top.shape[1]] = top[own_wording]
        self._listings = None

    def act(self, step: int) -> Ints:
        """Let the publishers whose day it is decide, and change the world. Return the (own, other) imitations."""
        due = np.flatnonzero(self.active & (self._every > 0) & (step % np.maximum(self._every, 1) == 0))
        if len(due):
            now = np.array([self.exposure[due], self._clicks[due], np.full(len(due), self.exposure.sum())])
            exposure, clicks, total = now - self._at_last_decision[:, due]
            self._at_last_decision[:, due] = now
            shares = np.divide(exposure * len(self.agents), total, out=np.ones(len(due)), where=total > 0)
            visits = clicks * len(self.agents) / (self._users * self._every[due])
            facts = due, shares, clicks.astype(int), visits, self._draws.stream("chance", step).uniform(due)
            for index, *own in zip(*(each.tolist() for each in facts), strict=True):
                agent = self.agents[index]
                agent.exposure, agent.clicks, agent.visits, agent.chance = own
                agent.act()
        imitations = np.array(self.imitations, np.int32).reshape(-1, 2)
        if len(imitations) or self.trades.any():
            with self._world.keeping_ideal():
                self._rewrite(imitations)
        self.withdraw(self.withdrawals)
        for index in set(self.withdrawals):
            self.agents[index].remove()
        self.imitations, self.withdrawals, self.trades[:] = [], [], 0
        return imitations

    def withdraw(self, publishers: list[int]) -> None:
        """Take some publishers' documents out of the world for good."""
        if self.active[publishers].any():
            self.active[publishers] = False
            with self._world.keeping_ideal():
                self._world.withdraw(np.flatnonzero(np.isin(self.owners, publishers)))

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

    def _rewrite(self, imitations: Ints) -> None:
        world = self._world
        if len(imitations):
            world.set_categories(imitations[:, 0], world.documents.categories[imitations[:, 1]])
        if self.trades.any():
            docs = np.flatnonzero(np.isin(self.owners, np.flatnonzero(self.trades.any(axis=1))))
            appeal, cost = self.trades[self.owners[docs]].T
            world.set_bait(docs, np.minimum(world.bait[docs] + appeal, 1))
            world.set_quality(docs, world.documents.quality[docs] * (1 - cost).clip(0))
