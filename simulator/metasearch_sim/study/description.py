"""A scenario's world and cohorts in words, for `check`."""

from collections.abc import Iterator

import numpy as np

from metasearch_agents.core.draws import Draws, key_of
from metasearch_agents.core.registry import create
from metasearch_agents.users.cohort import Cohort
from metasearch_agents.users.interests import SERVABLE, draw_interests
from metasearch_agents.world.world import World
from metasearch_sim.scenario.schema import Scenario

_MOST_USERS_DRAWN = 2000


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
            interests = np.zeros((min(cohort.count, _MOST_USERS_DRAWN), len(sizes)), np.float32)
            draw_interests(interests, cohort, world, key_of(name) + np.arange(len(interests)), draws.stream("users"))
            yield _cohort(name, cohort, world, interests.mean(axis=0), sizes)


def _cohort(name: str, cohort: Cohort, world: World, shares: np.ndarray, sizes: np.ndarray) -> str:
    top = [each for each in np.argsort(-shares, kind="stable")[:3] if shares[each]]
    likes = ", ".join(f"{world.taxonomy.names[each]} ({shares[each]:.0%})" for each in top)
    return (
        f"Cohort {name}: {cohort.count:,} users with the habits {cohort.habits}, who most like {likes}. "
        f"{shares[sizes < SERVABLE].sum():.0%} of their interest is in categories of under {SERVABLE} documents."
    )
