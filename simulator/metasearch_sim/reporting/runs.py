"""A study's results as a report reads them: by arm and sweep point, with its events and the words for its columns."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any

import polars as pl

from metasearch_agents.core.errors import InputError, unknown
from metasearch_sim.broker import plugins
from metasearch_sim.broker.profiles import TREES
from metasearch_sim.model.measure import Column, declared_as
from metasearch_sim.model.scenario.overrides import Key, leaves, split_key
from metasearch_sim.reporting.wording import listed, named, steps_in_words
from metasearch_sim.study.parts import describe_parts
from metasearch_sim.study.results.folder import Results

Row = dict[str, Any]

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


def learner(shares: Row) -> str:
    """Return the personaliser whose learned shares are in a row of the summary or of a table."""
    return shares.get("learned_by") or TREES


class Runs:
    """A study's tables, a sweep point at a time. Points are numbered from 0; without a sweep there is one.

    Attributes:
        arms: Their names, in the order of the scenario. The variants that a design makes of them are left out.
        points: The swept keys' values at each point.
    """

    def __init__(self, results: Results) -> None:
        self.results, manifest = results, results.manifest
        self.arms: list[str] = [
            arm for arm in manifest["scenario"] if "variant_of" not in manifest["arms"].get(arm, ())
        ]
        self.points: list[dict[str, Any]] = [point["values"] for point in manifest["points"]] or [{}]
        self._scenarios = [point["scenario"] for point in manifest["points"]] or [manifest["scenario"]]

    @property
    def measure(self) -> str:
        """The study's primary measure."""
        return self.results.manifest["analysis"]["measure"]

    @property
    def contrasts(self) -> list[Row]:
        """The summary's rows of `contrasts.csv`."""
        return self.results.summary.get("contrasts", [])

    @cached_property
    def figures(self) -> list[Row]:
        """The summary's means, for each of `arms`, each point and each cohort."""
        return [row for row in self.results.summary.get("figures", []) if row["arm"] in self.arms]

    @property
    def window(self) -> str:
        """The steps that those means are over, in words."""
        windows = {tuple(row["window"]) for row in self.figures}
        return steps_in_words(*min(windows)) if len(windows) == 1 else "each run's analysis window"

    @cached_property
    def first_contrast(self) -> Row:
        """The first row of `contrasts` about `arms` that has a difference, if any, of the one that a design names."""
        only = self.results.manifest.get("design", {}).get("contrast")
        ours = (row for row in self.contrasts if {row["arm"], row["baseline"]} <= set(self.arms))
        return next((row for row in ours if row["difference"] is not None and only in (None, row["contrast"])), {})

    @cached_property
    def leading_arms(self) -> list[str]:
        """All the arms, from the first contrast's arm and its baseline. Where one arm is shown, it is the first."""
        pair = [self.first_contrast[side] for side in ("arm", "baseline") if self.first_contrast]
        return list(dict.fromkeys([*pair, *self.arms]))

    @cached_property
    def has_tastes(self) -> bool:
        """Whether the logged preferences are among several categories."""
        return "preferences" in self.results and self.distinct("preferences", "category").height > 1

    @property
    def favourites(self) -> list[Row]:
        """The summary's favourite categories of each cohort in the leading arm, where there is a choice."""
        rows = self.results.summary.get("preferences", []) if self.has_tastes else []
        return [row for row in rows if row["arm"] == self.leading_arms[0]]

    @cached_property
    def parts(self) -> dict[str, dict[str, Any]]:
        """The manifest's `parts`. What an earlier release did not record there is taken from the built-ins."""
        manifest = self.results.manifest
        recorded = manifest.get("parts", {})
        if any("columns" in part for part in recorded.values()):
            return recorded
        plugins.load()
        installed = describe_parts(scenario for arms in self._scenarios for scenario in arms.values())
        built_in = (key for key in installed if key not in manifest.get("code", ()))
        return recorded | {key: installed[key] | recorded.get(key, {}) for key in built_in}

    def column(self, name: str, table: str = "steps") -> Column:
        """Return the words that a measure of this study declares for a column. Without any, its name is its label."""
        for part in self.parts.values():
            declared = part.get("columns", {}).get(table, {})
            if words := declared.get(name):
                return Column(**words)
            if words := declared.get(declared_as(name)):
                return Column(**words | {"label": f"{name.partition(':')[2]}'s {words['label']}"})
        return Column(name)

    def title(self, name: str, table: str = "steps") -> str:
        """Return a column's label, with its unit."""
        return self.column(name, table).title

    @cached_property
    def short(self) -> dict[str, str]:
        """The shortest unambiguous name of each swept key."""
        return short_keys(list(self.points[0]), self._scenarios[0].values()) if self.points[0] else {}

    def in_words(self, point: Mapping[str, Any]) -> str:
        """Return some swept keys' values as `key = value, key = value`, with the keys' short names."""
        return in_words({self.short[key]: value for key, value in point.items()})

    def scenario(self, point: int, arm: str) -> dict[str, Any]:
        """Return every key of one arm at one point."""
        return self._scenarios[point][arm]

    def schedule(self, point: int, arms: Iterable[str]) -> list[Scheduled]:
        """Return the events that happen in some arms at a sweep point, earliest first."""
        arms, having = list(arms), defaultdict(list)
        for arm in arms:
            scenario = self.scenario(point, arm)
            for name, event in scenario["events"].items():
                if event["enabled"] and event["start"] <= scenario["steps"]:
                    keys = [
                        f"{'.'.join(key)} = {json.dumps(value, ensure_ascii=False)}"
                        for key, value in leaves(event)
                        if key[0] not in _TIMING and value not in (None, [], {})
                    ]
                    having[name, event["kind"], event["start"], event["stop"], tuple(keys)].append(arm)
        events = [Scheduled(*event, () if own == arms else tuple(own)) for event, own in having.items()]
        return sorted(events, key=lambda event: event.start)

    @cached_property
    def late_events(self) -> dict[str, dict[str, set[tuple[Any, ...]]]]:
        """By event and by arm, the values of any sweep points at which the event starts after the last step."""
        late: dict[str, dict[str, set[tuple[Any, ...]]]] = defaultdict(lambda: defaultdict(set))
        for point, scenarios in zip(self.points, self._scenarios, strict=True):
            for arm in self.arms:
                for name, event in scenarios[arm]["events"].items():
                    if event["enabled"] and event["start"] > scenarios[arm]["steps"]:
                        late[name][arm].add(tuple(point.values()))
        return late

    def misses_an_event(self, point: Mapping[str, Any], arm: str) -> bool:
        """Say whether an arm has an event that starts after the last step at this point, though not at all points."""
        values = tuple(point[key] for key in self.points[0])
        return any(values in late[arm] and len(late[arm]) < len(self.points) for late in self.late_events.values())

    def scan(self, table: str, point: int, **equal: Any) -> pl.LazyFrame:
        """Return a table's rows at a point in which some columns have given values."""
        return self.results.scan(table).filter(True, **self.points[point] | equal)

    def distinct(self, table: str, *columns: str) -> pl.DataFrame:
        """Return the combinations of some columns that a table has, in the order of its rows."""
        return self.results.scan(table).select(columns).unique(maintain_order=True).collect(engine="streaming")

    def find(self, values: Mapping[str, Any]) -> int:
        """Return the first point at which some swept keys have these values."""
        sweep = self.results.manifest["sweep"]
        wanted = {}
        for key, value in values.items():
            if key not in sweep:
                raise unknown("swept key", key, sweep)
            matches = [each for each in sweep[key] if each in (value, json.dumps(value, ensure_ascii=False))]
            if not matches:
                raise InputError(f"{key} was never {value}. Choices: {', '.join(map(str, sweep[key]))}.")
            wanted[key] = matches[0]
        return next(number for number, point in enumerate(self.points) if wanted.items() <= point.items())


