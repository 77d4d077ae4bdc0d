"""Fitting the model's parameters to a sample of results."""

import numpy as np

from metasearch_agents.core.compute import Floats
from metasearch_sim.methods.adaptive.model import (
    CLICKS,
    DEGREES,
    DWELLS,
    FAKED_DWELL,
    LOG_DWELL,
    PULLS,
    VIEWS,
    Likelihood,
    Model,
    Posterior,
)
from metasearch_sim.methods.adaptive.parameters import GAINS, PLACES, Parameters, Prior

_DAMPING = 1.0
"""Added to the curvature, so that a parameter of which little is known moves by about 1 at most."""
_HALVINGS = 4
_SETTLED = 0.5
"""A step that promises less log-likelihood than this is not taken."""


def fit(
    start: Parameters, prior: Prior, features: Floats, evidence: Floats, weights: Floats, steps: int
) -> tuple[float, Parameters]:
    """Return parameters nearer to the mode of their posterior, after at most so many Newton `steps`.

    The curvature is the sum of the outer products of the results' gradients (Berndt, Hall, Hall and Hausman, 1974).

    Args:
        features: (weights + 1, results): what `weights` and `newcomer` multiply to give each result's points.
        evidence: Each result's views, clicks and dwell.
        weights: How much each result counts.
    """
    from scipy.optimize import nnls

    mean, deviation, low, high = (part.vector() for part in prior)
    roots = np.sqrt(weights)

    def assess(vector: Floats) -> tuple[float, Posterior]:
        points = vector[: len(features)].astype(features.dtype) @ features
        posterior = Posterior(Likelihood(Model(start.with_vector(vector)), evidence), points)
        fitness = (weights * posterior.log_likelihood()).sum(dtype=float)
        return fitness - (((vector - mean) / deviation) ** 2).sum() / 2, posterior

    vector = start.vector()
    best, posterior = assess(vector)
    for _ in range(steps):
        each = gradients(posterior, features)
        each *= roots
        slope = each @ roots - (vector - mean) / deviation**2
        curvature = each @ each.T + np.diag(deviation**-2.0 + _DAMPING)
        root = np.linalg.cholesky(curvature + np.diag(1e-4 * curvature.diagonal()))
        target = np.linalg.solve(root, slope) + root.T @ (vector - low)
        move = np.minimum(low + nnls(root.T, target, maxiter=100 * len(root))[0], high) - vector
        if move @ slope / 2 < _SETTLED:
            break
        for share in 0.5 ** np.arange(_HALVINGS):
            found, posterior = assess(vector + share * move)
            if found > best:
                best, vector = found, vector + share * move
                break
        else:
            break
    return best, start.with_vector(vector)


def first_guess(prior: Prior, evidence: Floats) -> Parameters:
    """Return the prior's mean, with the grades spread over the whole range of the results' mean dwells.

    A fit that starts with the grades alike can settle with several of them on one level of dwell.
    """
    timed = evidence[:, evidence[DWELLS] > max(1, np.quantile(evidence[DWELLS], 0.9)) / 2]
    if timed.shape[1] < 10:
        return prior.mean
    low, high = np.quantile(timed[LOG_DWELL] / timed[DWELLS], [0.05, 0.98])
    return prior.mean._replace(dwell=np.array([low, high - low, 1.0]))


