import numpy as np
import pytest

from metasearch_agents.core.draws import pick
from metasearch_agents.users.interests import draw_intents


def intents_of(model):
    return model.world.needs.intents[model.day.searches.needs]


def test_intents_follow_interests_and_sometimes_stray(small):
    cohort = {"count": 20_000, "activity": 0.5, "stray": 0.24, "interests": {"Curling": 3, "Film": 1}}
    model = small({"users.everyone": cohort}, steps=1)
    shares = np.bincount(intents_of(model)) / len(model.day.searches)
    found = [shares[model.world.taxonomy.find(name)] for name in ("Curling", "Film", "Space")]
    assert len(model.day.searches) == pytest.approx(10_000, abs=300)
    assert found == pytest.approx([0.76 * 0.75 + 0.01, 0.76 * 0.25 + 0.01, 0.24 / 24], abs=0.015)


@pytest.mark.parametrize("categories", [1, 16, 17, 101])
def test_an_intent_is_the_inverse_of_the_cumulative_interests(categories):
    rng = np.random.default_rng(categories)
    interests = rng.choice(np.float32([0, 0, 0.25, 2]), (300, categories))
    interests[:, -1], uniforms = 0.5, rng.random((300, 2))
    expected = [pick(own, uniform) for own, uniform in zip(interests, uniforms[:, 1], strict=True)]
    found = draw_intents(interests, np.arange(300), np.ones(categories, bool), np.zeros(300), uniforms)
    assert found.tolist() == expected


def test_popular_users_follow_the_demand_and_niche_users_its_inverse(small):
    users = {"everyone.count": 5000, "rare": {"count": 5000, "interests": "niche"}}
    world = {"world.branching": [2], "world.demand": {"c1": 0.8, "c2": 0.2}}
    interests = small({f"users.{key}": value for key, value in users.items()} | world).population.interests
    assert [interests[:5000, 1].mean(), interests[5000:, 1].mean()] == pytest.approx([0.8, 0.2], abs=0.02)


def test_drift_follows_its_formula(small):
    model = small({"users.everyone": {"drift": 0.2, "anchor": 0.1}})
    first = model.population.interests.copy()
    model.step()
    before = model.population.interests.copy()
    model.step()
    results = model.day.results
    assert 0 < results.clicks.any(axis=1).mean() < 1
    for user, (docs, dwell) in enumerate(zip(results.docs, results.dwell, strict=True)):
        read = np.bincount(model.world.documents.categories[docs], dwell, before.shape[1])
        consumed = read / read.sum() if read.any() else before[user]
        expected = 0.7 * before[user] + 0.2 * consumed + 0.1 * first[user]
        np.testing.assert_allclose(model.population.interests[user], expected, atol=1e-6)


def test_one_user_tires_of_a_topic_and_nobody_else_does(small):
    calm, bored = small(), small()
    tiring = bored.population.agents[0]
    for model in (calm, bored):
        model.population.agents[0].interests = {"Film": 0.9, "Space": 0.1}
    tiring.boredom, tiring.recovery = 1, 0
    film, films = calm.world.taxonomy.find("Film"), np.zeros(2)
    for _ in range(20):
        calm.step()
        bored.step()
        assert np.array_equal(intents_of(calm)[1:], intents_of(bored)[1:])
        films += [intents_of(model)[0] == film for model in (calm, bored)]
    assert films[1] < films[0] / 2


def test_an_added_cohort_changes_nobody_elses_searches(small):
    alone = small(steps=2)
    joined = small({"users.others.count": 50}, steps=2)
    assert np.array_equal(alone.day.searches.needs, joined.day.searches.needs[:200])


def test_niche_users_favour_only_categories_that_can_serve_them(small):
    supply = {"Film": 100, "NBA": 30, "Curling": 0.5, "Space": 0.3}
    model = small({"world.demand": supply, "users.everyone.interests": "niche"})
    shares = model.population.interests.mean(axis=0)[[model.world.taxonomy.find(name) for name in supply]]
    assert shares == pytest.approx([30 / 130, 100 / 130, 0, 0], abs=0.06)


@pytest.mark.parametrize("interests", ["popular", "niche", "uniform"])
def test_a_cohort_can_keep_to_a_branch(small, interests):
    model = small({"users.everyone": {"interests": interests, "branch": "Sport", "favourites": 2}})
    tree, shares = model.world.taxonomy, model.population.interests
    assert shares[:, tree.branch(tree.find("Sport"))].sum(axis=1) == pytest.approx(1)
    assert interests == "uniform" or (shares > 0).sum(axis=1).max() == 2


def test_a_bare_shift_redraws_each_cohort_by_its_own_rule(small):
    users = {"niche": {"count": 2000, "interests": "niche"}, "fans": {"count": 5, "interests": {"Film": 1}}}
    population = small({"users": users, "events.shift": {}}, steps=1).population
    _, niche, fans = population.members()
    assert not np.array_equal(population.interests[niche], population.initial[niche])
    assert population.interests[niche].mean(axis=0) == pytest.approx(population.initial[niche].mean(axis=0), abs=0.03)
    assert np.array_equal(population.interests[fans], population.initial[fans])
