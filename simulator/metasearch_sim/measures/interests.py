"""The echo chamber: what becomes of people's true interests."""

from dataclasses import replace

import numpy as np

from metasearch_agents.core.registry import register
from metasearch_agents.users.agent import UserAgent
from metasearch_sim.measures.panel import PanelMeasure, first_of_each
from metasearch_sim.measures.shares import by_cohort, distance, entropy
from metasearch_sim.simulation.day import Day
from metasearch_sim.simulation.log import Log
from metasearch_sim.simulation.measure import Column


@register("measure", "interests")
class Interests(PanelMeasure):
    """The echo chamber: what becomes of people's true interests.

    `ndcg_initial` uses the same draws and today's broker, with all that it has learned. In a large cohort it is
    `ndcg` plus the mean difference among the first `users` searchers. It is null once interests have moved in a
    cohort with a `choose_intent` hook, as there is no knowing what that would have chosen.
    """

    default = True
    columns = {
        "ndcg_initial": Column(
            "nDCG@10 by first-day interests",
            "nDCG of the pages that today's searchers would get if they still had their first day's interests.",
        ),
        "interest_entropy": Column("entropy of true interests", "Mean entropy of a user's true interests.", "bits"),
        "interest_drift": Column(
            "interest drift", "Mean distance of true interests from the first day's.", "total variation"
        ),
    }

    def observe(self, day: Day, logged: bool) -> None:
        if not logged:
            return
        population = self.view.population
        self._change = np.zeros(len(day.cohorts))
        first = day.sessions
        rows = first_of_each(first.cohorts, self.params.users)
        users = first.searches.users[rows]
        changed = (population.interests[users] != population.initial[users]).any(axis=1)
        if not changed.any():
            return
        for cohort, own in enumerate(population.members(users)):
            agent = population.agents[users[own.start]] if changed[own].any() else None
            if agent and type(agent).choose_intent is not UserAgent.choose_intent:
                self._change[cohort] = np.nan
        then = population.intents(day.step, users, population.initial)
        moved = then != population.intents(day.step, users, population.interests)
        if moved.any():
            needs = population.draw_needs(day.step, users[moved], then[moved])
            changes = self.view.probe(replace(first.searches[rows[moved]], needs=needs)).ndcg - first.ndcg[rows[moved]]
            self._change += np.bincount(population.cohort_of[users[moved]], changes, len(day.cohorts))

    def record(self, day: Day, log: Log) -> None:
        sessions = day.sessions
        searches = np.array([rows.stop - rows.start for rows in sessions.cohorts])
        change = self._change * np.maximum(searches / self.params.users, 1)
        log.ratio("ndcg_initial", change + by_cohort(sessions.ndcg, sessions.cohorts), searches)
        population = self.view.population
        now, first = population.interests[self.users], population.initial[self.users]
        self.put_means(log, interest_entropy=entropy(now), interest_drift=distance(now, first))
