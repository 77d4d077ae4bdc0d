"""The engine that passes on a broker's list, so that another broker can merge it."""

from dataclasses import replace
from typing import Any

from pydantic import Field

from metasearch_agents.core.errors import InputError, unknown
from metasearch_agents.core.registry import register
from metasearch_agents.engines.agent import EngineAgent
from metasearch_agents.messages.lists import Batch, Reply
from metasearch_sim.model.scenario.schema import numbered


@register("engine", "broker")
class Relay(EngineAgent):
    """Answers with a named broker's merged list, before personalisation. That broker learns nothing from it."""

    class Params(EngineAgent.Params):
        broker: str = Field(description="The broker whose list it gives.")

        def check(self, scenario: Any) -> None:
            if self.broker not in scenario.brokers:
                raise InputError(f"it needs two or more [brokers]: {unknown('broker', self.broker, scenario.brokers)}")
            if self.latency or self.failure_rate:
                raise InputError("its latency and failures are those of the broker's engines. Use an event to add any.")
            relays = {name for name, spec, _ in numbered(scenario.engines) if spec.kind == self.kind}
            if relays.intersection(scenario.brokers[self.broker].engines or relays):
                raise InputError(f"'{self.broker}' would ask itself. Give it `engines`, with none of the kind broker.")

    def time_limit(self, batch: Batch) -> None:
        """Set none: the engines behind it keep their own."""

    async def respond(self, batch: Batch) -> Reply:
        """Answer as late as the broker's slowest engine did."""
        broker, reply = self.model.brokers[self.params.broker], Reply.blank(batch)
        lists = await broker.gather(batch.step, batch.queries)
        ranking, reply.elapsed = broker.rank(lists), lists.elapsed.max(axis=0)
        top = min(batch.depth, ranking.docs.shape[1])
        reply.docs[:, :top], reply.scores[:, :top] = ranking.docs[:, :top], ranking.scores[:, :top]
        return reply

    async def search(self, batch: Batch) -> Reply:
        """Answer with today's faults. A rewording goes to the broker as it is."""
        reply = await self.respond(batch)
        for fault in self.faults.values():
            reply = fault(replace(batch, queries=batch.queries % self.model.wordings.queries), reply)
        return reply
