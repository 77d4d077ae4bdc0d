"""Five click models with an attractiveness for every (query, document) pair, fitted as in Chuklin et al. 2015.

PBM, UBM and DBN take 50 rounds of expectation maximisation (EM); DCM and SDBN are counted. Every chance starts
with two made-up trials, which keeps a pair that was seen once or never from being thought certain.
Each function takes `grades`, a small whole number for every pair: 0 if it is ungraded.
`score` says how well each model predicts pages that it was not fitted to.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from metasearch_agents.core.compute import Bools, Floats, Ints, kernel, map_threads
from metasearch_sim.offline.fitting.evidence import NO_PAIR, LoggedPages

ROUNDS = 50
PRIOR_TRIALS = 2
_BLOCK = 50_000
_CLOSE = 2.0
"""Models within this many standard errors of the best are taken to be as good."""


@dataclass(frozen=True)
class PairModel:
    """A fitted click model. A result is clicked if it is examined and it attracts.

    PBM and UBM have only `examination`. The cascade models (DCM, SDBN and DBN) have only what follows it.

    Attributes:
        attractiveness: Each pair's.
        examination: The chance of examining, with a row for each rank, and in UBM a column for each distance from the
            last click.
        persistence: The chance of going on after a click at each rank.
        satisfaction: In its place, the chance of leaving after a click on each pair.
        gamma: The chance of going on to the next result otherwise.
    """

    attractiveness: Floats
    examination: Floats | float = 1.0
    persistence: Floats | float = 1.0
    satisfaction: Floats | None = None
    gamma: float = 1.0

    def click_chances(self, pages: LoggedPages) -> tuple[Floats, Floats]:
        """Return the chance of a click on each result: given the clicks above it, and with no click known."""
        attractiveness = self.attractiveness[pages.pairs] * pages.shown
        stops = 1 - self.persistence if self.satisfaction is None else self.satisfaction[pages.pairs]
        browsing = np.full((pages.depth, pages.depth), self.examination), np.full(pages.pairs.shape, stops), self.gamma
        given = chances_examined(*browsing, attractiveness, pages.clicks) * attractiveness
        return given, _click_chances(*browsing, attractiveness)


@kernel
def _after_skip(reading: float, attractiveness: float, gamma: float) -> float:
    """Return the chance that a user is still reading after a result that was not clicked, by Bayes' rule."""
    return gamma if reading == 1 else gamma * reading * (1 - attractiveness) / (1 - reading * attractiveness)


@kernel
def chances_examined(examination: Floats, stops: Floats, gamma: float, attractiveness: Floats, clicks: Bools) -> Floats:
    """Return the chance that each result is examined, given the clicks above it and the chance that each `stops`."""
    chances = np.empty(clicks.shape)
    for page in range(len(clicks)):
        reading, after_click = 1.0, 0
        for place in range(clicks.shape[1]):
            chances[page, place] = reading * examination[place, place - after_click]
            if clicks[page, place]:
                reading, after_click = gamma * (1 - stops[page, place]), place + 1
            else:
                reading = _after_skip(reading, attractiveness[page, place], gamma)
    return chances


@kernel
def _click_chances(examination: Floats, stops: Floats, gamma: float, attractiveness: Floats) -> Floats:
    """Sum, over the place of the previous click, the chance that the next one falls on each result."""
    chances = np.zeros(attractiveness.shape)
    for page in range(len(attractiveness)):
        for start in range(attractiveness.shape[1]):
            unclicked = chances[page, start - 1] if start else 1.0
            reading = gamma * (1 - stops[page, start - 1]) if start else 1.0
            for place in range(start, attractiveness.shape[1]):
                click = reading * examination[place, place - start] * attractiveness[page, place]
                chances[page, place] += unclicked * click
                unclicked *= 1 - click
                reading = _after_skip(reading, attractiveness[page, place], gamma)
    return chances


def fit_pbm(pages: LoggedPages, grades: Ints) -> PairModel:
    """Fit the position-based model, in which examination depends on the rank alone."""
    attractiveness, examination = _fit_cells(pages, grades, np.arange(pages.depth), pages.depth)
    return PairModel(attractiveness, examination[:, None])


