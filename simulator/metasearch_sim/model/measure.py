"""What a measure is, and the arithmetic and the panel of users that several measures share."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

import numpy as np
from pydantic import Field

from metasearch_agents.core.compute import Floats, Ints
from metasearch_agents.core.registry import Component, Spec, refuse_uncalled
from metasearch_agents.users.sessions import Searches
from metasearch_sim.model.day import Day
from metasearch_sim.model.log import Log
from metasearch_sim.model.view import ModelView


class Column(NamedTuple):
    """The words for one column of results.

    Attributes:
        label: A phrase for an axis or a sentence, such as `clicks per search`.
        meaning: Its definition, in whole sentences.
        beside: Another column of `steps`, in the same unit. The report then draws the two in a figure of their own.
    """

    label: str
    meaning: str = ""
    unit: str = ""
    beside: str = ""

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


class PanelMeasure(Measure):
    """Follows the first `users` of each cohort. Users are drawn independently, so those are a random sample.

    Attributes:
        users: The panel, in ascending order.
        cohort_of: Each member's cohort.
        stands_for: How many users a member of each cohort stands for.
    """

    class Params(Spec):
        users: int = Field(500, ge=2, le=10_000_000, description="Users followed in each cohort.")

    def setup(self) -> None:
        population = self.view.population
        self.users = first_of_each(population.members(), self.params.users)
        self.cohort_of = population.cohort_of[self.users]
        self.stands_for = np.maximum(np.diff(population.starts) / self.params.users, 1)

    def among(self, searches: Searches) -> tuple[Ints, Ints]:
        """Return the places in the panel of those who have any of these searches, and the row of each one's first."""
        first = searches.users.searchsorted(self.users)
        places = np.flatnonzero(first < len(searches.users))
        places = places[searches.users.take(first[places]) == self.users[places]]
        return places, first[places]

    def put_means(self, log: Log, places: Ints | slice, **columns: Floats) -> None:
        """Log the means of the values of some `places` in the panel, if present. A cohort weighs as its full size."""
        kept = self.view.population.present.take(self.users[places])
        cohorts, size = self.cohort_of[places][kept], len(self.stands_for)
        counts = np.bincount(cohorts, minlength=size) * self.stands_for
        for name, values in columns.items():
            log.ratio(name, np.bincount(cohorts, values[kept], size) * self.stands_for, counts)


def declared_as(column: str) -> str:
    """Return the name under which a column is declared: `share:entrant` is one of the columns `share:NAME`."""
    return column.partition(":")[0] + ":NAME" * (":" in column)


def first_of_each(groups: list[slice], most: int) -> Ints:
    """Return the first `most` indices of each slice."""
    return np.concatenate([np.arange(each.start, min(each.stop, each.start + most), dtype=np.int32) for each in groups])


def entropy(shares: Floats) -> Floats:
    """Return the entropy of each row of shares, in bits. NumPy vectorises log more widely than log2."""
    return 0.0 - np.einsum("ij,ij->i", shares, np.log(np.maximum(shares, 1e-30))) / math.log(2)


def distance(first: Floats, second: Floats) -> Floats:
    """Return the total variation distance between each pair of rows: the share that would have to move."""
    return np.einsum("ij->i", np.abs(first - second)) / 2


def by_cohort(values: np.ndarray, cohorts: list[slice]) -> list[float]:
    """Return the sum of each cohort's rows."""
    return [values[rows].sum() for rows in cohorts]
