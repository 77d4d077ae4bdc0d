"""Fairness to users: how well the worst served are served."""

import numpy as np
from pydantic import Field

from metasearch_agents.core.compute import Floats
from metasearch_agents.core.registry import register
from metasearch_sim.measures.panel import PanelMeasure
from metasearch_sim.simulation.day import Day
from metasearch_sim.simulation.log import Log
from metasearch_sim.simulation.measure import Column

_SHARE = 0.1


@register("measure", "worst-off")
class WorstOff(PanelMeasure):
    """How well the worst served users are served, over each one's last `window` sessions.

    A user counts once the window is full, and still counts after leaving.
    """

    class Params(PanelMeasure.Params):
        window: int = Field(10, ge=1, le=1000, description="How many of a user's latest sessions are averaged.")

    default = True
    columns = {
        "ndcg_worst": Column(
            "nDCG@10 of the worst served",
            "Mean nDCG of the tenth of users for whom it is lowest over their latest sessions.",
        )
    }

    def setup(self) -> None:
        super().setup()
        self._sessions = np.zeros(len(self.users), np.int64)
        self._ndcg = np.zeros((len(self.users), self.params.window))

    def observe(self, day: Day, logged: bool) -> None:
        places, rows = self.among(day.sessions.searches)
        self._ndcg[places, self._sessions[places] % self.params.window] = day.sessions.ndcg[rows]
        self._sessions[places] += 1

    def record(self, day: Day, log: Log) -> None:
        counted = np.flatnonzero((self._sessions >= self.params.window) & self.view.population.present[self.users])
        means = self._ndcg[counted].mean(axis=1)
        order = np.argsort(means, kind="stable")
        means, cohorts = means[order], self.cohort_of[counted[order]]
        own = [_lowest(means, cohorts == cohort) for cohort in range(len(self.stands_for))]
        log.put("ndcg_worst", _lowest(means, self.stands_for[cohorts]), own)


def _lowest(ascending: Floats, weights: np.ndarray) -> float:
    """Return the mean of the values that make up the lowest tenth of the weight."""
    if not weights.any():
        return np.nan
    quota = _SHARE * weights.sum()
    return float(ascending @ (quota - weights.cumsum() + weights).clip(0, weights) / quota)
