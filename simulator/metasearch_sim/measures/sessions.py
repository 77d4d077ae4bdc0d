"""How sessions went."""

import numpy as np

from metasearch_agents.core.compute import Bools, Ints, kernel
from metasearch_agents.core.registry import register
from metasearch_sim.simulation.day import Day
from metasearch_sim.simulation.log import Log
from metasearch_sim.simulation.measure import Measure


@register("measure", "sessions")
class SessionOutcomes(Measure):
    """`searches_per_session`, `satisfied` (the share of sessions that end so) and `effort`.

    `effort` is the searches and clicks of all sessions over the number that ended satisfied, so giving up early
    does not lower it.
    """

    default = True
    columns = ("searches_per_session", "satisfied", "effort")

    def record(self, day: Day, log: Log) -> None:
        totals = [_totals(day.searches.turns[own], day.satisfied[own], day.clicks[own]) for own in day.cohorts]
        searches, sessions, satisfied, clicks = np.array(totals).T
        log.ratio("searches_per_session", searches, sessions)
        log.ratio("satisfied", satisfied, sessions)
        log.ratio("effort", searches + clicks, satisfied)


@kernel
def _totals(turns: Ints, satisfied: Bools, clicks: Ints) -> tuple[int, int, int, int]:
    return len(turns), (turns == 1).sum(), satisfied.sum(), clicks.sum()
