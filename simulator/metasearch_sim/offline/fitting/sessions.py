"""The habits beside clicking: dwell, downloads, votes, new wordings, reformulation and refinding."""

import numpy as np
import polars as pl
from scipy.optimize import minimize
from scipy.stats import chi2

from metasearch_agents.core.compute import Bools, Floats
from metasearch_agents.users.sessions import MOST_TURNS
from metasearch_sim.offline.fitting.evidence import LogEvidence, knot_weights
from metasearch_sim.offline.fitting.intervals import around, ratio
from metasearch_sim.offline.fitting.result import Fit, gain_labels

_LONGEST_SESSION = 100
"""A longer one is a robot's, or that of many people under one name."""
LEAST_ROWS = 20
"""Nothing is estimated from fewer clicks or searches."""

TYPICAL_CLICKED_GAIN = 0.5
"""The mean gain of what `web` users click in the default world."""


def fit_beyond_clicks(evidence: LogEvidence, found: Fit) -> None:
    """Add to `found` all of these habits that the log can tell."""
    fit_signals(evidence, found)
    fit_wordings(evidence, found)
    fit_sessions(evidence, found)
    if not evidence.knots and found.habits.keys() & {"again", "downloads"}:
        found.lack("the gain of a click", why="the log has no grades", instead=f"it is {TYPICAL_CLICKED_GAIN}")


def fit_wordings(evidence: LogEvidence, found: Fit) -> None:
    """Find `fresh`: the share of searches whose query is seen once. Our own table marks its fresh wordings."""
    asked = evidence.searches.filter(~pl.col("later"))
    fresh = asked["fresh"].fill_null(False) if evidence.simulated else asked["wording"].is_unique()
    if fresh.any() or (evidence.simulated and len(fresh)):
        found.put("fresh", around(*ratio(fresh)))
    else:
        found.lack("fresh", why="no query is seen just once, so the log seems to hold only frequent ones")


def fit_sessions(evidence: LogEvidence, found: Fit) -> None:
    """Find `again`, `next_page` and `refind`, or why the log cannot tell them."""
    searches = with_outcomes(evidence)
    if searches is None:
        found.lack("reword", "again", "next_page", "refind", why="the log has neither sessions, nor users with times")
        return
    open_ended = searches.filter(pl.col("turn") < MOST_TURNS)
    kinds = [open_ended.filter((pl.col("clicks") > 0) == clicked) for clicked in (False, True)]
    if not searches["went_on"].any():
        found.habits["reword"] = 0.0
        found.lack("again", why="no session has a second search", instead="reword is 0, so nobody searches again")
    elif min(each["unsatisfied"].sum() for each in kinds) < LEAST_ROWS / 2:
        found.lack("reword", "again", why="too few searches left their user unsatisfied")
    else:
        values, errors = zip(*(ratio(each["went_on"], each["unsatisfied"]) for each in kinds), strict=True)
        found.habits["reword"] = 1.0
        found.lack("reword", why="a log shows only its product with again", instead="it is 1")
        found.put(
            "again", around(np.minimum(values, 1), errors), ["after no click", "after clicks that did not satisfy"]
        )
    second = searches.filter(turn=2)["later"]
    if len(second) >= LEAST_ROWS and (second.any() or evidence.simulated):
        found.put("next_page", around(*ratio(second)))
    else:
        found.lack("next_page", why="the log does not have second pages as searches of their own")
    _fit_refinding(evidence, searches, found)


def with_outcomes(evidence: LogEvidence) -> pl.DataFrame | None:
    """Return the searches in sessions, with whether their user `went_on` and the chance of being `unsatisfied`.

    A click satisfies with a chance equal to its gain, but not if its document was clicked before in the session.
    """
    if "session" not in evidence.searches:
        return None
    searches = evidence.searches.with_row_index("page").drop_nulls("session")
    searches = searches.with_columns(length=pl.len().over("session")).filter(pl.col("length") <= _LONGEST_SESSION)
    clicks = evidence.clicks.join(searches.select("page", "session", "turn"), "page")
    clicks = clicks.filter(pl.col("turn") == pl.col("turn").min().over("session", "doc"))
    failing = clicks.group_by("page").agg(unsatisfied=(1 - clicked_gain(evidence)).log().sum().exp())
    searches = searches.join(failing, "page", "left", maintain_order="left")
    searches = searches.with_columns(pl.col("unsatisfied").fill_null(1), went_on=pl.col("turn") < pl.col("length"))
    return searches if len(searches) else None


