import numpy as np
import polars as pl
import pytest

import metasearch_sim
from metasearch_agents.core.draws import Draws
from metasearch_agents.core.registry import REGISTRY
from metasearch_agents.users import sessions
from metasearch_agents.users.cohort import Cohort
from metasearch_agents.users.habits import STEADY
from metasearch_agents.users.sessions import MOST_TURNS, Searches
from metasearch_sim.broker.broker import Broker

WEB = {"users.everyone.habits": "web"}


def test_default_users_behave_as_real_logs_do():
    results = metasearch_sim.run("quickstart", {"replicates": 1, "steps": 10, "log.sample": "all"})
    steady = metasearch_sim.run("quickstart", {"replicates": 1, "steps": 10, "users.*": STEADY}).steps
    steps, steady = (each.filter(pl.col("arm") != "intent") for each in (results.steps, steady))  # as calibrated
    assert steady["click_through"].is_between(1, 1.5).all()
    assert steps["click_through"].mean() == pytest.approx(steady["click_through"].mean(), rel=0.05)
    assert 0.25 < steps["abandonment"].mean() < 0.4
    assert steps["searches_per_session"].is_between(1.1, 2).all()
    asked = results.searches.filter(arm="plain").unique(["step", "user", "turn"])
    assert len(asked) == steps.filter(arm="plain")["searches"].sum()
    assert asked["query"].is_unique().mean() > 0.25


def test_the_unsatisfied_go_on_at_their_rates_and_the_satisfied_stop(small):
    day = small(WEB | {"users.everyone": {"count": 20_000, "reword": 0.5, "again": [0.4, 0.8]}}, steps=1).day
    went_on = np.append(day.searches.turns[1:] > 1, False)
    assert not went_on[day.satisfied].any()
    assert went_on[day.clicks == 0].mean() == pytest.approx(0.2, abs=0.02)
    assert went_on[(day.clicks > 0) & ~day.satisfied].mean() == pytest.approx(0.4, abs=0.03)
    failing = np.prod(1 - day.gains * day.results.clicks, axis=1)[day.searches.turns == 1]
    assert day.satisfied[day.searches.turns == 1].mean() == pytest.approx(1 - failing.mean(), abs=0.015)


def test_a_session_is_logged_with_its_outcome_and_effort(small):
    model = small(WEB | {"users.everyone": {"reword": 1, "again": [1, 1], "activity_spread": 0}}, steps=1)
    day, latest = model.day, model.log.latest
    last = np.append(day.searches.turns[1:] == 1, True)
    assert (day.satisfied | (day.searches.turns == MOST_TURNS))[last].all()
    assert latest["searches_per_session"] == len(day.searches) / 200
    assert latest["satisfied"] == day.satisfied.sum() / 200
    assert latest["effort"] == pytest.approx((len(day.searches) + day.results.clicks.sum()) / day.satisfied.sum())
    assert latest["ndcg"] == pytest.approx(day.ndcg[day.searches.turns == 1].mean())
    assert latest["ndcg_fresh"] == pytest.approx(day.ndcg[(day.searches.turns == 1) & day.searches.fresh].mean())
    assert len(day.feedback.accounts) == len(day.searches)


def test_a_second_page_follows_the_first_and_a_rewording_gives_another(small):
    day = small(WEB | {"users.everyone": {"reword": 1, "next_page": 0.5}}, steps=1).day
    paged = np.flatnonzero(day.searches.pages)
    reworded = np.flatnonzero((day.searches.turns == 2) & (day.searches.pages == 0))
    assert min(len(paged), len(reworded)) > 10
    assert np.array_equal(day.pages.rows[paged], day.pages.rows[paged - 1])
    assert (day.pages.slots[paged] == np.arange(10, 20)).all()
    assert (day.pages.docs[reworded] != day.pages.docs[reworded - 1]).any(axis=1).all()


def test_arms_open_the_same_sessions_whatever_they_show(small):
    good, bad = (small(WEB | {"broker.merge": merge}, steps=4).day for merge in ("ideal", "random"))
    assert len(good.searches) < len(bad.searches)
    for own, other in zip(good.sessions.searches.columns(), bad.sessions.searches.columns(), strict=True):
        assert np.array_equal(own, other)


@pytest.mark.parametrize("merge", ["rank-secount", "propensity-weighted", "topsis"])
def test_nothing_is_ever_learned_of_a_fresh_wording(small, merge):
    tail = WEB | {"users.everyone.fresh": 1}
    learner, plain = (small(tail | {"broker.merge": each}, steps=5) for each in (merge, "rrf"))
    assert np.array_equal(learner.day.pages.docs, plain.day.pages.docs)
    assert len(learner.view.clicks) == 0
    assert set(learner.day.feedback.queries) == {learner.broker.context.once}
    assert learner.log.latest["engine_calls"] == 8 * len(learner.day.searches)


def test_going_back_repeats_the_need_and_seeks_the_result(small):
    reading = {"refind": 1, "clicks": {"kind": "pbm", "examination": [1] * 10, "pull": [-1]}}
    model = small({"users.everyone": reading, "broker.merge": "rrf", "engines.flaky.count": 0}, steps=1)
    before = model.day
    model.step()
    assert np.array_equal(before.searches.needs, model.day.searches.needs)
    again = (before.results.clicks & model.day.results.clicks).any(axis=1)
    assert again[before.satisfied].all()
    assert not again[~before.satisfied & (before.clicks > 0)].all()


