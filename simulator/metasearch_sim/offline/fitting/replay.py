"""Replaying a log: how well some methods predict the category that each person turns to next."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from metasearch_agents.core.compute import Floats, Ints
from metasearch_agents.core.draws import Draws
from metasearch_agents.core.taxonomy import Taxonomy
from metasearch_sim.broker.methods.intent.beliefs import Beliefs
from metasearch_sim.broker.methods.intent.histories import Inferred
from metasearch_sim.broker.profiles import HALF_LIFE, InterestTrees
from metasearch_sim.formats.clicks.visits import Visits
from metasearch_sim.offline.fitting.intervals import around, ratio

FIRST_SCORED = 6
"""The first of a person's active days that is predicted."""

_MOST_SCORES = 20_000_000


class Predictor:
    """A method that is replayed. This one knows nothing of anyone, so that everything ties, and popularity decides."""

    def __init__(self, taxonomy: Taxonomy, users: int) -> None:
        self._nodes = len(taxonomy)

    def predict(self, users: Ints) -> Floats:
        """Return (users, nodes of the taxonomy): scores that are highest for each user's likeliest category."""
        return np.zeros((len(users), self._nodes))

    def learn(self, day: int, users: Ints, categories: Ints) -> None:
        """Take in the node that each of some users visited. They are distinct, and in ascending order."""


class Counts(Predictor):
    """A user's own visits to each category, which fade by half in `half_life` days."""

    def __init__(self, taxonomy: Taxonomy, users: int, half_life: float = np.inf) -> None:
        self._counts, self._half_life = np.zeros((users, len(taxonomy))), half_life
        self._last_day = np.zeros(users)

    def predict(self, users: Ints) -> Floats:
        return self._counts[users]

    def learn(self, day: int, users: Ints, categories: Ints) -> None:
        self._counts[users] *= 2 ** ((self._last_day[users, None] - day) / self._half_life)
        self._last_day[users] = day
        self._counts[users, categories] += 1


class PathWeights(Predictor):
    """The personaliser `interest-tree`: the sum of a user's fading weights on each category's path."""

    def __init__(self, taxonomy: Taxonomy, users: int) -> None:
        self._trees = InterestTrees(taxonomy, np.arange(len(taxonomy)), users)
        self._paths = csr_array(taxonomy.paths)

    def predict(self, users: Ints) -> Floats:
        return (self._paths @ self._trees.stored[users].T).T

    def learn(self, day: int, users: Ints, categories: Ints) -> None:
        self._trees.visit(day, users, categories)


class Believed(Predictor):
    """The beliefs of the personaliser `intent`. A visit stands for a session whose intent is certain."""

    def __init__(self, taxonomy: Taxonomy, users: int) -> None:
        self._beliefs = Beliefs(taxonomy, np.arange(len(taxonomy)) > 0, users)

    def predict(self, users: Ints) -> Floats:
        return self._beliefs.shares(users, passing=True)

    def learn(self, day: int, users: Ints, categories: Ints) -> None:
        certain = np.ones((len(users), 1), np.float32)
        meanings, kept = categories.astype(np.uint16)[:, None], self._beliefs.begin_day(categories, certain)
        _, fits = self._beliefs.judge(users, meanings, certain)
        self._beliefs.learn(Inferred(users.astype(np.int32), meanings, certain, certain), fits, kept)


Predictors = Mapping[str, Callable[[Taxonomy, int], Predictor]]
PREDICTORS: Predictors = {
    "popularity": Predictor,
    "plain counts": Counts,
    "decayed counts": partial(Counts, half_life=HALF_LIFE),
    "interest tree": PathWeights,
    "intent": Believed,
}


def replay(visits: Visits, predictors: Predictors = PREDICTORS) -> pl.DataFrame:
    """Return each `method`'s mean reciprocal rank, `mrr`, and its `lead` over the first, from `low` to `high` (95%).

    Each day, every method ranks the log's categories for that day's users, and then learns what they visited. Ties
    go to the category that was visited most on earlier days. Only users with `FIRST_SCORED` active days take part,
    and in a large log a random sample of them. `predictions` counts the visits that were scored.
    """
    taxonomy = Taxonomy.from_paths(visits.names)
    nodes, sizes = np.array([taxonomy.find(name) for name in visits.names], np.int32), np.bincount(visits.users)
    drawn = Draws.root(0).stream("replay").permutation(len(sizes))
    drawn = drawn[sizes[drawn] >= FIRST_SCORED]
    drawn = drawn[(sizes[drawn].cumsum() - sizes[drawn]) * len(taxonomy) < _MOST_SCORES]
    rows = np.flatnonzero(np.isin(visits.users, drawn))
    users = np.unique(visits.users[rows], return_inverse=True)[1]
    days, categories = visits.days[rows], visits.categories[rows]
    scored = np.arange(len(users)) - np.searchsorted(users, users) >= FIRST_SCORED - 1

    methods = [make(taxonomy, len(drawn)) for make in predictors.values()]
    totals, popularity = np.zeros((len(methods), len(drawn))), np.zeros(len(nodes))
    order = np.argsort(days, kind="stable")
    for today in np.split(order, np.flatnonzero(np.diff(days[order])) + 1):
        day, asked = int(days[today[0]]), today[scored[today]]
        for method, total in zip(methods, totals, strict=True):
            if len(asked):
                scores = method.predict(users[asked])[:, nodes]
                total[users[asked]] += 1 / _ranks(scores, popularity, categories[asked])
            method.learn(day, users[today], nodes[categories[today]])
        np.add.at(popularity, categories[today], 1)

    counts = np.bincount(users, scored)
    lead, low, high = np.hstack([around(*ratio(total - totals[0], counts), (-1, 1)) for total in totals])
    table = {"method": list(predictors), "mrr": totals.sum(axis=1) / counts.sum(), "lead": lead, "low": low}
    return pl.DataFrame(table | {"high": high, "predictions": int(counts.sum())})


def _ranks(scores: Floats, popularity: Floats, visited: Ints) -> Floats:
    """Return the rank of each row's visited column, from 1. Columns that tie even in popularity share their ranks."""
    own, usual = np.take_along_axis(scores, visited[:, None], 1), popularity[visited, None]
    ahead = np.where(scores == own, np.sign(popularity - usual), np.sign(scores - own))
    return (ahead.sum(axis=1) + scores.shape[1] + 1) / 2