def refinding(evidence: LogEvidence) -> Bools:
    """Return which pages are in a session that opens with the same query as its user's previous one.

    Such a user may be looking for a result found before, and would click it whatever its attractiveness.
    """
    if "session" not in evidence.searches or "user" not in evidence.given:
        return np.zeros(len(evidence.searches), bool)
    repeats = evidence.searches.filter(turn=1).filter(pl.col("query") == pl.col("query").shift().over("user"))
    return evidence.searches["session"].is_in(repeats["session"].implode()).fill_null(False).to_numpy()


def _fit_refinding(evidence: LogEvidence, searches: pl.DataFrame, found: Fit) -> None:
    """Compare how often a session repeats the query of the user's last one, and of the one before that.

    Where those two differ, lasting interests make either repeat as likely as the other. A passing topic favours the
    last, but seldom leads to a rare query twice. So a case weighs less the more people ask its two queries.
    """
    firsts = searches.filter(turn=1).with_columns(askers=pl.col("user").n_unique().over("query"))
    query, last, before = (pl.col("query").shift(lag).over("user") for lag in range(3))
    weight = 1 / (pl.col("askers").shift(1) + pl.col("askers").shift(2)).over("user")
    firsts = firsts.with_columns(excess=(query == last).cast(int) - (query == before), weight=weight)
    firsts = firsts.filter(last != before)
    if evidence.simulated and searches["day"].unique().sort().diff().max() not in (None, 1):
        found.lack("refind", why="not every step was logged")
    elif len(firsts) < LEAST_ROWS:
        found.lack("refind", why="too few users have three sessions")
    else:
        weights = firsts["weight"] / firsts["weight"].mean()
        value, error = ratio(firsts["excess"] * weights, weights)
        found.put("refind", around(max(value, 0), error))


def clicked_gain(evidence: LogEvidence) -> pl.Expr:
    """Return each click's gain. An ungraded one has the mean of the graded or, failing that, a typical gain."""
    return pl.col("gain").fill_null(pl.lit(evidence.clicks["gain"].mean())).fill_null(TYPICAL_CLICKED_GAIN)


def timed_clicks(evidence: LogEvidence) -> pl.DataFrame:
    """Return the clicks that have a dwell time."""
    return evidence.clicks.filter(pl.col("dwell") > 0 if "dwell" in evidence.clicks else False)


def fit_signals(evidence: LogEvidence, found: Fit) -> None:
    """Find `dwell`, `dwell_shape`, `downloads` and `votes`, or why the log cannot tell them."""
    clicks, timed = evidence.clicks, timed_clicks(evidence)
    if len(timed) >= LEAST_ROWS and timed["dwell"].n_unique() > 2:
        _fit_dwell(timed, evidence.knots, found)
    else:
        found.lack("dwell", "dwell_shape", why="the log has no dwell times, or too few")
    gains = clicks.select(clicked_gain(evidence)).to_series()
    if "downloaded" in clicks and gains.sum():
        found.put("downloads", around(*ratio(clicks["downloaded"].fill_null(False), gains)))
    else:
        found.lack("downloads", why="the log has no downloads")
    if "vote" in clicks:
        found.put("votes", around(*ratio(clicks["vote"].fill_null(0) != 0)))
    else:
        found.lack("votes", why="the log has no votes")


def _fit_dwell(clicks: pl.DataFrame, knots: int, found: Fit) -> None:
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
    found.put("dwell", around(values[:-1], (values * errors)[:-1], (0.001, 1e6)), gain_labels(len(point) - 1))
    found.put("dwell_shape", around(values[-1], (values * errors)[-1], (0.25, 100)))


def _log_logistic(clicks: pl.DataFrame, knots: int) -> tuple[Floats, Floats, float]:
    """Return the logarithms of the medians and then of the shape, their errors, and the log-likelihood."""
    seconds = np.log(clicks["dwell"].to_numpy().astype(float))
    weights = knot_weights(clicks["gain"].fill_null(0).to_numpy(), knots)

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
