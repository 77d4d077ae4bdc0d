"""The measures by judged topic, for intervals that allow for the sampling of topics."""

from collections.abc import Sequence

import numpy as np

from metasearch_agents.core.compute import Ints
from metasearch_agents.core.registry import register
from metasearch_agents.world.world import World
from metasearch_sim.simulation.day import Day
from metasearch_sim.simulation.log import Log
from metasearch_sim.simulation.measure import Measure


@register("measure", "topics")
class Topics(Measure):
    """In a judged world, the `topics` table: each step's first searches, with their nDCG and clicks by query."""

    default = True
    tables = {"topics": {}}

    def record(self, day: Day, log: Log) -> None:
        first = day.sessions
        measures = {"ndcg": first.ndcg, "click_through": first.clicks, "abandonment": first.clicks == 0}
        log_topics(log, self.view.world, day, first.cohorts, **measures)


def log_topics(log: Log, world: World, day: Day, cohorts: Sequence[slice | Ints], **measures: np.ndarray) -> None:
    """If the world's queries are a judged sample, log the means by query over some of each cohort's sessions."""
    if not world.assessed:
        return
    texts = np.array(world.queries.texts, object)
    for cohort, own in zip(log.cohorts, cohorts, strict=True):
        rows = world.needs.queries.take(day.sessions.searches.needs[own])
        searches = np.bincount(rows)
        asked = np.flatnonzero(searches)
        means = {name: np.bincount(rows, values[own])[asked] / searches[asked] for name, values in measures.items()}
        log.rows("topics", step=day.step, cohort=cohort, query=texts[asked], searches=searches[asked], **means)
