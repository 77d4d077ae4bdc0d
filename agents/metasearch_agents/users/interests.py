"""True interests: how they start, and how they turn into an intent."""

from collections.abc import Iterable

import numpy as np

from metasearch_agents.core.compute import Bools, Floats, Ints, kernel
from metasearch_agents.core.draws import Draws, pick
from metasearch_agents.core.errors import InputError
from metasearch_agents.users.cohort import Cohort
from metasearch_agents.world.world import World

_GROUP = 16
_QUANTILES = 1025
SERVABLE = 20
"""The documents that a category needs before niche users can favour it: two pages of them."""


class DrawnInterests:
    """First-day interests, kept as each user's loyalty and favourites. Indexing gives (users, categories) shares.

    Args:
        cohort_of: Each user's place in `cohorts`.
        traits: If given, loyalty is drawn from it, so that users can get new favourites and stay as loyal as they were.

    Attributes:
        favourites: (users, k) categories in ascending order, padded with -1.
        shares: The user's whole share of each. A favourite that comes more than once has it in its last place.
        only_favourites: Whether nobody has any other interest.
    """

    def __init__(
        self,
        cohorts: Iterable[Cohort],
        cohort_of: Ints,
        world: World,
        keys: Ints,
        draws: Draws,
        traits: Draws | None = None,
    ) -> None:
        cohorts, self._cohort_of = list(cohorts), cohort_of
        shape = len(keys), max(cohort.favourites * cohort.has_favourites for cohort in cohorts)
        self.favourites, self.shares = np.full(shape, -1, np.int32), np.zeros(shape, np.float32)
        self._common = np.empty((len(cohorts), len(world.taxonomy)), np.float32)
        self._rest = np.ones(len(keys), np.float32)
        for number, cohort in enumerate(cohorts):
            if isinstance(cohort.interests, dict):
                self._common[number] = world.taxonomy.spread(cohort.interests, world.askable)
                continue
            demand, own = _demand(cohort, world), np.flatnonzero(cohort_of == number)
            self._common[number] = demand / demand.sum()
            if cohort.has_favourites:
                chances = _niche_chances(demand, world) if cohort.interests == "niche" else demand
                loyalties = draw_loyalties(cohort.loyalty, cohort.loyalty_spread, keys[own], traits or draws)
                favourites, weights = draw_favourites(chances, cohort.favourites, keys[own], draws)
                self._rest[own], cells = 1 - loyalties, (own, slice(cohort.favourites))
                others = self._rest[own, None] * self._common[number].take(favourites)
                self.favourites[cells], self.shares[cells] = _summed(favourites, others, weights * loyalties[:, None])
        self.only_favourites = bool(shape[1]) and not self._rest.any()

    def __getitem__(self, users: Ints | slice | int) -> Floats:
        own = np.arange(*users.indices(len(self._rest))) if isinstance(users, slice) else np.asarray(users, np.int64)
        if own.size and not -len(self._rest) <= own.min() <= own.max() < len(self._rest):
            raise IndexError(f"there are only {len(self._rest):,} users")
        shares = np.empty((own.size, self._common.shape[1]), np.float32)
        _fill(shares, own.ravel(), self._cohort_of, self._common, self._rest, self.favourites, self.shares)
        return shares.reshape(*own.shape, shares.shape[1])


def _summed(favourites: Ints, others: Floats, amounts: Floats) -> tuple[Ints, Floats]:
    """Return each row's favourites in order, and their shares: what they have as `others` do, plus their `amounts`."""
    order = np.argsort(favourites, axis=1, kind="stable")
    favourites = np.take_along_axis(favourites, order, axis=1)
    shares, amounts = (np.take_along_axis(each, order, axis=1) for each in (others, amounts))
    shares[:, 0] += amounts[:, 0]
    for place in range(1, shares.shape[1]):
        again = favourites[:, place] == favourites[:, place - 1]
        shares[:, place] = np.where(again, shares[:, place - 1], shares[:, place]) + amounts[:, place]
        shares[again, place - 1] = 0
    return favourites, shares


