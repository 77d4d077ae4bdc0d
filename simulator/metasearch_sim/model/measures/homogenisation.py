"""Homogenisation.

Source: Chaney, Stewart and Engelhardt, “How algorithmic confounding in recommendation systems increases homogeneity
and decreases utility”, RecSys 2018.
"""

import numpy as np
from pydantic import Field

from metasearch_agents.core.compute import Floats, Ints
from metasearch_agents.core.errors import InputError
from metasearch_agents.core.pairs import PairTable
from metasearch_agents.core.registry import register
from metasearch_agents.messages.lists import NO_DOC
from metasearch_agents.messages.pages import Signals
from metasearch_agents.users.browsing import browse
from metasearch_agents.users.population import Population
from metasearch_agents.users.sessions import Searches
from metasearch_sim.model.day import Day
from metasearch_sim.model.log import Log
from metasearch_sim.model.measure import Column, PanelMeasure


@register("measure", "homogenisation")
class Homogenisation(PanelMeasure):
    """How alike the reading of like-minded users has become, on each session's first page.

    A user's neighbour is the panel member of their cohort whose first-day interests have the largest cosine with
    theirs (on a tie, the next in line). The ideal ranking gives the same searches the best pages in the world,
    which are read with common random numbers.
    """

    class Params(PanelMeasure.Params):
        users: int = Field(200, ge=2, le=5000, description="Users followed in each cohort.")

    columns = {
        "overlap": Column(
            "overlap of reading",
            "Mean Jaccard index between all that a user has clicked and all that their like-minded neighbour has.",
            "Jaccard",
        ),
        "homogenisation": Column(
            "homogenisation",
            "Overlap of like-minded users' reading, minus their overlap under the ideal ranking.",
            "Jaccard over the ideal's",
        ),
    }

    def setup(self) -> None:
        super().setup()
        population = self.view.population
        hooks = population.overriding("click")
        if hooked := [cohort for cohort in population.cohort_of[self.users] if hooks[cohort]]:
            raise InputError(
                f"measures.homogenisation: the cohort '{population.names[hooked[0]]}' has a click hook, which must not "
                "run on pages that nobody saw. Disable the measure, or register a click model in its place."
            )
        self._read, self._read_ideally = PairTable(), PairTable()

    def observe(self, day: Day, logged: bool) -> None:
        population = self.view.population
        if day.step == 1:
            cohorts = population.members(self.users)
            self._neighbours = np.concatenate(
                [own.start + _nearest(population.initial[self.users[own]]) for own in cohorts]
            )
        places, rows = self.among(day.searches)
        docs, gains = _best_pages(population, day.searches[rows], day.pages.docs.shape[1])
        _add_clicks(self._read, places, day.results[rows])
        _add_clicks(self._read_ideally, places, browse(population, day.step, day.searches[rows], docs, gains)[0])

    def record(self, day: Day, log: Log) -> None:
        paired = np.flatnonzero(self._neighbours != np.arange(len(self.users)))
        overlap, ideal = (_jaccard(read, self._neighbours)[paired] for read in (self._read, self._read_ideally))
        self.put_means(log, paired, overlap=overlap, homogenisation=overlap - ideal)


def _nearest(interests: Floats) -> Ints:
    """Return each row's nearest other row. Among equals it is the next, so that they form a ring."""
    unit = interests / np.linalg.norm(interests.astype(float), axis=1, keepdims=True)
    nearest = np.arange(len(unit))
    for row in range(len(unit) if len(unit) > 1 else 0):
        others = np.roll((unit @ unit[row]).round(9), -row)[1:]
        nearest[row] = (row + 1 + others.argmax()) % len(unit)
    return nearest


def _best_pages(population: Population, searches: Searches, page: int) -> tuple[Ints, Floats]:
    """Return the documents and the gains of each search's best page. Ties go to the earlier candidate."""
    world, kinds = population.world, searches.needs.astype(np.int64)
    if population.tastes is not None:
        kinds += population.tastes[searches.users] * len(world.needs)
    _, distinct, rows = np.unique(kinds, return_index=True, return_inverse=True)
    users, needs = searches.users[distinct], searches.needs[distinct]
    first, last = (world.candidate_starts[world.needs.queries[needs] + end, None] for end in (0, 1))
    places = first + np.arange(np.max(last - first, initial=page))
    docs = world.relevance.docs.take(places, mode="clip")
    docs[(places >= last) | ~world.published[docs]] = NO_DOC
    gains = population.to_taste(users, docs, world.gains(needs, docs))
    best = np.lexsort((docs == NO_DOC, -gains))[:, :page]
    return np.take_along_axis(docs, best, 1)[rows], np.take_along_axis(gains, best, 1)[rows]


def _add_clicks(read: PairTable, places: Ints, signals: Signals) -> None:
    read.insert(places[signals.clicked[0]], signals.docs[signals.clicked])


def _jaccard(read: PairTable, neighbours: Ints) -> Floats:
    """Return each user's Jaccard index with their neighbour; 0 while neither has read anything."""
    readers = read.firsts
    sizes = np.bincount(readers, minlength=len(neighbours))
    both = np.bincount(readers, read.find(neighbours[readers], read.seconds) >= 0, len(neighbours))
    return both / np.maximum(sizes + sizes[neighbours] - both, 1)
