import numpy as np
import pytest

import metasearch_sim
from metasearch_agents.users.habits import STEADY

SMALL = {"documents": 300, "queries": 60}


def build(events=None, **users):
    return metasearch_sim.build({"world": SMALL, "users": {"a": {"count": 8000, **users}}, "events": events or {}})


def intents(population, days):
    users, own = np.arange(len(population), dtype=np.int32), []
    for step in range(days):
        population.renew_topics(step, users)
        own.append(population.intents(step, users, population.interests))
    return np.transpose(own)


def loyalties(model, interests):
    """Return each user's loyalty: most categories are no favourite of theirs, and hold only the rest."""
    asked = model.world.askable
    demand = model.world.demand[asked] / model.world.demand[asked].sum()
    return 1 - (interests[:, asked] / demand).min(axis=1)


def test_loyalty_has_its_mean_and_spread_and_the_rest_follows_the_demand():
    model = build(loyalty=0.3, loyalty_spread=0.4)
    own = loyalties(model, model.population.interests)
    assert (own.mean(), own.var()) == pytest.approx((0.3, 0.4 * 0.3 * 0.7), abs=0.01)
    assert model.population.interests.sum(axis=1) == pytest.approx(1, abs=1e-5)


def test_the_rest_stays_within_the_branch():
    model = build(count=50, branch="Sport")
    assert not model.population.interests[:, ~model.world.taxonomy.branch(model.world.taxonomy.find("Sport"))].any()


def test_a_shift_gives_new_favourites_and_keeps_each_users_loyalty():
    model = build({"turn": {"kind": "shift"}}, count=200)
    before, after = model.population.interests, model.events[0].target
    assert abs(before - after).sum(axis=1).mean() > 0.2
    assert loyalties(model, after) == pytest.approx(loyalties(model, before), abs=1e-4)


def test_a_passing_topic_makes_runs_that_fade_and_leaves_the_shares_alone():
    shares = {"Sport/Basketball/NBA": 0.7, "Culture/Film": 0.3}
    model = build(interests=shares, passing=0.6, passing_half_life=2, stray=0)
    own = intents(model.population, 6) == model.world.taxonomy.find("Culture/Film")
    assert own.mean(axis=0) == pytest.approx(0.3, abs=0.02)
    for lag in (1, 2, 4):
        correlation = np.corrcoef(own[:, lag:].ravel(), own[:, :-lag].ravel())[0, 1]
        assert correlation == pytest.approx(0.6**2 * 2 ** (-lag / 2), abs=0.025)


def test_a_passing_topic_follows_a_change_of_interests_at_once():
    model = build(count=50, passing=1, passing_half_life=1000, stray=0)
    intents(model.population, 1)
    for user in model.population.agents:
        user.interests = {"Culture/Film": 1}
    assert (intents(model.population, 1) == model.world.taxonomy.find("Culture/Film")).all()


@pytest.mark.parametrize("activity", [0.1, 1])
def test_activity_is_the_median_users(activity):
    population = build(activity=activity, activity_spread=0.8).population
    assert np.quantile(population.activity, [0.1587, 0.5]) == pytest.approx(activity * np.exp([-0.8, 0]), rel=0.05)
    assert population.activity.max() <= 1
    assert population.activity.mean() == pytest.approx(population.cohorts["a"].mean_activity, rel=0.03)


def test_tables_textbooks_and_files_without_the_keys_are_steady(tmp_path):
    (old := tmp_path / "habits.toml").write_text("format = 1\nsnippet = 1.0\n")
    table, arrivals = {"interests": {"Sport": 1}}, {"kind": "add-users", "count": 1}
    cohorts = [
        build(count=1, **each).population.cohorts["a"] for each in (table, {"habits": "textbook"}, {"habits": old})
    ]
    cohorts.append(build({"new": arrivals | table}, count=1).population.cohorts["new"])
    assert [each.model_dump(include=set(STEADY)) for each in cohorts] == [STEADY] * 4
    assert build(count=1).population.cohorts["a"].loyalty < 1
