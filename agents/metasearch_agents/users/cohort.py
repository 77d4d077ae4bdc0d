"""The parameters that a group of users shares."""

import math
import os
from collections.abc import Mapping
from statistics import NormalDist
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationInfo, model_validator

import metasearch_agents.users.dynamics.drift  # noqa: F401 - registers the rules that a cohort names
from metasearch_agents.core.assumptions import Plausible
from metasearch_agents.core.errors import InputError
from metasearch_agents.core.parameters import Category, CategoryShares, Parameters, Share, Surroundings
from metasearch_agents.core.registry import OneOf
from metasearch_agents.users.habits import STEADY, USUAL, Habits, overridden, read_habits
from metasearch_agents.users.presets import NAMES

MAX_USERS = 10_000_000
_RULES = ("reinforce", "choice", "satiate")
Interests = Literal["popular", "niche", "uniform"] | CategoryShares


class _People(Parameters):
    count: int = Field(1000, ge=0, le=MAX_USERS, description="How many users there are.")
    activity: Annotated[Share, Plausible(0.1, 1, where="activity")] = Field(
        1.0, description="The median user's chance of a session of searches on a given day."
    )
    interests: Interests = Field(
        "popular",
        description="Favourites drawn by the demand (popular) or by its inverse (niche); "
        "equal interest in everything (uniform); or a table of shares for all of the cohort.",
    )
    branch: Category | None = Field(None, description="Keep popular, niche or uniform interests within this branch.")
    stray: Annotated[Share, Plausible(0, 0.3)] = Field(
        0.05, description="Chance that a session is about any category, whatever the interests."
    )
    drift: Annotated[Share, Plausible(0.01, 0.1, where="drift")] = Field(
        0.0, description="How far a day's reading moves true interests."
    )
    drift_rule: Annotated[Any, OneOf("drift_rule", "reinforce"), Plausible(among=_RULES, where="drift")] = Field(
        "reinforce", description="In which direction it moves them."
    )
    anchor: Annotated[Share, Plausible(0, 0.1, where="drift")] = Field(
        0.0, description="How far true interests return each day to those of the first."
    )
    boredom: Share = Field(0.0, description="How much a day's reading of a category puts a user off searching for it.")
    recovery: Share = Field(0.1, description="Share of that boredom that wears off each day.")
    leave: Share = Field(0.0, description="Chance of leaving after a worthless first page; it falls with the nDCG.")
    churn: Share = Field(0.0, description="Chance of leaving after any session, whatever its pages.")
    comeback: Share = Field(0.03, description="Chance each day that a user who has left comes back.")
    behaviour: Annotated[Any, OneOf("behaviour", "standard")] = Field(
        "standard", description="A registered subclass of UserAgent."
    )
    habits: Annotated[str, Plausible(among=NAMES)] = Field(
        USUAL, description="web, tasks, textbook, or a file that `fit` wrote. It gives the keys below their defaults."
    )


class Cohort(Habits, _People):
    """One `[users.NAME]` table."""

    @model_validator(mode="before")
    @classmethod
    def _with_habits(cls, table: Any, info: ValidationInfo) -> Any:
        if not isinstance(table, Mapping):
            return table
        name, surroundings = table.get("habits", USUAL), info.context or Surroundings()
        if not isinstance(name, str | os.PathLike):
            raise InputError(f"habits should be {', '.join(NAMES)} or a file name, but is {name!r}.")
        keys, path = read_habits(os.fspath(name), surroundings.folder)
        surroundings.inputs += [path] if path else []
        if isinstance(table.get("interests"), Mapping):
            keys |= STEADY
        return overridden(keys, table) | {"habits": str(path or os.fspath(name).casefold())}

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.drift + self.anchor > 1 + 1e-9:
            raise InputError("drift and anchor add up to more than 1. Lower one of them.")
        if self.branch and isinstance(self.interests, dict):
            raise InputError("a table of interests names its own categories. Remove branch.")
        return self

    @property
    def has_favourites(self) -> bool:
        """Whether its users draw favourites of their own."""
        return self.interests in ("popular", "niche")

    @property
    def mean_activity(self) -> float:
        """The expected number of sessions for each user and day."""
        if not (self.activity and self.activity_spread):
            return self.activity
        spread, below = self.activity_spread, NormalDist().cdf
        cap = -math.log(self.activity) / spread
        return below(-cap) + self.activity * math.exp(spread**2 / 2) * below(cap - spread)

    def with_interests(self, interests: Interests | None) -> Self:
        """Return this cohort with other interests, in any branch. For None, return it as it is."""
        steady = STEADY if isinstance(interests, dict) and not isinstance(self.interests, dict) else {}
        return self.model_copy(update={"interests": interests, "branch": None, **steady}) if interests else self
