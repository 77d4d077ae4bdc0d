"""How much memory a run will need, known before anything is built."""

import psutil

from metasearch_agents.core.errors import InputError
from metasearch_agents.world.generator import Blueprint
from metasearch_sim.scenario.schema import Scenario, numbered

_LIBRARIES = 350e6
_PER_USER = 750  # mostly the Mesa agent
_PER_SEARCH, _PER_RESULT_SHOWN = 100, 45  # today's and yesterday's
_PER_DOCUMENT, _PER_CANDIDATE = 220, 90
_PER_RESULT_LISTED = 70
_PER_PAIR_OF_NODES = 14


def memory(scenario: Scenario, nodes: int) -> float:
    """Return roughly the peak bytes of one run on a tree of `nodes` categories, apart from input files."""
    cohorts = scenario.users.values()
    trees = 3 + any(cohort.boredom for cohort in cohorts)  # true, initial and learned interests; fatigue
    users = sum(cohort.count for cohort in cohorts)
    searches = sum(cohort.count * cohort.activity for cohort in cohorts)
    total = _LIBRARIES + _PER_PAIR_OF_NODES * nodes**2 + users * (_PER_USER + 4 * nodes * trees)
    total += searches * (_PER_SEARCH + _PER_RESULT_SHOWN * scenario.broker.page)
    if isinstance(world := scenario.world, Blueprint):
        results = len(list(numbered(scenario.engines))) * scenario.broker.depth
        total += world.documents * _PER_DOCUMENT + world.queries * world.candidates * _PER_CANDIDATE
        total += results * (12 * world.queries + _PER_RESULT_LISTED * min(world.queries, searches))
    return total


def refuse_if_too_big(needed: float) -> None:
    """Raise an InputError if this machine does not have `needed` bytes of memory."""
    if needed > (present := psutil.virtual_memory().total):
        raise InputError(
            f"this needs about {needed / 1e9:,.1f} GB of memory, and the machine has {present / 1e9:,.1f} GB. "
            "Use fewer users, categories, queries or workers."
        )
