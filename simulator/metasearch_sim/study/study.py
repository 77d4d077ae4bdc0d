"""From a scenario file to the runs that it asks for. Everything is checked here, before any work."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import Annotated, Any

from metasearch_agents.core.assumptions import Plausible
from metasearch_agents.core.errors import InputError, unknown
from metasearch_agents.core.parameters import Parameters
from metasearch_agents.core.registry import OneOf, Spec
from metasearch_sim.model.event import Event
from metasearch_sim.model.scenario.overrides import Key, leaves, override, split_key
from metasearch_sim.model.scenario.schema import Scenario
from metasearch_sim.study.analysis_plan import Analysis
from metasearch_sim.study.changes import ABOUT_THE_STUDY, Changes, Label, Layer, Point, Sweep, as_changes, dotted, under
from metasearch_sim.study.document import Document, Origin, Recipe, Source, blaming
from metasearch_sim.study.estimate import memory

MAX_SETTINGS = 10_000
"""The most sweep points times arms."""
MAX_RUNS = 100_000
PLAIN = "run"
"""The design of a scenario that names none."""

Declared = dict[Key, Plausible | None]
"""Plausible values by key. None drops every assumption that starts with the key."""
_NOT_ASSUMED = ("description", "about", "steps", "seed", "replicates", "measures", "log")


class _WholeStudy(Parameters):
    analysis: Analysis
    design: Annotated[Spec, OneOf("design")]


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

    @property
    def seeding(self) -> tuple[int, int]:
        """The seed and the replicate. Runs that have the same ones use common random numbers."""
        return self.scenario.seed, self.replicate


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
        design: Its `[design]` table.
        labels: By arm, what the design made it for: the columns of the table `arms`.
        notes: Whatever else the design's analysis needs to know of its plan, as JSON can hold it.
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
    design: Spec = field(default_factory=lambda: Spec(kind=PLAIN))
    labels: Mapping[str, Mapping[str, Label]] = field(default_factory=dict)
    notes: Mapping[str, Any] = field(default_factory=dict)

    @property
    def points(self) -> Sequence[Point]:
        """The sweep's points, or the only one."""
        return self.sweep or [Point({}, self.arms)]

    @property
    def scenarios(self) -> list[Scenario]:
        """Every arm's scenario at every point."""
        return [scenario for point in self.points for scenario in point.arms.values()]

    @property
    def variants(self) -> set[str]:
        """The arms labelled `variant_of` another. Reports pass over them, and one that cannot be built is left out."""
        return {arm for arm, own in self.labels.items() if "variant_of" in own}

    @property
    def runs(self) -> list[Run]:
        """Every run, replicate by replicate, so that an unfinished study holds whole pairs."""
        replicates = range(1, next(iter(self.arms.values())).replicates + 1)
        return [
            Run(arm, replicate, scenario, point.values)
            for replicate, point in product(replicates, self.points)
            for arm, scenario in point.arms.items()
        ]

    def with_arms(self, arms: Mapping[str, Scenario], labels: Mapping[str, Mapping[str, Label]]) -> "Study":
        """Return the study with other arms, the baseline first, and no sweep."""
        return replace(self, arms=_masked_alike(arms), labels=labels, sweep=())


