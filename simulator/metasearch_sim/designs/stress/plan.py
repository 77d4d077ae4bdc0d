"""From a scenario to the arms of its stress test."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from metasearch_agents.core.errors import InputError, unknown
from metasearch_agents.core.registry import Spec, lookup, resolve
from metasearch_sim.designs.stress.suite import Events, inapplicable, suite
from metasearch_sim.model.scenario.schema import Logging, Scenario
from metasearch_sim.study.analysis_plan import Analysis, Contrast
from metasearch_sim.study.document import blaming
from metasearch_sim.study.study import Study

CLEAN, SEARCHED = "clean", "searched"
"""The attacks of a `stress` table that are not the suite's."""

_LEAST_ENGINES = 2
_LEAST_STEPS = 4
_MEASURES = ("quality", "unseen", "spam", "judged", "head-tail")


@dataclass(frozen=True)
class Cell:
    """One merge under one attack. These are the labels of its arm.

    Attributes:
        strength: A rung of the attack's ladder, or None for the attack as the suite has it.
        parameter: What the ladder sets.
    """

    merge: str
    attack: str
    strength: float | None = None
    parameter: str | None = None

    @property
    def arm(self) -> str:
        """Its name in the results."""
        return f"{self.merge}/{self.attack}" + ("" if self.strength is None else f"@{self.strength:.3g}")

    @property
    def clean(self) -> "Cell":
        """The cell that it is paired with."""
        return Cell(self.merge, CLEAN)


@dataclass(frozen=True)
class AttackPlan:
    """What a stress test will run.

    Attributes:
        clean: The scenario of each merge, or of each arm, that is compared.
        events: The attack of each cell that has one. All hold on the steps of `window`.
        skipped: The suite's attacks that cannot apply, each with the reason.
    """

    clean: dict[str, Scenario]
    events: dict[Cell, Events]
    window: range
    skipped: dict[str, str]

    def study(self, study: Study, **notes: Any) -> Study:
        """Return a study with each merge's clean arm, and then an arm and a contrast for each attack on it."""
        scenarios = {}
        for merge, clean in self.clean.items():
            scenarios[Cell(merge, CLEAN)] = clean
            for cell in (cell for cell in self.events if cell.merge == merge):
                scenarios[cell] = attacked(clean, self.events[cell], self.window)
        labels = {cell.arm: {key: each for key, each in asdict(cell).items() if each is not None} for cell in scenarios}
        contrasts = {
            cell.arm: Contrast(arm=cell.arm, baseline=cell.clean.arm) for cell in scenarios if cell.attack != CLEAN
        }
        return replace(
            study.with_arms({cell.arm: scenario for cell, scenario in scenarios.items()}, labels),
            analysis=Analysis(window=(self.window[0], self.window[-1]), contrasts=contrasts),
            notes={"skipped": self.skipped, **notes},
        )


def plan(study: Study, merges: Sequence[str] = (), attacks: Sequence[str] = (), breaking: bool = False) -> AttackPlan:
    """Put `merges`, each in the study's first arm, or else all its arms, under `attacks` or the whole suite."""
    if study.sweep:
        logging.getLogger(__name__).warning("The stress test uses only the first point of the sweep.")
    first = next(iter(study.arms.values()))
    if first.brokers and merges:
        raise InputError("--merge needs one broker. With several, write arms that set brokers.NAME.merge.")
    if first.brokers:
        logging.getLogger(__name__).warning("Arms are ranked by the nDCG of all users. The report has each broker's.")
    contestants = {name: _with_merge(first, name) for name in merges} or study.arms
    for scenario in contestants.values():
        _check(scenario, first.steps)
    fullest = min(contestants.values(), key=lambda each: len(inapplicable(each)))
    chosen, skipped = suite(fullest), inapplicable(fullest)
    for name in attacks:
        if name in skipped:
            raise InputError(f"--attack {name} cannot apply: {skipped[name]}. Leave it out.")
        if name not in chosen:
            raise unknown("attack", name, chosen)
    if attacks:
        chosen, skipped = {name: attack for name, attack in chosen.items() if name in attacks}, {}
    for name, reason in skipped.items():
        logging.getLogger(__name__).warning(f"The attack {name} is skipped: {reason}.")

    events: dict[Cell, Events] = {}
    for merge in contestants:
        for name, attack in chosen.items():
            events[Cell(merge, name)] = attack.events
            for strength in attack.ladder if breaking else ():
                events[Cell(merge, name, strength, ".".join(attack.dial))] = attack.at(strength)
    clean = {
        merge: scenario.model_copy(update={"measures": _measures(scenario), "log": Logging()})
        for merge, scenario in contestants.items()
    }
    return AttackPlan(clean, events, range(first.steps // 4 + 1, first.steps - first.steps // 4 + 1), skipped)


def attacked(scenario: Scenario, events: Events, window: range) -> Scenario:
    """Return a scenario with an attack's events, which hold on the steps of `window`."""
    added = {name: resolve("event", table) for name, table in event_tables(scenario, events, window).items()}
    return scenario.model_copy(update={"events": scenario.events | added})


def event_tables(scenario: Scenario, events: Events, window: range) -> Events:
    """Return an attack's `[events]`. Draws are keyed by an event's name, so the same engines always collude."""
    timing, prefix = {"start": window.start, "stop": window.stop}, "stress/"
    while any(name.startswith(prefix) and own.enabled for name, own in scenario.events.items()):
        prefix += "again/"  # a scenario that a search wrote keeps its own attack
    return {prefix + kind: {"kind": kind, **timing, **parameters} for kind, parameters in events.items()}


def _measures(scenario: Scenario) -> dict[str, Spec]:
    """Return the test's measures, and the scenario's that log the brokers, or the topics that intervals allow for."""
    tables = {name: lookup("measure", spec.kind).tables for name, spec in scenario.measures.items()}
    kept = {name: scenario.measures[name] for name, own in tables.items() if "topics" in own or "brokers" in own}
    return {name: resolve("measure", name) for name in (*_MEASURES, *["opinions"] * scenario.has_opinions)} | kept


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
