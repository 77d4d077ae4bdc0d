import numpy as np
import pytest

from metasearch_sim.broker.embeddings.settings import Embedding
from metasearch_sim.broker.settings import BrokerSettings

LISTS = {"q": [[0, 1, 2, 3]], "other": [[4, 5, 1]]}


def only(bench, kind, lists=LISTS, options=None, **params):
    return bench(lists, merge="rrf", personalise={kind: {"alpha": 1} | params}, **options or {})


def test_own_clicks_lift_what_this_user_clicked_under_any_query(bench):
    broker = only(bench, "own-clicks")
    broker.day({"q": [2, 2], "other": [1]}, account=0)
    broker.day({"q": [3]}, account=1)
    assert broker.personalised("q", 0)[0] == {0: 0, 1: 0.5, 2: 1, 3: 0}
    assert broker.personalised("q", 2)[0] == dict.fromkeys(range(4), 0)


def test_category_counts_lift_a_clicked_category_and_not_its_sibling(bench):
    categories = ["a/x", "a/y", "b", "a/x", "b", "a/x"]
    broker = only(bench, "category-counts", options={"categories": categories})
    broker.day({"q": [0], "other": [4, 5]})
    assert broker.personalised("q", 0)[0] == {0: 1, 1: 0, 2: 0.5, 3: 1}
    assert broker.personalised("q", 1)[0] == dict.fromkeys(range(4), 0)


def test_the_preference_is_blended_with_the_merged_score(bench):
    broker = only(bench, "own-clicks", alpha=0.25)
    broker.day({"q": [2]})
    expected = {0: 0.75, 1: 0.75 * 61 / 62, 2: 0.75 * 61 / 63 + 0.25, 3: 0.75 * 61 / 64}
    assert broker.personalised("q")[0] == pytest.approx(expected)


def test_clicks_fade_by_half_in_a_half_life(bench):
    broker = only(bench, "own-clicks", half_life=2)
    for clicks in ([1], [], [2]):
        broker.day({"q": clicks})
    assert broker.personalised("q")[0] == pytest.approx({0: 0, 1: 0.5, 2: 1, 3: 0})


def test_collaborative_filtering_is_the_truncated_svd_of_the_clicks(bench):
    clicks = np.array([[2, 1, 0, 0, 3, 0], [0, 0, 1, 2, 0, 3], [0, 0, 0, 0, 1, 0], [0, 0, 0, 0, 0, 1], [0] * 6])
    broker = only(bench, "collaborative-filtering", options={"accounts": 5}, factors=2)
    for account, row in enumerate(clicks):
        broker.day({"q": np.repeat(range(6), row)}, account=account)
    left, values, right = np.linalg.svd(np.log1p(clicks))
    expected = ((left[:, :2] * values[:2]) @ right[:2])[:4, :4]
    expected /= expected.max(axis=1, keepdims=True)
    found = np.array([list(broker.personalised("q", account)[0].values()) for account in range(5)])
    assert found[:4] == pytest.approx(expected, abs=1e-3)
    assert found[2:4].argmax(axis=1).tolist() == [0, 3]  # which neither has clicked
    assert not found[4].any()


def test_everyones_clicks_are_the_same_for_everyone_and_kept_by_query(bench):
    broker = only(bench, "everyones-clicks")
    broker.day({"q": [2, 2], "other": [1]}, account=0)
    broker.day({"q": [3]}, account=1)
    assert [broker.personalised("q", account)[0] for account in range(3)] == [{0: 0, 1: 0, 2: 1, 3: 0.5}] * 3


def test_everyone_gets_the_tree_of_someone_else(bench):
    broker = only(bench, "strangers-tree", options={"categories": list("abcdef"), "accounts": 4})
    for account in range(4):
        broker.day({"q": [account]}, account=account)
    lifted = [max(scores, key=scores.get) for scores in (broker.personalised("q", each)[0] for each in range(4))]
    assert sorted(lifted) == [0, 1, 2, 3]
    assert all(owner != account for account, owner in enumerate(lifted))


def test_a_click_adds_its_vector_less_the_mean_result_of_its_query(bench):
    vectors = np.float32([[1, 0, 0], [0, 1, 0], [0, 0, 1], [0, 0.6, 0.8], [0.8, 0.6, 0], [1, 0, 0]])
    broker = bench(LISTS, merge="rrf")
    broker.context.vectors[Embedding().source] = vectors
    broker.broker.configure(BrokerSettings(merge="rrf", personalise={"embeddings": {"alpha": 1}}))
    broker.day({"other": [4]})
    products = vectors[:4] @ (vectors[4] - vectors[[4, 5, 1]].mean(axis=0))
    expected = (products - products.min()) / np.ptp(products)
    assert list(broker.personalised("q")[0].values()) == pytest.approx(expected, abs=1e-6)
    assert not any(broker.personalised("q", account=1)[0].values())
