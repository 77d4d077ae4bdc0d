"""How well the broker does on queries that it has never been asked."""

import numpy as np

from metasearch_agents.core.compute import Floats, Ints
from metasearch_agents.core.registry import register
from metasearch_agents.users.sessions import Searches
from metasearch_sim.simulation.day import Day
from metasearch_sim.simulation.log import Log
from metasearch_sim.simulation.measure import Column, Measure


@register("measure", "unseen")
class Unseen(Measure):
    """How well the broker does on held-out queries, in a world that has any."""

    default = True
    columns = {
        "ndcg_unseen": Column("nDCG@10 on unasked queries", "Mean nDCG of the pages that held-out queries would get.")
    }

    def setup(self) -> None:
        world = self.view.world
        self._needs = np.flatnonzero(world.queries.held_out[world.needs.queries]).astype(np.int32)
        self._texts = np.array(world.queries.texts, object)[world.needs.queries[self._needs]]
        self._ndcg: Floats = np.empty(0)

    def observe(self, day: Day, logged: bool) -> None:
        """Probe each held-out need once, as someone who might have it."""
        if logged and len(self._needs):
            self._ndcg = self.view.probe(Searches.plain(self._askers(), self._needs)).ndcg

    def _askers(self) -> Ints:
        """Return a present user for each held-out need: a systematic sample, weighted by interest in its intent."""
        population, intents = self.view.population, self.view.world.needs.intents[self._needs]
        users = np.empty(len(intents), np.int32)
        for intent in np.unique(intents):
            own, interest = np.flatnonzero(intents == intent), population.interests[:, intent] * population.present
            weights = np.cumsum(interest if interest.any() else population.present, dtype=float)
            users[own] = np.searchsorted(weights, own * weights[-1] / len(intents), "right")
        return users % len(population)  # if nobody is present, the first user stands in

    def record(self, day: Day, log: Log) -> None:
        if len(self._needs):
            log.put("ndcg_unseen", self._ndcg.mean())
            if self.view.world.assessed:
                log.rows("topics", step=day.step, query=self._texts, searches=1, ndcg_unseen=self._ndcg)
