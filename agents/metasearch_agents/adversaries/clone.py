"""An engine that repeats another."""

from metasearch_agents.engines.agent import EngineAgent
from metasearch_agents.messages.lists import Batch, Reply


class Clone(EngineAgent):
    """Gives the replies that `original` would give without its faults, under a name of its own."""

    original: EngineAgent

    def setup(self) -> None:
        self.listed = False

    async def respond(self, batch: Batch) -> Reply:
        return await self.original.respond(batch)

    def time_limit(self, batch: Batch) -> float | None:
        return self.original.time_limit(batch)
