"""The habits of sessions: new wordings, reformulation, turning the page and refinding."""

import numpy as np
import polars as pl

from metasearch_agents.core.compute import Bools
from metasearch_agents.users.sessions import MOST_TURNS
from metasearch_sim.fitting.estimates import FittedHabits, ratio
from metasearch_sim.fitting.evidence import LogEvidence
from metasearch_sim.fitting.signals import LEAST_ROWS, clicked_gain

_LONGEST_SESSION = 100
"""A longer one is a robot's, or that of many people under one name."""


def fit_wordings(evidence: LogEvidence, found: FittedHabits) -> None:
    """Find `fresh`: the share of searches whose query is seen once. Our own table marks its fresh wordings."""
    asked = evidence.searches.filter(~pl.col("later"))
    fresh = asked["fresh"].fill_null(False) if evidence.simulated else asked["wording"].is_unique()
    if fresh.any() or (evidence.simulated and len(fresh)):
        found.put("fresh", *ratio(fresh))
    else:
        found.lack("fresh", why="no query is seen just once, so the log seems to hold only frequent ones")


def fit_sessions(evidence: LogEvidence, found: FittedHabits) -> None:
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
        found.put("again", np.minimum(values, 1), errors, ["after no click", "after clicks that did not satisfy"])
    second = searches.filter(turn=2)["later"]
    if len(second) >= LEAST_ROWS and (second.any() or evidence.simulated):
        found.put("next_page", *ratio(second))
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


def _fit_refinding(evidence: LogEvidence, searches: pl.DataFrame, found: FittedHabits) -> None:
    """Compare how often a session repeats the query of the user's last one, and of the one before that.

    Where those two differ, chance alone makes either repeat as likely as the other.
    """
    query = pl.col("query")
    firsts = searches.filter(turn=1).with_columns(last=query.shift().over("user"), before=query.shift(2).over("user"))
    firsts = firsts.filter(pl.col("last") != pl.col("before"))
    if evidence.simulated and searches["day"].unique().sort().diff().max() not in (None, 1):
        found.lack("refind", why="not every step was logged")
    elif len(firsts) < LEAST_ROWS:
        found.lack("refind", why="too few users have three sessions")
    else:
        value, error = ratio((firsts["query"] == firsts["last"]).cast(int) - (firsts["query"] == firsts["before"]))
        found.put("refind", max(value, 0), error)
