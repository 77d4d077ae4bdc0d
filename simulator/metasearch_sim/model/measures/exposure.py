"""Who gets seen: how attention is spread over documents, new documents and publishers."""

import numpy as np
from pydantic import Field

from metasearch_agents.core.compute import Floats, Ints, kernel
from metasearch_agents.core.registry import Spec, register
from metasearch_agents.messages.lists import NO_DOC
from metasearch_agents.world.world import CUTOFF
from metasearch_sim.model.day import Day
from metasearch_sim.model.log import Log
from metasearch_sim.model.measure import Column, Measure, entropy
from metasearch_sim.model.truth import best_gains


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

    def observe(self, day: Day, logged: bool) -> None:
        self._published = self.view.world.published  # publishers may withdraw tonight

    def record(self, day: Day, log: Log) -> None:
        exposures = [_exposure(day.ranking.docs, views, len(self._published)) for views in day.cohort_views]
        if len(exposures) > 1:
            exposures.append(sum(exposures[1:], exposures[0]))
        genuine, documents = self.view.world.genuine, int(np.count_nonzero(self._published))
        gini, coverage = zip(*(_inequality(each[:genuine], documents) for each in exposures), strict=True)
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


@register("measure", "discovery")
class Discovery(Measure):
    """How soon good new documents are found, in a run where an event adds some.

    A new document is good if its gain is at least `gain` for some search that people make, and is found by the
    first honest click in such a search. Those still waiting count with their wait so far, so a ranking cannot look
    quick by finding only the easy ones. A cohort counts only the days on which it had users.

    Source: Cho and Roy, “Impact of search engines on page popularity”, WWW 2004.
    """

    class Params(Spec):
        gain: float = Field(0.5, gt=0, le=1, description="The least gain that makes a document good.")

    default = True
    columns = {
        "discovered": Column("share of new documents discovered", "Share of the good new documents found so far."),
        "discovery_time": Column(
            "time to discovery", "Mean time that a good new document has gone unfound so far.", "days"
        ),
    }

    def setup(self) -> None:
        world = self.view.world
        self._docs = np.flatnonzero(~world.published[: world.genuine])
        self._watching = len(self._docs) > 0
        if self._watching:
            asked = world.needs[(world.needs.popularity > 0) & ~world.queries.held_out[world.needs.queries]]
            self._docs = np.intersect1d(self._docs, world.relevance.docs[best_gains(world, asked) >= self.params.gain])
        # A row for each cohort, and a last one for everybody.
        self._found = np.zeros((len(self.view.population.names) + 1, len(self._docs)), bool)
        self._waited = np.zeros(len(self._found))
        self._offered = np.zeros_like(self._found)

    def observe(self, day: Day, logged: bool) -> None:
        there = self.view.world.published[self._docs]
        if not there.any():
            return
        rows, places = day.results.clicked
        docs = day.results.docs[rows, places]
        finds = (day.gains[rows, places] >= self.params.gain) & np.isin(docs, self._docs)
        found = np.searchsorted(self._docs, docs[finds])
        self._found[self.view.population.cohort_of[day.searches.users[rows[finds]]], found] = True
        self._found[-1, found] = True
        population = self.view.population
        present = np.array([*(population.present[members].any() for members in population.members()), True])
        self._offered |= there & present[:, None]
        self._waited += (there & ~self._found).sum(axis=1) * present

    def record(self, day: Day, log: Log) -> None:
        if self._watching:
            offered = np.where(self._offered.any(axis=1), self._offered.sum(axis=1), np.nan)
            for name, totals in (("discovered", self._found.sum(axis=1)), ("discovery_time", self._waited)):
                log.put(name, totals[-1] / offered[-1], totals[:-1] / offered[:-1])


@register("measure", "publishers")
class Publishers(Measure):
    """Where there are publishers: how they fare, with a table of each one's totals at the end.

    A publisher's merit sums the true gain of all its documents over the sessions so far, shown or not, as they
    would be if no publisher had acted, so that withdrawing does not hide unfairness.
    """

    default = True
    columns = {
        "publishers_left": Column("share of publishers remaining", "Share of the publishers who have not withdrawn."),
        "exposure_disparity": Column(
            "exposure disparity", "Share of all exposure so far that would have to move for it to follow merit."
        ),
        "page_topics": Column("categories on a page", "Mean number of categories in the top ten of a first page."),
        "supply_entropy": Column("entropy of the supply", "Entropy of the published documents' categories.", "bits"),
    }
    tables = {"publishers": {}}

    def setup(self) -> None:
        world = self.view.world
        self._sessions = np.zeros(len(world.needs))
        if market := self.view.market:
            self._earned: Floats = np.zeros(len(market.agents))
            self._version = -1
            self._needs, self._docs = world.candidates()
            self._gains: Floats = np.zeros(len(self._docs))
            self._owners = market.owners.take(self._docs)

    def observe(self, day: Day, logged: bool) -> None:
        if not self.view.market:
            return
        self._categories = self.view.world.documents.categories  # publishers may move documents tonight
        if (world := self.view.world.untouched).version != self._version:
            self._earned, self._version = self._merit(), world.version
            self._gains, self._sessions[:] = world.gains(self._needs, self._docs[:, None])[:, 0], 0
        self._sessions += np.bincount(day.sessions.searches.needs, minlength=len(self._sessions))

    def record(self, day: Day, log: Log) -> None:
        world, market = self.view.world, self.view.market
        if not market:
            return
        log.put("publishers_left", market.active.mean())
        log.put("exposure_disparity", abs(_shares(market.exposure) - _shares(self._merit())).sum() / 2)
        docs = day.pages.docs[day.searches.turns == 1, :CUTOFF]
        topics = np.sort(np.where(docs == NO_DOC, -1, self._categories.take(docs)), axis=1)
        log.put("page_topics", np.count_nonzero(np.diff(topics, axis=1, prepend=-1)) / (len(docs) or np.nan))
        log.put("supply_entropy", entropy(_shares(np.bincount(world.documents.categories[world.published]))[None])[0])

    def finish(self, log: Log) -> None:
        if market := self.view.market:
            log.rows(
                "publishers",
                publisher=np.arange(len(market.agents)),
                strategy=np.array([agent.params.kind for agent in market.agents], object),
                exposure=_shares(market.exposure),
                merit=_shares(self._merit()),
                active=market.active,
            )

    def _merit(self) -> Floats:
        since = np.bincount(self._owners, self._gains * self._sessions.take(self._needs), len(self._earned))
        return self._earned + since


def _shares(amounts: np.ndarray) -> Floats:
    return amounts / (amounts.sum() or np.nan)
