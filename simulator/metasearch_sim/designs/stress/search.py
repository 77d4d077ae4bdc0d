"""Finding the attack that harms one merge most, by changing one thing at a time."""

import json
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from metasearch_agents.core.errors import InputError
from metasearch_agents.core.registry import REGISTRY, resolve
from metasearch_sim.designs.stress.suite import Events, suite
from metasearch_sim.model.scenario.schema import Scenario
from metasearch_sim.model.search_space import Budget, SearchSpace
from metasearch_sim.study.document import blaming

Score = Callable[[Sequence[Events]], list[float]]
"""Gives the nDCG under each of some attacks, and infinity for one that cannot be run."""

_LEAST_HARM = 0.001
"""The nDCG that an event must take away to earn its place. A change of a parameter must take half as much."""
_MOST_PASSES = 2


class AttackSpace:
    """The attacks on a scenario that a budget allows, made of every registered event that declares a search space."""

    def __init__(self, scenario: Scenario, budget: Budget) -> None:
        self._budget, self._suite = budget, suite(scenario)
        self._declared: dict[str, SearchSpace] = {}
        for kind, cls in sorted(REGISTRY["event"].items()):
            with blaming(f"the search space of the event '{kind}'"):
                if space := cls.search_space(budget, scenario):
                    self._declared[kind] = space
                    self._check(kind, space)
        self.spaces = {kind: space for kind, space in self._declared.items() if space.open_to(budget)}
        if not self.spaces:
            raise InputError("--bots and --engines are both 0, which leaves nothing to search. Raise one of them.")

    def allows(self, events: Events) -> bool:
        """Return whether an attack is within the budget. An event with no search space uses none of it."""
        spaces = [(self._declared[kind], own) for kind, own in events.items() if kind in self._declared]
        return all(
            space.open_to(self._budget) and all(own.get(key, 0) <= most for key, most in space.strength.items())
            for space, own in spaces
        )

    def starts(self) -> list[Events]:
        """Return the suite's attacks, and each event by itself, all at the strength of the budget."""
        known: list[Events] = [attack.events for attack in self._suite.values()]
        known += [{kind: {}} for kind in self.spaces]
        return [
            {kind: self._at_budget(kind, own) for kind, own in events.items() if kind in self.spaces}
            for events in known
        ]

    def kinds(self) -> list[str]:
        """Return the events that may be tried, with those that spend engines first, as bots may click their spam."""
        return sorted(self.spaces, key=lambda kind: self.spaces[kind].spends != "engines")

    def with_event(self, events: Events, kind: str) -> list[Events]:
        """Return an attack with each starting form of an event, in place of any that spends the same."""
        rest = {other: own for other, own in events.items() if self._part(other) != self._part(kind)}
        return [rest | {kind: start[kind]} for start in self.starts() if kind in start]

    def _part(self, kind: str) -> str:
        return self.spaces[kind].spends or f"the event {kind}"

    def _at_budget(self, kind: str, own: dict[str, Any]) -> dict[str, Any]:
        space = self.spaces[kind]
        return {**space.strength} | {key: values[0] for key, values in space.choices.items()} | own | {**space.strength}

    @staticmethod
    def _check(kind: str, space: SearchSpace) -> None:
        """Refuse a key or a value that the event does not take, which the search would otherwise pass over."""
        first = {"kind": kind, **space.strength} | {key: values[0] for key, values in space.choices.items()}
        if timing := {"start", "stop"} & first.keys():
            raise InputError(f"the stress test sets {min(timing)} itself. Leave it out.")
        for change in [{}, *({key: value} for key, values in space.choices.items() for value in values)]:
            resolve("event", first | change)


def worst_attack(space: AttackSpace, score: Score) -> Events:
    """Return the most harmful attack found, starting from the most harmful of the suite.

    Each event in turn is put into the attack, and tuned by trying each value of each parameter. The events that
    stay are then tuned twice more. Last, any event that adds no harm is dropped.
    """

    def worst(*attacks: Events) -> Events:
        """Keep the first, unless another is clearly worse or is as bad with fewer events."""
        costs = [ndcg + _LEAST_HARM * len(each) for ndcg, each in zip(score(attacks), attacks, strict=True)]
        costs[0] -= _LEAST_HARM / 2
        return attacks[costs.index(min(costs))]

    def tuned(events: Events, kinds: Iterable[str]) -> Events:
        for kind in kinds:
            for key, values in space.spaces[kind].choices.items():
                events = worst(events, *(events | {kind: events[kind] | {key: value}} for value in values))
        return events

    found = worst({}, *space.starts())
    for kind in space.kinds():
        found = worst(found, tuned(worst(*space.with_event(found, kind)), [kind]))
    for _ in range(_MOST_PASSES):
        found = tuned(found, list(found))  # a pass that changes nothing makes the later ones cost no run
    return worst(found, *({kind: found[kind] for kind in found if kind != dropped} for dropped in found))


def plain(events: Events) -> Events:
    """Return an attack in its one spelling: the events by name, without the parameters that are at their defaults."""
    specs = {kind: resolve("event", {"kind": kind, **events[kind]}) for kind in sorted(events)}
    return {kind: spec.model_dump(mode="json", exclude_defaults=True, exclude={"kind"}) for kind, spec in specs.items()}


def in_words(events: Events) -> str:
    """Return an attack on one line, such as `spam (share = 0.34, results = 20)`."""
    said = []
    for kind, own in plain(events).items():
        values = (
            f"{key} = {f'{each:.3g}' if isinstance(each, float) else json.dumps(each)}" for key, each in own.items()
        )
        said.append(f"{kind} ({', '.join(values)})" if own else kind)
    return " and ".join(said) or "nothing"
