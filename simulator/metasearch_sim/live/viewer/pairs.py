"""What `view` can show of a study: each arm, beside the baseline that the analysis compares it with."""

from typing import NamedTuple

from metasearch_agents.core.errors import InputError, unknown
from metasearch_sim.model.brokers import ONLY_ONE
from metasearch_sim.model.scenario.schema import Scenario
from metasearch_sim.reporting.runs import in_words
from metasearch_sim.study.changes import Label
from metasearch_sim.study.servers import contacts
from metasearch_sim.study.study import Study


class Pair(NamedTuple):
    """An arm and its baseline, if it has one.

    Attributes:
        sides: Their scenarios by name, the arm first. A name gives any swept keys in which the two differ.
        measure: What they are compared on.
        point: The values of the other swept keys.
    """

    sides: dict[str, Scenario]
    measure: str
    point: dict[str, Label]


def pairs_of(study: Study, first: str | None, live: bool) -> dict[str, Pair]:
    """Return the arms to offer, by name, with the one to open on first: by default, the first contrast's.

    An arm is paired as in its first contrast, or else with the first arm. Other arms and baselines are left out if
    they have several brokers, or would contact a server without `live`.
    """
    order = list(study.analysis.planned(study.arms))
    planned = [each for each in study.analysis.comparisons(study.points) if each.contrast in order]
    planned.sort(key=lambda each: order.index(each.contrast))
    if first is None:
        first = planned[0].arm if planned else list(study.arms)[-1]
    if first not in study.arms:
        raise unknown("arm", first, study.arms)
    if brokers := study.arms[first].brokers:
        raise InputError(ONLY_ONE.format(", ".join(brokers)))

    def playable(scenario: Scenario) -> bool:
        return not scenario.brokers and (live or not contacts([scenario]))

    pairs, start = {}, study.points[0].values
    for arm in dict.fromkeys([first, *study.arms]):
        places, measure = [(arm, start), (next(iter(study.arms)), start)], study.analysis.measure
        if own := next((each for each in planned if each.arm == arm), None):
            places, measure = [(side.arm, side.point) for side in own.sides()], own.measure
        sides: dict[str, Scenario] = {}
        common = {key: value for key, value in places[0][1].items() if value == places[1][1][key]}
        for name, values in places:
            scenario = next(point.arms[name] for point in study.points if point.values == values)
            apart = in_words({key: value for key, value in values.items() if key not in common})
            if playable(scenario) or not sides:
                sides[f"{name} at {apart}" if apart else name] = scenario
        if arm == first or playable(study.arms[arm]):
            pairs[arm] = Pair(sides, measure, common)
    return pairs
