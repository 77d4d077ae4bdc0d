"""How people treat a result, given what they want: examination by its place, attractiveness by its closeness."""

from typing import NamedTuple

import numpy as np

from metasearch_agents.core.compute import Bools, Floats, Ints, kernel
from metasearch_agents.core.taxonomy import Taxonomy
from metasearch_sim.broker.stages import Candidates

_EDGES = (0, 0.45, 0.6, 0.999)
"""The Wu-Palmer similarities that part the levels of closeness, from another top branch to the category itself."""
_LEVELS = len(_EDGES) + 1
_RANKS, _GAPS = 12, 4
"""A place is a rank and a distance from the last click, and those past these limits are alike."""
_LONG_SECONDS = 30
_PRIOR_CLICKS = 10
_REAL_SHARE = 0.05
"""The share of the long clicks on unrelated results that is put down to their worth, and not to chance."""
_LEAST_CHANCE = 0.01
"""An intent with less chance than this does not move a page."""


class SessionPages(NamedTuple):
    """Some sessions. Session `i` has the pages `starts[i]:stops[i]`, and may be about any of `meanings[i]`."""

    starts: Ints
    stops: Ints
    meanings: Ints
    docs: Ints
    clicks: Bools
    dwell: Floats
    offsets: Ints
    categories: Ints
    """Of all documents."""

    def some(self, sessions: slice) -> "SessionPages":
        """Return some of the sessions."""
        starts, stops, meanings = (np.ascontiguousarray(each[sessions]) for each in self[:3])
        return self._replace(starts=starts, stops=stops, meanings=meanings)


class ReactionModel:
    """A user browsing model (Dupret and Piwowarski, 2008) in which a result is skipped, clicked or clicked for long.

    Attributes:
        attractiveness: By level of closeness, up to a factor.
        gains: What a result at each level is worth, beside one in the wanted category.
    """

    def __init__(self, taxonomy: Taxonomy) -> None:
        self._levels = np.searchsorted(_EDGES, taxonomy.similarity()).astype(np.uint8)
        self._counts = np.zeros((2, _RANKS * _GAPS, 3, _LEVELS))
        self._refit(1.0)

    def weigh(self, visits: SessionPages, chances: Floats) -> Floats:
        """Return (sessions, meanings): the `chances` of each session, updated by what was done on its pages."""
        return _weigh(visits, chances, self._levels, self._chances)

    def rescore(self, candidates: Candidates, meanings: Ints, intents: Floats, alpha: float) -> Floats:
        """Return the scores times their expected gains, given (searches, meanings) categories and their chances."""
        listed, gains = candidates.ranking.categories.view(np.uint32), 1 - np.float32(alpha) * (1 - self.gains)
        return _rescore(candidates.scores, listed, candidates.rows, meanings, intents, self._levels, gains)

    def learn(self, visits: SessionPages, foretold: Floats, inferred: Floats, kept: float) -> None:
        """Take in sessions, with their intents as they seemed before their pages and after."""
        self._counts *= kept
        for counts, intents in zip(self._counts, (foretold, inferred), strict=True):
            _count(visits, intents, self._levels, counts.reshape(-1, _LEVELS))
        self._refit(float(np.square(foretold).sum(axis=1).mean()))

    def _refit(self, certainty: float) -> None:
        foretold, inferred = self._counts
        examination, self.attractiveness, long = _fitted(inferred, np.linspace(1, 2, _LEVELS))
        click = np.minimum(examination[:, None] * self.attractiveness, 0.95)
        self._chances = np.stack([1 - click, click * (1 - long), click * long], axis=1).reshape(-1, _LEVELS)
        rates = np.minimum.accumulate((self.attractiveness * long)[::-1])[::-1]
        closeness = (rates - rates[0]) / max(rates[-1] - rates[0], 1e-9)

        # Intents inferred from clicks always seem to explain them. So how much closeness counts is measured on the
        # intents that were foretold, less two standard errors: a model that foretells nothing changes nothing.
        _, attractiveness, long = _fitted(foretold, np.ones(_LEVELS))
        rates, views, clicks = attractiveness * long, foretold.sum(axis=(0, 1)) + 1, foretold[:, 2].sum(axis=0) + 1
        unrelated = np.average(rates[:-1], weights=(views * (1.001 - closeness))[:-1])
        lift = max(rates[-1] / unrelated * np.exp(-2 * np.sqrt(1 / clicks[-1] + 1 / clicks[:-1].sum())) - 1, 0)
        lift /= certainty  # a doubtful forecast dilutes it, and the expected gain allows for that doubt already
        self.gains = (1 - (1 - closeness) * lift / (_REAL_SHARE + lift)).astype(np.float32)


