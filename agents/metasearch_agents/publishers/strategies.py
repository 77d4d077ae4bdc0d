"""What publishers do when they get too little exposure."""

from typing import Annotated, Literal

from pydantic import Field

from metasearch_agents.core.assumptions import Plausible
from metasearch_agents.core.parameters import Share
from metasearch_agents.core.registry import register
from metasearch_agents.publishers.agent import PublisherAgent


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
