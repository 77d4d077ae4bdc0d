"""What a measure is."""

from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

from metasearch_agents.core.hooks import refuse_uncalled
from metasearch_agents.core.registry import Component
from metasearch_sim.model.day import Day
from metasearch_sim.model.log import Log
from metasearch_sim.model.view import ModelView


class Column(NamedTuple):
    """The words for one column of results.

    Attributes:
        label: A phrase for an axis or a sentence, such as `clicks per search`.
        meaning: Its definition, in whole sentences.
    """

    label: str
    meaning: str = ""
    unit: str = ""

    @property
    def title(self) -> str:
        """The label, with the unit if there is one."""
        return f"{self.label} ({self.unit})" if self.unit else self.label


class Measure(Component):
    """Turns steps into rows of the results tables. It reads the model through `view`, and changes none of it."""

    default: ClassVar[bool] = False
    """Whether it runs in a scenario that does not name it."""
    columns: ClassVar[Mapping[str, Column]] = {}
    """All the columns of `steps` that it may write. A command that needs none of them can leave it out."""
    tables: ClassVar[Mapping[str, Mapping[str, Column]]] = {}
    """Its own tables, with the columns that a report draws. A measure that declares neither is never left out."""

    def __init__(self, params: Any, model: Any) -> None:
        self.view: ModelView = model.view
        super().__init__(params, model)

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        refuse_uncalled(cls, ("setup", "observe", "record", "finish"))

    @classmethod
    def declared(cls) -> dict[str, dict[str, Column]]:
        """Return the words for its columns, by table and name. A bare name has none, and a string is a label."""
        tables = {"steps": cls.columns, **(cls.tables if isinstance(cls.tables, Mapping) else {})}
        return {
            table: {name: words if isinstance(words, Column) else Column(str(words)) for name, words in own.items()}
            for table, own in tables.items()
            if own and isinstance(own, Mapping)
        }

    def observe(self, day: Day, logged: bool) -> None:
        """Look at every step, before anything has learned from it. This is the time for `view.probe`."""

    def record(self, day: Day, log: Log) -> None:
        """Write a logged step's figures, after learning and drift."""

    def finish(self, log: Log) -> None:
        """Write the rows that cover the whole run."""