def fit_ubm(pages: LoggedPages, grades: Ints) -> PairModel:
    """Fit the user browsing model, in which examination depends on the rank and the distance from the last click."""
    cells = np.arange(pages.depth, dtype=np.int16) * pages.depth + pages.distances() - 1
    attractiveness, examination = _fit_cells(pages, grades, cells, pages.depth**2)
    return PairModel(attractiveness, examination.reshape(pages.depth, -1))


def fit_dcm(pages: LoggedPages, grades: Ints) -> PairModel:
    """Fit the dependent click model, in which the chance of leaving after a click depends on its rank."""
    last = np.bincount(pages.last_clicks(), minlength=pages.depth + 1)[1:]
    stops = _smoothed(last, pages.clicks.sum(axis=0), 0.5)
    return PairModel(_counted_attractiveness(pages, grades), persistence=1 - stops)


def fit_sdbn(pages: LoggedPages, grades: Ints) -> PairModel:
    """Fit the simplified DBN, in which the chance of leaving after a click depends on the pair."""
    last = pages.last_clicks()
    final = pages.pairs[last > 0, last[last > 0] - 1]
    finals, clicks = (np.bincount(some, minlength=len(grades)) for some in (final, pages.pairs[pages.clicks]))
    return PairModel(_counted_attractiveness(pages, grades), satisfaction=_rates(finals, clicks, grades))


def fit_dbn(pages: LoggedPages, grades: Ints) -> PairModel:
    """Fit the dynamic Bayesian network: SDBN with a chance, gamma, of going on that may be below 1."""
    last = pages.last_clicks()
    clicks = np.bincount(pages.pairs[pages.clicks], minlength=len(grades))
    attractiveness, stops, gamma = np.full(len(grades), 0.5), np.full(len(grades), 0.5), 0.9
    for _ in range(ROUNDS):
        examined, satisfied, gamma = _dbn_round(pages.pairs, last, attractiveness, stops, gamma)
        attractiveness, stops = _shrunk(clicks, examined, grades), _shrunk(satisfied, clicks, grades)
    return PairModel(attractiveness, satisfaction=stops, gamma=gamma)


MODELS = {"pbm": fit_pbm, "dcm": fit_dcm, "sdbn": fit_sdbn, "dbn": fit_dbn, "ubm": fit_ubm}
"""From the fewest parameters in a habits file to the most."""


@kernel
def _smoothed(successes: Any, trials: Any, prior: float) -> Any:
    return (successes + PRIOR_TRIALS * prior) / (trials + PRIOR_TRIALS)


@kernel
def _shrunk(successes: Floats | Ints, trials: Floats | Ints, grades: Ints) -> Floats:
    """Return each pair's rate, drawn towards its grade's, in which no pair, however popular, counts more than once."""
    above, below, rates = np.full(128, 0.5), np.ones(128), np.empty(len(grades))
    for pair in range(len(grades)):
        weight = 1 / (trials[pair] + PRIOR_TRIALS)
        above[grades[pair]] += weight * successes[pair]
        below[grades[pair]] += weight * trials[pair]
    means = above / below
    for pair in range(len(grades)):
        rates[pair] = _smoothed(successes[pair], trials[pair], means[grades[pair]])
    return rates


def _rates(successes: Floats | Ints, trials: Floats | Ints, grades: Ints) -> Floats:
    """Return each pair's rate, drawn towards its grade's or, in a log that has no grades, towards 1/2."""
    return _shrunk(successes, trials, grades) if grades.any() else _smoothed(successes, trials, 0.5)


def _counted_attractiveness(pages: LoggedPages, grades: Ints) -> Floats:
    """Take it that a user read down to the last click, or the whole of a page that has none."""
    last = pages.last_clicks()[:, None]
    read = pages.shown & ((np.arange(pages.depth) < last) | (last == 0))
    clicks, views = (np.bincount(pages.pairs[some], minlength=len(grades)) for some in (pages.clicks, read))
    return _rates(clicks, views, grades)


