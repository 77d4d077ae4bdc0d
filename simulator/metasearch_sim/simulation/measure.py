"""What a measure is."""

from typing import Any, ClassVar

from metasearch_agents.core.hooks import refuse_uncalled
from metasearch_agents.core.registry import Component
from metasearch_sim.simulation.day import Day
from metasearch_sim.simulation.log import Log
from metasearch_sim.simulation.view import ModelView


class Measure(Component):
    """Turns steps into rows of the results tables. It reads the model through `view`, and changes none of it."""

    default: ClassVar[bool] = False
    """Whether it runs in a scenario that does not name it."""
    columns: ClassVar[tuple[str, ...]] = ()
    """The columns of `steps` that it may write, so that a command that needs none of them can leave it out."""
    tables: ClassVar[tuple[str, ...]] = ()
    """Likewise, its own tables. A measure that declares neither is never left out."""

    def __init__(self, params: Any, model: Any) -> None:
        self.view: ModelView = model.view
        super().__init__(params, model)

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        refuse_uncalled(cls, ("setup", "observe", "record", "finish"))

    def observe(self, day: Day, logged: bool) -> None:
        """Look at every step, before anything has learned from it. This is the time for `view.probe`."""

    def record(self, day: Day, log: Log) -> None:
        """Write a logged step's figures, after learning and drift."""

    def finish(self, log: Log) -> None:
        """Write the rows that cover the whole run."""
