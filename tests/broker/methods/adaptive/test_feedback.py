"""What `adaptive` keeps of a day's pages, and how much it lets each account count."""

from dataclasses import replace

import numpy as np
from pytest import approx
from support.one_query import adaptive, pool_of, views

from metasearch_agents.core.draws import Draws
from metasearch_agents.messages.pages import Signals
from metasearch_agents.users.clicks import EXAMINATION
from metasearch_sim.broker.methods.adaptive.ledger import AGAINST, CLICKS, DWELLS, FOR, LOG_DWELL, VIEWS
from metasearch_sim.broker.methods.adaptive.model import Model, Prior
from metasearch_sim.broker.methods.adaptive.views import Examination, Trust, Views

TEN = pool_of(range(10))


def kept(merge, pool):
    return merge.ledger.evidence(merge.ledger.read(pool).slots)


def test_evidence_is_counted_by_place_with_each_views_weight_and_its_cells_factor():
    feedback = views(TEN, 1, [0, 1], [np.isin(np.arange(10), [1, 2]), np.arange(10) == 2])
    feedback.results.dwell[0, 2], feedback.results.minus[1, 2] = 20, True
    feedback.results.downloads[0, 2] = feedback.results.plus[0, 2] = True
    shown, rows = Views(feedback).evidence(np.array([1, 0.5]), np.tile([1.0, 3, 2], 10))
    assert shown.tolist() == list(range(10))
    assert rows[:, VIEWS] == approx(np.diag([1.5, 1.5, 3 + 0.5, 3 * 1.5, *[2 * 1.5] * 6]))
    assert rows[:, CLICKS] == approx(np.diag([0, 1, 1.5, *[0] * 7]))
    assert rows[2, [DWELLS, LOG_DWELL, FOR, AGAINST]] == approx([1, np.log(20), 2, 0.5])


def test_factors_find_that_people_look_three_times_as_often_just_below_a_click():
    """The second place is seen equally often in both states, so its factors average 1. The third state has no views."""
    model, examination, cells = Model(Prior.of(1, 1).mean), Examination(2), np.array([0, 0, 0, 1e6, 1e6, 0])
    examination.learn(model, np.array([[0, 0, 0, 1e5, 3e5, 0], cells, cells]))
    assert examination.factors[3:] == approx([0.5, 1.5, 1], rel=1e-3)


def test_evidence_fades_by_half_in_a_half_life():
    merge = adaptive(8, half_life=3, tolerance=100)
    merge.learn(views(TEN, 1, range(8), False))
    first = kept(merge, TEN)[0, 0]
    merge.learn(views(TEN, 7, range(1), False))
    assert kept(merge, TEN)[0, 0] == approx(first / 4 + merge.examination.factors[0])
    assert merge.ledger.searches == approx([8 / 4 + 1])


def test_suspicion_is_the_log_likelihood_ratio_of_the_likelier_rival():
    clicks = np.zeros((5, 10), bool)
    clicks[0, 6:] = True
    trust, feedback = Trust(5), views(TEN, 1, range(5), clicks)
    trust.learn(feedback, Views(feedback), np.full(4, 0.05))
    suspicion = 4 * np.log((0.05 + 0.3 * 0.95) / 0.05) + 6 * np.log(0.7)
    assert trust.weights(suspicion)[0] == approx(0.5)
    assert trust.weights(4) == approx(1 / (1 + np.exp(3 * (np.array([suspicion, 0, 0, 0, 0]) - 4))))


def test_one_busy_account_counts_as_three():
    merge = adaptive(101, tolerance=100)
    merge.learn(views(TEN, 1, np.r_[0:100, [100] * 1000], False))
    assert merge.ledger.searches == approx([103])


def test_honest_accounts_that_page_keep_their_trust_and_teach_it():
    merge, pool = adaptive(200), pool_of(range(20))
    attraction, before = np.where(np.arange(20) == 13, 0.9, 0.1), merge.scores(pool)
    accounts, offsets = np.r_[0:200, 0:100], np.repeat([0, 10], [200, 100])
    for step in range(1, 11):
        chances = attraction[offsets[:, None] + np.arange(10)] * EXAMINATION
        merge.learn(views(pool, step, accounts, Draws(step).uniform(300, 10) < chances, offsets))
    trust = merge.trust.weights(merge.params.tolerance)
    assert trust[:100].mean() == approx(trust[100:].mean(), abs=0.02)
    assert 13 not in pool.top(before, 10)
    assert 13 in pool.top(merge.scores(pool), 5)


def test_results_outside_the_pool_and_a_new_page_length_do_no_harm():
    merge, feedback = adaptive(100, tolerance=100), views(TEN, 1, range(100), np.arange(10) == 3)
    feedback.results.docs[:, :2] = 99, -1
    merge.learn(feedback)
    shorter = Signals(*(np.ascontiguousarray(column[:, :5]) for column in feedback.results.columns()))
    merge.learn(replace(feedback, step=1, results=shorter))
    assert kept(merge, TEN)[:, CLICKS].sum(axis=1) == approx(200 * (np.arange(10) == 3))
    assert not kept(merge, TEN)[:2].any()


def test_agreement_is_the_share_of_the_other_viewers_who_clicked():
    clicks = np.zeros((5, 10), bool)
    clicks[:3, 0] = clicks[0, 9] = True
    assert Views(views(TEN, 1, range(5), clicks)).agreement(np.ones(5)) == approx([2 / 5, 0, 2 / 5, 2 / 5])
