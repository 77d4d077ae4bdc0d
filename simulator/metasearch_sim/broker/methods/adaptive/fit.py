"""Fitting the model's parameters to a sample of results."""

from itertools import count

import numpy as np

from metasearch_agents.core.compute import Floats
from metasearch_sim.broker.methods.adaptive.gradients import gradients
from metasearch_sim.broker.methods.adaptive.inference import (
    AGAINST,
    CLICKS,
    DWELLS,
    FOR,
    LOG_DWELL,
    VIEWS,
    Likelihood,
    Posterior,
)
from metasearch_sim.broker.methods.adaptive.model import Model
from metasearch_sim.broker.methods.adaptive.parameters import Coefficients, Prior

_DAMPING = 1.0
"""Added to the curvature, so that a parameter of which little is known moves by about 1 at most."""
_USUAL_CLICKS = 10
_HALVINGS = 5
_NEARLY_STRAIGHT = 0.7
"""A step that gains this share of what the slope promised was too short."""
_FAR, _EXTRA_STEPS = 20, 12
"""A fit takes extra steps for as long as each gains this much log-likelihood."""
_SETTLED = 0.5
"""A step that promises less log-likelihood than this is not taken."""


def fit(
    start: Coefficients, prior: Prior, features: Floats, evidence: Floats, weights: Floats, steps: int
) -> tuple[float, Coefficients]:
    """Return the log posterior and the parameters after about so many Newton `steps` towards its mode.

    The curvature is the sum of the outer products of the results' gradients (Berndt, Hall, Hall and Hausman, 1974).

    Args:
        features: (weights + 1, results): what `weights` and `newcomer` multiply to give each result's points.
        evidence: (evidence, results).
        weights: How much each result counts.
    """
    from scipy.optimize import nnls

    mean, low, high, precision = prior.mean.vector(), prior.low.vector(), prior.high.vector(), prior.precision()
    roots = np.sqrt(weights)

    def assess(vector: Floats) -> tuple[float, Posterior]:
        points = vector[: len(features)].astype(features.dtype) @ features
        posterior = Posterior(Likelihood(Model(start.with_vector(vector)), evidence), points)
        fitness = (weights * posterior.log_likelihood()).sum(dtype=float)
        return fitness - (vector - mean) @ precision @ (vector - mean) / 2, posterior

    vector, stride = start.vector(), 1.0
    best, posterior = assess(vector)
    for step in count(1):
        each = gradients(posterior, features)
        each *= roots
        slope = each @ roots - precision @ (vector - mean)
        curvature = each @ each.T + precision + _DAMPING * np.eye(len(mean))
        root = np.linalg.cholesky(curvature + np.diag(1e-4 * curvature.diagonal()))
        target = np.linalg.solve(root, slope) + root.T @ (vector - low)
        move = np.minimum(low + nnls(root.T, target, maxiter=100 * len(root))[0], high) - vector
        if move @ slope / 2 < _SETTLED:
            break
        for _ in range(_HALVINGS):
            tried = (vector + stride * move).clip(low, high)
            found, posterior = assess(tried)
            if found > best:
                break
            stride /= 2
        else:
            break
        if found - best > _NEARLY_STRAIGHT * (slope @ (tried - vector)):
            stride *= 2
        gained, best, vector = found - best, found, tried
        if step >= steps and (gained < _FAR or step >= steps + _EXTRA_STEPS):
            break
    return best, start.with_vector(vector)


def first_guess(prior: Prior, evidence: Floats) -> Coefficients:
    """Return the prior's mean, moved to suit the evidence's rates of votes, its clicks by place and its dwell.

    Examination falls no faster than the clicks do. The grades are spread over the results' mean dwells, since a
    fit that starts with the grades alike can settle with several of them on one level of dwell.
    """
    votes = (evidence[[FOR, AGAINST]].sum(axis=1) + 0.1) / (evidence[CLICKS].sum() + 5)
    guess = prior.mean._replace(votes=np.append(np.log(votes).clip(prior.low.votes[0], prior.high.votes[0]), [0, 0]))
    usual = np.exp(-np.cumsum(prior.mean.examination))
    rates = (evidence[CLICKS].sum(axis=1) + _USUAL_CLICKS) / (evidence[VIEWS].sum(axis=1) + 5 * _USUAL_CLICKS / usual)
    falls = np.minimum(np.diff(np.maximum.accumulate(-np.log(rates))), prior.mean.examination[1:])
    guess = guess._replace(examination=np.append(prior.mean.examination[0], falls))
    timed = evidence[:, evidence[DWELLS] > max(5, np.quantile(evidence[DWELLS], 0.9)) / 2]
    if timed.shape[1] < 10:
        return guess
    low, high = np.quantile(timed[LOG_DWELL] / timed[DWELLS], [0.05, 0.98])
    return guess._replace(dwell=np.array([low, high - low, 1.0]))
