"""How long a good new document waits to be found.

Source: Cho and Roy, “Impact of search engines on page popularity”, WWW 2004.
"""

import numpy as np
from pydantic import Field

from metasearch_agents.core.compute import Bools
from metasearch_agents.core.registry import Spec, register
from metasearch_agents.world.world import World
from metasearch_sim.model.day import Day
from metasearch_sim.model.log import Log
from metasearch_sim.model.measure import Column, Measure


@register("measure", "discovery")
class Discovery(Measure):
    """How soon good new documents are found, in a run where an event adds some.

    A new document is good if its gain is at least `gain` for some search that people make, and is found by the
    first honest click in such a search. Those still waiting count with their wait so far, so a ranking cannot look
    quick by finding only the easy ones. A cohort counts only the days on which it had users.
    """

    class Params(Spec):
        gain: float = Field(0.5, gt=0, le=1, description="The least gain that makes a document good.")

    default = True
    columns = {
        "discovered": Column("share of new documents discovered", "Share of the good new documents found so far."),
        "discovery_time": Column(
            "time to discovery", "Mean time that a good new document has gone unfound so far.", "days"
        ),
    }

    def setup(self) -> None:
        world = self.view.world
        self._docs = np.flatnonzero(~world.published[: world.genuine])
        self._watching = len(self._docs) > 0
        if self._watching:
            self._docs = self._docs[_good(world, self.params.gain)[self._docs]]
        # A row for each cohort, and a last one for everybody.
        self._found = np.zeros((len(self.view.population.names) + 1, len(self._docs)), bool)
        self._waited = np.zeros(len(self._found))
        self._offered = np.zeros_like(self._found)

    def observe(self, day: Day, logged: bool) -> None:
        there = self.view.world.published[self._docs]
        if not there.any():
            return
        rows, places = day.results.clicked
        docs = day.results.docs[rows, places]
        finds = (day.gains[rows, places] >= self.params.gain) & np.isin(docs, self._docs)
        found = np.searchsorted(self._docs, docs[finds])
        self._found[self.view.population.cohort_of[day.searches.users[rows[finds]]], found] = True
        self._found[-1, found] = True
        population = self.view.population
        present = np.array([*(population.present[members].any() for members in population.members()), True])
        self._offered |= there & present[:, None]
        self._waited += (there & ~self._found).sum(axis=1) * present

    def record(self, day: Day, log: Log) -> None:
        if self._watching:
            offered = np.where(self._offered.any(axis=1), self._offered.sum(axis=1), np.nan)
            for name, totals in (("discovered", self._found.sum(axis=1)), ("discovery_time", self._waited)):
                log.put(name, totals[-1] / offered[-1], totals[:-1] / offered[:-1])


def _good(world: World, least: float) -> Bools:
    """Return which documents, published or not, reach a gain for some need that is asked."""
    good = np.zeros(len(world.published), bool)
    asked = world.needs[(world.needs.popularity > 0) & ~world.queries.held_out[world.needs.queries]]
    for query, intent in zip(asked.queries, asked.intents, strict=True):
        known = world.relevance[slice(*world.candidate_starts[query : query + 2])]
        worth = known.values * world.documents.quality[known.docs]
        good[known.docs] |= worth * world.closeness[intent, world.documents.categories[known.docs]] >= least
    return good
