"""What each query means: the share of its sessions that are after each category."""

from dataclasses import dataclass

import numpy as np

from metasearch_agents.core.compute import Floats, Ints, kernel
from metasearch_agents.core.pairs import PairTable
from metasearch_agents.messages.pool import Pool
from metasearch_sim.broker.context import Context

_MOST_MEANINGS = 16
_LEAST_CHANCE = 0.001
_PRIOR_SESSIONS = 5
"""How many sessions the guess from a query's results is worth."""


@dataclass(frozen=True)
class Meanings:
    """The categories that some queries may be about, the commonest first. Arrays are (queries, meanings)."""

    categories: Ints
    chances: Floats
    """For anyone who asks the query. Padding has 0."""
    features: Floats
    """(2, queries, meanings): the logarithms of a category's share of the results, and of its number of documents."""
    guessed: Floats
    """The chances going by those features alone."""


class Lexicon:
    """Guesses a query's meanings from its results, by a multinomial logit, and corrects that by its sessions."""

    def __init__(self, context: Context) -> None:
        self._context, self._sessions = context, PairTable()
        self._documents = np.log1p(np.bincount(context.categories, minlength=len(context.taxonomy)), dtype=np.float32)
        self.coefficients = np.array([1, 0], np.float32)

    def meanings(self, pool: Pool) -> Meanings:
        """Return the meanings of a pool's queries. They come from the engines' lists, and not from any page."""
        listed = self._context.categories.take(pool.docs)
        categories, shares = _largest_shares(pool.entries, listed, len(self._documents))
        real = shares > 0
        features = np.array([np.log(np.where(real, shares, 1)), self._documents.take(categories)])
        guessed = normalised(np.exp(np.einsum("f,fqm->qm", self.coefficients, features)) * real)
        sessions = self._sessions.get(pool.lists.queries[:, None], categories)[..., 0] * real
        chances = normalised(sessions + _PRIOR_SESSIONS * guessed).astype(np.float32)
        return Meanings(categories, chances * (chances >= _LEAST_CHANCE), features, guessed)

    def learn(self, queries: Ints, meanings: Meanings, sessions: Floats, kept: float) -> None:
        """Take in a day's expected `sessions` with each meaning, and keep a share of the earlier ones."""
        rows, places = np.nonzero(sessions * (queries != self._context.once)[:, None])
        self._sessions.values[:] *= kept
        self._sessions.add(queries[rows], meanings.categories[rows, places], sessions[rows, places, None])

        # One damped Newton step. A query counts once at most, as the guess matters for those that are seldom asked.
        found = sessions / np.maximum(sessions.sum(axis=1, keepdims=True), 1)
        centred = meanings.features - np.einsum("fqm,qm->fq", meanings.features, meanings.guessed)[..., None]
        expected = found.sum(axis=1, keepdims=True) * meanings.guessed
        information = np.einsum("fqm,gqm->fg", centred * expected, centred) + 10 * np.eye(2)
        step = np.linalg.solve(information, np.einsum("fqm,qm->f", centred, found))
        self.coefficients = np.clip(self.coefficients + step, (0.5, -2), (4, 0)).astype(np.float32)


def normalised(weights: Floats) -> Floats:
    """Return weights scaled to sum to 1 along the last axis. Rows of zeros stay so."""
    return weights / np.maximum(weights.sum(axis=-1, keepdims=True), 1e-30)


@kernel
def _largest_shares(entries: Ints, listed: Ints, size: int) -> tuple[Ints, Floats]:
    """Return each query's commonest categories, and their shares of its lists. Rank r counts 1/log2(r + 1)."""
    engines, queries, depth = entries.shape
    categories, shares = np.zeros((queries, _MOST_MEANINGS), np.uint16), np.zeros((queries, _MOST_MEANINGS), np.float32)
    discounts, totals, met = 1 / np.log2(np.arange(depth) + 2), np.zeros(size), np.empty(size + 1, np.uint16)
    for query in range(queries):
        own, share, found, total = categories[query], shares[query], 0, 0.0
        for engine in range(engines):
            for place, entry in enumerate(entries[engine, query]):
                if entry >= 0:
                    met[found] = category = np.uint16(listed[np.uint32(entry)])
                    found += totals[category] == 0
                    totals[category] += discounts[place]
                    total += discounts[place]
        for i, category in enumerate(met[:found]):
            part, totals[category], place = np.float32(totals[category] / total), 0, min(i, _MOST_MEANINGS - 1)
            if part > share[place]:
                while place and share[place - 1] < part:
                    own[place], share[place] = own[place - 1], share[place - 1]
                    place -= 1
                own[place], share[place] = category, part
    return categories, shares