def _fit_cells(pages: LoggedPages, grades: Ints, cells: Ints, size: int) -> tuple[Floats, Floats]:
    """Return each pair's attractiveness and each cell's examination. The rounds run over counts, not over results."""
    cells, skipped = np.broadcast_to(cells, pages.pairs.shape), pages.shown & ~pages.clicks
    keys, skips = np.unique(pages.pairs[skipped].astype(np.int64) * size + cells[skipped], return_counts=True)
    skip_pairs, skip_cells = (each.astype(np.int32) for each in np.divmod(keys, size))
    pair_clicks = np.bincount(pages.pairs[pages.clicks], minlength=len(grades))
    cell_clicks = np.bincount(cells[pages.clicks], minlength=size)
    pair_views = pair_clicks + np.bincount(skip_pairs, skips, len(grades))
    cell_views = cell_clicks + np.bincount(skip_cells, skips, size)
    attractiveness, examination = np.full(len(grades), 0.5), np.full(size, 0.5)
    for _ in range(ROUNDS):
        attracted, examined = _cell_round(skip_pairs, skip_cells, skips, attractiveness, examination)
        attractiveness = _rates(pair_clicks + attracted, pair_views, grades)
        examination = _smoothed(cell_clicks + examined, cell_views, 0.5)
    return attractiveness, examination


@kernel
def _cell_round(
    pairs: Ints, cells: Ints, skips: Ints, attractiveness: Floats, examination: Floats
) -> tuple[Floats, Floats]:
    """Return how many skipped results are expected to have attracted, by pair, and been examined, by cell."""
    attracted, examined = np.zeros(len(attractiveness)), np.zeros(len(examination))
    for row in range(len(skips)):
        attracts, examines = attractiveness[pairs[row]], examination[cells[row]]
        weight = skips[row] / (1 - attracts * examines)
        attracted[pairs[row]] += weight * attracts * (1 - examines)
        examined[cells[row]] += weight * examines * (1 - attracts)
    return attracted, examined


@kernel
def _dbn_round(
    pairs: Ints, last_clicks: Ints, attractiveness: Floats, stops: Floats, gamma: float
) -> tuple[Floats, Floats, float]:
    """Return how often each pair is expected to have been examined and to have satisfied, and the next gamma."""
    examined, satisfied = np.zeros(len(attractiveness)), np.zeros(len(attractiveness))
    went_on, could_go_on = 1.0, 2.0
    quiet = np.ones(pairs.shape[1] + 1)  # the chance of no click from a place down, if it is examined
    for page in range(len(pairs)):
        row, last, end = pairs[page], last_clicks[page], pairs.shape[1]
        while end and row[end - 1] == NO_PAIR:
            end -= 1
        quiet[end] = 1.0
        for place in range(end - 1, last - 1, -1):
            attracts = 0.0 if row[place] == NO_PAIR else attractiveness[row[place]]
            quiet[place] = (1 - attracts) * (1 - gamma + gamma * quiet[place + 1])
        reached = 1.0
        for place in range(end):
            if row[place] != NO_PAIR:
                examined[row[place]] += reached
            if place + 1 >= last:
                onward = gamma * quiet[place + 1]
                if place + 1 == last:
                    stop = stops[row[place]]
                    content = stop / (stop + (1 - stop) * (1 - gamma + onward))
                    satisfied[row[place]] += content
                    reached -= content
                share = onward / (1 - gamma + onward)
            else:
                share = 1.0
            if place + 1 < end:
                could_go_on += reached
                reached *= share
                went_on += reached
    return examined, satisfied, went_on / could_go_on


def score(train: LoggedPages, test: LoggedPages, grades: Ints) -> pl.DataFrame:
    """Fit every model and return a row for each, the simplest first.

    Returns:
        `log_likelihood`, per result and given the clicks above it; `perplexity`, averaged over ranks and with no
        click known; `behind`, the distance from the best log-likelihood; and that distance's standard `error`.
    """

    def one(fit: Callable[[LoggedPages, Ints], PairModel]) -> tuple[Floats, float]:
        model = fit(train, grades)
        blocks = [_log_chances(model, test[start : start + _BLOCK]) for start in range(0, len(test), _BLOCK)]
        by_page, by_rank = zip(*blocks, strict=True)
        return np.concatenate(by_page), np.exp(-np.sum(by_rank, axis=0)[views > 0] / views[views > 0]).mean()

    train = train[np.argsort(train.queries, kind="stable")]  # which keeps each round's memory in the cache
    views = test.shown.sum(axis=0)
    pages, perplexities = map(np.array, zip(*map_threads(one, MODELS.values()), strict=True))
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
    chances = (np.where(pages.clicks, each, 1 - each) for each in model.click_chances(pages))
    by_page, by_rank = (np.log(each.clip(1e-12)) for each in chances)
    return by_page.sum(axis=1), by_rank.sum(axis=0)
