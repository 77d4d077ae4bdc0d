"""The engines' lists of each day, which one run leaves for the next runs of its replicate in the same process."""

from metasearch_agents.messages.lists import Lists
from metasearch_agents.messages.pages import Requests
from metasearch_agents.messages.pool import Pool
from metasearch_sim.broker.gather import Mapper, gather
from metasearch_sim.broker.stages import Ranking
from metasearch_sim.model.brokers import Brokers
from metasearch_sim.model.model import MetaSearchModel

_MOST_BYTES, _BYTES_PER_RESULT = 64e6, 24

DAYS: dict[int, tuple[object, Pool]] = {}
"""By step: all that the last lists gathered depend on, and their pool."""


class SharingBrokers(Brokers):
    """A model's one broker, which asks the engines only if no earlier run has asked the same ones the same things.

    The arrays are not copied. Built-in parts never write into them, so this is only for a run without plug-ins.
    """

    def __init__(self, model: MetaSearchModel) -> None:
        super().__init__(model.brokers)
        self._engines, self._step = model.engines, 0
        self._pool: Pool | None = None

    async def gather(self, step: int, requests: Requests, mapper: Mapper | None = None) -> list[Lists]:
        probing = step == self._step  # the day's own searches come first
        self._step, self._pool = step, None
        batch, chosen, suspended = plan = self.only().plan(step, requests.queries)
        fits = step * chosen.size * batch.depth * _BYTES_PER_RESULT <= _MOST_BYTES
        if probing or not fits or any(engine.waits or engine.faults for engine in self._engines):
            return [await gather(self._engines, *plan, mapper)]
        engines = [engine.fingerprint(batch.depth) for engine in self._engines]
        inputs = engines, batch.depth, batch.deadline, batch.queries.tobytes(), chosen.tobytes(), suspended.tobytes()
        if (day := DAYS.get(step)) is None or day[0] != inputs:
            day = DAYS[step] = inputs, Pool(await gather(self._engines, *plan, mapper))
        self._pool = day[1]
        return [self._pool.lists]

    def rank(self, lists: list[Lists]) -> Ranking:
        return self.only().rank(lists[0], self._pool)
