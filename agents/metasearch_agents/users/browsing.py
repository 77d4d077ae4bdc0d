"""The users' part of a day."""

import numpy as np

from metasearch_agents.core.compute import Floats, Ints
from metasearch_agents.users.population import Population
from metasearch_agents.users.sessions import Searches


def propensities(population: Population, searches: Searches, docs: Ints, gains: Floats) -> Floats:
    """Return the chance that each result of today's pages is examined, or NaN where a `click` hook decides."""
    chances, hooked = np.full(docs.shape, np.nan), dict(population._hooked("click"))
    for number, (reader, rows) in enumerate(zip(population.readers, population.members(searches.users), strict=True)):
        if number not in hooked:
            views = population.views(searches[rows], docs[rows], gains[rows])
            sought = views.docs == population._sought(searches[rows])[:, None]
            attraction = np.where(sought & bool(reader.habits.refind), 1, reader.attractiveness(views))
            chances[rows] = reader.model.propensities(views.gains, attraction)
    return chances