def gradients(posterior: Posterior, features: Floats) -> Floats:
    """Return (parameters, results): the gradient of each result's log-likelihood."""
    model, (honest, pushed) = posterior.model, posterior.shares()
    by_threshold = posterior.slopes()
    by_feature = features * by_threshold.sum(axis=0)
    is_pushed = pushed * posterior.seen.by_pushed_clicks
    is_lowest = is_pushed + honest[0] * posterior.seen.by_clicks[0]
    by_pull, by_snippet, by_odd = _pull_gradients(posterior, honest, pushed)
    by_dwell, by_dwell_noise = _dwell_gradients(posterior, honest, is_pushed)
    by_examination, by_blind, by_fraud = _rate_gradients(posterior, honest, pushed)
    return Parameters(
        weights=by_feature[:-1],
        newcomer=by_feature[-1:],
        thresholds=-_from_here_on(by_threshold),
        pull=_by_curve(model.parameters.pull, by_pull),
        snippet=by_snippet.sum(axis=0, keepdims=True),
        bait=by_odd[:1],
        dwell=_by_curve(model.parameters.dwell, by_dwell),
        dwell_noise=by_dwell_noise,
        examination=-_from_here_on(by_examination),
        trust_bias=posterior.cast(np.stack([np.ones(PLACES), -np.log(np.arange(1, PLACES + 1))])) @ by_blind,
        pushed=(is_pushed - model.pushed * is_lowest)[None],
        fraud=by_fraud,
    ).vector()


def _from_here_on(rows: Floats) -> Floats:
    """Turn gradients by some levels into gradients by the rises that sum to them."""
    return np.triu(np.ones((len(rows),) * 2, rows.dtype)) @ rows


def _by_curve(curve: Floats, rows: Floats) -> Floats:
    """Turn gradients by each grade's level into gradients by the a, b and c of its `curve`."""
    powers = GAINS ** curve[2]
    return np.array([np.ones(len(GAINS)), powers, curve[1] * powers * np.log(GAINS.clip(1e-9))], rows.dtype) @ rows


def _pull_gradients(posterior: Posterior, honest: Floats, pushed: Floats) -> list[Floats]:
    """Return the gradients by each grade's mean log-odds, their log deviation, and the log-odds of `odd`."""
    model, changes, found = posterior.model, [], []
    for score in (model.pull_errors / np.exp(model.parameters.snippet), model.pull_errors**2):
        centred = score - (score * model.usual_pulls).sum(axis=1, keepdims=True)
        changes.append((1 - model.odd) * model.usual_pulls * centred)
    changes.append(model.odd * (1 - model.odd) * (1 / len(PULLS) - model.usual_pulls))
    for change in map(posterior.cast, changes):
        found.append(honest * (change @ posterior.seen.by_rate[: len(PULLS)]))
        found[-1][0] += pushed * (change[0] @ posterior.seen.by_rate[len(PULLS) :])
    return found


def _dwell_gradients(posterior: Posterior, honest: Floats, is_pushed: Floats) -> tuple[Floats, Floats]:
    """Return the gradients by each grade's mean log dwell, and by the two log variances."""
    faked = posterior.cast(FAKED_DWELL)[:, None] * posterior.seen.by_dwell * (is_pushed / posterior.seen.by_faked_dwell)
    chances, variance = honest * posterior.seen.by_clicks + faked, posterior.seen.dwell_variance
    by_mean = chances * posterior.seen.closeness * posterior.seen.dwell_errors * ((DEGREES + 1) / DEGREES / variance)
    by_log_variance = ((by_mean * posterior.seen.dwell_errors).sum(axis=0) - posterior.seen.timed) / 2
    between = posterior.model.between / variance
    return by_mean, np.stack([between, 1 - between]) * by_log_variance


def _rate_gradients(posterior: Posterior, honest: Floats, pushed: Floats) -> Floats:
    """Return (3, places, results): the gradients by log examination, the log-odds of `blind`, and log fraud."""
    model, chances = posterior.model, posterior.rate_chances(honest, pushed)
    people = np.tile(model.honest, 2)
    blind = np.outer(model.examined * model.blind * (1 - model.blind), np.tile(1 - PULLS, 2))
    changes = np.stack([people / (1 - people), blind / (1 - people), (model.rates - people) / (1 - model.rates)])
    both = posterior.cast(np.concatenate([changes / model.rates, changes])).reshape(6 * PLACES, -1) @ chances
    relative, absolute = both.reshape(2, 3, PLACES, -1)
    relative *= posterior.seen.counts[CLICKS]
    absolute *= posterior.seen.counts[VIEWS]
    return relative - absolute
