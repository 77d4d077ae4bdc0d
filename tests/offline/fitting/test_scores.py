import numpy as np
import polars as pl
from pytest import approx
from support.logged import pages_of

from metasearch_sim.offline.fitting.em import choose, score


def test_scores_are_the_chances_of_the_held_out_clicks():
    train = pages_of([[0, 1]] * 3, [[1, 0], [1, 1], [0, 0]])
    test = pages_of([[0, 1], [0, 1], [0, -1]], [[1, 0], [0, 1], [1, 0]])
    table = score(train, test, np.zeros(2, np.int8))
    dcm, sdbn = (table.filter(model=name).row(0, named=True) for name in ("dcm", "sdbn"))
    first, second, stop = 3 / 5, 2 / 4, 2 / 4
    by_page = np.log([first * (1 - (1 - stop) * second), (1 - first) * second, first])
    assert dcm["log_likelihood"] == sdbn["log_likelihood"] == approx(by_page.sum() / 5)
    alone = (1 - first * stop) * second
    by_rank = (first * (1 - first) * first) ** (-1 / 3), ((1 - alone) * alone) ** (-1 / 2)
    assert dcm["perplexity"] == approx(np.mean(by_rank))
    assert table["behind"].to_list() == approx((table["log_likelihood"].max() - table["log_likelihood"]).to_list())


def test_the_error_of_a_models_distance_from_the_best_is_over_paired_pages():
    train, grades = pages_of([[0, 1]] * 3, [[1, 0], [1, 1], [0, 0]]), np.zeros(2, np.int8)
    test = pages_of([[0, 1], [1, 0], [0, 1]], [[1, 1], [0, 1], [0, 0]])
    by_page = np.array([score(train, test[[page]], grades)["log_likelihood"] for page in range(3)])
    behind = by_page[:, [by_page.sum(axis=0).argmax()]] - by_page
    assert behind.any()
    assert score(train, test, grades)["error"].to_list() == approx(behind.std(axis=0) / 3**0.5)


def test_the_simplest_model_within_two_errors_of_the_best_is_chosen():
    assert choose(pl.DataFrame({"model": ["a", "b", "c"], "behind": [0.51, 0.5, 0], "error": [0.25, 0.25, 0]})) == "b"
