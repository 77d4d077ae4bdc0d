"""The `choice` routing."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field

from metasearch_agents.core.assumptions import Plausible
from metasearch_agents.core.compute import Floats
from metasearch_agents.core.parameters import Share
from metasearch_agents.core.registry import register
from metasearch_agents.users.sessions import Searches
from metasearch_sim.model.routing.part import Routing


@register("routing", "choice")
class UserChoice(Routing):
    """Users learn from their pages how good their broker is, and now and then move to the one that seems best.

        after a session:              belief += learning · (nDCG of its first page - belief)
        with the chance `attention`:  move to the broker with the highest sensitivity · belief + taste

    A taste is standard Gumbel, and is drawn once. So where qualities are known, shares tend to the softmax of
    sensitivity × quality. Beliefs start at the mean nDCG that each broker would give to the first day's searches.
    """

    class Params(Routing.Params):
        attention: Annotated[Share, Plausible(0.005, 0.1)] = Field(
            0.02, description="Chance that a user chooses anew after a session."
        )
        sensitivity: Annotated[float, Plausible(5, 100)] = Field(
            10.0, ge=0, le=1e6, description="Log-odds of choosing a broker, for each unit of nDCG believed of it."
        )
        learning: Annotated[Share, Plausible(0.03, 0.3)] = Field(0.1, description="How far a session moves a belief.")
        doubt: Annotated[Share, Plausible(0, 0.4)] = Field(
            0.2, description="nDCG by which users underrate a broker until they try it."
        )
        informed: bool = Field(
            False, description="A control with no doubt or stale belief: all follow each broker's daily mean nDCG."
        )

    def setup(self) -> None:
        keys = self.view.population.keys
        uniforms = np.column_stack([self.draws.stream("taste", name).uniform(keys) for name in self.names])
        self._tastes = -np.log(-np.log(uniforms))
        self.beliefs: Floats | None = None

    def update(self, day: Any) -> None:
        params, first = self.params, np.flatnonzero(day.searches.turns == 1)
        if not len(first):
            return
        if self.beliefs is None:
            self.beliefs = self._priors(day.searches.take(first))
        users, ndcg, beliefs = day.searches.users.take(first), day.ndcg.take(first), self.beliefs
        homes = self.homes.take(users)
        if params.informed:
            for broker in np.unique(homes):
                beliefs[:, broker] += params.learning * (ndcg[homes == broker].mean() - beliefs[0, broker])
        else:
            cells = users * len(self.names) + homes
            beliefs.put(cells, (1 - params.learning) * beliefs.take(cells) + params.learning * ndcg)
        chances = self.draws.stream("attention", day.step).uniform(self.view.population.keys.take(users))
        choosing = users[chances < params.attention]
        self.homes[choosing] = (params.sensitivity * beliefs[choosing] + self._tastes[choosing]).argmax(axis=1)

    def _priors(self, searches: Searches) -> Floats:
        """Return (users, brokers) beliefs, from the pages that each broker would give to all these searches."""
        homes, qualities = self.homes.copy(), np.empty(len(self.names))
        for broker in range(len(qualities)):
            self.homes[:] = broker
            qualities[broker] = self.view.probe(searches).ndcg.mean()
        self.homes[:] = homes
        untried = homes[:, None] != np.arange(len(qualities))
        return qualities - untried * (0 if self.params.informed else self.params.doubt)
