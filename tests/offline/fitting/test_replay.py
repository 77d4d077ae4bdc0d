import numpy as np
import polars as pl
import pytest

from metasearch_sim.formats.clicks import read_log
from metasearch_sim.offline.fitting.replay import PREDICTORS, replay


def visits(*histories, days=None):
    rows = [(f"u{n}", (days or range(99))[t], each) for n, own in enumerate(histories) for t, each in enumerate(own)]
    return read_log(pl.DataFrame(rows, ["user", "step", "category"], orient="row"))[1]


def scores(*histories, predictors=PREDICTORS, **options):
    return dict(replay(visits(*histories, **options), predictors).select("method", "mrr").rows())


def test_each_method_ranks_the_sixth_day_from_the_five_before():
    # For the first user, b is second in popularity (7 to 3), and first in their own counts.
    found = scores("bbbaab", "aaaaaa")
    assert (found["popularity"], found["plain counts"]) == ((1 / 2 + 1) / 2, 1)


def test_counts_decay_by_days_and_not_by_visits():
    found = scores("aaaabb", days=[0, 1, 2, 3, 60, 61])
    assert (found["plain counts"], found["decayed counts"], found["interest tree"]) == (1 / 2, 1, 1)


def test_only_the_tree_favours_an_unvisited_sibling():
    found = scores(["s/x"] * 4 + ["b", "s/y"])
    assert (found["plain counts"], found["interest tree"]) == (1 / 3, 1 / 2)


def test_categories_that_tie_share_their_ranks():
    assert scores("aaaaab", "c")["plain counts"] == 1 / 2.5


def test_a_predictor_learns_a_day_only_after_it_has_predicted_it():
    class Last:
        def __init__(self, taxonomy, users):
            self.last = np.zeros((users, len(taxonomy)))

        def predict(self, users):
            return self.last[users]

        def learn(self, day, users, categories):
            self.last[users, categories] = day

    assert scores("abababab", predictors={"last": Last}) == {"last": pytest.approx(1 / 2)}
