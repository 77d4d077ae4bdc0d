"""The `interleave` routing."""

from typing import Any

import numpy as np

from metasearch_agents.core.compute import Bools, Ints, kernel
from metasearch_agents.core.errors import InputError
from metasearch_agents.core.registry import register
from metasearch_agents.messages.lists import NO_DOC
from metasearch_agents.messages.pages import ALL
from metasearch_sim.model.routing.part import Routing


@register("routing", "interleave")
class TeamDraft(Routing):
    """An interleaved test of two brokers, by team draft. Both make every page, and both learn from it.

    In each round a coin decides who first adds its best result that is not yet on the page. A broker that has none
    left passes. The coins are the user's for that query and day, so a second page carries on from the first.

    Source: Radlinski, Kurup and Joachims, “How does clickthrough data reflect retrieval quality?”, CIKM 2008.
    """

    randomised = True

    class Params(Routing.Params):
        def check(self, scenario: Any) -> None:
            if (count := len(scenario.brokers)) != 2:
                raise InputError(f"team draft needs two brokers, not {count}. Give each pair a run, or use 'split'.")
            if self.shares:
                raise InputError("shares: every user meets both brokers in an interleaved test. Leave them out.")
            super().check(scenario)

    def setup(self) -> None:
        self.homes[:] = ALL

    def mix(self, users: Ints, queries: Ints, lists: Ints) -> tuple[Ints, Ints]:
        draws = self.draws.stream("coins", self.view.steps)
        searches = draws.uniform(self.view.population.keys.take(users), queries) * 2**52
        return team_draft(lists, draws.uniform(searches.astype(np.int64), (lists.shape[2] + 1) // 2) < 0.5)


@kernel
def team_draft(lists: Ints, coins: Bools) -> tuple[Ints, Ints]:
    """Return what `Routing.mix` does. `coins` is (searches, rounds): whether the second broker picks first."""
    _, searches, size = lists.shape
    teams, ranks = np.zeros((searches, size), np.int8), np.full((searches, size), size - 1, np.int32)
    best, shown_in = np.empty(2, np.int32), np.full(lists.max() + 1, -1, np.int32)
    for i in range(searches):
        best[:] = 0
        for place in range(size):
            due = (1 if coins[i, place // 2] else 0) ^ (place & 1)
            for turn in range(2):
                team = due ^ turn
                doc = lists[team, i, best[team]]
                while doc != NO_DOC and shown_in[doc] == i:
                    best[team] += 1
                    doc = lists[team, i, best[team]]
                if doc != NO_DOC:
                    teams[i, place], ranks[i, place], shown_in[doc] = team, best[team], i
                    break
    return teams, ranks
