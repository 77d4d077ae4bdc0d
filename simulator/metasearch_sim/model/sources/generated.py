"""The `generated` world."""

from typing import Any

from metasearch_agents.core.draws import Draws
from metasearch_agents.core.registry import register
from metasearch_agents.core.taxonomy import Taxonomy
from metasearch_agents.world.generator import Blueprint, generate
from metasearch_agents.world.world import World
from metasearch_sim.model.sources.source import WorldSource


@register("world", "generated")
class Generated(WorldSource):
    """Documents, queries and relevance drawn at random over a news tree, or over a regular tree of any size."""

    class Params(Blueprint, WorldSource.Params):
        pass

    def default_engines(self) -> dict[str, dict[str, Any]]:
        return {
            "web": {"count": 4, "latency": 0.2},
            "specialist": {"count": 3, "specialists": True, "coverage": 0.9, "noise": 0.15, "latency": 0.3},
            "flaky": {"latency": 1.0, "failure_rate": 0.05},
        }

    def taxonomy(self) -> Taxonomy:
        return self.params.taxonomy

    def build(self, draws: Draws, replicate: int) -> World:
        return generate(self.params, draws)
