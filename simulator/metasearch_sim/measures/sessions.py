"""How sessions went."""

import numpy as np

from metasearch_agents.core.compute import Bools, Floats, Ints, kernel
from metasearch_agents.core.registry import register
from metasearch_sim.simulation.day import Day
from metasearch_sim.simulation.log import Log
from metasearch_sim.simulation.measure import Measure


@register("measure", "sessions")
class SessionOutcomes(Measure):
    """`searches_per_session`, `satisfied` (the share of sessions that end so), `effort` and `retention`.

    A session that was lost, because its user had left, did not end satisfied. `effort` is the searches and clicks
    of all sessions over the number that ended satisfied, so giving up early does not lower it. `retention` is the
    share of users who have not left, each weighing as their activity over the highest that it has been.
    """

    default = True
    columns = ("searches_per_session", "satisfied", "effort", "retention")

    def record(self, day: Day, log: Log) -> None:
        satisfied, users = day.satisfied, self.view.population
        totals = [_totals(day.searches.turns[own], satisfied[own], day.clicks[own]) for own in day.cohorts]
        searches, sessions, successes, clicks = np.array(totals).T
        log.ratio("searches_per_session", searches, sessions)
        log.ratio("satisfied", successes, [own.stop - own.start for own in day.sessions.cohorts])
        log.ratio("effort", searches + clicks, successes)
        kept = [
            _kept(users.present[m], users.away[m], users.activity[m], users.most_activity[m]) for m in users.members()
        ]
        log.ratio("retention", *np.array(kept).T)


@kernel
def _kept(present: Bools, away: Bools, activity: Floats, most: Floats) -> tuple[float, float]:
    kept = counted = 0.0
    for user in range(len(present)):
        counted += present[user]
        kept += (present[user] & ~away[user]) * (activity[user] / most[user] if activity[user] < most[user] else 1.0)
    return kept, counted


@kernel
def _totals(turns: Ints, satisfied: Bools, clicks: Ints) -> tuple[int, int, int, int]:
    return len(turns), (turns == 1).sum(), satisfied.sum(), clicks.sum()
