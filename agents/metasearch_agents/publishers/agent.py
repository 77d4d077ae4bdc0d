"""A publisher as a Mesa agent, and what publishers may do when they get too little exposure."""

from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple

import mesa
from pydantic import Field

from metasearch_agents.core.assumptions import Plausible
from metasearch_agents.core.errors import InputError
from metasearch_agents.core.hooks import refuse_uncalled
from metasearch_agents.core.parameters import Share
from metasearch_agents.core.registry import Spec, register

if TYPE_CHECKING:
    from metasearch_agents.publishers.market import Market

MAX_PUBLISHERS = 100_000


class Listing(NamedTuple):
    """One of a publisher's documents on a public page: the merged results for a query, before personalisation."""

    doc: int
    rank: int
    page: list[int]
    """The page's documents, best first."""


@register("publisher", "steady")
class PublisherAgent(mesa.Agent):
    """Owns some documents, and leaves them as they are: the control for any strategy.

    A strategy overrides `act`. It may read `exposure`, `clicks`, `listings`, `chance` and `docs`, and never
    sees gains, users or anyone else's traffic. It may call `imitate`, `sensationalise` and `withdraw`, which take
    effect together once every publisher has acted.

    Attributes:
        docs: The numbers of its documents.
        exposure: The attention that its documents got since it last acted. An equal share of all attention is 1.
        clicks: How often they were clicked in that time.
        chance: A uniform random number, new each time it acts and the same in every arm.
    """

    class Params(Spec):
        count: int = Field(100, ge=0, le=MAX_PUBLISHERS, description="How many such publishers there are.")
        every: int = Field(5, ge=1, description="Days between one decision and the next.")

    def __init__(self, model: Any, market: "Market", params: Any, index: int, docs: list[int]) -> None:
        super().__init__(model)
        self._market, self.params, self.index, self.docs = market, params, index, docs
        self.exposure, self.clicks, self.chance = 0.0, 0, 0.0
        self.setup()

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        refuse_uncalled(cls, ("setup", "act"))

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
        self._market.decisions.imitations.append((own, other))

    def sensationalise(self, appeal: float, cost: float) -> None:
        """Raise its documents' least appeal by `appeal`, and lose the share `cost` of their quality."""
        self._market.decisions.trades.append((self.index, appeal, cost))

    def withdraw(self) -> None:
        """Take its documents out of the world for good, and leave the model."""
        self._market.decisions.withdrawals.append(self.index)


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


@register("publisher", "sensationalise")
class Sensationalist(PublisherAgent):
    """Trades quality for appeal whenever its exposure is below a threshold."""

    class Params(PublisherAgent.Params):
        below: float = Field(1.0, ge=0, description="The exposure under which it acts; an equal share is 1.")
        appeal: Annotated[Share, Plausible(0.05, 0.3)] = Field(0.1, description="The appeal that it adds each time.")
        cost: Annotated[Share, Plausible(0, 0.2)] = Field(0.05, description="The share of quality that this costs.")

    def act(self) -> None:
        if self.exposure < self.params.below:
            self.sensationalise(self.params.appeal, self.params.cost)


@register("publisher", "withdraw")
class Quitter(PublisherAgent):
    """Withdraws once its exposure has been below a threshold for some decisions in a row.

    The rule is ours.

    Source: Mladenov et al., “Optimizing long-term social welfare in recommender systems: A constrained matching
    approach”, ICML 2020.
    """

    class Params(PublisherAgent.Params):
        below: Annotated[float, Plausible(0.2, 0.6)] = Field(
            0.4, ge=0, description="The exposure that it needs; an equal share is 1."
        )
        patience: int = Field(2, ge=1, description="Decisions in a row with less, at the last of which it withdraws.")

    def setup(self) -> None:
        self._losing_streak = 0

    def act(self) -> None:
        self._losing_streak = self._losing_streak + 1 if self.exposure < self.params.below else 0
        if self._losing_streak >= self.params.patience:
            self.withdraw()
