"""How evenly attention is spread over the documents."""

import numpy as np

from metasearch_agents.core.compute import Ints, kernel
from metasearch_agents.core.registry import register
from metasearch_sim.model.day import Day
from metasearch_sim.model.log import Log
from metasearch_sim.model.measure import Column, Measure


@register("measure", "exposure")
class Exposure(Measure):
    """How evenly the day's pages were spread over the published documents."""

    default = True
    columns = {
        "exposure_gini": Column(
            "Gini of documents' exposure",
            "Gini coefficient of the number of that day's pages on which each published document stood; 0 is even.",
        ),
        "coverage": Column("share of documents shown", "Share of the published documents on any page that day."),
    }

    def record(self, day: Day, log: Log) -> None:
        world = self.view.world
        published = world.published
        exposures = [_exposure(day.ranking.docs, views, len(published)) for views in day.cohort_views]
        if len(exposures) > 1:
            exposures.append(sum(exposures[1:], exposures[0]))
        documents = int(np.count_nonzero(published))
        gini, coverage = np.array([_inequality(each[: world.genuine], documents) for each in exposures]).T
        log.put("exposure_gini", gini[-1], gini[: len(day.cohorts)])
        log.put("coverage", coverage[-1], coverage[: len(day.cohorts)])


@kernel
def _exposure(docs: Ints, views: Ints, documents: int) -> Ints:
    """Return how often each document was shown."""
    exposure = np.zeros(documents, np.int32)
    flat_docs = docs.ravel()
    for place, count in enumerate(views.ravel()):
        exposure[flat_docs[place]] += count  # padding is never viewed, so it adds 0 to the last document
    return exposure


@kernel
def _inequality(exposure: Ints, documents: int) -> tuple[float, float]:
    """Return the Gini coefficient and the coverage, from a histogram of the counts, which saves a sort."""
    most = 0
    for doc in range(len(exposure)):
        most = max(most, exposure[doc])
    if not most:
        return np.nan, np.nan
    histogram = np.zeros(most + 1, np.int32)
    for count in exposure:
        histogram[np.uint32(count)] += 1
    shown = len(exposure) - histogram[0]
    below, total, gaps = documents - shown, 0.0, 0.0
    for count in range(1, most + 1):
        tied = float(histogram[count])
        gaps += tied * (below * count - total)
        below, total = below + histogram[count], total + tied * count
    return gaps / (documents * total), shown / documents
