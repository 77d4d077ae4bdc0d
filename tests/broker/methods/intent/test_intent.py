import numpy as np
import pytest

from metasearch_agents.core.taxonomy import Taxonomy
from metasearch_sim.broker.methods.intent.beliefs import Beliefs
from metasearch_sim.broker.methods.intent.histories import Histories, Inferred
from metasearch_sim.broker.methods.intent.reactions import ReactionModel, SessionPages

INTENT = {"broker.personalise.intent": {}}
TREE = Taxonomy.from_paths(["a/x", "a/y", "b/z"])
X, Y, Z = map(TREE.find, ("a/x", "a/y", "b/z"))


def session(categories, chances, account=0):
    chances = np.float32([chances])
    return Inferred(np.int32([account]), np.uint16([categories]), chances, chances)


def counts(histories, account=0):
    own = slice(histories.starts[account], histories.starts[account] + histories.sizes[account])
    return dict(zip(histories.categories[own].tolist(), histories.amounts[own, 0].tolist(), strict=True))


def test_a_sure_session_settles_what_earlier_doubtful_ones_were_about():
    histories, everyone = Histories.blank(1), np.float32([0, 0, 0, 0.05, 0.05, 0.9])
    for _ in range(6):
        histories = histories.added(session([X, Y], [0.5, 0.5]), everyone)
    assert counts(histories) == pytest.approx({X: 3, Y: 3})
    for _ in range(3):
        histories = histories.added(session([X, Y], [1, 0]), everyone)
    assert sum(counts(histories).values()) == pytest.approx(9)
    assert counts(histories)[Y] < 1  # it would stay 3 if nothing were thought about again


def test_histories_hold_only_what_was_visited_and_survive_growing():
    histories, everyone = Histories.blank(1000), np.full(5000, 1 / 5000, np.float32)
    for category in range(1, 41):
        for account in (3, 7):
            histories = histories.added(session([account * category], [1], account), everyone)
    assert counts(histories, 3) == dict.fromkeys(range(3, 121, 3), 1)
    assert counts(histories, 7) == dict.fromkeys(range(7, 281, 7), 1)
    assert len(histories.categories) < 10 * 80


def believing(sequences):
    beliefs, users = Beliefs(TREE, TREE.leaves, len(sequences)), np.arange(len(sequences), dtype=np.int32)
    for today in np.uint16(sequences).T:
        sure, meanings = np.ones((len(users), 1), np.float32), today[:, None].copy()
        kept = beliefs.begin_day(today, sure)
        beliefs.learn(Inferred(users, meanings, sure, sure), beliefs.judge(users, meanings, sure)[1], kept)
    return beliefs


def test_it_learns_whether_topics_pass_and_keeps_them_out_of_lasting_interests():
    draws = np.random.default_rng(0).choice([X, Y, Z], (300, 32))
    independent, in_runs = believing(draws), believing(draws[:, :8].repeat(4, axis=1))
    assert independent.weights[3] < 0.1 < 0.5 < in_runs.weights[3]
    users, last = np.arange(300), draws[:, 7]
    assert (
        in_runs.shares(users, passing=True)[users, last].mean() > 0.7 > 0.5 > in_runs.shares(users)[users, last].mean()
    )


def test_a_loyal_user_is_not_taken_for_one_of_the_crowd():
    crowd = np.random.default_rng(0).choice([X, Y, Z], (200, 30))
    shares = believing([[X] * 30, *crowd]).shares(np.arange(201))
    assert shares.sum(axis=1) == pytest.approx(1, abs=1e-5)
    assert shares[0, X] > 0.75  # the crowd's strength of 64 would give (64/3 + 30)/94 = .55
    assert shares[1:, X].std() < np.mean(crowd == X, axis=1).std() / 2


def test_a_search_weighs_meanings_by_the_beliefs_that_are_reported():
    beliefs, users = believing(np.random.default_rng(1).choice([X, X, Y, Z], (20, 9))), np.arange(20)
    meanings, chances = np.uint16([[X, Z]] * 20), np.float32([[0.25, 0.75]] * 20)
    expected = chances * (beliefs.shares(users, passing=True) / beliefs.everyone)[:, [X, Z]]
    expected /= expected.sum(axis=1, keepdims=True)
    assert beliefs.judge(users, meanings, chances)[0] == pytest.approx(expected, abs=1e-4)


def test_attractiveness_is_told_from_position():
    random, size = np.random.default_rng(0), 20_000
    docs = (random.random((size, 2)) < [0.1, 0.9]).astype(np.int32)  # the wanted category is mostly shown second
    clicks = random.random((size, 2)) < np.array([0.9, 0.3]) * np.array([0.2, 0.6])[docs]
    pages, zeros = np.arange(size), np.zeros(size, np.int32)
    shown = docs, clicks, np.zeros((size, 2), np.float32), zeros, np.int32([Z, X])
    reactions, sure = ReactionModel(TREE), np.ones((size, 1), np.float32)
    reactions.learn(SessionPages(pages, pages + 1, np.uint16([[X]] * size), *shown), sure, sure, 0)
    assert reactions.attractiveness[-1] / reactions.attractiveness[0] == pytest.approx(0.6 / 0.2, rel=0.1)


def test_it_changes_nothing_before_it_has_learned_or_at_an_alpha_of_0(small):
    assert (small(INTENT, 1).day.pages.docs == small({}, 1).day.pages.docs).all()
    assert (small({"broker.personalise.intent.alpha": 0}, 4).day.pages.docs == small({}, 4).day.pages.docs).all()


def test_it_beats_its_control_which_shows_everyone_the_same_page(small):
    plain, control, personal = (small(each, 12) for each in ({}, {"broker.personalise.everyones-intent": {}}, INTENT))
    assert plain.day.ndcg.mean() < control.day.ndcg.mean() < personal.day.ndcg.mean() - 0.02
    pages = control.day.pages
    assert len(np.unique(np.c_[pages.rows, pages.docs], axis=0)) == len(np.unique(pages.rows))


def test_it_leaves_pages_alone_where_categories_do_not_matter(small):
    flat = {"world.branching": [1, 4, 5], "world.focus": 0.01, "world.tastes": 4, "world.taste_strength": 1}
    assert small(INTENT | flat, 5).broker.profiler.reactions.gains.min() > 0.9
    assert small(INTENT, 5).broker.profiler.reactions.gains.min() < 0.3


def test_it_does_not_read_the_interest_trees(small):
    models = [small(INTENT, 3) for _ in range(2)]
    models[0].broker.context.trees.stored[:] = np.nan
    for model in models:
        model.step()
    assert (models[0].day.pages.docs == models[1].day.pages.docs).all()
    assert models[0].log.latest["profile_error"] == models[1].log.latest["profile_error"]


@pytest.mark.parametrize(
    "changes",
    [{"users.everyone.activity": 0}, {"world.branching": [1]}, {"engines.*.failure_rate": 1}, {"broker.page": 1}],
)
def test_odd_worlds_leave_its_beliefs_whole(small, changes):
    shares = small(INTENT | changes, 3).view.learned_shares(np.arange(200))
    assert shares.sum(axis=1) == pytest.approx(1, abs=1e-4)
