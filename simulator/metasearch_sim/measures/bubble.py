"""The filter bubble: how varied each user's own results are."""

import numpy as np
from pydantic import Field

from metasearch_agents.core.compute import Floats, Ints, kernel
from metasearch_agents.core.registry import register
from metasearch_agents.world.world import CUTOFF
from metasearch_sim.measures.panel import PanelMeasure
from metasearch_sim.measures.shares import distance, entropy
from metasearch_sim.simulation.day import Day
from metasearch_sim.simulation.log import Log


@register("measure", "bubble")
class Bubble(PanelMeasure):
    """`shown_entropy`, `sought_entropy` and `calibration_error`, over each user's last `window` pages.

    They are the entropy of the categories in the top ten of those pages, the entropy of the intents behind
    the same pages, and the total variation distance of the shown shares from the user's true interests.
    A small sample understates entropy, so a user counts only once the window is full.
    """

    class Params(PanelMeasure.Params):
        window: int = Field(10, ge=1, le=1000, description="How many of a user's latest pages are pooled.")

    default = True
    columns = ("shown_entropy", "sought_entropy", "calibration_error")

    def setup(self) -> None:
        super().setup()
        self._pages = np.zeros(len(self.users), np.int64)
        self._shown = np.full((len(self.users), self.params.window, CUTOFF), -1, np.int16)
        self._sought = np.full((len(self.users), self.params.window, 1), -1, np.int16)

    def observe(self, day: Day, logged: bool) -> None:
        world = self.view.world
        places, rows = self.among(day.searches)
        intents = world.needs.intents.take(day.searches.needs.take(rows))
        docs, categories = day.pages.docs.take(rows, axis=0), world.documents.categories
        _remember(places, docs, categories, intents, self._pages, self._shown, self._sought)

    def record(self, day: Day, log: Log) -> None:
        true = self.view.population.interests[self.users]
        shown, sought = _shares(self._shown, true.shape[1]), _shares(self._sought, true.shape[1])
        self.put_means(
            log,
            self._pages >= self.params.window,
            shown_entropy=entropy(shown),
            sought_entropy=entropy(sought),
            calibration_error=distance(shown, true),
        )


@kernel
def _remember(
    places: Ints, docs: Ints, categories: Ints, intents: Ints, pages: Ints, shown: Ints, sought: Ints
) -> None:
    """Write each page that has results over its user's oldest."""
    for i, place in enumerate(places):
        if docs[i, 0] >= 0:
            oldest = pages[place] % shown.shape[1]
            for rank in range(shown.shape[2]):
                filled = rank < docs.shape[1] and docs[i, rank] >= 0
                shown[place, oldest, rank] = categories[docs[i, rank]] if filled else -1
            sought[place, oldest, 0] = intents[i]
            pages[place] += 1


@kernel
def _shares(windows: Ints, categories: int) -> Floats:
    """Return each category's share of each user's window, in which -1 is a gap."""
    shares = np.zeros((len(windows), categories), np.float32)
    for user in range(len(windows)):
        own, total = shares[user], 0
        for category in windows[user].ravel():
            if category >= 0:
                own[category] += 1
                total += 1
        for category in range(categories):
            own[category] /= np.float32(max(total, 1))
    return shares
