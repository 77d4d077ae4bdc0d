"""What a measure is."""

from typing import TYPE_CHECKING, ClassVar

from metasearch_agents.core.registry import Component
from metasearch_sim.simulation.day import Day
from metasearch_sim.simulation.log import Log

if TYPE_CHECKING:
    from metasearch_sim.simulation.model import MetaSearchModel


class Measure(Component):
    """Turns steps into rows of the results tables. It may read the whole model, and changes none of it."""

    context: "MetaSearchModel"

    default: ClassVar[bool] = False
    """Whether it runs in a scenario that does not name it."""

    def observe(self, day: Day, logged: bool) -> None:
        """Look at every step, before anything has learned from it. This is the time for `model.probe`."""

    def record(self, day: Day, log: Log) -> None:
        """Write a logged step's figures, after learning and drift."""

    def finish(self, log: Log) -> None:
        """Write the rows that cover the whole run."""
