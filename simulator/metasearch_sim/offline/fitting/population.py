"""One click model for a whole population: examination, pull by gain and the snippet effect, with their errors.

A simulated world has other queries than the log, so no pair's own attractiveness can be carried over. This fit, by
maximum marginal likelihood, finds what can: how attractiveness is distributed over the pairs of each grade.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.optimize import minimize

from metasearch_agents.core.compute import Floats, Ints
from metasearch_sim.offline.fitting.em import chances_examined
from metasearch_sim.offline.fitting.evidence import LoggedPages, knot_weights
from metasearch_sim.offline.fitting.snippets import MarginalLikelihood, likelihood

_LEVELS = 100
"""Gains are rounded to hundredths. One more level stands for the results that have no grade."""

_CHANCE, _LOGIT, _SIGMA = (0.5, 1e-3, 1.0), (3.0, -12.0, 12.0), (3.0, 0.01, 6.0)
"""For each kind of parameter: the standard deviation of a weak prior around its start, and its bounds."""

_STEPS = (10, 200, 200)
"""The most steps in each round of the search, which then renews its units and its estimates of attractiveness."""

_NUDGE = 1e-6
_SCRAMBLE = 6_364_136_223_846_793_005


@dataclass(frozen=True)
class PopulationModel:
    """A fitted model.

    Attributes:
        values: The parameters, by their keys in a habits file. `pull` and `satisfaction` have a value for each of
            some evenly spaced gains (for none if the log has no grades), and then one for ungraded results.
            UBM's `examination` is the lower triangle of its table, row by row.
        errors: Their standard errors.
    """

    kind: str
    values: dict[str, Floats]
    errors: dict[str, Floats]

    def by_gain(self, name: str, gains: Floats) -> Floats:
        """Return `pull` or `satisfaction` at some gains, of which NaN is an ungraded result."""
        return (_interpolation(len(self.values[name]) - 1) @ self.values[name])[_levels(gains)]

    def snippets(self, pages: LoggedPages, pairs: int) -> Floats:
        """Return the mean and the standard deviation of every pair's u, given the clicks on some pages."""
        moments = np.tile([0.0, 1.0], (pairs, 1))
        if len(pages):
            problem = _Problem(self.kind, pages, len(self.values["pull"]) - 1)
            moments[problem.pairs] = problem.update_attractiveness(self.values).u
        return moments


def fit_population(kind: str, pages: LoggedPages, knots: int) -> PopulationModel:
    """Fit one of the five click models, with `pull` at `knots` evenly spaced gains."""
    problem = _Problem(kind, pages, knots)
    point = problem.start
    for steps in _STEPS:
        problem.update_attractiveness(problem.named(point))
        point = problem.maximise(point, steps)
    errors = np.sqrt(np.diag(np.linalg.inv(problem.information(point))))
    return PopulationModel(kind, problem.named(point), problem.named(errors))


