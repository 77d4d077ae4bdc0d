import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

CATEGORIES = ["Sport", "Sport/Ball", "Sport/Ball/NBA", "Sport/Ball/CBA", "Sport/Olympics", "Science"]
SPORT, BALL, NBA, CBA, OLYMPICS, SCIENCE = range(6)
LISTS = {"q": [[0, 1, 2, 3, 4, 5]]}


def tree(bench, alpha=1):
    return bench(LISTS, CATEGORIES, merge="rrf", personalise={"interest-tree": {"alpha": alpha}})


def test_the_score_blends_i_with_the_path_sum_over_the_largest(bench):
    broker = tree(bench, alpha=0.3)
    broker.day({"q": [NBA, NBA, SCIENCE]})
    sums = [2, 4, 6, 4, 2, 1]
    expected = {doc: 0.7 * 61 / (61 + doc) + 0.3 * sums[doc] / 6 for doc in range(6)}
    assert broker.personalised("q")[0] == pytest.approx(expected)


def test_j_is_zero_for_an_empty_tree(bench):
    broker = tree(bench)
    broker.day({"q": [NBA]}, account=1)
    assert set(broker.personalised("q", account=0)[0].values()) == {0}


def test_a_weight_halves_in_six_days(bench):
    broker = tree(bench)
    broker.day({"q": [SCIENCE]})
    broker.step += 5
    broker.day({"q": [SPORT]})
    assert broker.personalised("q")[0][SCIENCE] == pytest.approx(0.5)
    assert broker.context.trees.weights(0, step=13)[broker.context.taxonomy.find("Sport")] == pytest.approx(0.5)


def test_a_visit_raises_j_for_siblings_too(bench):
    broker = tree(bench)
    broker.day({"q": [SCIENCE] * 5})
    before, _ = broker.personalised("q")
    broker.day({"q": [NBA]})
    after, _ = broker.personalised("q")
    assert after[NBA] > after[CBA] > after[OLYMPICS] > before[CBA] == 0


def test_a_childs_j_is_never_below_its_parents(bench):
    @given(st.lists(st.lists(st.integers(0, 5), max_size=4), max_size=6))
    def check(days):
        broker = tree(bench)
        for clicks in days:
            broker.day({"q": clicks})
        j = np.array(list(broker.personalised("q")[0].values()))
        assert (j[[BALL, NBA, CBA, OLYMPICS]] >= j[[SPORT, BALL, BALL, SPORT]]).all()

    check()
