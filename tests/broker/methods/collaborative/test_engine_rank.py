from math import log10

import numpy as np
import pytest

import metasearch_sim
from metasearch_agents.messages.lists import Lists
from metasearch_agents.messages.pool import Pool
from metasearch_sim.broker.methods.collaborative.engine_rank import engine_ranks

CATEGORIES = ["sport/nba"] * 4 + ["sport/cba"] * 4 + ["science"] * 4
LISTS = {
    "nba draft": [[0], [1], [2]],
    "black holes": [[8], [9], [10]],
    "nba finals": [[0], [1], [3]],
    "sharks": [[4], [5], [6]],
    "unheard of": [[0], [1], [2]],
}


def selecting(bench, **keys):
    select = {"kind": "engine-rank", "engines": 1, "explore": 0, "refresh": 1} | keys
    broker = bench(LISTS, CATEGORIES, select=select)
    broker.day({"nba draft": [1], "black holes": [10, 10, 10]})
    return broker


def test_an_engines_rank_is_its_share_of_urlset_times_the_rank_that_it_holds():
    pool = Pool(Lists.of("abc", np.array([[[0, 1, 2]], [[0, 1, 3]], [[0, 4, -1]]])))
    clicks = np.array([9.0, 4, 2, 1, 0])[pool.docs]
    one, two, three = 4 * log10(3 / 2) / 2, 2 * log10(3), 1 * log10(3)
    assert engine_ranks(pool, clicks, 3, "clicks")[0] == pytest.approx([3 / 3 * (one + two), 2 / 3 * one, 0])
    assert engine_ranks(pool, clicks, 9, "clicks")[0] == pytest.approx([3 / 4 * (one + two), 3 / 4 * (one + three), 0])
    clicks[pool.docs == 2] = 20
    assert engine_ranks(pool, clicks, 2, "engines")[0] == pytest.approx([one, one, 0])


def test_everyone_is_asked_until_there_is_a_score(bench):
    broker = bench(LISTS, CATEGORIES, select={"kind": "engine-rank", "engines": 1})
    broker.day({"nba draft": []})
    assert broker.chosen("nba draft") == [0, 1, 2]


def test_a_known_keyword_goes_to_its_own_top_engines(bench):
    broker = selecting(bench)
    assert (broker.chosen("nba draft"), broker.chosen("black holes")) == ([1], [2])
    assert broker.broker.selector.engine_scores() == pytest.approx([0, 1 / 4, 3 / 4])


def test_an_unknown_keyword_goes_by_its_words_or_else_to_the_best_of_all(bench):
    broker = selecting(bench)
    assert (broker.chosen("nba finals"), broker.chosen("unheard of")) == ([1], [2])


def test_a_class_with_no_score_takes_the_nearest_that_has_one(bench):
    broker = selecting(bench)
    broker.day({"sharks": []}, silent=[0, 1])
    assert broker.chosen("sharks") == [1]


def test_a_class_scores_the_sum_of_its_keywords(bench):
    broker = selecting(bench)
    broker.day({"unheard of": [0, 0]})
    assert (broker.chosen("nba draft"), broker.chosen("nba finals")) == ([1], [0])


def test_n_and_secount_come_from_the_last_day_on_which_everyone_was_asked(bench):
    broker = selecting(bench)
    broker.day({"nba draft": [1] * 5}, silent=[0, 2])  # among the one engine asked, log(n/SECount) would be 0
    assert broker.broker.selector.engine_scores() == pytest.approx([0, 6 / 9, 3 / 9])


def test_scores_change_only_at_a_refresh(bench):
    broker, chosen = selecting(bench, refresh=4), []
    for _ in range(3):
        broker.day({"nba draft": [0, 0]})
        chosen += broker.chosen("nba draft")
    assert chosen == [1, 1, 0]


def test_exploration_asks_everyone_on_its_share_of_days(bench):
    selector = selecting(bench, explore=0.2).broker.selector
    asked = np.array([selector.choose(step, np.arange(5)).sum(axis=0) for step in range(400)])
    assert set(asked.ravel()) == {1, 3}
    assert (asked == 3).mean() == pytest.approx(0.2, abs=0.03)


def test_an_engine_that_cannot_be_asked_gives_way(bench):
    broker = selecting(bench)
    broker.context.available[1] = False
    assert broker.chosen("nba draft") == [1, 2]


def test_the_random_control_asks_each_engine_equally_often_whatever_their_order():
    engines = {name: {} for name in "abcde"}
    masks = []
    for tables in (engines, dict(reversed(engines.items()))):
        model = metasearch_sim.build({"engines": tables, "broker": {"select": {"kind": "random", "engines": 2}}})
        masks.append(np.hstack([model.broker.selector.choose(step, np.arange(80)) for step in range(30)]))
        model.close()
    assert (masks[0].sum(axis=0) == 2).all()
    assert masks[0].mean(axis=1) == pytest.approx([0.4] * 5, abs=0.04)
    assert (masks[0] == masks[1][::-1]).all()


def test_the_depth_may_change_during_a_run(small):
    events = {
        name: {"kind": "set", "start": start, "broker": {"depth": depth}}
        for name, start, depth in [("deeper", 2, 30), ("shallower", 4, 5)]
    }
    select = {"kind": "engine-rank", "explore": 0.5, "refresh": 1}
    model = small({"broker.select": select, "events": events}, steps=5)
    assert model.broker.selector.engine_scores().sum() == pytest.approx(1)


def test_the_merge_too_takes_n_and_secount_from_that_day(bench):
    broker = bench({"q": [[0, 1], [0, 1], [2, 1], [3]]}, select="engine-rank", merge={"b": 1})
    broker.day({"q": [0, 1]})
    ratio = (log10(4 / 3) / 3) / (log10(4 / 2) / 2)
    assert broker.merged("q", silent=[2, 3]) == pytest.approx({0: 1, 1: ratio}, abs=1e-8)
    broker.docs[1:3, 0, :2] = [[0, 2], [0, 2]]  # asked again, everyone counts as they answer now
    assert broker.merged("q")[0] == pytest.approx((log10(4 / 3) / 3) / log10(4))
