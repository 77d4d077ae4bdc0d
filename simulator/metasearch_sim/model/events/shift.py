"""The events that move true interests: `shift` and `trend`."""

import numpy as np
from pydantic import Field

from metasearch_agents.core.compute import Floats, Ints
from metasearch_agents.core.errors import InputError, unknown
from metasearch_agents.core.parameters import Category, Share
from metasearch_agents.core.registry import register
from metasearch_agents.users.cohort import Interests
from metasearch_agents.users.interests import DrawnInterests
from metasearch_sim.model.event import Event
from metasearch_sim.model.events.add_users import arrivals
from metasearch_sim.model.scenario.schema import Scenario


class InterestMove(Event):
    """Moves some users' interests: p ← (1 - strength)·p + strength·target.

    At `stop` the move is subtracted again, so what drift did meanwhile stays; a share that would fall below
    0 is 0. Later moves are lifted first and then put back, so they may overlap in any way.

    Attributes:
        users: Who is moved.
        target: Shares by category, for all of them or for each.
    """

    class Params(Event.Params):
        def check(self, scenario: Scenario) -> None:
            if not scenario.world.has_categories:
                raise InputError(
                    f"a {scenario.world.kind} world has one category, so no interest can move. Remove the event."
                )

    users: Ints
    target: Floats
    _before: Floats | None = None

    def begin(self) -> None:
        self.view.population.initial  # noqa: B018 - taken now, so that a move on step 1 is no part of it
        interests = self.view.population.interests
        self._before = interests[self.users]
        interests[self.users] = self._moved(self._before)

    def end(self) -> None:
        holding = [each for each in self.view.events if isinstance(each, InterestMove) and each._before is not None]
        holding.sort(key=lambda each: each.params.start)
        later = holding[holding.index(self) + 1 :]
        for each in reversed([self, *later]):
            each._lift()
        for each in later:
            each.begin()

    def _moved(self, interests: Floats) -> Floats:
        return ((1 - self.params.strength) * interests + self.params.strength * self.target).astype(np.float32)

    def _lift(self) -> None:
        interests, before = self.view.population.interests, self._before
        assert before is not None
        restored = before + (interests[self.users] - self._moved(before))
        clipped = (restored < 0).any(axis=1)
        kept = restored[clipped].clip(0)
        restored[clipped] = kept / kept.sum(axis=1, keepdims=True)
        interests[self.users], self._before = restored, None


@register("event", "shift")
class Shift(InterestMove):
    """A cohort's true interests change overnight, wholly or in part."""

    class Params(InterestMove.Params):
        cohort: str | None = Field(None, description="Whose interests change; left out, everybody's.")
        interests: Interests | None = Field(
            None, description="The new interests, written as a cohort's; left out, each cohort redraws by its own rule."
        )
        strength: Share = Field(1.0, description="The share of their interest that moves.")

        def check(self, scenario: Scenario) -> None:
            super().check(scenario)
            names = [*scenario.users, *arrivals(scenario)]
            if self.cohort is not None and self.cohort not in names:
                raise unknown("cohort", self.cohort, names)
            rules = [each.interests for name, each in scenario.users.items() if self.cohort in (None, name)]
            if self.interests is None and rules and not any(rule in ("popular", "niche") for rule in rules):
                raise InputError("these users' interests are fixed, so there is nothing to redraw. Give interests.")

    def prepare(self) -> None:
        population, given = self.view.population, self.params.interests
        chosen = [self.params.cohort in (None, name) for name in population.names]
        self.users = np.flatnonzero(np.take(chosen, population.cohort_of))
        changed = [cohort.with_interests(given) for cohort in population.cohorts.values()]
        cohort_of, keys = population.cohort_of[self.users], population.keys[self.users]
        self.target = DrawnInterests(changed, cohort_of, self.view.world, keys, self.draws, population.draws)[:]


@register("event", "trend")
class Trend(InterestMove):
    """One topic catches on across all cohorts, and takes a share of people's interest."""

    class Params(InterestMove.Params):
        category: Category | None = Field(None, description="The topic; left out, the least popular one.")
        strength: Share = Field(0.3, description="The share of a follower's interest that it takes.")
        reach: Share = Field(1.0, description="Chance that a user follows it.")

    def prepare(self) -> None:
        world = self.view.world
        least_popular = world.taxonomy.names[np.where(world.askable, world.demand, np.inf).argmin()]
        self.users = np.flatnonzero(self.draws.uniform(self.view.population.keys) < self.params.reach)
        self.target = world.taxonomy.spread({self.params.category or least_popular: 1}, world.askable)
