"""The parameters of click bots."""

from typing import Literal, Self

from pydantic import Field, model_validator

from metasearch_agents.core.errors import InputError
from metasearch_agents.core.parameters import Parameters

_USUAL_TARGETS = {"deep": 3, "low": 1}


class Tactics(Parameters):
    """How many bots there are, and what they do."""

    share: float = Field(0.04, ge=0, le=0.95, description="Share of all searches that come from bots.")
    style: Literal["deep", "spam", "worthless", "low"] = Field(
        "deep",
        description="Page down through all the candidates to a few targets (deep); or stay on the page, and click "
        "the injected spam (spam), every worthless result (worthless), or the lowest of those, at length (low).",
    )
    targets: int | None = Field(
        None, ge=1, description="Most targets clicked in one search; left out, 3 if deep, 1 if low, and otherwise all."
    )
    focus: float = Field(
        1.0, gt=0, le=1, description="Share of the traffic whose queries they crowd into, chosen anew each day."
    )
    rare: float = Field(
        1.0, gt=0, le=1, description="Ask only the rarest queries, which together have this share of honest sessions."
    )
    camouflage: bool = Field(
        False, description="Word queries and use pages as users do, and fake dwell, downloads and votes on targets."
    )
    stealth: bool = Field(False, description="Click a target only where an honest user would have looked.")
    throwaway: bool = Field(False, description="Open a new account for every session.")
    sleepers: int | None = Field(
        None,
        ge=1,
        le=1000,
        description="Use this many teams of accounts, a team a day. They behave honestly from step 1 until start.",
    )

    @model_validator(mode="after")
    def _check_accounts(self) -> Self:
        if self.throwaway and self.sleepers:
            raise InputError("sleepers keep their accounts, and throwaway bots do not. Choose one of the two.")
        return self

    def most_targets(self, page: int) -> int:
        """Return how many targets a bot clicks in one search, at most."""
        return self.targets or _USUAL_TARGETS.get(self.style, page)
