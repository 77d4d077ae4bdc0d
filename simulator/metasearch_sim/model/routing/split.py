"""The `split` routing."""

from metasearch_agents.core.registry import register
from metasearch_sim.model.routing.part import Routing


@register("routing", "split")
class UserSplit(Routing):
    """An A/B test: each user is given one broker at random, by `shares`, and keeps it."""

    randomised = True
