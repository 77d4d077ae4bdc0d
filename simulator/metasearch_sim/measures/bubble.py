"""The filter bubble: how varied each user's own results are."""

import numpy as np
from pydantic import Field

from metasearch_agents.core.compute import Floats, Ints, kernel
from metasearch_agents.core.registry import register
from metasearch_agents.messages.lists import NO_DOC
from metasearch_agents.world.world import CUTOFF
from metasearch_sim.measures.panel import PanelMeasure
from metasearch_sim.measures.shares import distance, entropy
from metasearch_sim.simulation.day import Day
from metasearch_sim.simulation.log import Log
from metasearch_sim.simulation.measure import Column


@register("measure", "bubble")
class Bubble(PanelMeasure):
    """The filter bubble, over the first pages of each user's last `window` sessions.

    A small sample understates entropy, so a user counts only once the window is full.
    """

    class Params(PanelMeasure.Params):
        window: int = Field(10, ge=1, le=1000, description="How many of a user's latest pages are pooled.")

    default = True
    columns = {
        "shown_entropy": Column(
            "entropy of categories shown", "Entropy of the top ten of a user's latest first pages.", "bits"
        ),
        "sought_entropy": Column(
            "entropy of categories sought", "Entropy of the intents of a user's latest sessions.", "bits"
        ),
        "calibration_error": Column(
            "calibration error",
            "Distance of the categories on a user's latest first pages from their true interests.",
            "total variation",
        ),
    }

    def setup(self) -> None:
        super().setup()
        self._pages, size = np.zeros(len(self.users), np.int64), len(self.view.world.taxonomy)
        self._shown, self._sought = (_Windows(len(self.users), self.params.window, n, size) for n in (CUTOFF, 1))

    def observe(self, day: Day, logged: bool) -> None:
        world = self.view.world
        places, rows = self.among(day.searches)
        docs = day.pages.docs[rows, :CUTOFF]
        places, rows, docs = (each[docs[:, 0] != NO_DOC] for each in (places, rows, docs))
        oldest = self._pages.take(places) % self.params.window
        self._shown.write(places, oldest, np.where(docs == NO_DOC, -1, world.documents.categories.take(docs)))
        self._sought.write(places, oldest, world.needs.intents.take(day.searches.needs.take(rows))[:, None])
        self._pages[places] += 1

    def record(self, day: Day, log: Log) -> None:
        shown = self._shown.shares()
        self.put_means(
            log,
            self._pages >= self.params.window,
            shown_entropy=entropy(shown),
            sought_entropy=entropy(self._sought.shares()),
            calibration_error=distance(shown, self.view.population.interests[self.users]),
        )


class _Windows:
    """The categories on each user's latest pages, and a running count of them."""

    def __init__(self, users: int, pages: int, places: int, categories: int) -> None:
        self._categories = np.full((users, pages, places), -1, np.int16)
        self._counts, self._totals = np.zeros((users, categories), np.float32), np.zeros((users, 1), np.float32)

    def write(self, users: Ints, pages: Ints, categories: Ints) -> None:
        """Write over one page of each of some users. -1 is a gap."""
        _overwrite(self._categories, self._counts, self._totals, users, pages, categories.astype(np.int16))

    def shares(self) -> Floats:
        """Return each category's share of each user's window."""
        return self._counts / np.maximum(self._totals, 1)


@kernel
def _overwrite(windows: Ints, counts: Floats, totals: Floats, users: Ints, pages: Ints, categories: Ints) -> None:
    for i, user in enumerate(users):
        for place in range(windows.shape[2]):
            old, new = windows[user, pages[i], place], categories[i, place] if place < categories.shape[1] else -1
            windows[user, pages[i], place] = new
            counts[user, old] -= old >= 0
            counts[user, new] += new >= 0
            totals[user, 0] += int(new >= 0) - int(old >= 0)
