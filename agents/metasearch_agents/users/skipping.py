"""Pages whose results a user ignores, because a dynamics part gives them something else to read."""

import math
from collections.abc import Iterable

import numpy as np

from metasearch_agents.core.compute import Bools, Floats, Ints
from metasearch_agents.users.population import Population
from metasearch_agents.users.sessions import Searches

WITHOUT_CLICK = -2
"""Stands for the document that satisfied a user, where none did."""


def skipping_chances(population: Population, searches: Searches) -> Floats | None:
    """Return the chance that each search's results are ignored, or None if none ever is."""
    return _any_of(part.skipping(searches) for part in population.dynamics)


def skipped_pages(population: Population, step: int, searches: Searches) -> Bools | None:
    """Return the searches whose results are ignored, or None if none ever is."""
    if (chances := skipping_chances(population, searches)) is None:
        return None
    return population.draws.stream("skipping", step).uniform(searches.keys(population.keys)) < chances


def satisfied_anyway(population: Population, step: int, searches: Searches, docs: Ints, gains: Floats) -> Bools:
    """Return which searches would satisfy if their results were ignored. As for a click, the draw is the day's."""
    chances = _any_of(part.satisfaction(searches, docs, gains) for part in population.dynamics)
    draws = population.draws.stream("satisfied anyway", step).uniform(population.keys.take(searches.users))
    return draws < (np.zeros(1) if chances is None else chances)


def _any_of(chances: Iterable[Floats | None]) -> Floats | None:
    """Return the chance that at least one of some independent things happens."""
    misses = [1 - each for each in chances if each is not None]
    return 1 - math.prod(misses[1:], start=misses[0]) if misses else None