def _fitted(counts: Floats, prior: Floats) -> tuple[Floats, Floats, Floats]:
    """Return examination by place, and by level attractiveness and the share of clicks that are long.

    `counts` is (places, skips or short or long clicks, levels). A level with few clicks keeps near its `prior`.
    """
    views, clicks, attractiveness = counts.sum(axis=1), counts[:, 1:].sum(axis=1), prior
    by_place, by_level, total = clicks.sum(axis=1), clicks.sum(axis=0), clicks.sum()
    for _ in range(5):
        examination = (by_place + 0.1) / ((views * attractiveness).sum(axis=1) + 1)
        examined = (views * examination[:, None]).sum(axis=0)
        usual = prior * (total + 1) / ((examined * prior).sum() + 1)
        attractiveness = (by_level + _PRIOR_CLICKS * usual) / (examined + _PRIOR_CLICKS)
    long = counts[:, 2].sum(axis=0)
    usually_long = (long.sum() + 1) / (total + 2)
    return examination, attractiveness, (long + _PRIOR_CLICKS * usually_long) / (by_level + _PRIOR_CLICKS)


@kernel
def _weigh(visits: SessionPages, priors: Floats, levels: Ints, chances: Floats) -> Floats:
    starts, stops, meanings, docs, clicks, dwell, offsets, categories = visits
    out, weights = np.empty(priors.shape, np.float32), np.empty(priors.shape[1])
    events, shown = np.empty((2, docs.shape[1]), np.uint16)
    for i in range(len(starts)):
        for m in range(len(weights)):
            weights[m] = priors[i, m]
        for page in range(starts[i], stops[i]):
            size = _read(docs[page], clicks[page], dwell[page], offsets[page], categories, events, shown)
            total = 1e-300
            for m, weight in enumerate(weights):
                if weight:
                    for place in range(size):
                        weight *= chances[events[place], levels[meanings[i, m], shown[place]]]
                    weights[m] = weight
                    total += weight
            for m in range(len(weights)):
                out[i, m] = weights[m] = weights[m] * (1 / total)
    return out


@kernel
def _count(visits: SessionPages, intents: Floats, levels: Ints, counts: Floats) -> None:
    starts, stops, meanings, docs, clicks, dwell, offsets, categories = visits
    events, shown = np.empty((2, docs.shape[1]), np.uint16)
    for i in range(len(starts)):
        for page in range(starts[i], stops[i]):
            size = _read(docs[page], clicks[page], dwell[page], offsets[page], categories, events, shown)
            for m, chance in enumerate(intents[i]):
                for place in range(size if chance else 0):
                    counts[events[place], levels[meanings[i, m], shown[place]]] += chance


@kernel
def _read(docs: Ints, clicks: Bools, dwell: Floats, offset: int, categories: Ints, events: Ints, shown: Ints) -> int:
    """Note the category of each result of a page, and a number for its place and its fate. Return how many."""
    size = gap = 0
    for place in range(min(len(docs), 100)):  # a longer product of chances could underflow
        fate = clicks[place] * (1 + (dwell[place] >= _LONG_SECONDS))
        events[size] = (min(offset + place, _RANKS - 1) * _GAPS + gap) * 3 + fate
        shown[size] = categories[np.uint32(max(docs[place], 0))]
        size += docs[place] >= 0
        gap = 1 if fate else min(gap + (gap > 0), _GAPS - 1)
    return size


@kernel
def _rescore(
    scores: Floats, listed: Ints, rows: Ints, meanings: Ints, intents: Floats, levels: Ints, gains: Floats
) -> Floats:
    out, extra = np.empty(scores.shape, np.float32), gains - gains[0]
    expected = np.empty(scores.shape[1], np.float32)
    for i, row in enumerate(rows):
        expected[:] = gains[0]
        for m, chance in enumerate(intents[i]):
            if chance >= _LEAST_CHANCE:
                meaning = meanings[i, m]
                for slot in range(len(expected)):
                    expected[slot] += chance * extra[levels[meaning, listed[np.uint32(row), slot]]]
        for slot in range(len(expected)):
            out[i, slot] = min(scores[i, slot], scores[i, slot] * expected[slot])  # a negative score must not rise
    return out