def test_a_click_hook_meets_only_the_pages_that_were_seen(small, monkeypatch):
    met = []

    class Echo(metasearch_sim.UserAgent):
        def click(self, page):
            met.append(self.index)
            return super().click(page)

    monkeypatch.setitem(REGISTRY["behaviour"], "echo", Echo)
    hooked, plain = (small(WEB | more, steps=1) for more in ({"users.everyone.behaviour": "echo"}, {}))
    assert met == plain.day.searches.users.tolist()
    assert pl.DataFrame.equals(*(model.log.tables()["searches"].drop("propensity") for model in (hooked, plain)))


def test_going_turn_by_turn_cuts_only_the_pages_that_are_seen_and_changes_no_table(small, monkeypatch):
    settings, cut, pages = WEB | {"users.everyone.leave": 0.5, "broker.personalise.interest-tree": {}}, [], Broker.pages
    at_once = small(settings, steps=4)
    monkeypatch.setattr("metasearch_sim.model.day._WORTH_A_ROUND", 0)
    model = small(settings, steps=3)
    monkeypatch.setattr(
        Broker, "pages", lambda self, asked, ranking: cut.append(len(asked)) or pages(self, asked, ranking)
    )
    model.step()
    assert cut[0] == len(model.day.sessions.searches) > (model.day.searches.turns == 1).sum()
    assert cut[1:] == np.bincount(model.day.searches.turns)[2:].tolist() != []
    tables = model.log.tables()
    assert all(table.equals(tables[name]) for name, table in at_once.log.tables().items())


def planned(users, **habits):
    first = Searches.plain(np.arange(users), np.zeros(users, np.int32))
    return sessions.plan(first, np.arange(users), Cohort(**habits), Draws.root(0))


def test_a_plan_has_geometric_lengths_and_its_shares_of_fresh_wordings_and_second_pages():
    plan = planned(40_000, reword=0.75, again=(0.4, 0.8), fresh=0.3, next_page=0.2)
    assert np.bincount(plan.turns)[1:] / 40_000 == pytest.approx(0.6 ** np.arange(8), abs=0.01)
    assert plan.fresh[plan.turns == 1].mean() == pytest.approx(0.3, abs=0.01)
    assert [plan.pages[plan.turns == turn].mean() for turn in (1, 2)] == pytest.approx([0, 0.2], abs=0.01)
    assert len(np.unique(plan.keys(np.arange(40_000)))) == len(plan)


@pytest.mark.parametrize(
    ("habits", "forms", "pages"),
    [
        ({"next_page": 0, "fresh": 0}, [0, 1, 2, 0, 1, 2, 0, 1], [0] * 8),
        ({"next_page": 0, "fresh": 1}, [3, 4, 5, 3, 4, 5, 3, 4], [0] * 8),
        ({"next_page": 1, "fresh": 0}, [0, 0, 1, 2, 0, 1, 2, 0], [0, 1, 0, 0, 0, 0, 0, 0]),
        ({"reword": 0, "fresh": 1}, [3], [0]),
    ],
)
def test_rewordings_take_turns_and_nobody_goes_past_the_second_page(habits, forms, pages):
    plan = planned(2, **{"reword": 1, "again": (1, 1)} | habits)
    assert (plan.forms.tolist(), plan.pages.tolist()) == (2 * forms, 2 * pages)
    assert plan.fresh.all() == habits["fresh"]


def test_a_search_is_made_only_if_its_user_is_there_and_went_on_after_every_earlier_one():
    users, turns = np.array([0, 0, 0, 1, 1, 2, 2, 2]), np.int8([1, 2, 3, 1, 2, 1, 2, 3])
    plan = sessions.without(Searches(users, users, turns, 0 * turns, 0 * turns), np.array([False, True, False]))
    assert plan.turns.tolist() == [1, 2, 3, 0, 1, 2, 3]
    assert sessions.reached(plan, np.array([0, 1, 1, 1, 1, 0, 1], bool)).tolist() == [1, 0, 0, 0, 1, 1, 0]


def test_each_cohort_goes_back_at_its_own_rate_but_never_on_its_first_day(small):
    people = {"count": 3000, "habits": "textbook", "interests": "uniform"}
    model = small({"users": {"everyone": people, "loyal": people | {"refind": 0.4}}}, steps=1)
    before = model.day.searches.needs
    model.step()
    by_chance, loyal = (before == model.day.searches.needs).reshape(2, -1).mean(axis=1)
    assert loyal == pytest.approx(0.4 + 0.6 * by_chance, abs=0.03) and by_chance < 0.05
    never = small({"users": {"everyone": people, "loyal": people}}, steps=1)
    assert np.array_equal(before, never.day.searches.needs)


def test_a_find_is_sought_until_the_need_changes(small):
    users = small().population

    def session(need):
        return Searches.plain(np.array([4]), np.array([need]))

    sought = []
    for need, find in ((0, -1), (0, 17), (0, -1), (2, -1), (0, -1)):
        users.remember(session(need), np.array([find]))
        sought += users.sought(session(0)).tolist()
    assert sought == [-1, 17, 17, -1, -1]
