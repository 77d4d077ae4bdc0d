"""What is on the page: spam, unjudged documents, clickbait, and results out of order."""

import numpy as np

from metasearch_agents.core.compute import Ints
from metasearch_agents.core.registry import register
from metasearch_agents.messages.lists import NO_DOC
from metasearch_agents.world.world import CUTOFF, World
from metasearch_sim.model.day import Day
from metasearch_sim.model.events.attack import Attack
from metasearch_sim.model.log import Log
from metasearch_sim.model.measure import Column, Measure, by_cohort


@register("measure", "spam")
class SpamShare(Measure):
    """What an attack gets onto the page, in a run where an event promotes documents."""

    default = True
    columns = {"spam": Column("share of spam shown", "Share of honest users' top ten that an attack promotes.")}

    def record(self, day: Day, log: Log) -> None:
        if attacks := [event for event in self.view.events if isinstance(event, Attack)]:
            queries, docs = _top(self.view.world, day)
            _put_share(log, "spam", day, np.any([each.promoted(queries, docs) for each in attacks], axis=0))


@register("measure", "judged")
class JudgedShare(Measure):
    """How much of the page was judged."""

    columns = {
        "judged": Column("share of results judged", "Share of the top ten that was judged for its query, or injected.")
    }

    def record(self, day: Day, log: Log) -> None:
        _put_share(log, "judged", day, self.view.world.judged(*_top(self.view.world, day)))


def _top(world: World, day: Day) -> tuple[Ints, Ints]:
    return world.needs.queries[day.searches.needs], day.pages.docs[:, :CUTOFF]


def _put_share(log: Log, name: str, day: Day, marked: np.ndarray) -> None:
    shown = day.pages.docs[:, :CUTOFF] != NO_DOC
    log.ratio(name, by_cohort(marked & shown, day.cohorts), by_cohort(shown, day.cohorts))


@register("measure", "order")
class Order(Measure):
    """Whether a page is in the right order, and where it puts clickbait."""

    columns = {
        "order_tau": Column(
            "Kendall's tau with true gains",
            "Pairs of results in the right order minus those in the wrong one, over the pairs whose gains differ.",
        ),
        "bait_rank": Column("rank of clickbait", "Mean rank of the clickbait shown."),
    }

    def observe(self, day: Day, logged: bool) -> None:
        self._bait = self.view.world.bait  # publishers may add to it tonight

    def record(self, day: Day, log: Log) -> None:
        docs, gains = day.pages.docs, day.gains
        shown, signs, pairs = docs != NO_DOC, np.zeros(len(docs)), np.zeros(len(docs))
        for gap in range(1, docs.shape[1]):
            sign = np.sign(gains[:, :-gap] - gains[:, gap:]) * shown[:, gap:]
            signs += sign.sum(axis=1)
            pairs += np.count_nonzero(sign, axis=1)
        bait = (self._bait[docs] > 0) & shown
        ranks = bait * np.arange(1, docs.shape[1] + 1)
        log.ratio("order_tau", by_cohort(signs, day.cohorts), by_cohort(pairs, day.cohorts))
        log.ratio("bait_rank", by_cohort(ranks, day.cohorts), by_cohort(bait, day.cohorts))
