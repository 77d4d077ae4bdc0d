"""What `check` says of a scenario: its time on this machine, from a short trial, and its world and cohorts."""

import math
from collections.abc import Iterable, Iterator
from time import perf_counter

import numpy as np

from metasearch_agents.core.draws import Draws, key_of
from metasearch_agents.core.registry import create
from metasearch_agents.users.cohort import Cohort
from metasearch_agents.users.interests import SERVABLE, DrawnInterests
from metasearch_agents.world.world import World
from metasearch_sim.model.model import MetaSearchModel
from metasearch_sim.model.network import NetworkSettings
from metasearch_sim.model.scenario.schema import Scenario
from metasearch_sim.study.execution.job import check_columns

MOST_USERS = 50_000
_MOST_USERS_DRAWN = 2000
_STEPS = 4


def seconds_per_run(scenario: Scenario, columns: Iterable[tuple[str, str]] = ()) -> float:
    """Live a few days with at most `MOST_USERS`, and scale the time up to the whole run.

    `columns` are the tables and measures that it must log.
    """
    scale = max(scenario.user_count / MOST_USERS, 1)
    users = {
        name: cohort.model_copy(update={"count": math.ceil(cohort.count / scale)})
        for name, cohort in scenario.users.items()
    }
    network = scenario.network
    if network and network.edges and scale > 1:  # the edges are for all the users
        network = NetworkSettings(enabled=network.enabled)
    start = perf_counter()
    model = MetaSearchModel(scenario.model_copy(update={"users": users, "network": network, "steps": _STEPS + 1}))
    model.step()  # the engines rank their documents on the first day
    set_up = perf_counter() - start
    times = []
    for _ in range(_STEPS):
        start = perf_counter()
        model.step()
        times.append(perf_counter() - start)
    model.close()
    check_columns(columns, model)
    return set_up + (scenario.steps - 1) * scale * sorted(times)[_STEPS // 2]


def description(scenario: Scenario) -> Iterator[str]:
    """Yield a line on the first replicate's world, and one on each cohort's interests in it."""
    draws = Draws.root(scenario.seed)
    world: World = create("world", scenario.world).make(draws.stream("world"), 1)
    sizes = np.bincount(world.documents.categories, minlength=len(world.taxonomy))
    filled, ambiguous = sizes[sizes > 0], np.count_nonzero(np.bincount(world.needs.queries) > 1)
    yield (
        f"World: {world.genuine:,} documents in {len(filled):,} categories of {filled.min():,} to {filled.max():,} "
        f"each, and {len(world.queries.texts):,} queries, of which {ambiguous:,} have several meanings."
    )
    for name, cohort in scenario.users.items():
        if cohort.count:
            keys = key_of(name) + np.arange(min(cohort.count, _MOST_USERS_DRAWN))
            interests = DrawnInterests([cohort], np.zeros(len(keys), np.int32), world, keys, draws.stream("users"))[:]
            yield _cohort(name, cohort, world, interests.mean(axis=0), sizes)


def _cohort(name: str, cohort: Cohort, world: World, shares: np.ndarray, sizes: np.ndarray) -> str:
    top = [each for each in np.argsort(-shares, kind="stable")[:3] if shares[each]]
    likes = ", ".join(f"{world.taxonomy.names[each]} ({shares[each]:.0%})" for each in top)
    return (
        f"Cohort {name}: {cohort.count:,} users with the habits {cohort.habits}, who most like {likes}. "
        f"{shares[sizes < SERVABLE].sum():.0%} of their interest is in categories of under {SERVABLE} documents."
    )
