"""Ranking by popularity: naive click counting."""

from metasearch_agents.core.compute import Floats
from metasearch_agents.core.registry import register
from metasearch_agents.messages.pool import Pool
from metasearch_sim.broker.methods.clicks.blend import ClickBlend


@register("merge", "popularity")
class Popularity(ClickBlend):
    """Lifts the results most clicked for the query, wherever they stood: (1-b)·Object + b·clicks/max clicks.

    Ties go to Object, the base merge's score, and then to the smaller document id.
    """

    def click_scores(self, pool: Pool) -> Floats:
        return self.context.clicks.get(pool.queries, pool.docs)[:, 0]
