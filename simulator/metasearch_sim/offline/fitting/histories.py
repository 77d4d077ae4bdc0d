"""Histories, real and simulated, and whether a classifier can tell them apart.

A *history* is the category of a person's first click on each of their first active days. An array of them has a row
for each person and a column for each of those days.
"""

from typing import Any, NamedTuple

import numpy as np

from metasearch_agents.core.compute import Floats, Ints
from metasearch_agents.core.draws import Draws, pick
from metasearch_agents.users.cohort import Cohort
from metasearch_agents.users.interests import draw_favourites, draw_loyalties, renewed
from metasearch_sim.formats.clicks import Visits

FIDELITY, FIDELITY_SPREAD = 0.8, 0.035
"""How often a first click follows its user's interests, rather than everyone's, and how much worlds differ in that."""

CLICKED, REFOUND = 0.8, 0.77
"""The share of sessions that have a click, and of refinding that shows as the same category on the next such day.

These figures are those of `web` users in the default world: `python benchmarks/interests.py noise`.
"""

_STRAY = Cohort.model_fields["stray"].default
MOST_PEOPLE = 5_000


class Traits(NamedTuple):
    """The habits that shape a history, and the `FIDELITY` of clicks. Each is a number, or an array of candidates."""

    loyalty: Any
    loyalty_spread: Any
    favourites: Any
    passing: Any
    passing_half_life: Any
    fidelity: Any = FIDELITY

    @property
    def lasting(self) -> Any:
        """The chance that a passing topic lasts from one day with a click to the next."""
        kept = 2 ** (-1 / self.passing_half_life)
        return CLICKED * kept / (1 - (1 - CLICKED) * kept)


def real_histories(visits: Visits, length: int) -> Ints:
    """Return the histories of those who have `length` active days, or of a random sample if they are very many."""
    sizes = np.bincount(visits.users)
    people = Draws.root(0).stream("histories").permutation(len(sizes))
    starts = (sizes.cumsum() - sizes)[people[sizes[people] >= length][:MOST_PEOPLE]]
    return visits.categories[starts[:, None] + np.arange(length)]


def simulated_histories(traits: Traits, refind: float, demand: Floats, shape: tuple[int, int], draws: Draws) -> Ints:
    """Return the histories of users with these traits. One chance, `fidelity`, stands in for their pages and clicks."""
    keys, length = np.arange(shape[0]), shape[1]
    topics, passing, fresh, noise, again = (draws.stream(part).uniform(keys, length) for part in range(5))
    for day in range(1, length):
        topics[:, day] = renewed(topics[:, day - 1], -1 / np.log2(traits.lasting), topics[:, day])
    uniforms = np.where(passing < traits.passing, topics, fresh)
    strays = np.minimum(demand, min(_STRAY, 1 - traits.fidelity) / np.count_nonzero(demand))
    wanted = (demand - strays) / (1 - strays.sum())
    loyalties = draw_loyalties(traits.loyalty, traits.loyalty_spread, keys, draws)[:, None]
    favourites, weights = draw_favourites(wanted, int(traits.favourites), keys, draws)
    clicks = pick(wanted, np.minimum((1 - uniforms) / np.maximum(1 - loyalties, 1e-12), 1))
    for favourite, edge in zip(favourites.T[::-1], (loyalties * weights.cumsum(axis=1)).T[::-1], strict=True):
        clicks = np.where(uniforms < edge[:, None], favourite[:, None], clicks)
    astray = noise > traits.fidelity
    clicks[astray] = pick(demand - traits.fidelity * wanted, (1 - noise[astray]) / (1 - traits.fidelity))
    sources = np.maximum.accumulate(np.arange(length) * (again >= REFOUND * refind), axis=1)
    return np.take_along_axis(clicks, sources, axis=1)


def shares(histories: Ints) -> Floats:
    """Return each category's share of all the days."""
    return np.bincount(histories.ravel()) / histories.size


def similarities(histories: Ints, demand: Floats) -> Floats:
    """Return (people, lags from 1): how often days that far apart match, from 0 as for strangers to 1 for always.

    Subtracting the two categories' own shares leaves the mean as it is, and takes out the luck of popular ones.
    """
    usual, chance = demand[histories], demand @ demand
    days, usual, lags = histories.T.copy(), usual.T.copy(), range(1, histories.shape[1])
    matches = np.transpose([((days[k:] == days[:-k]) - usual[k:] - usual[:-k]).mean(axis=0) for k in lags])
    return (matches + chance) / (1 - chance)


def repeats(histories: Ints) -> Ints:
    """Return, for each day of each history, how many of its days have that day's category."""
    return np.sum([histories == day[:, None] for day in histories.T], axis=0)


def entropies(counts: Ints) -> Floats:
    """Return the entropy of each history in bits, given its `repeats`."""
    return np.log2(counts.shape[1] / counts).mean(axis=1)


def history_auc(real: Ints, simulated: Ints) -> float:
    """Return how well a random forest tells real from simulated histories: 0.5 is not at all, and 1 is always.

    It sees only a history's shape: its entropy, its counts of categories, and its matches at each lag. Each history
    is scored by a forest that learned from the other four fifths.
    """
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.model_selection import cross_val_score

    both = np.concatenate([real, simulated])
    counts = repeats(both)
    matches = [(both[:, lag:] == both[:, :-lag]).mean(axis=1) for lag in range(1, both.shape[1])]
    features = np.column_stack([entropies(counts), (1 / counts).sum(axis=1), np.sort(counts), *matches])
    forest = RandomForestClassifier(50, min_samples_leaf=10, random_state=0)
    return float(cross_val_score(forest, features, np.arange(len(both)) < len(real), scoring="roc_auc").mean())
