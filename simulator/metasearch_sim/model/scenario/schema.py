"""One arm of a scenario, with every key checked and every default filled in."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeInt, model_validator

from metasearch_agents.core.errors import InputError
from metasearch_agents.core.parameters import Parameters
from metasearch_agents.core.registry import OneOf, Spec
from metasearch_agents.engines.agent import MAX_ENGINES
from metasearch_agents.experts.agent import MAX_EXPERTS
from metasearch_agents.users.cohort import MAX_USERS, Cohort
from metasearch_sim.broker.settings import NAME_IS_KIND, BrokerSettings
from metasearch_sim.model.network import NetworkSettings
from metasearch_sim.model.scenario.overrides import override

MAX_BROKERS = 20
SAME_FOR_ALL = ("page", "categories", "accuracy")
"""The keys of `[broker]` in which named brokers cannot differ."""


class Logging(Parameters):
    """What goes into the results tables."""

    every: int = Field(1, ge=1, description="Log the steps that are a multiple of this, and the last.")
    sample: Literal["auto", "all"] | NonNegativeInt = Field(
        "auto", description="Users per cohort whose trees and pages are kept; auto is 10, or all of 100 users or fewer."
    )


class Scenario(Parameters):
    """Everything that one run needs."""

    description: str = Field("", description="What the scenario is for, in a line.")
    about: str = Field("", description="In an arm: what it is, in a sentence for the report.")
    steps: int = Field(30, ge=1, le=1_000_000, description="Days to simulate.")
    seed: int = Field(0, description="Every random draw follows from this.")
    replicates: int = Field(1, ge=1, le=10_000, description="Runs of each arm, each with a newly drawn world.")
    world: Annotated[Any, OneOf("world", "generated")] = Field("generated", description="Documents and queries.")
    users: dict[str, Cohort] = Field(description="Cohorts by name; left out, one called everyone.")
    network: NetworkSettings | None = Field(None, description="Friendships among the users; left out, there are none.")
    dynamics: Annotated[dict[str, Annotated[Spec, OneOf("dynamics")]], NAME_IS_KIND] = Field(
        {}, description="What changes users overnight, besides or in place of drift, boredom and leaving."
    )
    opinions: Annotated[Any, OneOf("dynamics", "opinions")] | None = Field(
        None, description="Stances for documents and opinions for users: short for `[dynamics.opinions]`."
    )
    engines: dict[str, Annotated[Spec, OneOf("engine")]] = Field(
        description="Engines by name; left out, a set that suits the world."
    )
    experts: dict[str, Annotated[Spec, OneOf("expert", "curator")]] = Field({}, description="Experts by name.")
    publishers: dict[str, Annotated[Any, OneOf("publisher", "steady")]] = Field({}, description="Publishers by name.")
    broker: BrokerSettings = Field(default_factory=BrokerSettings, description="The system under study.")
    brokers: dict[str, BrokerSettings] = Field(
        {}, max_length=MAX_BROKERS, description="Several brokers by name. Each is `[broker]` with these changes."
    )
    routing: Annotated[Any, OneOf("routing")] | None = Field(None, description="Which of them answers each search.")
    events: Annotated[dict[str, Annotated[Spec, OneOf("event")]], NAME_IS_KIND] = Field(
        {}, description="Events by name."
    )
    measures: Annotated[dict[str, Annotated[Spec, OneOf("measure")]], NAME_IS_KIND] = Field(
        {}, description="Measures to add to the default ones, to change, or to disable."
    )
    log: Logging = Field(default_factory=Logging, description="What goes into the results tables.")
    mask_accounts: bool = Field(
        False, description="Key the broker's draws as in a run with bots. A study with bots sets it in every arm."
    )

    @property
    def engine_names(self) -> list[str]:
        """The name of every engine, with counts spelled out."""
        return [name for name, _, _ in numbered(self.engines)]

    @property
    def all_dynamics(self) -> dict[str, Spec]:
        """The `[dynamics.NAME]` tables, and then `[opinions]`."""
        return self.dynamics | ({"opinions": self.opinions} if self.opinions else {})

    @property
    def has_opinions(self) -> bool:
        """Whether users have opinions."""
        return any(spec.enabled and "opinions" in (name, spec.kind) for name, spec in self.all_dynamics.items())

    @property
    def all_brokers(self) -> dict[str, BrokerSettings]:
        """The named brokers, or else the one called `broker`."""
        return self.brokers or {"broker": self.broker}

    @property
    def user_count(self) -> int:
        """How many users the cohorts have, without any that an event adds."""
        return sum(cohort.count for cohort in self.users.values())

    @model_validator(mode="before")
    @classmethod
    def _fill_in_brokers(cls, tables: Any) -> Any:
        base, named = tables.get("broker", {}), tables.get("brokers")
        if not (isinstance(base, Mapping) and isinstance(named, Mapping)):
            return tables
        changed = {name: own for name, own in named.items() if isinstance(own, Mapping)}
        filled = {name: override({"broker": base}, {"broker": own})["broker"] for name, own in changed.items()}
        return {**tables, "brokers": {**named, **filled}}

    @model_validator(mode="after")
    def _check_brokers(self) -> Self:
        """Check the routing. A lone named broker then becomes `[broker]`, so that nothing else need know of it."""
        routed = self.routing is not None and self.routing.enabled
        if len(self.brokers) > 1 and not routed:
            raise InputError('several brokers need a [routing], with kind = "choice", "split" or "interleave".')
        if routed and not self.brokers:
            raise InputError("routing: there are no brokers to choose among. Add tables such as [brokers.old].")
        for key in SAME_FOR_ALL:
            if len({getattr(each, key) for each in self.brokers.values()}) > 1:
                raise InputError(f"brokers: all must have the same {key}. Set it in [broker].")
        self._check_each({"routing": self.routing})
        if len(self.brokers) == 1:
            self.broker, self.brokers, self.routing = *self.brokers.values(), {}, None
        return self

    @model_validator(mode="after")
    def _check_counts(self) -> Self:
        engines, experts = ([name for name, _, _ in numbered(tables)] for tables in (self.engines, self.experts))
        for key, count, least, most in (
            ("users", self.user_count, 1, MAX_USERS),
            ("engines", len(engines), 1, MAX_ENGINES),
            ("experts", len(experts), 0, MAX_EXPERTS),
        ):
            if not least <= count <= most:
                raise InputError(f"{key}: there are {count:,} in all, but there must be {least} to {most:,}.")
        for key, names in (("engines", engines), ("experts", experts)):
            if twice := [name for name, uses in Counter(names).items() if uses > 1]:
                raise InputError(f"{key}: two would be called '{twice[0]}'. Rename one table.")
        return self

    @model_validator(mode="after")
    def _check_parts(self) -> Self:
        tables: dict[str, Any] = {}
        for name, own in self.all_brokers.items():
            at = f"brokers.{name}" if self.brokers else name
            tables |= {at: own, f"{at}.select": own.select, f"{at}.merge": own.merge}
            tables |= {f"{at}.personalise.{stage}": spec for stage, spec in own.personalise.items()}
        tables |= {"network": self.network, "opinions": self.opinions}
        if self.opinions and "opinions" in self.dynamics:
            raise InputError("[opinions] and [dynamics.opinions] are the same table. Keep one of the two.")
        ruled = [name for name, cohort in self.users.items() if cohort.drift_rule.kind != "reinforce"]
        if ruled and "drift" in self.dynamics and (kind := self.dynamics["drift"].kind) != "drift":
            raise InputError(f"users.{ruled[0]}.drift_rule would be ignored, as '{kind}' replaces drift. Remove one.")
        for key in ("dynamics", "engines", "experts", "publishers", "events", "measures"):
            tables |= {f"{key}.{name}": spec for name, spec in getattr(self, key).items()}
        self._check_each(tables)
        return self

    def _check_each(self, tables: Mapping[str, Any]) -> None:
        """Call the `check` of each enabled part, and of its bases, and put its key before any error."""
        for key, spec in tables.items():
            while spec is not None:
                try:
                    if getattr(spec, "enabled", True):
                        spec.check(self)
                except InputError as error:
                    raise InputError(f"{key}: {error}") from None
                key, spec = f"{key}.base", getattr(spec, "base", None)


def numbered(tables: Mapping[str, Any]) -> Iterator[tuple[str, Any, int]]:
    """Yield the name, the table and the number of each agent: `web` with a count of 2 is `web-1` and `web-2`."""
    for name, spec in tables.items():
        for number in range(spec.count if spec.enabled else 0):
            yield name if spec.count == 1 else f"{name}-{number + 1}", spec, number
