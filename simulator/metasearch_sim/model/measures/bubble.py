"""The filter bubble and the echo chamber: how varied each user's results and interests are."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from pydantic import Field

from metasearch_agents.core.compute import Floats, Ints, kernel
from metasearch_agents.core.registry import register
from metasearch_agents.messages.lists import NO_DOC
from metasearch_agents.world.world import CUTOFF
from metasearch_sim.model.day import Day
from metasearch_sim.model.log import Log
from metasearch_sim.model.measure import Column, PanelMeasure, by_cohort, distance, entropy, first_of_each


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
        self._shown, self._sought = (_Windows.empty(len(self.users), self.params.window, n, size) for n in (CUTOFF, 1))

    def observe(self, day: Day, logged: bool) -> None:
        world = self.view.world
        places, rows = self.among(day.searches)
        filled = day.pages.docs[:, 0][rows] != NO_DOC
        places, rows = places[filled], rows[filled]
        oldest = self._pages.take(places) % self.params.window
        _overwrite(*self._shown, places, oldest, day.pages.docs.take(rows, axis=0), world.documents.categories)
        _overwrite(*self._sought, places, oldest, day.searches.needs.take(rows)[:, None], world.needs.intents)
        self._pages[places] += 1

    def record(self, day: Day, log: Log) -> None:
        full = np.flatnonzero(self._pages >= self.params.window)
        shown, sought = self._shown.shares(full), self._sought.shares(full)
        error = distance(shown, self.view.population.current[self.users.take(full)])
        self.put_means(log, full, shown_entropy=entropy(shown), sought_entropy=entropy(sought), calibration_error=error)


class _Windows(NamedTuple):
    """The (users, pages, places) categories on each user's latest pages, with -1 for a gap, and running counts."""

    categories: Ints
    counts: Floats
    totals: Floats

    @classmethod
    def empty(cls, users: int, pages: int, places: int, categories: int) -> "_Windows":
        """Return the windows of users who have seen nothing."""
        counts, totals = np.zeros((users, categories), np.float32), np.zeros((users, 1), np.float32)
        return cls(np.full((users, pages, places), -1, np.int16), counts, totals)

    def shares(self, users: Ints) -> Floats:
        """Return each category's share of some users' windows, none of which is empty."""
        return self.counts.take(users, axis=0) / self.totals.take(users, axis=0)


@kernel
def _overwrite(
    windows: Ints, counts: Floats, totals: Floats, users: Ints, pages: Ints, items: Ints, category_of: Ints
) -> None:
    """Write the categories of a row of `items` over one page of each of some users."""
    for i, user in enumerate(users):
        for place in range(windows.shape[2]):
            item = items[i, place] if place < items.shape[1] else -1
            old, new = windows[user, pages[i], place], category_of[item] if item >= 0 else -1
            windows[user, pages[i], place] = new
            counts[user, old] -= old >= 0
            counts[user, new] += new >= 0
            totals[user, 0] += int(new >= 0) - int(old >= 0)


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

    def setup(self) -> None:
        super().setup()
        self._figures: tuple[Floats, ...] = ()

    def observe(self, day: Day, logged: bool) -> None:
        if not logged:
            return
        population = self.view.population
        self._change = np.zeros(len(day.cohorts))
        if population.current is population.initial:
            return
        first = day.sessions
        rows = first_of_each(first.cohorts, self.params.users)
        users = first.searches.users[rows]
        changed = (population.current[users] != population.initial[users]).any(axis=1)
        if not changed.any():
            return
        for cohort, own in enumerate(population.members(users)):
            if changed[own].any() and population.overriding("choose_intent")[cohort]:
                self._change[cohort] = np.nan
        then = population.intents(day.step, users, population.initial)
        moved = then != population.intents(day.step, users, population.current)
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
        if not self._figures or population.current is not population.initial:
            now, first = population.current[self.users], population.initial[self.users]
            self._figures = entropy(now), distance(now, first)
        self.put_means(log, slice(None), interest_entropy=self._figures[0], interest_drift=self._figures[1])
