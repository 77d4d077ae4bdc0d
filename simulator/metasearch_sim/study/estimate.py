"""How much memory a run will need, known before anything is built."""

import math

import psutil

from metasearch_agents.core.errors import InputError
from metasearch_agents.messages.wordings import FORMS
from metasearch_agents.users.habits import Habits
from metasearch_agents.users.sessions import MOST_TURNS
from metasearch_agents.world.generator import Blueprint
from metasearch_sim.model.events.add_users import arrivals
from metasearch_sim.model.scenario.schema import Scenario, numbered

_LIBRARIES = 350e6
_PER_USER, _PER_AGENT = 170, 450  # agents are made if any cohort has a behaviour of its own
_PER_SEARCH, _PER_RESULT_SHOWN = 60, 22
_FURTHER_SEARCH = 0.75  # of a first search's memory, as many get no page
_PER_DOCUMENT, _PER_CANDIDATE = 220, 90
_PER_RESULT_LISTED = 33
_PER_PAIR_OF_NODES = 14


def memory(scenario: Scenario, nodes: int) -> float:
    """Return roughly the peak bytes of one run on a tree of `nodes` categories, apart from input files."""
    cohorts = [*scenario.users.values(), *(event.cohort(scenario) for event in arrivals(scenario).values())]
    brokers = scenario.all_brokers.values()
    trees = len(brokers) + _interests_may_change(scenario) + any(cohort.boredom for cohort in cohorts)
    page = max(broker.page for broker in brokers) * (1 + bool(scenario.brokers))  # several copy their rows
    users = sum(cohort.count for cohort in cohorts)
    per_user = _PER_USER + _PER_AGENT * any(cohort.behaviour.kind != "standard" for cohort in cohorts)
    per_user += 8 * max(cohort.favourites for cohort in cohorts)
    sessions = sum(cohort.count * cohort.mean_activity for cohort in cohorts)
    further = sum(cohort.count * cohort.mean_activity * _further_searches(cohort) for cohort in cohorts)
    total = _LIBRARIES + _PER_PAIR_OF_NODES * nodes**2 + users * (per_user + 4 * nodes * trees)
    total += (sessions + _FURTHER_SEARCH * further) * (_PER_SEARCH + _PER_RESULT_SHOWN * page)
    if isinstance(world := scenario.world, Blueprint):
        results = len(list(numbered(scenario.engines))) * sum(broker.depth for broker in brokers)
        total += world.documents * _PER_DOCUMENT + world.queries * world.candidates * _PER_CANDIDATE
        wordings = world.queries * (FORMS if any(cohort.fresh or cohort.reword for cohort in cohorts) else 1)
        distinct = -wordings * math.expm1(-(sessions + further) / wordings)  # if all were equally popular
        total += results * (12 * world.queries + _PER_RESULT_LISTED * distinct)
    return total


def _interests_may_change(scenario: Scenario) -> bool:
    """Return whether true interests are likely to need an array of users by categories, as learned ones always do."""
    changing = (each.drift or each.anchor or each.behaviour.kind != "standard" for each in scenario.users.values())
    moves = (event.enabled and event.kind in ("shift", "trend") for event in scenario.events.values())
    return any((*changing, *moves, scenario.dynamics))


def _further_searches(habits: Habits) -> float:
    """Return how many searches a session plans, on average, after its first."""
    chance = min(habits.reword * max(habits.again), 1)
    return sum(chance**turn for turn in range(1, MOST_TURNS))


def refuse_if_too_big(needed: float) -> None:
    """Raise an InputError if this machine does not have `needed` bytes of memory."""
    if needed > (present := psutil.virtual_memory().total):
        raise InputError(
            f"this needs about {needed / 1e9:,.1f} GB of memory, and the machine has {present / 1e9:,.1f} GB. "
            "Use fewer users, categories, queries or workers."
        )
