"""A study's events: when each holds, in which arms, and what it changes."""

import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from metasearch_sim.model.scenario.overrides import leaves
from metasearch_sim.reporting.runs import Runs
from metasearch_sim.reporting.wording import listed, named, steps_in_words

MOST_EVENTS = 20
_TIMING = ("kind", "enabled", "start", "stop")


@dataclass(frozen=True)
class Scheduled:
    """One event.

    Attributes:
        stop: The first step on which it no longer holds.
        settings: Its parameters, each as `key = value`.
        arms: Those that have it, or none if all do.
    """

    name: str
    kind: str
    start: int
    stop: int | None
    settings: tuple[str, ...]
    arms: tuple[str, ...] = ()

    @property
    def label(self) -> str:
        """Its name, with its arms if only some have it."""
        return f"{self.name} ({', '.join(self.arms)})" if self.arms else self.name

    def sentence(self, most: int | None = None) -> str:
        """Return when it holds and what it does, with all its settings or with the first `most`."""
        shown = self.settings[:most]
        change = ", ".join(shown) + ", …" * (shown != self.settings)
        when = f"From step {self.start}" if self.stop is None else f"On {steps_in_words(self.start, self.stop - 1)}"
        where = f" in {listed(map(named, self.arms))}" if self.arms else ""
        what = f"sets {change}" if self.kind == "set" else f"applies {self.kind}"
        how = f" with {change}" if change and self.kind != "set" else ""
        return f"{when}{where}, the event {named(self.name)} {what}{how}."


def schedule(runs: Runs, point: int, arms: Iterable[str]) -> list[Scheduled]:
    """Return the events that happen in some arms at a sweep point, earliest first."""
    arms, having = list(arms), defaultdict(list)
    for arm in arms:
        scenario = runs.scenario(point, arm)
        for name, event in scenario["events"].items():
            if event["enabled"] and event["start"] <= scenario["steps"]:
                keys = [
                    f"{'.'.join(key)} = {json.dumps(value, ensure_ascii=False)}"
                    for key, value in leaves(event)
                    if key[0] not in _TIMING and value not in (None, [], {})
                ]
                having[name, event["kind"], event["start"], event["stop"], tuple(keys)].append(arm)
    events = [Scheduled(*event, () if own == arms else tuple(own)) for event, own in having.items()]
    return sorted(events, key=lambda event: event.start)[:MOST_EVENTS]
