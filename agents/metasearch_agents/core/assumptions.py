"""How a part says that one of its parameters is merely assumed, and what else it might plausibly be."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, get_args

from pydantic.fields import FieldInfo

from metasearch_agents.core.errors import InputError


@dataclass(frozen=True)
class Plausible:
    """Marks a parameter as an assumption for `robust` to vary, over a range or among some values.

    For example: `patience: Annotated[float, Plausible(0.2, 0.9)] = 0.5`, or `Plausible(among=("a", "b"))`.

    Attributes:
        where: A key or a property of the same table. Where that is 0 or false, this one is not varied.
    """

    low: float | None = None
    high: float | None = None
    among: tuple[Any, ...] = ()
    where: str = ""

    def __post_init__(self) -> None:
        ends = [end for end in (self.low, self.high) if end is not None]
        numbers = all(isinstance(end, int | float) and math.isfinite(end) for end in ends)
        if ends if self.among else not (numbers and len(ends) == 2 and ends[0] < ends[1]):
            raise InputError("an assumption needs either a list of values, or the numbers low and high, in that order.")

    def __hash__(self) -> int:
        return hash(repr(self))  # `Annotated[...] | None` hashes its marks, and a value may be a table


def mark_of(field: FieldInfo) -> Plausible | None:
    """Return the mark that makes a parameter an assumption, if it has one."""
    return _mark([*field.metadata, field.annotation])


def _mark(annotations: Iterable[Any]) -> Plausible | None:
    """Return the first mark, which may lie within a union."""
    found = (each if isinstance(each, Plausible) else _mark(get_args(each)) for each in annotations)
    return next(filter(None, found), None)
