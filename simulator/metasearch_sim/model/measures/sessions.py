"""How sessions went."""

import numpy as np

from metasearch_agents.core.registry import register
from metasearch_sim.model.day import Day
from metasearch_sim.model.log import Log
from metasearch_sim.model.measure import Column, Measure, by_cohort


@register("measure", "sessions")
class SessionOutcomes(Measure):
    """How sessions went, and how many users stayed."""

    default = True
    columns = {
        "searches_per_session": Column("searches per session", "Searches made, over sessions begun."),
        "satisfied": Column(
            "share of sessions satisfied",
            "Share of sessions that ended with a click, or an answer, that satisfied. One that was lost, because its "
            "user had left, counts as one that did not.",
        ),
        "effort": Column(
            "effort per satisfied session", "Searches and clicks of all sessions, over the number that ended satisfied."
        ),
        "retention": Column(
            "share of users who stayed",
            "Share of the users who have not left. One whose activity a plug-in has halved counts as half.",
        ),
    }

    def record(self, day: Day, log: Log) -> None:
        users, clicks = self.view.population, by_cohort(day.clicks, day.cohorts)
        searches = np.array([rows.stop - rows.start for rows in day.cohorts])
        sessions, successes = (
            [np.count_nonzero(marked[rows]) for rows in day.cohorts]
            for marked in (day.searches.turns == 1, day.satisfied)
        )
        log.ratio("searches_per_session", searches, sessions)
        log.ratio("satisfied", successes, [own.stop - own.start for own in day.sessions.cohorts])
        log.ratio("effort", searches + clicks, successes)
        most = users.most_activity
        active = np.divide(users.activity, most, out=np.ones(len(most)), where=users.activity < most)
        stayed, members = active * (users.present & ~users.away), users.members()
        log.ratio("retention", by_cohort(stayed, members), [np.count_nonzero(users.present[own]) for own in members])
