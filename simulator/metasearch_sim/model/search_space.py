"""How an event joins the search for the worst attack."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from metasearch_agents.core.errors import InputError, unknown


@dataclass(frozen=True)
class Budget:
    """What an attacker has: a share of all searches for bots, and a share of the engines."""

    bots: float = 0.1
    engines: float = 0.34

    def __post_init__(self) -> None:
        for name, share, most in (("bots", self.bots, 0.95), ("engines", self.engines, 1)):
            if not 0 <= share <= most:
                raise InputError(f"--{name} is a share from 0 to {most}, such as 0.1, but is {share:g}.")


@dataclass(frozen=True)
class SearchSpace:
    """The forms of an event that `stress --search` may try.

    Attributes:
        spends: The part of the budget that it uses. An attack has at most one event for each part.
        strength: The parameters with which it uses all of that part. A larger value must use more.
        choices: The values to try for other parameters. The search starts from the first of each.
    """

    spends: Literal["bots", "engines"] | None = None
    strength: Mapping[str, float] = field(default_factory=dict)
    choices: Mapping[str, Sequence[Any]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.spends not in (None, "bots", "engines"):
            raise unknown("part of the budget", self.spends, ("bots", "engines"))
        for key, values in self.choices.items():
            if key in self.strength or isinstance(values, str) or not len(values):
                raise InputError(f"the choices for '{key}' must be a list of values, for a key that is no strength.")

    def open_to(self, budget: Budget) -> bool:
        """Return whether a budget has anything for the event to spend."""
        return self.spends is None or getattr(budget, self.spends) > 0
