import numpy as np
from pytest import approx
from scipy.stats import fisk
from support.logged import evidence_of, pages_of

from metasearch_agents.core.draws import Draws
from metasearch_agents.users.habits import Habits, read_habits
from metasearch_sim.offline.fitting.comparison import behaviour, pattern_auc

HABITS = Habits.model_validate(
    read_habits("web")[0] | {"dwell": [10, 30], "dwell_shape": 2, "reword": 0.5, "again": [0.4, 0.8]}
)
PAGES = pages_of([[0, 1], [0, 1], [0, 1], [2, -1]], [[1, 1], [0, 1], [0, 0], [1, 0]], [[0, 0.3]] * 3 + [[1, np.nan]])


def compared(searches, pages=PAGES):
    simulated = np.array([np.zeros_like(pages.shown), pages.shown])
    table = behaviour(evidence_of(searches), pages, simulated, HABITS, Draws.root(0))
    return {(statistic, at): (real, simulated) for statistic, at, real, simulated in table}


def test_clicks_are_counted_by_search_rank_and_gain_and_averaged_over_the_rounds():
    assert compared([{"clicked": [1, 0]}]) == {
        ("clicks per search", 0): (4 / 4, 7 / 8),
        ("clicks", 0): (1 / 4, 4 / 8),
        ("clicks", 1): (2 / 4, 1 / 8),
        ("clicks", 2): (1 / 4, 3 / 8),
        **{("clicks", number): (0, 0) for number in (3, 4, 5)},
        ("rank", 1): (2 / 4, 1 / 2),
        ("rank", 2): (2 / 3, 1 / 2),
        ("first click", 1): (2 / 4, 1 / 2),
        ("first click", 2): (1 / 4, 0),
        ("gain", 0): (1 / 3, 1 / 2),
        ("gain", 0.25): (2 / 3, 1 / 2),
        ("gain", 1): (1, 1 / 2),
    }
    assert compared([{"clicked": [1, 0]}], pages_of([range(7)], [[1] * 7]))["clicks", 5] == (1, 1 / 2)


def test_dwell_is_compared_at_its_percentiles():
    found = compared({"clicked": [1, 0], "dwell": [seconds, None]} for seconds in range(102))
    for share in (5, 10, 25, 50, 75, 90, 95):
        assert found["dwell", share] == approx((1 + share, fisk.ppf(share / 100, 2, scale=20)), rel=0.02)


def test_searching_again_is_compared_after_the_same_clicks():
    found = compared([{"session": "a", "clicked": [0, 0]}] * 9 + [{"session": "b", "clicked": [1, 0]}])
    assert found["again", 1] == approx((1 / 2, 0.5 * (0.4 + 0.8 * 0.5) / 2))
    assert [at for statistic, at in found if statistic == "again"] == list(range(1, 8))


def test_the_classifier_scores_chance_for_like_pages_and_the_overlap_for_unlike():
    one, other = np.random.default_rng(0).random((2, 20_000, 1))
    assert pattern_auc(one < 0.3, other < 0.3) == approx(0.5, abs=0.01)
    assert pattern_auc(one < 0.3, other < 0.7) == approx(0.7, abs=0.01)


def test_the_classifier_is_never_scored_on_the_pages_that_it_counted():
    patterns = np.eye(10, dtype=bool)
    assert pattern_auc(patterns[:5], patterns[5:]) == 0.5
    assert pattern_auc(patterns[[0] * 5], patterns[[1] * 5]) == 1
