"""A publisher as a Mesa agent."""

from typing import TYPE_CHECKING, Any, NamedTuple

import mesa
from pydantic import Field

from metasearch_agents.core.errors import InputError
from metasearch_agents.core.hooks import refuse_uncalled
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
