"""The fixed sample of users that the per-user measures follow."""

import numpy as np
from pydantic import Field

from metasearch_agents.core.compute import Bools, Floats, Ints
from metasearch_agents.core.registry import Spec
from metasearch_agents.users.sessions import Searches
from metasearch_sim.model.log import Log
from metasearch_sim.model.measure import Measure


class PanelMeasure(Measure):
    """Follows the first `users` of each cohort. Users are drawn independently, so those are a random sample.

    Attributes:
        users: The panel, in ascending order.
        cohort_of: Each member's cohort.
        stands_for: How many users a member of each cohort stands for.
    """

    class Params(Spec):
        users: int = Field(500, ge=2, le=10_000_000, description="Users followed in each cohort.")

    def setup(self) -> None:
        population = self.view.population
        self.users = first_of_each(population.members(), self.params.users)
        self.cohort_of = population.cohort_of[self.users]
        self.stands_for = np.maximum(np.diff(population.starts) / self.params.users, 1)

    def among(self, searches: Searches) -> tuple[Ints, Ints]:
        """Return the places in the panel of those who have any of these searches, and the row of each one's first."""
        first, last = (np.searchsorted(searches.users, self.users, side) for side in ("left", "right"))
        places = np.flatnonzero(last > first)
        return places, first[places]

    def put_means(self, log: Log, counted: Bools | bool = True, **columns: Floats) -> None:
        """Log the means over the `counted` users who are present. A cohort weighs as its full size."""
        kept = self.view.population.present[self.users] & counted
        cohorts, size = self.cohort_of[kept], len(self.stands_for)
        counts = np.bincount(cohorts, minlength=size) * self.stands_for
        for name, values in columns.items():
            log.ratio(name, np.bincount(cohorts, values[kept], size) * self.stands_for, counts)


def first_of_each(groups: list[slice], most: int) -> Ints:
    """Return the first `most` indices of each slice."""
    return np.concatenate([np.arange(each.start, min(each.stop, each.start + most), dtype=np.int32) for each in groups])
