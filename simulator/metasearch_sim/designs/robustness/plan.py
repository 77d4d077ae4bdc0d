"""From a study to the larger one that also has its arms in other worlds."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import count

from metasearch_agents.core.assumptions import Plausible
from metasearch_agents.core.errors import InputError, unknown
from metasearch_agents.core.registry import Spec, lookup
from metasearch_sim.designs.robustness.worlds import (
    AS_WRITTEN,
    Assumption,
    PlausibleWorld,
    WorldLabel,
    all_together,
    assumptions,
    is_about,
    one_at_a_time,
)
from metasearch_sim.model.scenario.schema import Scenario
from metasearch_sim.study.analysis_plan import Analysis, Comparison
from metasearch_sim.study.changes import Point
from metasearch_sim.study.document import Recipe
from metasearch_sim.study.study import MAX_RUNS, Study, check_size

WORLDS = 20
_LEAST_WORLDS, _LEAST_REPLICATES = 5, 3


@dataclass(frozen=True)
class Variant:
    """A contrast in one world: the arms that stand for its own there."""

    world: WorldLabel
    arm: str
    baseline: str


@dataclass(frozen=True)
class Sensitivity:
    """The sensitivity analysis of one contrast. The manifest's `notes` hold one for each.

    Attributes:
        variants: Without the world as written.
        left_alone: The assumptions that the contrast is about.
        refused: For each world that the scenario does not allow, the reason.
    """

    variants: list[Variant]
    left_alone: list[str]
    refused: dict[str, str]


def plan(study: Study, contrast: str | None = None, worlds: int = WORLDS) -> Study:
    """Return the study with its arms in other worlds too: each assumption varied alone, and all in so many `worlds`.

    Its contrasts are still only those of the study as written. Left out, `contrast` is each of them.
    """
    comparisons = {each.contrast: each for each in study.analysis.comparisons(study.points)}
    if not comparisons:
        raise InputError("there is no contrast to test. Give the scenario two arms, such as [arms.a] and [arms.b].")
    if contrast is not None and contrast not in comparisons:
        raise unknown("contrast", contrast, comparisons)
    if worlds < _LEAST_WORLDS:
        raise InputError(f"--worlds must be at least {_LEAST_WORLDS}, but is {worlds}.")
    replicates = max(next(iter(study.arms.values())).replicates, _LEAST_REPLICATES)
    if replicates > next(iter(study.arms.values())).replicates:
        logging.getLogger(__name__).warning(f"To tell a reversal from noise, this uses {replicates} replicates.")
    chosen = [each for name, each in comparisons.items() if contrast in (None, name)]
    check_size(worlds * replicates * len(study.points) * len(_sides(chosen)), MAX_RUNS, "runs")

    assumed, arms = assumptions(study.scenarios, study.assumptions), _Arms(study.recipes)
    notes = {each.contrast: _sensitivity(each, assumed, study.recipes, arms, worlds) for each in chosen}
    for world, reason in {key: why for own in notes.values() for key, why in own.refused.items()}.items():
        logging.getLogger(__name__).warning(f"{world} is left out: {reason}")

    needs = {arm: {each.measure for each in chosen} for own in notes.values() for arm in _sides(own.variants)}
    as_written = {study.analysis.measure, *(each.measure for each in comparisons.values())}
    needs |= dict.fromkeys(_sides(comparisons.values()), as_written)
    points = [
        Point(point.values, {a: _lean(own[i], needs[a], replicates) for a, own in arms.made.items() if a in needs})
        for i, point in enumerate(study.points)
    ]
    check_size(replicates * len(points) * len(needs), MAX_RUNS, "runs")
    return replace(
        study,
        arms=points[0].arms,
        sweep=points if study.sweep else (),
        analysis=_spelt_out(study, comparisons),
        inputs=sorted({*study.inputs, *next(iter(study.recipes[0].values())).document.surroundings.inputs}),
        labels={arm: arms.labels[arm] for arm in points[0].arms},
        notes=notes,
    )


class _Arms:
    """The arms in every world. None is made twice.

    Attributes:
        made: By name, an arm's scenario at each sweep point.
        labels: By name, an arm's `world`, and the arm that it is a `variant_of`.
    """

    def __init__(self, points: Sequence[dict[str, Recipe]]) -> None:
        self._points = points
        self.made = {arm: [point[arm].scenario for point in points] for arm in points[0]}
        self.labels = {arm: {"world": AS_WRITTEN} for arm in self.made}
        self._known: dict[tuple[object, ...], str] = {}

    def in_world(self, arm: str, world: PlausibleWorld, fixed: list[Assumption]) -> str:
        """Return the name of an arm's counterpart in a world. It is the arm's own if nothing there changes it."""
        key = arm, repr(world), *fixed
        if key not in self._known:
            scenarios = [world.scenario(point[arm], fixed) for point in self._points]
            names = (f"{arm} | {world.label}" + f" ({number})" * (number > 1) for number in count(1))
            name = next(each for each in names if self.made.get(each, scenarios) == scenarios)
            self._known[key] = name = arm if scenarios == self.made[arm] else name
            self.made.setdefault(name, scenarios)
            self.labels.setdefault(name, {"world": str(world.label), "variant_of": arm})
        return self._known[key]


def _sensitivity(
    comparison: Comparison, assumed: list[Assumption], points: Sequence[dict[str, Recipe]], arms: _Arms, worlds: int
) -> Sensitivity:
    """Return a contrast in each world that changes it."""
    sides = comparison.arm, comparison.baseline
    written = [scenario for arm in sides for scenario in arms.made[arm]]
    fixed = [each for each in assumed if is_about(comparison, each, points)]
    found = Sensitivity([], [each.name for each in fixed], {})

    def add(world: PlausibleWorld) -> bool:
        """Add the contrast in a world, and say whether the scenario allows that world."""
        try:
            arm, baseline = (arms.in_world(side, world, fixed) for side in sides)
        except InputError as error:
            if not world.number and any(each.declared for each in world.values):
                raise InputError(f"assumptions: with {world.label}, {error}") from None
            found.refused[str(world.label)] = str(error)
            return False
        if (arm, baseline) != sides:
            found.variants.append(Variant(world.label, arm, baseline))
        return True

    free = []
    for each in assumed:
        if each not in fixed and any(map(each.values_in, written)):
            allowed = tuple(world.values[each] for world in one_at_a_time(each) if add(world))
            if not each.plausible.among:
                free.append(each)
            elif allowed:
                free.append(replace(each, plausible=Plausible(among=allowed)))
    if not found.variants:
        raise InputError(
            f"the contrast '{comparison.contrast}' leaves no assumption to vary. Add one under [assumptions], such as "
            '"broker.depth" = [10, 50], or choose another with --contrast.'
        )
    for world in all_together(free, worlds, written):
        add(world)
    return found


def _sides(contrasts: Iterable[Comparison | Variant]) -> set[str]:
    return {arm for each in contrasts for arm in (each.arm, each.baseline)}


def _lean(scenario: Scenario, columns: set[str], replicates: int) -> Scenario:
    """Return a scenario that logs little beside some columns."""
    measures = {name: spec for name, spec in scenario.measures.items() if _may_write(spec, columns)}
    log = scenario.log.model_copy(update={"sample": 0})
    return scenario.model_copy(update={"measures": measures, "log": log, "replicates": replicates})


def _may_write(spec: Spec, columns: set[str]) -> bool:
    """Say whether a measure may write any of some columns, or else the table `topics`, which their intervals need."""
    measure = lookup("measure", spec.kind)
    if measure.columns:
        return not columns.isdisjoint(measure.columns)
    return not measure.tables or "topics" in measure.tables


def _spelt_out(study: Study, comparisons: dict[str, Comparison]) -> Analysis:
    """Return the study's analysis with no default that more arms would change."""
    planned = {name: each for point in study.points for name, each in study.analysis.planned(point.arms).items()}
    contrasts = {
        name: planned[name].model_copy(update={"arm": each.arm, "baseline": each.baseline})
        for name, each in comparisons.items()
    }
    return study.analysis.model_copy(update={"contrasts": contrasts})
