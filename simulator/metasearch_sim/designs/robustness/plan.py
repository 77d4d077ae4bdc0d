"""From a study to the larger one that also has its arms in other worlds."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import count

from metasearch_agents.core.errors import InputError, unknown
from metasearch_agents.core.registry import Spec, lookup
from metasearch_sim.designs.robustness.worlds import (
    AS_WRITTEN,
    Assumption,
    PlausibleWorld,
    all_together,
    assumptions,
    held_fixed,
    is_about,
)
from metasearch_sim.model.measure import declared_as
from metasearch_sim.model.scenario.schema import Scenario
from metasearch_sim.study.analysis_plan import Analysis, Comparison
from metasearch_sim.study.changes import Point, as_label
from metasearch_sim.study.document import Recipe
from metasearch_sim.study.study import MAX_RUNS, Study, check_size

WORLDS = 40
_LEAST_WORLDS, _USUAL_REPLICATES = 5, 3


@dataclass(frozen=True)
class Variant:
    """A contrast in one world: the text of each assumption's value, and the arms that stand for its own there."""

    number: int
    values: dict[str, str]
    arm: str
    baseline: str


@dataclass(frozen=True)
class Sensitivity:
    """The sensitivity analysis of one contrast. The manifest's `notes` hold one for each.

    Attributes:
        variants: Without the world as written.
        left_alone: The assumptions that the contrast is about.
        held_fixed: Every key that is in each world what it is as written.
        refused: By number, why the scenario does not allow a world.
    """

    variants: list[Variant]
    left_alone: list[str]
    held_fixed: list[str]
    refused: dict[int, str]


def plan(study: Study, contrast: str | None = None, worlds: int = WORLDS) -> Study:
    """Return the study with its arms in so many other `worlds` too, in each of which every assumption is drawn anew.

    Its contrasts are still only those of the study as written. Left out, `contrast` is each of them.
    """
    comparisons = {each.contrast: each for each in study.analysis.comparisons(study.points)}
    if not comparisons:
        raise InputError("there is no contrast to test. Give the scenario two arms, such as [arms.a] and [arms.b].")
    if contrast is not None and contrast not in comparisons:
        raise unknown("contrast", contrast, comparisons)
    if worlds < _LEAST_WORLDS:
        raise InputError(f"--worlds must be at least {_LEAST_WORLDS}, but is {worlds}.")
    if (replicates := next(iter(study.arms.values())).replicates) == 1:
        replicates = _USUAL_REPLICATES
        logging.getLogger(__name__).warning(f"To tell the worlds apart from noise, this uses {replicates} replicates.")
    chosen = [each for name, each in comparisons.items() if contrast in (None, name)]
    check_size(worlds * replicates * len(study.points) * len(_sides(chosen)), MAX_RUNS, "runs")

    assumed, arms = assumptions(study.scenarios, study.assumptions), _Arms(study.recipes)
    notes = {each.contrast: _sensitivity(each, assumed, study.recipes, arms, worlds) for each in chosen}
    for world, reason in {key: why for own in notes.values() for key, why in own.refused.items()}.items():
        logging.getLogger(__name__).warning(f"World {world} is left out: {reason}")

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
        """Return the name of an arm's counterpart in a world."""
        key = arm, repr(world), *fixed
        if key not in self._known:
            scenarios = [world.scenario(point[arm], fixed) for point in self._points]
            names = (f"{arm} | world {world.number}" + f" ({number})" * (number > 1) for number in count(1))
            self._known[key] = name = next(each for each in names if self.made.get(each, scenarios) == scenarios)
            self.made.setdefault(name, scenarios)
            self.labels.setdefault(name, {"world": f"world {world.number}", "variant_of": arm})
        return self._known[key]


def _sensitivity(
    comparison: Comparison, assumed: list[Assumption], points: Sequence[dict[str, Recipe]], arms: _Arms, worlds: int
) -> Sensitivity:
    """Return a contrast in each drawn world that the scenario allows."""
    sides = comparison.arm, comparison.baseline
    written = [scenario for arm in sides for scenario in arms.made[arm]]
    fixed = [each for each in assumed if is_about(comparison, each, points)]
    recipes = [point[arm] for arm in sides for point in points]
    in_force = [each for each in assumed if each not in fixed and any(map(each.values_in, written))]
    if not (free := [allowed for each in in_force if (allowed := _allowed(each, recipes, fixed))]):
        raise InputError(
            f"the contrast '{comparison.contrast}' leaves no assumption to vary. Add one under [assumptions], such as "
            '"broker.depth" = [10, 50], or choose another with --contrast.'
        )
    variants, refused = [], {}
    for world in all_together(free, worlds, written):
        values = {each.name: as_label(value) for each, value in world.values.items()}
        try:
            variants.append(Variant(world.number, values, *(arms.in_world(side, world, fixed) for side in sides)))
        except InputError as error:
            refused[world.number] = str(error)
    others = [arms.made[each.arm] + arms.made[each.baseline] for each in variants]
    unchanged = held_fixed((scenario, [own[place] for own in others]) for place, scenario in enumerate(written))
    return Sensitivity(variants, [each.name for each in fixed], unchanged, refused)


def _allowed(assumption: Assumption, recipes: Sequence[Recipe], fixed: list[Assumption]) -> Assumption | None:
    """Return an assumption with only the listed values that these scenarios can take, or None if there is none.

    Raises:
        InputError: If they cannot take a value that they declare themselves.
    """
    plausible, kept = assumption.plausible, []
    for value in plausible.among or (plausible.low, plausible.high) * assumption.declared:
        try:
            for recipe in recipes:
                PlausibleWorld({assumption: value}).scenario(recipe, fixed)
            kept.append(value)
        except InputError as error:
            if assumption.declared:
                raise InputError(f"assumptions: with {assumption.name} = {as_label(value)}, {error}") from None
            logging.getLogger(__name__).warning(f"{assumption.name} = {as_label(value)} is left out: {error}")
    if not plausible.among:
        return assumption
    return replace(assumption, plausible=replace(plausible, among=tuple(kept))) if kept else None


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
        return any(declared_as(column) in measure.columns for column in columns)
    return not measure.tables or "topics" in measure.tables


def _spelt_out(study: Study, comparisons: dict[str, Comparison]) -> Analysis:
    """Return the study's analysis with no default that more arms would change."""
    planned = {name: each for point in study.points for name, each in study.analysis.planned(point.arms).items()}
    contrasts = {
        name: planned[name].model_copy(update={"arm": each.arm, "baseline": each.baseline})
        for name, each in comparisons.items()
    }
    return study.analysis.model_copy(update={"contrasts": contrasts})
