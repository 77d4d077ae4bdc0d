"""What the stress suite measures beside quality."""

import numpy as np

from metasearch_agents.core.compute import Ints
from metasearch_agents.core.registry import register
from metasearch_agents.messages.lists import NO_DOC
from metasearch_agents.world.world import CUTOFF, World
from metasearch_sim.events.attack import Attack
from metasearch_sim.simulation.day import Day
from metasearch_sim.simulation.log import Log
from metasearch_sim.simulation.measure import Measure

_HEAD = 0.2


@register("measure", "spam")
class Spam(Measure):
    """Where an event promotes documents: `spam`, their share of the top 10 results shown to honest users."""

    default = True

    def record(self, day: Day, log: Log) -> None:
        if attacks := [event for event in self.context.events if isinstance(event, Attack)]:
            queries, docs = _top(self.context.world, day)
            _put_share(log, "spam", day, np.any([each.promoted(queries, docs) for each in attacks], axis=0))


@register("measure", "judged")
class Judged(Measure):
    """`judged`: the share of the top 10 results shown that were judged for their query, or injected."""

    def record(self, day: Day, log: Log) -> None:
        _put_share(log, "judged", day, self.context.world.judged(*_top(self.context.world, day)))


@register("measure", "head-tail")
class HeadAndTail(Measure):
    """`ndcg_head` and `ndcg_tail`: over searches for the fifth of the queries most asked so far, and for the rest."""

    def setup(self) -> None:
        self._asked = np.zeros(len(self.context.world.queries.texts), np.int64)

    def observe(self, day: Day, logged: bool) -> None:
        self._asked += np.bincount(_top(self.context.world, day)[0], minlength=len(self._asked))

    def record(self, day: Day, log: Log) -> None:
        head = np.zeros(len(self._asked), bool)
        head[np.argsort(-self._asked, kind="stable")[: round(_HEAD * len(head))]] = True
        head = head[_top(self.context.world, day)[0]]
        for name, among in (("ndcg_head", head), ("ndcg_tail", ~head)):
            log.ratio(name, _by_cohort(day, day.ndcg * among), _by_cohort(day, among))


def _top(world: World, day: Day) -> tuple[Ints, Ints]:
    return world.needs.queries[day.searches.needs], day.pages.docs[:, :CUTOFF]


def _put_share(log: Log, name: str, day: Day, marked: np.ndarray) -> None:
    shown = day.pages.docs[:, :CUTOFF] != NO_DOC
    log.ratio(name, _by_cohort(day, marked & shown), _by_cohort(day, shown))


def _by_cohort(day: Day, values: np.ndarray) -> list[float]:
    return [values[rows].sum() for rows in day.cohorts]
