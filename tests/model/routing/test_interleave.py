from collections import Counter
from itertools import product

import numpy as np
import pytest

from metasearch_sim.model.routing.interleave import team_draft


def drafted(a, b, coins):
    lists = np.array([[a], [b]], np.int32)
    teams, ranks = team_draft(lists, np.array([coins]))
    return lists[teams[0], 0, ranks[0]].tolist(), teams[0].tolist()


def test_two_short_lists_give_four_pages_equally_often():
    pages = Counter(tuple(drafted([1, 2, -1], [3, 4, -1], c)[0]) for c in product([False, True], repeat=2))
    assert pages == {(1, 3, 2): 1, (1, 3, 4): 1, (3, 1, 2): 1, (3, 1, 4): 1}


def test_a_result_is_shown_once_and_a_spent_list_passes():
    assert drafted([1, 2, -1, -1, -1], [2, 1, 3, 4, -1], [True, False, False]) == ([2, 1, 3, 4, -1], [1, 0, 1, 1, 0])


@pytest.fixture
def interleaved(small):
    def build(b, steps=1, **changes):
        own = {"brokers": {"a": {"merge": "rrf"}, "b": b}, "routing.kind": "interleave", "users.everyone.habits": "web"}
        return small(own | changes, steps)

    return build


def test_a_second_page_carries_on_from_the_first(interleaved):
    day = interleaved({"merge": "random"}, **{"users.everyone.next_page": 1}).day
    seconds = np.flatnonzero(day.searches.pages)
    assert len(seconds) > 10
    for row in seconds:
        docs = day.pages.docs[row - 1 : row + 1]
        assert len(set(docs[docs >= 0])) == (docs >= 0).sum() > 10


def test_equal_lists_earn_no_credit(interleaved):
    table = interleaved({"merge": "rrf"}).log.tables()["brokers"]
    assert table["wins"].to_list() == [0, 0] and table["clicks"].min() > 0


def test_each_brokers_ndcg_is_that_of_its_own_page(interleaved, small):
    table = interleaved({"merge": "borda"}).log.tables()["brokers"]
    alone = [small({"broker.merge": merge, "users.everyone.habits": "web"}, 1) for merge in ("rrf", "borda")]
    assert table["ndcg"].to_list() == pytest.approx([model.log.latest["ndcg"] for model in alone])
