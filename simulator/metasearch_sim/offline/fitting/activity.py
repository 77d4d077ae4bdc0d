"""How much people differ in activity, from how many days each of them was seen on."""

import numpy as np
from scipy.optimize import approx_fprime, minimize
from scipy.special import gammaln, softmax

from metasearch_agents.core.compute import Floats, Ints

FEWEST_DAYS = 0.25
"""The least that the median person's expected active days can be. Without it, a log of mostly single visits is best
explained by millions of people who were never seen, and who differ without limit."""

_NORMAL = np.linspace(-5, 5, 201)


def fit_activity(counts: Ints, days: int) -> tuple[Floats, float, Floats]:
    """Return `activity_spread` with its 95% interval, the median chance of an active day, and the fitted shares.

    A person is seen on a day with the chance top·min(1, exp(mean + spread·z)), as not every session shows in a log.
    The likelihood allows for those who are never seen. The shares are of people seen on 1, 2, ... `days` days.
    """
    seen, people = np.unique(counts, return_counts=True)

    def log_chances(point: Floats, seen: Ints = seen) -> Floats:
        variance, mean, top = point
        chance = top * np.exp(np.minimum(mean + np.sqrt(variance) * _NORMAL, 0))[:, None]
        ways = gammaln(days + 1) - gammaln(seen + 1) - gammaln(days - seen + 1)
        weights, never = softmax(-(_NORMAL**2) / 2), np.log1p(-chance)
        each = weights @ np.exp(ways + seen * np.log(chance) + (days - seen) * never)
        return np.log(each / (weights @ -np.expm1(days * never)) + 1e-300)

    start = [1, np.log(np.median(counts) / days) - 0.1, 0.9]
    bounds = [(1e-4, 16), (np.log(FEWEST_DAYS / days), 0), (0.5, 0.999)]
    best = minimize(lambda point: -log_chances(point) @ people / len(counts), start, bounds=bounds, tol=1e-10).x
    every = np.arange(1, days + 1)
    shares, scores = np.exp(log_chances(best, every)), approx_fprime(best, log_chances, [1e-5, -1e-5, -1e-5], every)
    error = np.sqrt(np.linalg.pinv(scores.T * shares @ scores, 1e-9)[0, 0] / len(counts))
    spreads = np.sqrt(np.clip(best[0] - 1e-4 + 1.96 * error * np.array([0, -1, 1]), 0, 25))
    return spreads, best[2] * np.exp(best[1]), shares