@kernel
def _fill(
    shares: Floats, users: Ints, cohort_of: Ints, common: Floats, rest: Floats, favourites: Ints, favoured: Floats
) -> None:
    for i, user in enumerate(users):
        cohort, scale = np.uint32(cohort_of[user]), rest[user]
        for category in range(shares.shape[1]):
            shares[i, category] = scale * common[cohort, category]
        for place in range(favourites.shape[1]):
            if favourites[user, place] >= 0:
                shares[i, np.uint32(favourites[user, place])] = favoured[user, place]


def draw_favourites(chances: Floats, count: int, keys: Ints, draws: Draws) -> tuple[Ints, Floats]:
    """Return (users, count) categories, drawn with replacement, and their flat Dirichlet weights."""
    weights = -np.log(draws.stream("weights").uniform(keys, count))
    return pick(chances, draws.stream("favourites").uniform(keys, count)), weights / weights.sum(axis=1, keepdims=True)


def draw_loyalties(mean: float, spread: float, keys: Ints, draws: Draws) -> Floats:
    """Return each user's loyalty, from the beta distribution with this mean and the variance spread·mean·(1 - mean)."""
    if not spread * mean * (1 - mean):
        return np.full(len(keys), mean)
    from scipy.special import betaincinv

    size, levels = 1 / spread - 1, np.linspace(0, 1, _QUANTILES)
    quantiles = betaincinv(mean * size, (1 - mean) * size, levels)  # too slow to call for each user
    return np.interp(draws.stream("loyalty").uniform(keys), levels, quantiles)


def draw_activities(median: float, spread: float, keys: Ints, draws: Draws) -> Floats:
    """Return each user's chance of a session on a day: log-normal, and capped at 1."""
    if not spread:
        return np.full(len(keys), median)
    return np.minimum(median * np.exp(spread * draws.stream("activity level").normal(keys)), 1)


def renewed(topics: Floats, half_life: float, uniforms: Floats) -> Floats:
    """Return passing topics one session later.

    A topic is kept as the uniform number that picks it from its user's interests. So it follows any change in
    those, and in the long run a user's intents have exactly the shares of their interests.
    """
    chance = 1 - 2 ** (-1 / half_life)
    return np.where(uniforms < chance, uniforms / chance, topics)


def _demand(cohort: Cohort, world: World) -> Floats:
    """Return the interest of a user without favourites in each category, up to a factor."""
    within = world.askable & world.taxonomy.branch(world.taxonomy.find(cohort.branch) if cohort.branch else 0)
    chances = within * (1.0 if cohort.interests == "uniform" else world.demand)
    if not chances.any():
        raise InputError(f"the branch '{cohort.branch}' has no documents or no queries. Choose another.")
    return chances


def _niche_chances(chances: Floats, world: World) -> Floats:
    """Return the inverse of the demand, for the categories that have enough documents."""
    sizes = np.bincount(world.documents.categories[: world.genuine], minlength=len(chances)) * (chances > 0)
    servable = sizes >= (SERVABLE if sizes.max() >= SERVABLE else 0)
    return np.divide(1, chances, out=np.zeros(len(chances)), where=servable & (chances > 0))


def draw_intents(
    interests: Floats | DrawnInterests, users: Ints, askable: Bools, stray: Floats, uniforms: Floats
) -> Ints:
    """Return a category for each user: by interest, or with the chance `stray` any that can be asked about.

    `uniforms` has two columns. Someone with no interest in anything askable always strays.
    """
    anything, scale = np.flatnonzero(askable), (askable * 2.0**24).astype(np.float32)
    if isinstance(interests, DrawnInterests):
        if interests.only_favourites:
            scale = np.full(interests.shares.shape[1], 2.0**24, np.float32)
            return _draw_intents(interests.shares, interests.favourites, users, scale, anything, stray, uniforms)
        interests, users, stray = interests[users], np.arange(len(users), dtype=np.int32), stray.take(users)
    categories = np.arange(len(askable), dtype=np.int32)[None]
    return _draw_intents(interests, categories, users, scale, anything, stray, uniforms)


@kernel
def _draw_intents(
    interests: Floats, categories: Ints, users: Ints, scale: Floats, anything: Ints, stray: Floats, uniforms: Floats
) -> Ints:
    """Return each user's intent, by finding first a group of categories and then its member.

    `categories` names the columns of `interests`, in a row for each user or one for all.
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
        intents[i] = categories[user if len(categories) > 1 else np.uint32(0), np.uint32(intent)]
    return intents
