"""The measures by judged topic, from which intervals learn how much the choice of topics matters."""

import numpy as np

from metasearch_agents.core.registry import register
from metasearch_agents.engines.replayed import ReplayedWorld
from metasearch_sim.simulation.day import Day
from metasearch_sim.simulation.log import Log
from metasearch_sim.simulation.measure import Measure


@register("measure", "topics")
class Topics(Measure):
    """In a TREC world, the `topics` table: each step's first searches, with their nDCG and clicks by query."""

    default = True
    tables = ("topics",)

    def record(self, day: Day, log: Log) -> None:
        world = self.view.world
        if not isinstance(world, ReplayedWorld):
            return
        first = day.sessions
        measures = {"ndcg": first.ndcg, "click_through": first.clicks, "abandonment": first.clicks == 0}
        texts = np.array(world.queries.texts, object)
        for cohort, own in zip(log.cohorts, first.cohorts, strict=True):
            rows = world.needs.queries.take(first.searches.needs[own])
            searches = np.bincount(rows)
            asked = np.flatnonzero(searches)
            means = {name: np.bincount(rows, values[own])[asked] / searches[asked] for name, values in measures.items()}
            log.rows("topics", step=day.step, cohort=cohort, query=texts[asked], searches=searches[asked], **means)
