"""The measures by judged topic, from which intervals learn how much the choice of topics matters."""

import numpy as np

from metasearch_agents.core.registry import register
from metasearch_agents.engines.replayed import ReplayedWorld
from metasearch_sim.simulation.day import Day
from metasearch_sim.simulation.log import Log
from metasearch_sim.simulation.measure import Measure


@register("measure", "topics")
class Topics(Measure):
    """In a TREC world, the `topics` table: each step's searches, nDCG and clicks by query."""

    default = True

    def record(self, day: Day, log: Log) -> None:
        world = self.context.world
        if not isinstance(world, ReplayedWorld):
            return
        clicks = np.bincount(day.results.clicked[0], minlength=len(day.searches))
        measures = {"ndcg": day.ndcg, "click_through": clicks, "abandonment": clicks == 0}
        texts = np.array(world.queries.texts, object)[day.ranking.pool.lists.queries]
        for cohort, own in zip(log.cohorts, day.cohorts, strict=True):
            rows = day.pages.rows[own]
            searches = np.bincount(rows)
            asked = np.flatnonzero(searches)
            means = {name: np.bincount(rows, values[own])[asked] / searches[asked] for name, values in measures.items()}
            log.rows("topics", step=day.step, cohort=cohort, query=texts[asked], searches=searches[asked], **means)
