"""How publishers fare, and what they make of the world."""

import numpy as np

from metasearch_agents.core.compute import Floats
from metasearch_agents.core.registry import register
from metasearch_agents.messages.lists import NO_DOC
from metasearch_agents.world.world import CUTOFF
from metasearch_sim.model.day import Day
from metasearch_sim.model.log import Log
from metasearch_sim.model.measure import Column, Measure
from metasearch_sim.model.measures.shares import entropy


@register("measure", "publishers")
class Publishers(Measure):
    """Where there are publishers: how they fare, with a table of each one's totals at the end.

    A publisher's merit sums the true gain of all its documents over the sessions so far, shown or not, as they
    would be if no publisher had acted, so that withdrawing does not hide unfairness.
    """

    default = True
    columns = {
        "publishers_left": Column("share of publishers left", "Share of the publishers who have not withdrawn."),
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
        topics = np.sort(np.where(docs == NO_DOC, -1, world.documents.categories.take(docs)), axis=1)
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
