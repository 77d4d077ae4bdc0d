"""The chance of examining a result, in a form that covers all five click models."""

from dataclasses import dataclass

import numpy as np

from metasearch_agents.core.compute import Bools, Floats, kernel


@dataclass(frozen=True)
class ExaminationModel:
    """Which results of some pages are examined. A result is clicked if it is examined and it attracts.

    PBM and UBM use only `examination`. The cascade models (DCM, SDBN and DBN) use only `stops` and `gamma`.

    Attributes:
        examination: (places, places) The chance of examining, by rank and by distance from the last click.
        stops: (pages, places) The chance of leaving after a click on each result.
        gamma: The chance of going on to the next result otherwise.
    """

    examination: Floats
    stops: Floats
    gamma: float = 1.0

    @classmethod
    def by_table(cls, examination: Floats, pages: int) -> "ExaminationModel":
        """Return UBM for a square table, or PBM for a chance by rank."""
        depth = len(examination)
        table = np.broadcast_to(examination.reshape(depth, -1), (depth, depth))
        return cls(table.copy(), np.zeros((pages, depth)))

    @classmethod
    def cascade(cls, stops: Floats, gamma: float = 1.0) -> "ExaminationModel":
        """Return the model of a user who reads down the page without skipping."""
        return cls(np.ones((stops.shape[1], stops.shape[1])), stops, gamma)

    def examined(self, attractiveness: Floats, clicks: Bools) -> Floats:
        """Return the chance that each result is examined, given the clicks above it."""
        return _examined(self.examination, self.stops, self.gamma, attractiveness, clicks)

    def click_chances(self, attractiveness: Floats) -> Floats:
        """Return the chance of a click on each result, before any click on its page is known."""
        return _click_chances(self.examination, self.stops, self.gamma, attractiveness)


@kernel
def _after_skip(reading: float, attractiveness: float, gamma: float) -> float:
    """Return the chance that a user is still reading after a result that was not clicked, by Bayes' rule."""
    return gamma if reading == 1 else gamma * reading * (1 - attractiveness) / (1 - reading * attractiveness)


@kernel
def _examined(examination: Floats, stops: Floats, gamma: float, attractiveness: Floats, clicks: Bools) -> Floats:
    chances = np.empty(clicks.shape)
    for page in range(len(clicks)):
        reading, after_click = 1.0, 0
        for place in range(clicks.shape[1]):
            chances[page, place] = reading * examination[place, place - after_click]
            if clicks[page, place]:
                reading, after_click = gamma * (1 - stops[page, place]), place + 1
            else:
                reading = _after_skip(reading, attractiveness[page, place], gamma)
    return chances


@kernel
def _click_chances(examination: Floats, stops: Floats, gamma: float, attractiveness: Floats) -> Floats:
    """Sum, over the place of the previous click, the chance that the next one falls on each result."""
    chances = np.zeros(attractiveness.shape)
    for page in range(len(attractiveness)):
        for start in range(attractiveness.shape[1]):
            unclicked = chances[page, start - 1] if start else 1.0
            reading = gamma * (1 - stops[page, start - 1]) if start else 1.0
            for place in range(start, attractiveness.shape[1]):
                click = reading * examination[place, place - start] * attractiveness[page, place]
                chances[page, place] += unclicked * click
                unclicked *= 1 - click
                reading = _after_skip(reading, attractiveness[page, place], gamma)
    return chances
