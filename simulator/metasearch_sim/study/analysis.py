"""The `[analysis]` table: what is compared with what, and over which steps."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from metasearch_agents.core.errors import InputError, unknown
from metasearch_agents.core.parameters import Parameters
from metasearch_sim.events.add_users import arrivals
from metasearch_sim.scenario.schema import Scenario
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

    arm: str = Field(description="The arm whose effect is wanted.")
    baseline: str | None = Field(None, description="The arm that is subtracted; left out, the first.")
    cohort: str | None = Field(None, description="Whose measure it is; left out, all users'.")
    versus: str | None = Field(None, description="Another cohort, whose effect is subtracted.")
    measure: str | None = Field(None, description="Left out, the primary measure.")
    window: Window | None = Field(None, description="Left out, the analysis's window.")
    enabled: bool = Field(True, description="Set to false to leave this out.")


@dataclass(frozen=True)
class Comparison:
    """A contrast with nothing left out. These are the first columns of `contrasts.csv`."""

    contrast: str
    measure: str
    first_step: int
    last_step: int
    arm: str
    baseline: str
    cohort: str | None
    versus: str | None


class Analysis(Parameters):
    """How the arms are compared."""

    measure: str = Field(USUAL_MEASURE, description="The primary measure: a column of the steps table.")
    window: Window | None = Field(
        None, description="The steps averaged: [first, last], or N for the last N. Left out, the last quarter."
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

    def check(self, arms: Mapping[str, Scenario]) -> None:
        """Raise an InputError unless the window and every contrast suit these arms."""
        with blaming("analysis"):
            for scenario in arms.values():
                self.steps([scenario])
        self.comparisons(arms)

    def comparisons(self, arms: Mapping[str, Scenario]) -> list[Comparison]:
        """Return the contrasts between these arms, checked."""
        planned = []
        for name, contrast in (self.contrasts or dict(_usual_contrasts(arms))).items():
            with blaming(f"analysis.contrasts.{name}"):
                planned += [self._comparison(name, contrast, arms)] if contrast.enabled else []
        return planned

    def columns(self, arms: Mapping[str, Scenario]) -> dict[str, set[tuple[str, str]]]:
        """Return the tables and the measures, other than the usual one, that each arm must log."""
        needed = {arm: {("steps", self.measure)} for arm in arms}
        for each in self.comparisons(arms):
            for arm in (each.arm, each.baseline):
                needed[arm].add(("steps" if each.cohort is None else "cohorts", each.measure))
        return {arm: {column for column in own if column[1] != USUAL_MEASURE} for arm, own in needed.items()}

    def _comparison(self, name: str, contrast: Contrast, arms: Mapping[str, Scenario]) -> Comparison:
        arm, baseline = contrast.arm, contrast.baseline or next(iter(arms))
        for side in (arm, baseline):
            if side not in arms:
                raise unknown("arm", side, arms)
            cohorts = [*arms[side].users, *arrivals(arms[side])]
            for cohort in (contrast.cohort, contrast.versus):
                if cohort is not None and cohort not in cohorts:
                    raise unknown("cohort", cohort, cohorts)
        if arm == baseline:
            raise InputError(f"it compares the arm '{arm}' with itself. Name another baseline.")
        if contrast.versus is not None and contrast.cohort in (None, contrast.versus):
            raise InputError("versus compares two cohorts. Name the other as cohort.")
        first, last = self.steps([arms[arm], arms[baseline]], contrast.window)
        measure = contrast.measure or self.measure
        return Comparison(name, measure, first, last, arm, baseline, contrast.cohort, contrast.versus)


def _logged_steps(scenario: Scenario, first: int, last: int) -> tuple[range, bool]:
    """Return the logged steps of a window before its last, and whether that one is logged."""
    every = scenario.log.every
    return range(first + -first % every, last, every), last == scenario.steps or last % every == 0


def _usual_contrasts(arms: Mapping[str, Scenario]) -> Iterator[tuple[str, Contrast]]:
    """Among a few cohorts every pair is compared; among many, the first with each other."""
    baseline, *others = arms
    for arm in others:
        title, sides = f"{arm} vs {baseline}", (arms[arm].users, arms[baseline].users)
        yield title, Contrast(arm=arm)
        active = [{name for name, each in users.items() if each.count * each.activity} for users in sides]
        cohorts = [name for name in sides[1] if name in active[0] & active[1]]
        for cohort, versus in combinations(cohorts, 2):
            if len(cohorts) <= _MOST_COHORTS_PAIRED or cohort == cohorts[0]:
                yield f"{title}: {cohort} vs {versus}", Contrast(arm=arm, cohort=cohort, versus=versus)
