"""Real against simulated behaviour on the same held-out pages."""

from typing import Any

import numpy as np
import polars as pl
from scipy.stats import mannwhitneyu

from metasearch_agents.core.compute import Bools
from metasearch_agents.core.draws import Draws
from metasearch_agents.users.clicks import by_gain
from metasearch_agents.users.habits import Habits
from metasearch_agents.users.sessions import MOST_TURNS
from metasearch_sim.offline.fitting.evidence import LogEvidence, LoggedPages
from metasearch_sim.offline.fitting.result import Curves
from metasearch_sim.offline.fitting.sessions import clicked_gain, timed_clicks, with_outcomes

_FOLDS = 5
_MOST_CLICKS = 5
_PERCENTILES = (5, 10, 25, 50, 75, 90, 95)
_MOST_DWELLS = 100_000


def pattern_auc(real: Bools, simulated: Bools) -> float:
    """Return how well a classifier tells real from simulated pages by their clicks: 0.5 is not at all, 1 always.

    It scores a pattern of clicks by the share of its pages that are real, counted on the other four fifths.
    """
    both = np.concatenate([real, simulated]) @ (1 << np.arange(real.shape[1]))
    patterns, folds = np.unique(both, return_inverse=True)[1].reshape(2, -1), np.arange(len(real)) % _FOLDS
    areas = []
    for fold in range(min(_FOLDS, len(real))):
        reals, others = (np.bincount(each[folds != fold], minlength=patterns.max() + 1) + 1 for each in patterns)
        scores = (reals / (reals + others))[patterns[:, folds == fold]]
        areas.append(mannwhitneyu(*scores, method="asymptotic").statistic / scores.shape[1] ** 2)
    return float(np.mean(areas))


def behaviour(evidence: LogEvidence, pages: LoggedPages, simulated: Bools, habits: Habits, draws: Draws) -> Curves:
    """Return each statistic, what it is at, and its real and simulated values."""
    return _clicking(pages, simulated) + _dwelling(evidence, habits, draws) + _retrying(evidence, habits)


def _clicking(pages: LoggedPages, simulated: Bools) -> Curves:
    every, shown = np.concatenate([pages.clicks[None], simulated]), pages.shown
    counts, levels, firsts = every.sum(axis=2), np.rint(pages.gains * 4) / 4, every.argmax(axis=2)

    def row(statistic: str, at: Any, values: Any) -> tuple[Any, ...]:
        return statistic, at, values[0].mean(), values[1:].mean()

    rows = [row("clicks per search", 0.0, counts)]
    rows += [row("clicks", number, counts.clip(0, _MOST_CLICKS) == number) for number in range(_MOST_CLICKS + 1)]
    for place in np.flatnonzero(shown.any(axis=0)):
        rows.append(row("rank", place + 1, every[:, shown[:, place], place]))
        rows.append(row("first click", place + 1, (firsts == place) & (counts > 0)))
    return rows + [row("gain", gain, every[:, levels == gain]) for gain in np.unique(levels[levels >= 0])]


def _dwelling(evidence: LogEvidence, habits: Habits, draws: Draws) -> Curves:
    timed = timed_clicks(evidence).head(_MOST_DWELLS)
    if timed.is_empty():
        return []
    uniforms = draws.stream("dwell").uniform(len(timed), 1 + _MOST_DWELLS // len(timed))
    medians = by_gain(habits.dwell, timed.select(clicked_gain(evidence)).to_numpy())
    seconds = timed["dwell"].to_numpy(), medians * (uniforms / (1 - uniforms)) ** (1 / habits.dwell_shape)
    return [("dwell", share, *(np.percentile(each, share) for each in seconds)) for share in _PERCENTILES]


def _retrying(evidence: LogEvidence, habits: Habits) -> Curves:
    """Return the share who search again at each turn, and the share of simulated users who would after those clicks."""
    if (searches := with_outcomes(evidence)) is None:
        return []
    again = pl.when(pl.col("clicks") > 0).then(habits.again[1]).otherwise(habits.again[0])
    turns = searches.filter(pl.col("turn") < MOST_TURNS).group_by("turn")
    shares = turns.agg(pl.mean("went_on"), (habits.reword * again * pl.col("unsatisfied")).mean().alias("would"))
    return [("again", *row) for row in shares.sort("turn").rows()]
