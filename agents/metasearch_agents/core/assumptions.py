"""How a part says that one of its parameters is merely assumed, and what else it might plausibly be."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Plausible:
    """Marks a parameter as an assumption for `robust` to vary, over a range or among some values.

    For example: `patience: Annotated[float, Plausible(0.2, 0.9)] = 0.5`, or `Plausible(among=("a", "b"))`.
    """

    low: float | None = None
    high: float | None = None
    among: tuple[Any, ...] = ()