def read_study(source: Source, changes: Mapping[str, Any] | None = None, plugins: Sequence[Path] = ()) -> Study:
    """Read and check a scenario, with some dotted keys changed. The `plugins` must be loaded first."""
    document = Document(source)
    tables, label = document.tables, document.label
    with blaming(label):
        settings = dict(leaves(document.settings)) | dict(leaves(changes or {}))
        file, folder = document.path and document.path.resolve(), document.surroundings.folder.resolve()
        origin = Origin(file, dict(tables), settings, folder)
        for key in (*tables, *(key[0] for key in settings)):
            if key not in (*Scenario.model_fields, *ABOUT_THE_STUDY):
                raise unknown("key", key, (*Scenario.model_fields, *ABOUT_THE_STUDY))
        sweep = Sweep(tables.pop("sweep", {}), under(settings, "sweep"))
        analysis, design = _analysis_and_design(tables.pop("analysis", {}), tables.pop("design", {}), settings)
        assumed = _read_assumptions(tables.pop("assumptions", {}), under(settings, "assumptions"))
        plan = Changes(tables.pop("arms", {}), settings, tables)
        check_size(sweep.size * len(plan.arms), MAX_SETTINGS, "sweep points times arms")

    points, recipes, most_memory = [], [], 0.0
    for values, swept in sweep:
        at = "".join(f", {key} = {value!r}" for key, value in values.items())
        made = {}
        for arm in plan.arms:
            own = label if list(plan.arms) == ["main"] else f"{label}, arm {arm}"
            stages = {label: [plan.settings]} | {own: plan.layers(arm, {})} | {own + at: plan.layers(arm, swept)}
            made[arm] = document.resolve_blaming(stages)
            most_memory = max(most_memory, memory(made[arm].scenario, len(document.surroundings.taxonomy or ())))
        scenarios = {arm: recipe.scenario for arm, recipe in made.items()}
        with blaming(label + at):
            check_size(sweep.size * len(scenarios) * scenarios[arm].replicates, MAX_RUNS, "runs")
            plan.check_effect({arm: recipe.tables for arm, recipe in made.items()}, swept)
        with blaming(f"{label}{at}: analysis"):
            for scenario in scenarios.values():
                analysis.steps([scenario])
        points.append(Point(values, _masked_alike(scenarios)))
        recipes.append(made)
    with blaming(label):
        sweep.check_effect([point.arms for point in points])
        analysis.comparisons(points)
    return Study(
        name=document.name,
        arms=points[0].arms,
        inputs=sorted(set(document.surroundings.inputs)),
        plugins=plugins,
        analysis=analysis,
        sweep=points if points[0].values else (),
        memory=most_memory,
        origin=origin,
        assumptions=assumed,
        recipes=recipes,
        design=design,
    )


def _masked_alike(arms: Mapping[Any, Scenario]) -> dict[Any, Scenario]:
    """Return some arms, all with masked accounts if any has bots, to keep common random numbers."""
    events = [event for arm in arms.values() for event in arm.events.values() if isinstance(event, Event.Params)]
    if not any(event.adds_accounts for event in events):
        return dict(arms)
    return {name: arm.model_copy(update={"mask_accounts": True}) for name, arm in arms.items()}


def _analysis_and_design(analysis: Any, design: Any, settings: Layer) -> tuple[Analysis, Spec]:
    """Return the two tables as `--set` changes them. Another kind of design drops the file's keys."""
    design = {"kind": design} if isinstance(design, str) else design
    tables = {"analysis": analysis, "design": {"kind": PLAIN, **design} if isinstance(design, Mapping) else design}
    changes = {key: value for key, value in settings.items() if key[0] in tables}
    if isinstance(changes.get(("design",)), str):
        changes["design", "kind"] = changes.pop(("design",))
    own = _WholeStudy.model_validate(override(tables, as_changes(changes)))
    return own.analysis if own.analysis.enabled else Analysis(), own.design if own.design.enabled else Spec(kind=PLAIN)


def check_size(size: int, most: int, what: str) -> None:
    """Raise an InputError if a study has more than `most` of something."""
    if size > most:
        raise InputError(f"this makes {size:,} {what}, but the limit is {most:,}. Split the study.")


def _read_assumptions(table: Any, changes: Layer) -> Declared:
    """Return what the table declares, with the changes from `--set`, where `assumptions={}` clears it."""
    if not isinstance(table, Mapping) or changes.get((), {}) != {}:
        raise InputError('assumptions: write a table, such as "users.*.clicks" = ["dbn", "perfect"].')
    entries: Layer = {}
    for key, value in [*([] if () in changes else leaves(table)), *changes.items()]:
        if key:
            key = (*split_key(key[0]), *key[1:])
            if key[-1] in ("low", "high") and len(key) > 1 and not isinstance(value, list | tuple | bool):
                ends = entries.get(key[:-1])
                key, value = key[:-1], (ends if isinstance(ends, dict) else {}) | {key[-1]: value}
            entries[key] = value
    return {key: _plausible(key, value) for key, value in entries.items()}


def _plausible(key: Key, value: Any) -> Plausible | None:
    with blaming(f"assumptions: {dotted(key)}"):
        tables = [name for name in Scenario.model_fields if name not in _NOT_ASSUMED]
        if key[0] not in ("*", *tables):
            raise unknown("table", key[0], tables)
        if value is False:
            return None
        if isinstance(value, dict):
            return Plausible(**value)
        if isinstance(value, list | tuple):
            return Plausible(among=tuple(value))
        raise InputError(f"write a list of values, {{ low = 0, high = 1 }}, or false to drop it, not {value!r}.")
