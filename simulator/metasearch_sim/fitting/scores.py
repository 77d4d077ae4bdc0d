"""How well each click model predicts pages that it was not fitted to."""

import numpy as np
import polars as pl

from metasearch_agents.core.compute import Floats, Ints, map_blocks
from metasearch_sim.fitting.em import MODELS, PairModel
from metasearch_sim.fitting.pages import LoggedPages

_BLOCK = 50_000
_CLOSE = 2.0
"""Models within this many standard errors of the best are taken to be as good."""


def score(train: LoggedPages, test: LoggedPages, grades: Ints) -> pl.DataFrame:
    """Fit every model and return a row for each, the simplest first.

    Returns:
        `log_likelihood`, per result and given the clicks above it; `perplexity`, averaged over ranks and with no
        click known; `behind`, the distance from the best log-likelihood; and that distance's standard `error`.
    """

    def one(which: slice) -> tuple[Floats, float]:
        model = list(MODELS.values())[which.start](train, grades)
        blocks = [_log_chances(model, test[start : start + _BLOCK]) for start in range(0, len(test), _BLOCK)]
        by_page, by_rank = zip(*blocks, strict=True)
        return np.concatenate(by_page), np.exp(-np.sum(by_rank, axis=0)[views > 0] / views[views > 0]).mean()

    train = train[np.argsort(train.queries, kind="stable")]  # which keeps each round's memory in the cache
    views = test.shown.sum(axis=0)
    pages, perplexities = map(np.array, zip(*map_blocks(one, len(MODELS), 1), strict=True))
    behind = pages[pages.sum(axis=1).argmax()] - pages
    return pl.DataFrame(
        {
            "model": list(MODELS),
            "log_likelihood": pages.sum(axis=1) / views.sum(),
            "perplexity": perplexities,
            "behind": behind.sum(axis=1) / views.sum(),
            "error": behind.std(axis=1) * np.sqrt(len(test)) / views.sum(),
        }
    )


def choose(scores: pl.DataFrame) -> str:
    """Return the simplest model that is not clearly worse than the best."""
    return scores.filter(pl.col("behind") <= _CLOSE * pl.col("error"))["model"][0]


def _log_chances(model: PairModel, pages: LoggedPages) -> tuple[Floats, Floats]:
    """Return the log-chance of the clicks: given those above and summed by page, and alone and summed by rank."""
    attractiveness, browsing = model.attractiveness[pages.pairs] * pages.shown, model.browsing(pages)
    given, alone = (
        browsing.examined(attractiveness, pages.clicks) * attractiveness,
        browsing.click_chances(attractiveness),
    )
    by_page, by_rank = (np.log(np.where(pages.clicks, each, 1 - each).clip(1e-12)) for each in (given, alone))
    return by_page.sum(axis=1), by_rank.sum(axis=0)
