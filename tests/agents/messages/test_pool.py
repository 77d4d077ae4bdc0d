import numpy as np
import pytest

from metasearch_agents.messages.lists import Lists
from metasearch_agents.messages.pool import LEAST_BLOCK, Pool


def test_a_repeat_counts_once_and_later_results_move_up_with_their_scores():
    docs, scores = np.array([[[7, 7, 3, -1]], [[3, -1, -1, -1]]]), np.array([[[9, 8, 5, 0]], [[2, 0, 0, 0]]])
    pool = Pool(Lists.of(["a", "b"], docs, scores))
    assert pool.docs.tolist() == [7, 3]
    assert pool.votes.tolist() == [1, 2]
    assert pool.ranks.tolist() == [[1, 0], [2, 1]]
    assert pool.lengths.tolist() == [[2], [1]]
    np.testing.assert_array_equal(pool.given[0, 0], [9, 5, np.nan, np.nan])


@pytest.mark.parametrize("shape", [(3, 0, 4), (3, 2, 0), (4, 900, 30), (4, LEAST_BLOCK // 100, 30), (3, 5, 1500)])
def test_pooling_and_sorting_agree_with_plain_python(shape):
    random = np.random.default_rng(1)
    docs = random.integers(-1, 3 * shape[2] + 1, shape)
    pool = Pool(Lists.of(list("abcd")[: shape[0]], docs))
    # Equal scores, both zeros, and scores that differ only in their last bits.
    scores = random.integers(-2, 3, len(pool.docs)) * random.choice([-1, 1, 1 + 2e-16, 1 + 4e-15], len(pool.docs))
    order, top = pool.order(scores), pool.top(scores, 10)
    for row in range(shape[1]):
        own = range(pool.starts[row], pool.starts[row + 1])
        lists = [[doc for doc in dict.fromkeys(each) if doc >= 0] for each in docs[:, row].tolist()]
        assert [pool.docs[each[each >= 0]].tolist() for each in pool.entries[:, row]] == lists
        assert pool.votes[own].sum() == sum(map(len, lists))
        expected = sorted(own, key=lambda entry: (-scores[entry], pool.docs[entry]))
        assert order[own].tolist() == expected
        assert top[row].tolist() == (expected + [-1] * 10)[:10]


def test_scaling_divides_by_the_best_after_lifting_negative_scores():
    pool = Pool(Lists.of(["a"], np.array([[[0, 1], [0, 1], [0, 1]]])))
    assert pool.scaled(np.array([4, 1, -1, -3, 0, 0])).tolist() == [1, 0.25, 1, 0, 0, 0]
