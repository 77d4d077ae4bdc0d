"""The `[broker]` table."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from metasearch_agents.core.assumptions import Plausible
from metasearch_agents.core.errors import InputError, unknown
from metasearch_agents.core.parameters import Parameters, Share
from metasearch_agents.core.registry import OneOf, Spec
from metasearch_sim.broker.gather import Suspension
from metasearch_sim.broker.profiles import HALF_LIFE
from metasearch_sim.fusion.weights import BY_ENGINE


def _kinds_from_names(tables: Any) -> Any:
    if not isinstance(tables, Mapping):
        return tables
    return {name: {"kind": name, **each} if isinstance(each, Mapping) else each for name, each in tables.items()}


NAME_IS_KIND = BeforeValidator(_kinds_from_names)
"""Marks a table of tables in which each one's name is its kind, unless it gives another."""


_ACCURACY = 0.6
_TRUE_AS_TEXT = BeforeValidator(lambda value: "true" if value is True else value)


class AnswerSettings(Parameters):
    """An answer above the results, made from the best of them. No text is written."""

    share: Share = Field(0.41, description="Share of the queries that get one, of those that are not navigational.")
    sources: Annotated[int, Plausible(1, 8)] = Field(3, ge=1, le=1000, description="Top results that it blends.")
    fidelity: Annotated[Share, Plausible(0.6, 1)] = Field(0.9, description="Share of their gain that it keeps.")
    reliance: Annotated[Share, Plausible(0.2, 0.7)] = Field(
        0.39, description="Chance that a user who is shown one clicks nothing."
    )


class BrokerSettings(Parameters):
    """The system under study."""

    engines: Annotated[list[str] | None, BY_ENGINE] = Field(
        None, min_length=1, description="The engines that it may ask, and any clones of them; left out, all."
    )
    depth: int = Field(20, ge=1, le=1000, description="Results asked of each engine.")
    page: int = Field(10, ge=1, le=1000, description="Results on a page.")
    candidates: int = Field(50, ge=1, le=1000, description="Merged results that are personalised; at least a page.")
    deadline: float = Field(2.0, gt=0, description="Seconds that an engine has for a query.")
    half_life: float = Field(HALF_LIFE, gt=0, description="Days in which the learned interest trees fade by half.")
    categories: Annotated[Literal["true", "guessed"], _TRUE_AS_TEXT, Plausible(among=("true", "guessed"))] = Field(
        "true", description="The documents' categories as the broker has them: true, or guessed from their text."
    )
    accuracy: Share = Field(_ACCURACY, description="In a world with no text: the share of guesses that are right.")
    suspension: Suspension = Field(default_factory=Suspension, description="When failing engines are left out.")
    select: Annotated[Any, OneOf("selector", "all")] = Field("all", description="Which engines are asked.")
    merge: Annotated[Any, OneOf("merge", "rank-secount")] = Field("rank-secount", description="The merge.")
    personalise: Annotated[dict[str, Annotated[Spec, OneOf("personaliser")]], NAME_IS_KIND] = Field(
        default_factory=dict, description="Personalisers by name, run in the order written."
    )
    answer: AnswerSettings | None = Field(None, description="An answer above the results; left out, there is none.")

    def __setattr__(self, name: str, value: Any) -> None:
        raise InputError(
            f"a broker's settings cannot be changed in place. Use model.configure({{'broker.{name}': ...}})."
        )

    def check(self, scenario: Any) -> None:
        """Refuse an unknown engine, and an accuracy where it would have no effect."""
        for name in self.engines or ():
            if name not in scenario.engine_names:
                raise InputError(f"engines: {unknown('engine', name, scenario.engine_names)}")
        if self.accuracy != _ACCURACY and scenario.world.has_text:
            raise InputError("accuracy is for a world with no text. Here a classifier guesses. Leave it out.")
