from math import exp

import numpy as np
import pytest

from metasearch_sim.offline.testing import check_merge

CATEGORIES = ["a/b/x"] * 4 + ["a/b/y"] * 3 + ["z"] * 3
LISTS = {"x": [[0, 1, 2]], "x too": [[1, 2, 3]], "y": [[1, 4, 5]], "z": [[1, 7, 8]]}


def direct(clicks, least, d=0.3):
    return 1 - exp(-d * clicks / least)


def test_direct_counts_clicks_in_units_of_the_least_clicked(bench):
    broker = bench(LISTS, CATEGORIES, merge={"kind": "rank-value", "a": 0.6, "b": 0.4, "d1": 0.5, "d": 0.2})
    broker.day({"x": [1, 1, 2, 2, 2, 2, 2, 2]})
    values = [0, direct(2, 2, 0.2), direct(6, 2, 0.2)]
    assert broker.merged("x") == pytest.approx({u: 0.6 * 61 / (61 + u) + 0.4 * 0.5 * values[u] for u in range(3)})


@pytest.mark.parametrize(("m", "from_y"), [(0.6, 2 / 3), (0.7, 0)])
def test_indirect_adds_up_the_other_keywords_that_are_similar_enough(bench, m, from_y):
    broker = bench(LISTS, CATEGORIES, merge={"kind": "rank-value", "a": 0, "b": 1, "d1": 0, "d2": 1, "e": 0.5, "m": m})
    broker.day({"x": [0, 1], "x too": [1, 1, 3], "y": [1], "z": [1]})
    expected = 1 - exp(-0.5 * (1 * direct(2, 1) + from_y * direct(1, 1)))
    assert broker.merged("x") == pytest.approx({0: 0, 1: expected, 2: 0}, abs=1e-8)


def test_a_keyword_never_asked_gains_from_its_class(bench):
    broker = bench(LISTS, CATEGORIES, merge={"kind": "rank-value", "d2": 1})
    assert list(broker.merged("x")) == [0, 1, 2]
    broker.day({"x too": [2] * 5 + [3]})
    assert list(broker.merged("x")) == [2, 0, 1]


def test_it_equals_the_sum_over_all_pairs_of_keywords(small):
    model = small({"broker.merge": {"kind": "rank-value", "a": 0, "b": 1, "d1": 0, "d2": 1, "m": 0.3}}, steps=4)
    merge, pool, clicks = model.broker.merge, model.day.ranking.pool, model.broker.context.clicks
    counts = np.zeros((80, 1500))
    counts[clicks.firsts, clicks.seconds] = clicks.values[:, 0]
    directs = 1 - np.exp(-0.3 * counts / counts.min(axis=1, keepdims=True, where=counts > 0, initial=np.inf))
    nodes = merge.keywords.nodes()
    similarity = model.world.taxonomy.similarity()[np.ix_(nodes, nodes)] * (1 - np.eye(80))
    expected = 1 - np.exp(-0.3 * (similarity * (similarity > 0.3)) @ directs)
    assert np.count_nonzero(expected[pool.queries, pool.docs]) > 100
    assert merge.scores(pool) == pytest.approx(expected[pool.queries, pool.docs], abs=1e-6)


def test_it_keeps_the_contract():
    check_merge("rank-value")
