"""The fixed sample of users that the per-user measures follow."""

import numpy as np
from pydantic import Field

from metasearch_agents.core.compute import Bools, Floats, Ints
from metasearch_agents.core.registry import Spec
from metasearch_sim.simulation.day import Day
from metasearch_sim.simulation.log import Log
from metasearch_sim.simulation.measure import Measure


class PanelMeasure(Measure):
    """Follows the first `users` of each cohort. Users are drawn independently, so those are a random sample.

    Attributes:
        users: The panel, in ascending order.
    """

    class Params(Spec):
        users: int = Field(500, ge=2, le=10_000_000, description="Users followed in each cohort.")

    def setup(self) -> None:
        population = self.view.population
        self.users = first_of_each(population.members(), self.params.users)
        self._cohort_of = population.cohort_of[self.users]
        self._stands_for = np.maximum(np.diff(population.starts) / self.params.users, 1)

    def searchers(self, day: Day) -> tuple[Ints, Ints]:
        """Return the places in the panel of those who searched today, and their rows in the day."""
        first, last = (np.searchsorted(day.searches.users, self.users, side) for side in ("left", "right"))
        places = np.flatnonzero(last > first)
        return places, first[places]

    def put_means(self, log: Log, counted: Bools | bool = True, **columns: Floats) -> None:
        """Log the means over the `counted` users who are present. A cohort weighs as its full size."""
        kept = self.view.population.present[self.users] & counted
        cohorts, size = self._cohort_of[kept], len(self._stands_for)
        counts = np.bincount(cohorts, minlength=size) * self._stands_for
        for name, values in columns.items():
            log.ratio(name, np.bincount(cohorts, values[kept], size) * self._stands_for, counts)


def first_of_each(groups: list[slice], most: int) -> Ints:
    """Return the first `most` indices of each slice."""
    return np.concatenate([np.arange(each.start, min(each.stop, each.start + most), dtype=np.int32) for each in groups])
