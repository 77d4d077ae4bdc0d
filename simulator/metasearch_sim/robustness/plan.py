"""From a study to the larger one that also has its arms in other worlds."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count

from metasearch_agents.core.assumptions import Plausible
from metasearch_agents.core.errors import InputError, unknown
from metasearch_agents.core.registry import Spec, lookup
from metasearch_sim.robustness.assumptions import Assumption, assumptions, is_about
from metasearch_sim.robustness.worlds import PlausibleWorld, all_together, one_at_a_time
from metasearch_sim.scenario.schema import Scenario
from metasearch_sim.simulation.measure import Measure
from metasearch_sim.study.analysis import Analysis, Comparison
from metasearch_sim.study.recipe import Recipe
from metasearch_sim.study.study import MAX_RUNS, Study, check_size
from metasearch_sim.study.sweep import Point

LOGGED = ("topics",)
"""The logged tables that intervals need, beside `steps` and `cohorts`."""

WORLDS = 20
_LEAST_WORLDS, _LEAST_REPLICATES = 5, 3


@dataclass(frozen=True)
class Variant:
    """A contrast in one world: the arms that stand for its own there."""

    world: PlausibleWorld
    arm: str
    baseline: str


@dataclass(frozen=True)
class Plan:
    """A study with arms for every world. Its own contrasts are only those of the study as written.

    Attributes:
        trials: By contrast, without the world as written.
        left_alone: By contrast, the assumptions that it is about.
    """

    study: Study
    trials: dict[str, list[Variant]]
    left_alone: dict[str, list[Assumption]]


def plan(study: Study, contrast: str | None = None, worlds: int | None = None) -> Plan:
    """Plan one contrast, or all, with each assumption varied alone, and with all varied in so many `worlds`."""
    comparisons = {each.contrast: each for each in study.analysis.comparisons(study.points)}
    if not comparisons:
        raise InputError("there is no contrast to test. Give the scenario two arms, such as [arms.a] and [arms.b].")
    if contrast is not None and contrast not in comparisons:
        raise unknown("contrast", contrast, comparisons)
    worlds = WORLDS if worlds is None else worlds
    if worlds < _LEAST_WORLDS:
        raise InputError(f"--worlds must be at least {_LEAST_WORLDS}, but is {worlds}.")
    replicates = max(next(iter(study.arms.values())).replicates, _LEAST_REPLICATES)
    if replicates > next(iter(study.arms.values())).replicates:
        logging.getLogger(__name__).warning(f"To tell a reversal from noise, this uses {replicates} replicates.")
    chosen = [each for name, each in comparisons.items() if contrast in (None, name)]
    check_size(worlds * replicates * len(study.points) * len(_sides(chosen)), MAX_RUNS, "runs")

    assumed = assumptions([each for point in study.points for each in point.arms.values()], study.assumptions)
    left_alone = {each.contrast: [one for one in assumed if is_about(each, one, study.recipes)] for each in chosen}
    arms = _Arms(study.recipes)
    trials = {each.contrast: _trials(each, assumed, left_alone[each.contrast], arms, worlds) for each in chosen}
    for world, reason in arms.refused.items():
        logging.getLogger(__name__).warning(f"{world} is left out: {reason}")
    for name, own in trials.items():
        if not own:
            raise InputError(
                f"the contrast '{name}' leaves no assumption to vary. Add one under [assumptions], such as "
                '"broker.depth" = [10, 50], or choose another with --contrast.'
            )

    needs = {arm: chosen for own in trials.values() for trial in own for arm in (trial.arm, trial.baseline)}
    needs |= {arm: list(comparisons.values()) for arm in _sides(comparisons.values())}
    points = [
        Point(point.values, {a: _lean(own[i], needs[a], replicates) for a, own in arms.made.items() if a in needs})
        for i, point in enumerate(study.points)
    ]
    check_size(replicates * len(points) * len(needs), MAX_RUNS, "runs")
    inputs = sorted({*study.inputs, *next(iter(study.recipes[0].values())).document.surroundings.inputs})
    analysis = _spelt_out(study, comparisons, chosen[0].measure)
    larger = replace(study, arms=points[0].arms, sweep=points if study.sweep else (), analysis=analysis, inputs=inputs)
    return Plan(larger, trials, left_alone)


class _Arms:
    """The arms in every world. None is made twice.

    Attributes:
        made: By name, an arm's scenario at each sweep point.
        refused: Why some worlds could not be made, by their names.
    """

    def __init__(self, points: Sequence[dict[str, Recipe]]) -> None:
        self._points = points
        self.made = {arm: [point[arm].scenario for point in points] for arm in points[0]}
        self.refused: dict[str, str] = {}
        self._known: dict[tuple[object, ...], str] = {}

    def in_world(self, arm: str, world: PlausibleWorld, fixed: list[Assumption]) -> str:
        """Return the name of an arm's counterpart in a world. It is the arm's own if nothing there changes it."""
        key = arm, repr(world), *fixed
        if key not in self._known:
            scenarios = [world.scenario(point[arm], fixed) for point in self._points]
            names = (f"{arm} | {world}" + f" ({number})" * (number > 1) for number in count(1))
            name = next(each for each in names if self.made.get(each, scenarios) == scenarios)
            self._known[key] = name = arm if scenarios == self.made[arm] else name
            self.made.setdefault(name, scenarios)
        return self._known[key]


def _trials(
    comparison: Comparison, assumed: list[Assumption], fixed: list[Assumption], arms: _Arms, worlds: int
) -> list[Variant]:
    """Return a contrast in each world that changes it. A world that the scenario does not allow is left out."""
    sides = comparison.arm, comparison.baseline
    written = [scenario for arm in sides for scenario in arms.made[arm]]

    def allowed(candidates: Iterable[PlausibleWorld]) -> Iterator[Variant]:
        for world in candidates:
            try:
                yield Variant(world, *(arms.in_world(side, world, fixed) for side in sides))
            except InputError as error:
                if not world.number and any(each.declared for each in world.values):
                    raise InputError(f"assumptions: with {world}, {error}") from None
                arms.refused[str(world)] = str(error)

    trials, free = [], []
    for each in assumed:
        if each not in fixed and any(map(each.values_in, written)):
            own = list(allowed(one_at_a_time(each)))
            trials += [trial for trial in own if (trial.arm, trial.baseline) != sides]
            if not each.plausible.among:
                free.append(each)
            elif own:
                free.append(replace(each, plausible=Plausible(among=tuple(trial.world.values[each] for trial in own))))
    return trials and [*trials, *allowed(all_together(free, worlds, written))]


def _sides(comparisons: Iterable[Comparison]) -> set[str]:
    return {arm for each in comparisons for arm in (each.arm, each.baseline)}


def _lean(scenario: Scenario, comparisons: list[Comparison], replicates: int) -> Scenario:
    """Return a scenario without the measures that are known to write nothing that the comparisons need."""
    needed = {each.measure for each in comparisons}
    measures = {name: spec for name, spec in scenario.measures.items() if _may_write(spec, needed)}
    log = scenario.log.model_copy(update={"sample": 0})
    return scenario.model_copy(update={"measures": measures, "log": log, "replicates": replicates})


def _may_write(spec: Spec, columns: set[str]) -> bool:
    """Say whether a measure may write any of some columns, or else a table that their intervals need."""
    measure: type[Measure] = lookup("measure", spec.kind)
    if measure.columns:
        return not columns.isdisjoint(measure.columns)
    return not measure.tables or any(table in LOGGED for table in measure.tables)


def _spelt_out(study: Study, comparisons: dict[str, Comparison], measure: str) -> Analysis:
    """Return the study's analysis with another primary measure, and no default that more arms would change."""
    planned = {name: each for point in study.points for name, each in study.analysis.planned(point.arms).items()}
    keys = "arm", "baseline", "measure", "margin"
    contrasts = {
        name: planned[name].model_copy(update={key: vars(each)[key] for key in keys})
        for name, each in comparisons.items()
    }
    return study.analysis.model_copy(update={"contrasts": contrasts, "measure": measure, "margin": None})
