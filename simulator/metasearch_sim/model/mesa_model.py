"""The part of the model that keeps Mesa's conventions: agents that step, a data collector, and agent sets."""

from functools import partial
from itertools import compress
from typing import Any

import mesa

from metasearch_agents.core.errors import InputError
from metasearch_agents.engines.agent import EngineAgent
from metasearch_agents.experts.agent import ExpertAgent
from metasearch_agents.users.agent import UserAgent
from metasearch_agents.world.agent import EventAgent


class StepsCollector(mesa.DataCollector):
    """Collects each day's row of the `steps` table. On a day that is not logged, all but `step` are None."""

    def collect(self, model: Any) -> None:
        for column in model.log.latest or ["step"]:
            if column not in self.model_reporters:
                self.model_vars[column] = [None] * len(self.model_vars.get("step", ()))
                self.model_reporters[column] = partial(_figure, column)
        super().collect(model)


class MesaModel(mesa.Model):
    """A model whose days run on arrays. The users' agents are made only once something asks for them.

    Attributes:
        built: Whether everything that the scenario names has been made.
    """

    built = _has_users = False
    _last_id = _first_user_id = 0

    @property
    def agents(self) -> Any:
        """Every agent that has not been removed."""
        self._make_users()
        return super().agents

    @property
    def agents_by_type(self) -> Any:
        """The agents of each class."""
        self._make_users()
        return super().agents_by_type

    @property
    def agent_types(self) -> list[type]:
        """The agents' classes."""
        return list(self.agents_by_type)

    @property
    def datacollector(self) -> Any:
        """What is collected at the end of every day, or None. To collect again on a day replaces that day's row."""
        return self._collector

    @datacollector.setter
    def datacollector(self, collector: mesa.DataCollector | None) -> None:
        self._collector = collector
        if collector is not None:
            collector.collect = partial(_collect_once, collector, [None])

    def register_agent(self, agent: mesa.Agent) -> None:
        """Add an agent. A user's `unique_id` does not depend on when its agent is made."""
        super().register_agent(agent)
        getattr(mesa.Agent, "_ids", {}).pop(self, None)  # through this, Mesa 3.3 keeps every model alive
        if isinstance(agent, UserAgent):
            agent.unique_id = self._first_user_id + agent.index
            if getattr(agent, "_removed", False):  # Mesa 3.5 would drop the scheduled events of a late arrival
                agent._removed = False
        else:
            agent.unique_id = self._take_ids(1)

    def remove_all_agents(self) -> None:
        """Remove every user, engine, expert, publisher and attacker, and the agents that were added by hand."""
        for attacker in self.agents.select(agent_type=EventAgent):
            self.deregister_agent(attacker)
        super().remove_all_agents()

    def _take_ids(self, count: int) -> int:
        """Return the first of some unused `unique_id`s."""
        self._last_id += count
        return self._last_id - count + 1

    def _make_users(self) -> None:
        if not self._has_users and hasattr(self, "population"):
            agents = super().agents
            others = [agent for agent in agents if not isinstance(agent, UserAgent)]
            self._has_users = bool(self.population.agents)
            for agent in others:  # users come first, whenever they are made
                agents.remove(agent)
                agents.add(agent)

    def _set_up_users(self) -> None:
        for members in compress(self.population.members(), self.population.overriding("setup")):
            for user in self.population.agents[members]:
                user.setup()
            self.population.normalise_interests(members)

    def _step_agents(self) -> None:
        """Call `step` and then `advance` on the agents that define them, class by class."""
        classes = dict(super().agents_by_type)
        for cls, agents in classes.items():
            if issubclass(cls, EngineAgent | ExpertAgent) and set(agents) - {*self.engines, *self.experts}:
                raise InputError(f"the broker cannot ask a {cls.__name__} made by hand. Name it in the scenario.")
        for hook in ("step", "advance"):
            for cls, agents in classes.items():
                if getattr(cls, hook) is not getattr(mesa.Agent, hook):
                    for agent in list(agents):
                        if agent in agents:  # an earlier one may have removed it
                            getattr(agent, hook)()


def _figure(column: str, model: Any) -> Any:
    row = model.log.latest if model.log.latest.get("step") == model.steps else {"step": model.steps}
    return row.get(column)


def _collect_once(collector: mesa.DataCollector, last_step: list[int | None], model: mesa.Model) -> None:
    if last_step[0] == model.steps:  # agents' rows are kept by step, so they replace themselves
        for values in (*collector.model_vars.values(), getattr(collector, "_collection_steps", [])):
            del values[-1:]
    last_step[0] = model.steps
    type(collector).collect(collector, model)
