"""Whether a page is in the right order, and where it puts clickbait."""

import numpy as np

from metasearch_agents.core.registry import register
from metasearch_agents.messages.lists import NO_DOC
from metasearch_sim.measures.shares import by_cohort
from metasearch_sim.simulation.day import Day
from metasearch_sim.simulation.log import Log
from metasearch_sim.simulation.measure import Column, Measure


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

    def record(self, day: Day, log: Log) -> None:
        docs, gains = day.pages.docs, day.gains
        shown, signs, pairs = docs != NO_DOC, np.zeros(len(docs)), np.zeros(len(docs))
        for gap in range(1, docs.shape[1]):
            sign = np.sign(gains[:, :-gap] - gains[:, gap:]) * shown[:, gap:]
            signs += sign.sum(axis=1)
            pairs += np.count_nonzero(sign, axis=1)
        bait = (self.view.world.bait[docs] > 0) & shown
        ranks = bait * np.arange(1, docs.shape[1] + 1)
        log.ratio("order_tau", by_cohort(signs, day.cohorts), by_cohort(pairs, day.cohorts))
        log.ratio("bait_rank", by_cohort(ranks, day.cohorts), by_cohort(bait, day.cohorts))
