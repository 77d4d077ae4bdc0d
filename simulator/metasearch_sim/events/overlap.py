"""Which events hold together. Undoing one must leave the others in force."""

from collections.abc import Iterable
from typing import TypeVar

from metasearch_sim.simulation.event import Event

P = TypeVar("P", bound=Event.Params)


def in_force(events: Iterable[object], kind: type[P], step: int) -> list[P]:
    """Return the parameters of one kind that hold on a step, by their start and then as they were written."""
    holding = [each for each in events if isinstance(each, kind) and each.holds(step)]
    return sorted(holding, key=lambda each: each.start)