def statistic(row: Row, measure: str, which: str = "mean") -> Any:
    """Return a measure's `mean`, `low`, `high`, `start` or `end` from a row of `Runs.figures`, or None."""
    return row["measures"].get(measure, {}).get(which)


def half_interval(row: Row, measure: str) -> float | None:
    """Return half the width of a measure's interval in a row of `Runs.figures`, if it has one."""
    low, high = (statistic(row, measure, end) for end in ("low", "high"))
    return None if low is None else (high - low) / 2


def in_words(point: Mapping[str, Any]) -> str:
    """Return a sweep point as `key = value, key = value`."""
    return ", ".join(f"{key} = {value}" for key, value in point.items())


def short_keys(swept: Sequence[str], scenarios: Iterable[Mapping[str, Any]]) -> dict[str, str]:
    """Return the shortest name of each swept key that fits no other swept key, and no other key of the scenarios.

    That is its last part (`alpha`), or else with the nearest part that settles it (`fans.count`, `plain…alpha`).
    """
    paths = {key: split_key(key) for key in swept}
    known = {path for scenario in scenarios for path, _ in leaves(scenario)}
    names = {}
    for key, path in paths.items():
        own = path[2:] if path[0] == "arms" else path
        rivals = [other for other in known if not _covers(own, other)] + [paths[k] for k in paths if k != key]
        rivals = [other for other in rivals if other[-1] == path[-1]]
        choices = [path[-1]] if not rivals and path[-1] != "*" else []
        for distance, part in enumerate(reversed(path[:-1])):
            if part != "*" and not any(part in other[:-1] for other in rivals):
                choices.append(f"{part}{'…' if distance else '.'}{path[-1]}")
        names[key] = next(iter(choices), key)
    return names


def _covers(pattern: Key, path: Key) -> bool:
    return len(path) >= len(pattern) and all(map(fnmatchcase, path, pattern))
