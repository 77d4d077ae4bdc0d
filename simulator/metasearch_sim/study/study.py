"""From a scenario file to the runs that it asks for. Everything is checked here, before any work."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any

from metasearch_agents.core.errors import InputError, unknown
from metasearch_agents.core.parameters import Parameters
from metasearch_sim.scenario.overrides import leaves, override
from metasearch_sim.scenario.schema import Scenario
from metasearch_sim.simulation.event import Event
from metasearch_sim.study.analysis import Analysis
from metasearch_sim.study.assumptions import Declared, read_assumptions
from metasearch_sim.study.document import Document, Source, blaming
from metasearch_sim.study.estimate import memory
from metasearch_sim.study.layers import ABOUT_THE_STUDY, Changes, Layer, as_changes, under
from metasearch_sim.study.origin import Origin
from metasearch_sim.study.recipe import Recipe
from metasearch_sim.study.sweep import Label, Point, Sweep

MAX_SETTINGS = 10_000
"""The most sweep points times arms."""
MAX_RUNS = 100_000


class _AnalysisOnly(Parameters):
    analysis: Analysis


@dataclass(frozen=True)
class Run:
    """One replicate of one arm at one sweep point."""

    arm: str
    replicate: int
    scenario: Scenario
    point: dict[str, Label]

    @property
    def labels(self) -> dict[str, Label]:
        """The columns that tell this run's rows from the others'."""
        return {"arm": self.arm, "replicate": self.replicate, **self.point}


@dataclass(frozen=True)
class Study:
    """A checked scenario.

    Attributes:
        arms: By name, baseline first. In a sweep, those of the first point.
        inputs: The files that the runs read.
        plugins: The plug-in files that were loaded for it.
        sweep: Every point, or nothing if no key is swept.
        memory: Roughly the peak bytes of its largest run.
        origin: What it was read from.
        assumptions: What its `[assumptions]` table declares.
        recipes: For each point, how each arm was made.
    """

    name: str
    arms: dict[str, Scenario]
    inputs: list[Path]
    plugins: Sequence[Path] = ()
    analysis: Analysis = field(default_factory=Analysis)
    sweep: Sequence[Point] = ()
    memory: float = 0
    origin: Origin | None = None
    assumptions: Declared = field(default_factory=dict)
    recipes: Sequence[dict[str, Recipe]] = ()

    @property
    def points(self) -> Sequence[Point]:
        """The sweep's points, or the only one."""
        return self.sweep or [Point({}, self.arms)]

    @property
    def runs(self) -> list[Run]:
        """Every run, replicate by replicate, so that an unfinished study holds whole pairs."""
        replicates = range(1, next(iter(self.arms.values())).replicates + 1)
        return [
            Run(arm, replicate, scenario, point.values)
            for replicate, point in product(replicates, self.points)
            for arm, scenario in point.arms.items()
        ]


def read_study(source: Source, changes: Mapping[str, Any] | None = None, plugins: Sequence[Path] = ()) -> Study:
    """Read and check a scenario, with some dotted keys changed. The `plugins` must be loaded first."""
    document = Document(source)
    tables, label = document.tables, document.label
    with blaming(label):
        settings = dict(leaves(document.settings)) | dict(leaves(changes or {}))
        origin = Origin.of(document.path, dict(tables), settings, document.surroundings.folder)
        for key in (*tables, *(key[0] for key in settings)):
            if key not in (*Scenario.model_fields, *ABOUT_THE_STUDY):
                raise unknown("key", key, (*Scenario.model_fields, *ABOUT_THE_STUDY))
        sweep = Sweep(tables.pop("sweep", {}), under(settings, "sweep"))
        analysis = _analysis(tables.pop("analysis", {}), settings)
        assumed = read_assumptions(tables.pop("assumptions", {}), under(settings, "assumptions"))
        plan = Changes(tables.pop("arms", {}), settings, tables)
        check_size(sweep.size * len(plan.arms), MAX_SETTINGS, "sweep points times arms")

    points, recipes, most_memory = [], [], 0.0
    for values, swept in sweep:
        at = "".join(f", {key} = {value!r}" for key, value in values.items())
        scenarios, merged = {}, {}
        for arm in plan.arms:
            own = label if list(plan.arms) == ["main"] else f"{label}, arm {arm}"
            stages = {label: [plan.settings]} | {own: plan.layers(arm, {})} | {own + at: plan.layers(arm, swept)}
            scenarios[arm], merged[arm] = document.resolve(stages)
            nodes = len(document.surroundings.taxonomy or ())
            most_memory = max(most_memory, memory(scenarios[arm], nodes))
        with blaming(label + at):
            check_size(sweep.size * len(scenarios) * scenarios[arm].replicates, MAX_RUNS, "runs")
            plan.check_effect(merged, swept)
            analysis.check(scenarios)
        points.append(Point(values, masked_alike(scenarios)))
        recipes.append({arm: Recipe(scenarios[arm], document, plan, arm, swept) for arm in plan.arms})
    with blaming(label):
        sweep.check_effect([point.arms for point in points])
        analysis.comparisons(points)
    inputs, swept_points = sorted(set(document.surroundings.inputs)), points if points[0].values else ()
    return Study(
        document.name, points[0].arms, inputs, plugins, analysis, swept_points, most_memory, origin, assumed, recipes
    )


def masked_alike(arms: Mapping[Any, Scenario]) -> dict[Any, Scenario]:
    """Return some arms, all with masked accounts if any has bots, so that the broker's draws stay paired."""
    events = [event for arm in arms.values() for event in arm.events.values() if isinstance(event, Event.Params)]
    if not any(event.adds_accounts for event in events):
        return dict(arms)
    return {name: arm.model_copy(update={"mask_accounts": True}) for name, arm in arms.items()}


def _analysis(table: Any, settings: Layer) -> Analysis:
    own = {key: value for key, value in settings.items() if key[0] == "analysis"}
    analysis = _AnalysisOnly.model_validate(override({"analysis": table}, as_changes(own))).analysis
    return analysis if analysis.enabled else Analysis()


def check_size(size: int, most: int, what: str) -> None:
    """Raise an InputError if a study has more than `most` of something."""
    if size > most:
        raise InputError(f"this makes {size:,} {what}, but the limit is {most:,}. Split the study.")
