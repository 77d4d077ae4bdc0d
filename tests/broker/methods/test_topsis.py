import numpy as np
import pytest

import metasearch_sim
from metasearch_agents.core.errors import InputError
from metasearch_sim.broker.methods.topsis import closeness, entropy_weights
from metasearch_sim.offline.testing import check_merge

CARS = [[3, 100, 10, 7], [2.5, 80, 8, 5], [1.8, 50, 20, 11], [2.2, 70, 12, 9]]
LISTS = {"q": [[0, 1, 2, 3, 4]], "other": [[0, 1]]}


def entropy(matrix):
    return entropy_weights(np.array(matrix, float))


def topsis(matrix, weights, benefits):
    return closeness(np.array(matrix, float), np.array(weights, float), np.array(benefits, bool))


def test_scikit_criterias_example():
    given = topsis([[5, 8, 4], [7, 6, 8], [8, 8, 6], [7, 4, 6]], [0.3, 0.4, 0.3], [1, 1, 1])
    assert given == pytest.approx([0.5037, 0.6581, 0.7482, 0.3340], abs=1e-4)


def test_crispyns_entropy_weights():
    assert entropy(CARS) == pytest.approx([0.1146, 0.1981, 0.4185, 0.2689], abs=1e-4)


def test_costs_with_entropy_weights():
    given = topsis(CARS, entropy(CARS), [0, 1, 0, 1])
    assert given == pytest.approx([0.690800, 0.654632, 0.336714, 0.641362], abs=1e-6)


def test_an_all_zero_column_changes_nothing_and_equal_rows_score_zero():
    padded = np.c_[CARS, np.zeros(4)]
    assert entropy(padded) == pytest.approx([*entropy(CARS), 0])
    assert topsis(padded, [1] * 5, [1] * 5) == pytest.approx(topsis(CARS, [1] * 4, [1] * 4))
    for alike in ([[2, 0]], [[2, 0], [2, 0]]):
        assert not topsis(alike, [1, 1], [1, 0]).any()
        assert not topsis(alike, entropy(alike), [1, 0]).any()


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Alternatives with indices")
def test_it_agrees_with_pymcdm_on_random_matrices():
    from pymcdm import methods, normalizations, weights

    rng = np.random.default_rng(0)
    theirs, types = methods.TOPSIS(normalizations.vector_normalization), np.array([1, 1, -1, 1, -1])
    for _ in range(200):
        matrix = rng.uniform(0.1, 100, (rng.integers(2, 30), 5))
        assert entropy_weights(matrix) == pytest.approx(weights.entropy_weights(matrix))
        for own in (rng.dirichlet(np.ones(5)), entropy_weights(matrix)):
            assert closeness(matrix, own, types > 0) == pytest.approx(theirs(matrix, own, types))


@pytest.mark.parametrize("weights", [{"opens": 3, "dwell": 1, "downloads": 2, "plus": 5, "minus": 4}, "entropy"])
def test_the_merge_ranks_each_querys_own_totals(bench, weights):
    broker = bench(LISTS, merge={"kind": "topsis", "weights": weights})
    broker.day({"q": [1, 1, 3]}, dwell=[10, 20, 90], downloads=[0, 0, 1], minus=[1, 1, 0])
    broker.day({"q": [1, 3], "other": [0]}, dwell=5, plus=[0, 1, 1])
    totals = [[0] * 5, [3, 35, 0, 0, 2], [0] * 5, [2, 95, 1, 1, 0], [0] * 5]
    expected = topsis(totals, entropy(totals) if weights == "entropy" else [3, 1, 2, 5, 4], [1, 1, 1, 1, 0])
    assert broker.merged("q") == pytest.approx(dict(enumerate(expected / expected.max())), abs=1e-8)


def test_results_with_no_feedback_keep_their_order_and_a_disliked_one_sinks_below_them(bench):
    broker = bench({"q": [[4, 2, 0, 3, 1]]}, merge="topsis")
    assert list(broker.merged("q")) == [4, 2, 0, 3, 1]
    broker.day({"q": [4, 3, 3]}, dwell=[1, 60, 60], minus=[1, 0, 0])
    assert list(broker.merged("q")) == [3, 2, 0, 1, 4]


def test_the_order_changes_only_at_the_interval(bench):
    broker = bench(LISTS, merge={"kind": "topsis", "interval": 3})
    firsts = []
    for clicks in ([4], [], [], [2] * 5, [], []):
        broker.day({"q": clicks})
        firsts.append(next(iter(broker.merged("q"))))
    assert firsts == [0, 0, 4, 4, 4, 2]


@pytest.mark.parametrize("weights", [{}, "entropy"])
def test_it_keeps_the_contract(weights):
    check_merge("topsis", weights=weights)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ({"dwel": 1}, "Did you mean 'dwell'"),
        (dict.fromkeys(["opens", "dwell", "downloads", "plus", "minus"], 0), "above 0"),
    ],
)
def test_bad_weights_are_refused(weights, message):
    with pytest.raises(InputError, match=message):
        metasearch_sim.build({"broker": {"merge": {"kind": "topsis", "weights": weights}}})
