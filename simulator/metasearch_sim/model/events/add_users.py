"""The `add-users` event."""

from pydantic import Field

from metasearch_agents.core.errors import InputError, unknown
from metasearch_agents.core.registry import register
from metasearch_agents.users.cohort import MAX_USERS, Cohort, Interests
from metasearch_sim.model.event import Event
from metasearch_sim.model.scenario.schema import Scenario


@register("event", "add-users")
class AddUsers(Event):
    """A new cohort, named as the event is, arrives at `start` unknown to the broker, and leaves at `stop`.

    It takes its settings from one of the scenario's cohorts, so a sweep over `users.*` reaches it too.
    """

    class Params(Event.Params):
        count: int = Field(100, ge=0, le=MAX_USERS, description="How many users arrive.")
        like: str | None = Field(None, description="The cohort whose settings they have; left out, the first.")
        interests: Interests | None = Field(None, description="Their interests, if not that cohort's.")

        def check(self, scenario: Scenario) -> None:
            if self.like is not None and self.like not in scenario.users:
                raise unknown("cohort", self.like, scenario.users)
            added = arrivals(scenario)
            if any(added[name] is self for name in added.keys() & scenario.users):
                raise InputError("the new cohort is named as the event, but [users] has that name. Rename one.")
            counts = [each.count for each in scenario.users.values()] + [each.count for each in added.values()]
            if sum(counts) > MAX_USERS:
                raise InputError(f"there would be more than {MAX_USERS:,} users in all. Lower a count.")

        def cohort(self, scenario: Scenario) -> Cohort:
            """Return the settings of the users who arrive."""
            like = scenario.users[self.like or next(iter(scenario.users))]
            return like.with_interests(self.interests).model_copy(update={"count": self.count})

    def cohorts(self) -> dict[str, Cohort]:
        return {self.name: self.params.cohort(self.view.config)}

    def prepare(self) -> None:
        population = self.view.population
        self._members = population.members()[population.names.index(self.name)]
        self.end()

    def begin(self) -> None:
        population = self.view.population
        population.present[self._members] = True
        population.away[self._members] = population.gone[self._members] = False
        for agent in population.agents[self._members]:
            self.model.register_agent(agent)

    def end(self) -> None:
        population = self.view.population
        for agent in population.agents[self._members]:
            if population.present[agent.index]:
                agent.remove()
        population.present[self._members] = False


def arrivals(scenario: Scenario) -> dict[str, AddUsers.Params]:
    """Return the events that add a cohort, by its name."""
    events = scenario.events.items()
    return {name: spec for name, spec in events if isinstance(spec, AddUsers.Params) and spec.enabled}
