"""The engines' lists of each day, which one run leaves for the next runs of its replicate in the same process."""

from metasearch_agents.messages.lists import Lists
from metasearch_agents.messages.pages import Requests
from metasearch_agents.messages.pool import Pool
from metasearch_sim.broker.gather import Mapper, gather
from metasearch_sim.broker.stages import Ranking
from metasearch_sim.model.brokers import Brokers

_MOST_BYTES, _BYTES_PER_RESULT = 64e6, 24

DAYS: dict[int, tuple[object, Pool]] = {}
"""By step: all that the last lists gathered depend on, and their pool."""


class SharingBrokers(Brokers):
    """One broker, which asks the engines only if no earlier run has asked the same engines the same things.

    The arrays are not copied. Built-in parts never write into them, so this is only for a run without plug-ins.
    """

    _step = 0
    _pool: Pool | None = None

    async def gather(self, step: int, requests: Requests, mapper: Mapper | None = None) -> list[Lists]:
        broker, probing, self._step, self._pool = self.only(), step == self._step, step, None
        batch, chosen, suspended = plan = broker.plan(step, requests.queries)
        fits = step * chosen.size * batch.depth * _BYTES_PER_RESULT <= _MOST_BYTES
        if probing or not fits or any(engine.waits or engine.faults for engine in broker.engines):
            return [await gather(broker.engines, *plan, mapper)]
        engines = [engine.fingerprint(batch.depth) for engine in broker.engines]
        inputs = engines, batch.depth, batch.deadline, batch.queries.tobytes(), chosen.tobytes(), suspended.tobytes()
        if (day := DAYS.get(step)) is None or day[0] != inputs:
            day = DAYS[step] = inputs, Pool(await gather(broker.engines, *plan, mapper))
        self._pool = day[1]
        return [self._pool.lists]

    def rank(self, lists: list[Lists]) -> Ranking:
        return self.only().rank(lists[0], self._pool)
