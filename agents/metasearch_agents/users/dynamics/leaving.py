"""People who stop searching, and come back."""

from metasearch_agents.core.registry import register
from metasearch_agents.users.dynamics.part import Dynamics, Experience


@register("dynamics", "leaving")
class Leaving(Dynamics):
    """After a session a user stays with the chance (1 - churn)·(1 - leave·(1 - nDCG of its first page)).

    Someone who had already left comes back with the chance `comeback`.
    """

    def update(self, today: Experience) -> None:
        users = self.population
        if not (users.leave.any() or users.churn.any() or (users.away & ~users.gone).any()):
            return
        chances = users.draws.stream("leaving", today.step).uniform(users.keys)
        users.away &= users.gone | (chances >= users.comeback)
        searchers = today.searches.users[today.searches.turns == 1]
        leave, churn = users.leave.take(searchers), users.churn.take(searchers)
        staying = (1 - churn) * (1 - leave * (1 - users.ndcg.take(searchers)))
        users.away[searchers] |= chances.take(searchers) < 1 - staying