class _Problem:
    """The likelihood of some pages as a function of a vector of parameters.

    It has a row for each group of like results, sorted by pair. `order` lists every result's place by row, `counts`
    says how many each row has, and `heads` is the first of them.
    """

    def __init__(self, kind: str, pages: LoggedPages, knots: int) -> None:
        self.kind, self.pages, self.design = kind, pages, _interpolation(knots)
        shown, self.page_levels = np.flatnonzero(pages.shown), _levels(pages.gains)
        keys = np.array(
            [each.take(shown) for each in (_situations(kind, pages), self.page_levels, pages.clicks, pages.pairs)]
        )
        order = np.lexsort(keys)
        opens = np.flatnonzero(np.diff(keys[:, order], prepend=-1).any(axis=0))
        self.order, self.heads, self.counts = shown[order], shown[order[opens]], np.diff(opens, append=len(shown))
        self.pairs, firsts = np.unique(pages.pairs.take(self.heads), return_index=True)
        self.starts = np.append(firsts, len(opens))
        self.clicks, self.levels = pages.clicks.take(self.heads), self.page_levels.take(self.heads)
        self.attractiveness = np.where(pages.shown, 0.3, 0.0)
        ranks, satisfaction = np.arange(1, pages.depth + 1), (np.full(knots + 1, 0.5), _CHANCE)
        parts = {
            "pbm": {"examination": (0.9 / ranks**0.5, _CHANCE)},
            "ubm": {"examination": (0.9 / (np.tril_indices(pages.depth)[1] + 1) ** 0.5, _CHANCE)},
            "dcm": {"persistence": (np.full(pages.depth, 0.5), _CHANCE)},
            "sdbn": {"satisfaction": satisfaction},
            "dbn": {"satisfaction": satisfaction, "gamma": (np.full(1, 0.8), _CHANCE)},
        }[kind] | {"pull": (np.full(knots + 1, -1.0), _LOGIT), "snippet": (np.ones(1), _SIGMA)}
        self.parts = {name: len(start) for name, (start, _) in parts.items()}
        self.start = np.concatenate([start for start, _ in parts.values()])
        self.prior, self.least, self.most = np.repeat([own for _, own in parts.values()], [*self.parts.values()], 0).T

    def named(self, vector: Floats) -> dict[str, Floats]:
        return dict(zip(self.parts, np.split(vector, np.cumsum([*self.parts.values()])[:-1]), strict=True))

    def update_attractiveness(self, values: dict[str, Floats]) -> MarginalLikelihood:
        """Renew the estimate of each result's attractiveness, which a cascade's examination below it needs."""
        found = self._likelihood(values, self._examined(values))
        self.attractiveness.put(self.order, found.attractiveness.repeat(self.counts))
        return found

    def maximise(self, point: Floats, steps: int) -> Floats:
        """Return the most likely parameters. The search runs in units of their errors, where it is quick."""
        scale = np.linalg.inv(np.linalg.cholesky(self.information(point))).T

        def loss(step: Floats) -> tuple[float, Floats]:
            trial = (point + scale @ step).clip(self.least, self.most)
            found, slopes = self._evaluate(trial)
            by_level = np.bincount(self.levels, found.by_logit, len(self.design))
            gradient = np.hstack([slopes.T @ found.by_examination, by_level @ self.design, found.by_sigma.sum()])
            away = (trial - self.start) / self.prior
            return (away**2).sum() / 2 - found.value, (away / self.prior - gradient) @ scale

        bounds = {
            "type": "ineq",
            "fun": lambda step: np.hstack([point + scale @ step - self.least, self.most - point - scale @ step]),
            "jac": lambda _: np.vstack([scale, -scale]),
        }
        options = {"ftol": 0.01, "maxiter": steps}
        best = minimize(loss, 0 * point, jac=True, method="SLSQP", constraints=bounds, options=options)
        return (point + scale @ best.x).clip(self.least, self.most)

    def information(self, point: Floats) -> Floats:
        """Return the inverse of the parameters' covariance, estimated from each pair's share of the gradient."""
        found, slopes = self._evaluate(point)

        def by_pair(weights: Floats) -> sparse.csr_array:
            return sparse.csr_array((weights, np.arange(len(weights)), self.starts))

        by_logit = by_pair(found.by_logit) @ self.design[self.levels]
        by_sigma = np.add.reduceat(found.by_sigma, self.starts[:-1])[:, None]
        scores = sparse.hstack([*map(sparse.csr_array, (by_pair(found.by_examination) @ slopes, by_logit, by_sigma))])
        return (scores.T @ scores).toarray() + np.diag(self.prior**-2.0)

    def _evaluate(self, point: Floats) -> tuple[MarginalLikelihood, Floats | sparse.csr_array]:
        """Return the likelihood, and the slope of each row's examination by each parameter that it depends on."""
        examined = self._examined(self.named(point))
        found = self._likelihood(self.named(point), examined)
        if "examination" in self.parts:
            return found, self._cells
        nudges = _NUDGE * np.eye(len(point))[: -self.parts["pull"] - 1]
        return found, np.stack([examined - self._examined(self.named(point - each)) for each in nudges]).T / _NUDGE

    def _likelihood(self, values: dict[str, Floats], examined: Floats) -> MarginalLikelihood:
        logits, sigma = self.design @ values["pull"], values["snippet"].item()
        return likelihood(self.starts, self.counts, self.clicks, examined, self.levels, logits, sigma)

    def _examined(self, values: dict[str, Floats]) -> Floats:
        if "examination" in values:
            return self._cells @ values["examination"]
        if "persistence" in values:
            stops = np.tile(1 - values["persistence"], (len(self.pages), 1))
        else:
            stops = (self.design @ values["satisfaction"]).take(self.page_levels)
        gamma, every = values["gamma"].item() if "gamma" in values else 1.0, np.ones((self.pages.depth,) * 2)
        return chances_examined(every, stops, gamma, self.attractiveness, self.pages.clicks).take(self.heads) + 1e-9

    @cached_property
    def _cells(self) -> sparse.csr_array:
        """For each row, a 1 at the place in `examination` that applies to it."""
        cells = _situations(self.kind, self.pages).take(self.heads)
        shape = (len(cells), self.parts["examination"])
        return sparse.csr_array((np.ones(len(cells)), cells, np.arange(len(cells) + 1)), shape)


def _situations(kind: str, pages: LoggedPages) -> Ints:
    """Return a number that results share if they are as likely to be examined: for PBM and UBM, their parameter's."""
    places = np.broadcast_to(np.arange(pages.depth), pages.pairs.shape)
    if kind in ("pbm", "ubm"):
        return places if kind == "pbm" else places * (places + 1) // 2 + pages.distances() - 1
    results = (2 * pages.pairs.astype(np.int64) + pages.clicks) * 128 + _levels(pages.gains)
    return (results * _SCRAMBLE ** (places + 1)).cumsum(axis=1)  # overflows into a hash of the page down to each place


def _levels(gains: Floats) -> Ints:
    return np.nan_to_num(np.rint(gains * _LEVELS), nan=_LEVELS + 1).astype(np.int16)


def _interpolation(knots: int) -> Floats:
    """Return the weight of each knot at each level. A last column stands for ungraded results."""
    weights = np.zeros((_LEVELS + 2, knots + 1))
    weights[:-1, :-1] = knot_weights(np.linspace(0, 1, _LEVELS + 1), knots)
    weights[:, -1] = 1 - weights.sum(axis=1)
    return weights
