"""From a scenario to the arms of its stress test."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

from metasearch_agents.core.errors import InputError, unknown
from metasearch_agents.core.registry import resolve
from metasearch_sim.scenario.schema import Logging, Scenario
from metasearch_sim.stress_testing.suite import Trial, inapplicable, suite
from metasearch_sim.study.analysis import Analysis, Contrast
from metasearch_sim.study.document import blaming
from metasearch_sim.study.study import Study, masked_alike

CLEAN = "clean"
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
class Plan:
    """A study with an arm for each cell. Every attack holds on the steps of `window`."""

    study: Study
    cells: list[Cell]
    window: range


def plan(study: Study, merges: Sequence[str] = (), attacks: Sequence[str] = (), breaking: bool = False) -> Plan:
    """Put `merges`, each in the study's first arm, or else all its arms, under `attacks` or the whole suite."""
    if study.sweep:
        logging.getLogger(__name__).warning("The stress test uses only the first point of the sweep.")
    first = next(iter(study.arms.values()))
    contestants = {name: _with_merge(first, name) for name in merges} or study.arms
    for scenario in contestants.values():
        _check(scenario, first.steps)
    window = range(first.steps // 4 + 1, first.steps - first.steps // 4 + 1)
    fullest = min(contestants.values(), key=lambda each: len(inapplicable(each)))
    trials, skipped = suite(fullest), inapplicable(fullest)
    for name, reason in skipped.items() if not attacks else ():
        logging.getLogger(__name__).warning(f"The attack {name} is skipped: {reason}.")
    for name in attacks:
        if name in skipped:
            raise InputError(f"--attack {name} cannot apply: {skipped[name]}. Leave it out.")
        if name not in trials:
            raise unknown("attack", name, trials)

    scenarios: dict[Cell, Scenario] = {}
    for merge, scenario in contestants.items():
        measures = {name: resolve("measure", name) for name in _MEASURES}
        scenarios[Cell(merge, CLEAN)] = clean = scenario.model_copy(update={"measures": measures, "log": Logging()})
        for attack, trial in trials.items():
            if attack in attacks or not attacks:
                scenarios[Cell(merge, attack)] = _attacked(clean, trial, window)
                for strength in trial.ladder if breaking else ():
                    rung = Cell(merge, attack, strength, ".".join(trial.dial))
                    scenarios[rung] = _attacked(clean, trial.at(strength), window)
    contrasts = {
        cell.arm: Contrast(arm=cell.arm, baseline=cell.clean.arm) for cell in scenarios if cell.attack != CLEAN
    }
    analysis = Analysis(window=(window[0], window[-1]), contrasts=contrasts)
    arms = masked_alike({cell.arm: scenario for cell, scenario in scenarios.items()})
    return Plan(replace(study, arms=arms, analysis=analysis, sweep=()), list(scenarios), window)


def _with_merge(scenario: Scenario, name: str) -> Scenario:
    """Keep the scenario's own parameters if it has this merge already."""
    if name == scenario.broker.merge.kind and scenario.broker.merge.enabled:
        return scenario
    with blaming("--merge"):
        broker = scenario.broker.model_copy(update={"merge": resolve("merge", name)})
    return scenario.model_copy(update={"broker": broker})


def _check(scenario: Scenario, steps: int) -> None:
    if len(scenario.engine_names) < _LEAST_ENGINES:
        raise InputError("engines: a stress test needs two or more, as one list leaves nothing to merge.")
    if scenario.steps < _LEAST_STEPS:
        raise InputError(f"steps: a stress test needs {_LEAST_STEPS} or more. Raise it, as with --set steps=40.")
    if scenario.steps != steps:
        raise InputError("steps: the arms of a stress test must be equally long. Give them the same steps.")


def _attacked(scenario: Scenario, trial: Trial, window: range) -> Scenario:
    """An event's draws are keyed by its name, so the same engines collude in every attack."""
    timing = {"start": window.start, "stop": window.stop}
    added = {
        f"stress/{kind}": resolve("event", {"kind": kind, **timing, **parameters})
        for kind, parameters in trial.events.items()
    }
    return scenario.model_copy(update={"events": scenario.events | added})
