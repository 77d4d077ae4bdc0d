"""True interests: how they start, and how they turn into an intent."""

import numpy as np

from metasearch_agents.core.compute import Bools, Floats, Ints, kernel, map_blocks
from metasearch_agents.core.draws import Draws, pick
from metasearch_agents.core.errors import InputError
from metasearch_agents.users.cohort import Cohort
from metasearch_agents.world.world import World

_GROUP = 16
SERVABLE = 20
"""The documents that a category needs before niche users can favour it: two pages of them."""


def draw_interests(out: Floats, cohort: Cohort, world: World, keys: Ints, draws: Draws) -> None:
    """Fill (users, categories) zeros with first-day interests. Favourites get flat Dirichlet weights."""
    if isinstance(cohort.interests, dict):
        out[:] = world.taxonomy.spread(cohort.interests, world.askable)
        return
    chances = _chances(cohort, world)
    if cohort.interests == "uniform":
        out[:] = chances / chances.sum()
        return

    def fill(block: slice) -> None:
        favourites = pick(chances, draws.stream("favourites").uniform(keys[block], cohort.favourites))
        weights = -np.log(draws.stream("weights").uniform(keys[block], cohort.favourites))
        weights /= weights.sum(axis=1, keepdims=True)
        for favourite, weight in zip(favourites.T, weights.T, strict=True):
            out[block][np.arange(len(weight)), favourite] += weight

    map_blocks(fill, len(keys))


def _chances(cohort: Cohort, world: World) -> Floats:
    """Return how likely each category is to be a favourite, up to a factor."""
    within = world.askable & world.taxonomy.branch(world.taxonomy.find(cohort.branch) if cohort.branch else 0)
    chances = within * (1.0 if cohort.interests == "uniform" else world.demand)
    if not chances.any():
        raise InputError(f"the branch '{cohort.branch}' has no documents or no queries. Choose another.")
    if cohort.interests != "niche":
        return chances
    sizes = np.bincount(world.documents.categories[: world.genuine], minlength=len(chances)) * (chances > 0)
    servable = sizes >= (SERVABLE if sizes.max() >= SERVABLE else 0)
    return np.divide(1, chances, out=np.zeros(len(chances)), where=servable & (chances > 0))


def draw_intents(interests: Floats, users: Ints, askable: Bools, stray: Floats, uniforms: Floats) -> Ints:
    """Return a category for each user: by interest, or with the chance `stray` any that can be asked about.

    `uniforms` has two columns. Someone with no interest in anything askable always strays.
    """
    scale = (askable * 2.0**24).astype(np.float32)
    return _draw_intents(interests, users, scale, np.flatnonzero(askable), stray, uniforms)


@kernel
def _draw_intents(
    interests: Floats, users: Ints, scale: Floats, anything: Ints, stray: Floats, uniforms: Floats
) -> Ints:
    """Return each user's intent, by finding first a group of categories and then its member.

    Weights are whole numbers, which add up in any order, and so in SIMD.
    """
    intents = np.empty(len(users), np.int32)
    groups = -(-len(scale) // _GROUP)
    weights, before = np.zeros(groups * _GROUP, np.int32), np.empty(groups, np.int64)
    for i in range(len(users)):
        user, total = np.uint32(users[i]), 0
        for category in range(len(scale)):
            weight = interests[user, category] * scale[category]
            weights[category] = np.int32(min(max(weight, np.float32(0)), np.float32(2**30)))
        for group in range(groups):
            before[group] = total
            for member in range(_GROUP):
                total += int(np.uint32(weights[np.uint32(group * _GROUP + member)]))
        if uniforms[i, 0] < stray[user] or total <= 0:
            intents[i] = anything[int(uniforms[i, 1] * len(anything))]
            continue
        left, group = min(np.int64(uniforms[i, 1] * total), total - 1), -1
        for other in range(groups):
            group += before[other] <= left
        left, intent = left - before[np.uint32(group)], group * _GROUP
        for member in range(_GROUP):
            left -= weights[np.uint32(group * _GROUP + member)]
            intent += left >= 0
        intents[i] = intent
    return intents
