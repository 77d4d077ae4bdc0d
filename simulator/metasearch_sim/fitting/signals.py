"""What follows a click: dwell, downloads and votes."""

import numpy as np
import polars as pl
from scipy.optimize import minimize
from scipy.stats import chi2

from metasearch_agents.core.compute import Floats
from metasearch_agents.users.clicks import by_gain
from metasearch_sim.fitting.estimates import FittedHabits, gain_labels, ratio
from metasearch_sim.fitting.evidence import LogEvidence

LEAST_ROWS = 20
"""Nothing is estimated from fewer clicks or searches."""

TYPICAL_CLICKED_GAIN = 0.5
"""The mean gain of what `web` users click in the default world."""


def clicked_gain(evidence: LogEvidence) -> pl.Expr:
    """Return each click's gain. An ungraded one has the mean of the graded or, failing that, a typical gain."""
    return pl.col("gain").fill_null(pl.lit(evidence.clicks["gain"].mean())).fill_null(TYPICAL_CLICKED_GAIN)


def fit_signals(evidence: LogEvidence, found: FittedHabits) -> None:
    """Find `dwell`, `dwell_shape`, `downloads` and `votes`, or why the log cannot tell them."""
    clicks = evidence.clicks
    timed = clicks.filter(pl.col("dwell") > 0) if "dwell" in clicks else clicks.clear()
    if len(timed) >= LEAST_ROWS and timed["dwell"].n_unique() > 2:
        _fit_dwell(timed, evidence.knots, found)
    else:
        found.lack("dwell", "dwell_shape", why="the log has no dwell times, or too few")
    gains = clicks.select(clicked_gain(evidence)).to_series()
    if "downloaded" in clicks and gains.sum():
        found.put("downloads", *ratio(clicks["downloaded"].fill_null(False), gains))
    else:
        found.lack("downloads", why="the log has no downloads")
    if "vote" in clicks:
        found.put("votes", *ratio(clicks["vote"].fill_null(0) != 0))
    else:
        found.lack("votes", why="the log has no votes")


def _fit_dwell(clicks: pl.DataFrame, knots: int, found: FittedHabits) -> None:
    """Give dwell one median, unless a likelihood-ratio test at 5% finds that it changes with the gain."""
    point, errors, _ = _log_logistic(clicks, 1)
    graded = clicks.drop_nulls("gain")
    knots = min(knots, graded["gain"].n_unique())
    if knots > 1 and len(graded) >= LEAST_ROWS:
        *by_grade, best = _log_logistic(graded, knots)
        if 2 * (best - _log_logistic(graded, 1)[2]) > chi2.isf(0.05, knots - 1):
            point, errors = by_grade
    else:
        found.lack(
            "dwell by gain", why="too few timed clicks differ in grade", instead="dwell is the same at every gain"
        )
    values = np.exp(point)
    found.put("dwell", values[:-1], (values * errors)[:-1], gain_labels(len(point) - 1), within=(0.001, 1e6))
    found.put("dwell_shape", values[-1], (values * errors)[-1], within=(0.25, 100))


def _log_logistic(clicks: pl.DataFrame, knots: int) -> tuple[Floats, Floats, float]:
    """Return the logarithms of the medians and then of the shape, their errors, and the log-likelihood."""
    seconds, gains = np.log(clicks["dwell"].to_numpy().astype(float)), clicks["gain"].fill_null(0).to_numpy()
    weights = np.stack([by_gain(each, gains.astype(float)) for each in np.eye(knots).tolist()], axis=1).clip(0)

    def terms(point: Floats) -> tuple[Floats, Floats]:
        shares, shape = weights * np.exp(point[:-1]), np.exp(point[-1])
        medians = shares.sum(axis=1)
        z = shape * (seconds - np.log(medians))
        tilt = np.tanh(z / 2)
        slopes = np.column_stack([shares * (shape * tilt / medians)[:, None], 1 - z * tilt])
        return point[-1] - 2 * np.logaddexp(z / 2, -z / 2), slopes

    start, bounds = np.append(np.full(knots, np.median(seconds)), 0.0), [(-7, 14)] * knots + [(-1.4, 4.6)]
    best = minimize(lambda point: [-each.mean(axis=0) for each in terms(point)], start, jac=True, bounds=bounds).x
    likelihoods, slopes = terms(best)
    return best, np.sqrt(np.diag(np.linalg.inv(slopes.T @ slopes + 1e-2 * np.eye(knots + 1)))), likelihoods.sum()
