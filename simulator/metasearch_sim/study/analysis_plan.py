"""The `[analysis]` table: what is compared with what, and over which steps."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from metasearch_agents.core.errors import InputError, unknown
from metasearch_agents.core.parameters import Parameters
from metasearch_sim.model.events.add_users import arrivals
from metasearch_sim.model.scenario.schema import Scenario
from metasearch_sim.study.changes import Label, Point, labels_of
from metasearch_sim.study.document import blaming

USUAL_MEASURE = "ndcg"
_MOST_COHORTS_PAIRED = 4


def _check_window(window: Any) -> Any:
    steps = list(window) if isinstance(window, list | tuple) and len(window) == 2 else [window]
    if not all(type(step) is int and step > 0 for step in steps) or steps != sorted(steps):
        raise InputError(f"write [first, last] with steps from 1, or N for the last N steps, not {window!r}.")
    return window


Window = Annotated[int | tuple[int, int], BeforeValidator(_check_window)]


class Contrast(Parameters):
    """One planned comparison."""

    arm: str | None = Field(None, description="The arm whose effect is wanted. With only one, it may be left out.")
    baseline: str | None = Field(None, description="The arm that is subtracted; left out, the first.")
    cohort: str | None = Field(None, description="Whose measure it is; left out, all users'.")
    versus: str | None = Field(None, description="Another cohort, whose effect is subtracted.")
    measure: str | None = Field(None, description="Left out, the primary measure.")
    window: Window | None = Field(None, description="Left out, the analysis's window.")
    versus_window: Window | None = Field(None, description="Another window, in which the effect is subtracted.")
    point: dict[str, Any] = Field({}, description="Values of swept keys at which it is taken; left out, all.")
    versus_point: dict[str, Any] = Field({}, description="Values of swept keys at which the effect is subtracted.")
    margin: float | None = Field(
        None, gt=0, description="The largest effect that is as good as none. Left out, the analysis's margin."
    )
    enabled: bool = Field(True, description="Set to false to leave this out.")


@dataclass(frozen=True)
class Comparison:
    """A contrast at one sweep point, with nothing left out.

    Attributes:
        versus_point: The swept keys that differ at the point that is subtracted, with their values there.
    """

    contrast: str
    measure: str
    window: tuple[int, int]
    arm: str
    baseline: str
    cohort: str | None = None
    versus: str | None = None
    versus_window: tuple[int, int] | None = None
    point: dict[str, Label] = field(default_factory=dict)
    versus_point: dict[str, Label] = field(default_factory=dict)
    margin: float | None = None

    def sides(self) -> tuple["Comparison", ...]:
        """Return the side that is wanted and the side that is subtracted from it, or nothing if this is one mean.

        The sides are the arms, or else the points, the windows or the cohorts. Each keeps any of the later pairs.
        """
        if self.arm != self.baseline:
            return replace(self, baseline=self.arm), replace(self, arm=self.baseline)
        if self.versus_point:
            return tuple(replace(self, point=self.point | own, versus_point={}) for own in ({}, self.versus_point))
        if self.versus_window:
            return tuple(replace(self, window=own, versus_window=None) for own in (self.window, self.versus_window))
        if self.versus is not None:
            return tuple(replace(self, cohort=own, versus=None) for own in (self.cohort, self.versus))
        return ()


class Analysis(Parameters):
    """How the arms are compared."""

    measure: str = Field(USUAL_MEASURE, description="The primary measure: a column of the steps table.")
    window: Window | None = Field(
        None, description="The steps averaged: [first, last], or N for the last N. Left out, the last quarter."
    )
    margin: float | None = Field(
        None, gt=0, description="The largest effect on the primary measure that is as good as none."
    )
    contrasts: dict[str, Contrast] = Field(
        {}, description="By name. Left out, each arm against the first: overall, and between cohorts."
    )
    enabled: bool = Field(True, description="Set to false to use the defaults in place of this table.")

    def steps(self, scenarios: list[Scenario], window: Window | None = None) -> tuple[int, int]:
        """Return the first and last step of a window, by default the analysis's, that these arms all log."""
        window, steps = window or self.window, min(each.steps for each in scenarios)
        if not isinstance(window, tuple):
            window = max(1, steps + 1 - (window or -(-steps // 4))), steps
        first, last = window
        if last > steps:
            raise InputError(
                f"the window [{first}, {last}] ends after the last step, {steps}. Change the window, "
                "or go back to the default analysis with --set analysis.enabled=false."
            )
        logged = {_logged_steps(each, first, last) for each in scenarios}
        if not all(map(any, logged)):
            raise InputError(f"no step of the window [{first}, {last}] is logged. Lower log.every.")
        if len(logged) > 1:
            raise InputError("the arms log different steps of the window. Give them the same log.every.")
        return window

    def planned(self, arms: Mapping[str, Scenario]) -> dict[str, Contrast]:
        """Return the enabled contrasts by name: the scenario's own, or else the usual ones between these arms."""
        return {name: each for name, each in (self.contrasts or dict(_usual_contrasts(arms))).items() if each.enabled}

    def comparisons(self, points: Sequence[Point]) -> list[Comparison]:
        """Return every contrast at each sweep point at which it is taken, checked."""
        by_values = {tuple(point.values.values()): point for point in points}
        named = {}
        for name, contrast in self.planned(points[0].arms).items():
            with blaming(f"analysis.contrasts.{name}"):
                named[name] = _points_named(contrast, points)
        found = []
        for point in points:
            at = "".join(f", {key} = {value!r}" for key, value in point.values.items())
            for name, contrast in self.planned(point.arms).items():
                only, versus = named.get(name, ({}, {}))
                other = by_values[tuple((point.values | versus).values())]
                if only.items() <= point.values.items() and not (versus and other is point):
                    with blaming(f"analysis.contrasts.{name}{at}"):
                        found.append(self._comparison(name, contrast, point, other))
        return found

    def columns(self, arms: Mapping[str, Scenario], variants: Collection[str] = ()) -> dict[str, set[tuple[str, str]]]:
        """Return the tables and the measures, other than the usual one, that each arm must log.

        The `variants` need not log the primary measure.
        """
        needed = {arm: set() if arm in variants else {("steps", self.measure)} for arm in arms}
        for each in self.planned(arms).values():
            for arm in _arms_named(each, arms):
                needed[arm].add(("steps" if each.cohort is None else "cohorts", each.measure or self.measure))
        return {arm: {column for column in own if column[1] != USUAL_MEASURE} for arm, own in needed.items()}

    def _comparison(self, name: str, contrast: Contrast, point: Point, other: Point) -> Comparison:
        arm, baseline = _arms_named(contrast, point.arms)
        scenarios = [each.arms[side] for each in (point, other) for side in (arm, baseline)]
        for scenario in scenarios:
            cohorts = [*scenario.users, *arrivals(scenario)]
            for cohort in (contrast.cohort, contrast.versus):
                if cohort is not None and cohort not in cohorts:
                    raise unknown("cohort", cohort, cohorts)
        if arm == baseline and not (contrast.versus_window or contrast.versus_point):
            raise InputError(
                f"it compares the arm '{arm}' with itself. Name another baseline, a versus_window or a versus_point."
            )
        if contrast.versus is not None and contrast.cohort in (None, contrast.versus):
            raise InputError("versus compares two cohorts. Name the other as cohort.")
        window = self.steps(scenarios, contrast.window)
        versus_window = self.steps(scenarios, contrast.versus_window) if contrast.versus_window else None
        if versus_window == window:
            raise InputError(f"window and versus_window are both {list(window)}. Change one of them.")
        measure = contrast.measure or self.measure
        return Comparison(
            name,
            measure,
            window,
            arm,
            baseline,
            contrast.cohort,
            contrast.versus,
            versus_window,
            point.values,
            {key: value for key, value in other.values.items() if value != point.values[key]},
            contrast.margin or (self.margin if measure == self.measure else None),
        )


def _arms_named(contrast: Contrast, arms: Mapping[str, Scenario]) -> tuple[str, str]:
    """Return a contrast's arm and its baseline."""
    if contrast.arm is None and len(arms) > 1:
        raise InputError(f"arm: this key is required. Choices: {', '.join(arms)}.")
    first = next(iter(arms))
    sides = contrast.arm or first, contrast.baseline or first
    for side in sides:
        if side not in arms:
            raise unknown("arm", side, arms)
    return sides


def _points_named(contrast: Contrast, points: Sequence[Point]) -> tuple[dict[str, Label], dict[str, Label]]:
    """Return a contrast's `point` and its `versus_point`, as the tables write them."""
    only, versus = labels_of(contrast.point, points), labels_of(contrast.versus_point, points)
    taken = [point.values for point in points if only.items() <= point.values.items()]
    if versus and all(versus.items() <= values.items() for values in taken):
        raise InputError("it compares a sweep point with itself. Give versus_point another value.")
    return only, versus


def _logged_steps(scenario: Scenario, first: int, last: int) -> tuple[range, bool]:
    """Return the logged steps of a window before its last, and whether that one is logged."""
    every = scenario.log.every
    return range(first + -first % every, last, every), last == scenario.steps or last % every == 0


def _usual_contrasts(arms: Mapping[str, Scenario]) -> Iterator[tuple[str, Contrast]]:
    """Yield each arm against the first: overall, and between cohorts. Of many, only the first is paired."""
    baseline, *others = arms
    for arm in others:
        title, sides = f"{arm} vs {baseline}", (arms[arm].users, arms[baseline].users)
        yield title, Contrast(arm=arm)
        active = [{name for name, each in users.items() if each.count * each.activity} for users in sides]
        cohorts = [name for name in sides[1] if name in active[0] & active[1]]
        for cohort, versus in combinations(cohorts, 2):
            if len(cohorts) <= _MOST_COHORTS_PAIRED or cohort == cohorts[0]:
                yield f"{title}: {cohort} vs {versus}", Contrast(arm=arm, cohort=cohort, versus=versus)
