"""From a scenario to the arms of its stress test."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import polars as pl

from metasearch_agents.core.errors import InputError, unknown
from metasearch_agents.core.registry import resolve
from metasearch_sim.reporting.attacks import CLEAN, SEARCHED
from metasearch_sim.scenario.schema import Logging, Scenario
from metasearch_sim.simulation.search_space import Budget
from metasearch_sim.stress_testing.suite import Events, inapplicable, suite
from metasearch_sim.study.analysis import Analysis, Contrast
from metasearch_sim.study.document import blaming
from metasearch_sim.study.study import Study, masked_alike

_LEAST_ENGINES = 2
_LEAST_STEPS = 4
_MEASURES = ("quality", "unseen", "spam", "judged", "head-tail")


@dataclass(frozen=True)
class Cell:
    """One merge under one attack.

    Attributes:
        strength: A rung of the attack's ladder, or None for the attack as the suite has it.
        parameter: What the ladder sets.
    """

    merge: str
    attack: str
    strength: float | None = None
    parameter: str = ""

    @property
    def arm(self) -> str:
        """Its name in the results."""
        return f"{self.merge}/{self.attack}" + ("" if self.strength is None else f"@{self.strength:.3g}")

    @property
    def clean(self) -> "Cell":
        """The cell that it is paired with."""
        return Cell(self.merge, CLEAN)


@dataclass(frozen=True)
class Search:
    """A finished search: its budget, the suite's cells that are within it, and the table `trials`."""

    budget: Budget
    allowed: list[Cell]
    trials: pl.DataFrame


@dataclass(frozen=True)
class Plan:
    """A study with an arm for each cell. Every attack holds on the steps of `window`.

    Attributes:
        events: The attack of each cell that has one.
        skipped: The suite's attacks that cannot apply, each with the reason.
        made_from: For each merge, the scenario's arm in which it is tried.
    """

    study: Study
    cells: list[Cell]
    window: range
    events: dict[Cell, Events] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)
    made_from: dict[str, str] = field(default_factory=dict)
    search: Search | None = None

    @property
    def merges(self) -> list[str]:
        """The names of the merges, or of the arms, that are compared."""
        return [cell.merge for cell in self.cells if cell.attack == CLEAN]

    def with_searched(self, found: Mapping[str, Events], search: Search) -> "Plan":
        """Return the plan with a cell for the attack found on each merge."""
        clean = {merge: self.study.arms[Cell(merge, CLEAN).arm] for merge in self.merges}
        events = self.events | {Cell(merge, SEARCHED): own for merge, own in found.items()}
        return _with_arms(replace(self, events=events, search=search), clean)


def plan(study: Study, merges: Sequence[str] = (), attacks: Sequence[str] = (), breaking: bool = False) -> Plan:
    """Put `merges`, each in the study's first arm, or else all its arms, under `attacks` or the whole suite."""
    if study.sweep:
        logging.getLogger(__name__).warning("The stress test uses only the first point of the sweep.")
    baseline, first = next(iter(study.arms.items()))
    contestants = {name: _with_merge(first, name) for name in merges} or study.arms
    for scenario in contestants.values():
        _check(scenario, first.steps)
    window = range(first.steps // 4 + 1, first.steps - first.steps // 4 + 1)
    fullest = min(contestants.values(), key=lambda each: len(inapplicable(each)))
    trials, skipped = suite(fullest), inapplicable(fullest)
    for name in attacks:
        if name in skipped:
            raise InputError(f"--attack {name} cannot apply: {skipped[name]}. Leave it out.")
        if name not in trials:
            raise unknown("attack", name, trials)
    if attacks:
        trials, skipped = {name: trial for name, trial in trials.items() if name in attacks}, {}
    for name, reason in skipped.items():
        logging.getLogger(__name__).warning(f"The attack {name} is skipped: {reason}.")

    events: dict[Cell, Events] = {}
    for merge in contestants:
        for attack, trial in trials.items():
            events[Cell(merge, attack)] = trial.events
            for strength in trial.ladder if breaking else ():
                events[Cell(merge, attack, strength, ".".join(trial.dial))] = trial.at(strength).events
    logged = {"measures": {name: resolve("measure", name) for name in _MEASURES}, "log": Logging()}
    clean = {merge: scenario.model_copy(update=logged) for merge, scenario in contestants.items()}
    made_from = {merge: baseline if merges else merge for merge in contestants}
    return _with_arms(Plan(study, [], window, events, skipped, made_from), clean)


def attacked(scenario: Scenario, events: Events, window: range) -> Scenario:
    """Return a scenario with an attack's events, which hold on the steps of `window`."""
    added = {name: resolve("event", table) for name, table in event_tables(events, window).items()}
    return scenario.model_copy(update={"events": scenario.events | added})


def event_tables(events: Events, window: range) -> Events:
    """Return an attack's `[events]`. Draws are keyed by an event's name, so the same engines always collude."""
    timing = {"start": window.start, "stop": window.stop}
    return {f"stress/{kind}": {"kind": kind, **timing, **parameters} for kind, parameters in events.items()}


def _with_arms(planned: Plan, clean: Mapping[str, Scenario]) -> Plan:
    """Return a plan whose study has each merge's clean scenario, and then an arm for each attack on it."""
    window, scenarios = planned.window, {}
    for merge, scenario in clean.items():
        scenarios[Cell(merge, CLEAN)] = scenario
        scenarios |= {
            cell: attacked(scenario, own, window) for cell, own in planned.events.items() if cell.merge == merge
        }
    contrasts = {
        cell.arm: Contrast(arm=cell.arm, baseline=cell.clean.arm) for cell in scenarios if cell.attack != CLEAN
    }
    analysis = Analysis(window=(window[0], window[-1]), contrasts=contrasts)
    arms = masked_alike({cell.arm: scenario for cell, scenario in scenarios.items()})
    return replace(planned, study=replace(planned.study, arms=arms, analysis=analysis, sweep=()), cells=list(scenarios))


def _with_merge(scenario: Scenario, name: str) -> Scenario:
    """Keep the scenario's own parameters if it has this merge already."""
    if name == scenario.broker.merge.kind and scenario.broker.merge.enabled:
        return scenario
    with blaming("--merge"):
        merge = resolve("merge", name)
        changed = scenario.model_copy(update={"broker": scenario.broker.model_copy(update={"merge": merge})})
        merge.check(changed)
    return changed


def _check(scenario: Scenario, steps: int) -> None:
    if len(scenario.engine_names) < _LEAST_ENGINES:
        raise InputError("engines: a stress test needs two or more, as one list leaves nothing to merge.")
    if scenario.steps < _LEAST_STEPS:
        raise InputError(f"steps: a stress test needs {_LEAST_STEPS} or more. Raise it, as with --set steps=40.")
    if scenario.steps != steps:
        raise InputError("steps: the arms of a stress test must be equally long. Give them the same steps.")
