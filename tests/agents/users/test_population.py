import numpy as np
import pytest

from metasearch_agents.core.draws import Draws, pick
from metasearch_agents.users.cohort import Cohort
from metasearch_agents.users.interests import DrawnInterests, draw_intents
from metasearch_sim import InputError

NAMES = ("Film", "Space", "NBA")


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


@pytest.mark.parametrize("loyalty", [1, 0.4])
def test_drawn_interests_give_the_intents_of_their_array_though_favourites_repeat(small, loyalty):
    cohorts = {
        f"users.{name}": {"count": 300, "favourites": n, "loyalty": loyalty} for name, n in (("a", 20), ("b", 2))
    }
    users = small(cohorts | {"users.everyone.loyalty": loyalty}).population
    everyone = np.arange(len(users), dtype=np.int32)
    assert users.current.only_favourites == (loyalty == 1)
    assert np.array_equal(users.intents(1, everyone, users.current), users.intents(1, everyone, users.interests))
    assert users.interests.sum(axis=1) == pytest.approx(1, abs=1e-5)


def test_popular_users_follow_the_demand_and_niche_users_its_inverse(small):
    users = {"everyone.count": 5000, "rare": {"count": 5000, "interests": "niche", "loyalty": 1}}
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


def test_two_favourites_split_an_interest_uniformly(small):
    people = {"count": 10_000, "favourites": 2}
    interests = small({"users.everyone": people, "world.demand": "uniform"}).population.interests
    larger = interests.max(axis=1)[(interests > 0).sum(axis=1) == 2]
    assert np.quantile(larger, [0.1, 0.5, 0.9]) == pytest.approx([0.55, 0.75, 0.95], abs=0.01)
    assert len(larger) / 10_000 == pytest.approx(23 / 24, abs=0.01)


@pytest.mark.parametrize(("sizes", "favoured"), [((19, 20), [0, 1]), ((20, 21), [1, 1]), ((19, 5), [1, 1])])
def test_a_niche_needs_twenty_documents_unless_no_category_has_them(small, sizes, favoured):
    world = small({"world.branching": [2], "world.documents": sum(sizes)}).world
    world.set_categories(slice(None), np.repeat([1, 2], sizes))
    cohort, users = Cohort(interests="niche", loyalty=1), np.arange(100)
    interests = DrawnInterests([cohort], np.zeros(100, np.int32), world, users, Draws.root(0))[:]
    assert interests.any(axis=0)[1:].tolist() == favoured


def test_steps_make_no_array_of_interests_but_follow_one_that_is_written_to(small):
    model = small({"users.everyone.stray": 0, "users.everyone.refind": 0}, steps=2)
    users, film = model.population, model.world.taxonomy.find("Film")
    assert "interests" not in vars(users)
    first = users.interests.copy()
    users.interests[:] = np.arange(first.shape[1]) == film
    model.step()
    assert (intents_of(model) == film).all() and np.array_equal(users.initial[:], first)


def test_a_recommended_document_is_worth_interest_times_quality(small):
    model = small({"users.everyone.interests": {"Film": 3, "Space": 1}})
    world = model.world
    film, space, other = (np.flatnonzero(world.documents.categories == world.taxonomy.find(name)) for name in NAMES)
    world.publish(film[1:2], False)
    docs = np.array([[film[0], space[0], other[0], film[1], -1]])
    expected = world.documents.quality[docs] * [0.75, 0.25, 0, 0, 0]
    assert model.population.recommended_gains(np.array([0]), docs) == pytest.approx(expected)


def test_users_count_their_searches_and_keep_the_worth_of_their_first_page(small):
    model, counts = small({"users.everyone": {"habits": "web", "activity_spread": 0}}), np.zeros(200, int)
    for _ in range(2):
        model.step()
        counts += np.bincount(model.day.searches.users)
    assert [user.searches for user in model.population.agents] == counts.tolist()
    assert [user.ndcg for user in model.population.agents] == model.day.sessions.ndcg.tolist()


def test_interests_changed_in_place_are_clipped_and_scaled(small):
    users = small({"world.branching": [2]}).population
    users.interests[:4] = [[0, 3, 1], [0, -1, 0.5], [0, 0, 0], [0, 0.5005, 0.5005]]
    users.normalise_interests()
    assert users.interests[:4].tolist() == [[0, 0.75, 0.25], [0, 0, 1], [0, 0, 0], [0, 0.5, 0.5]]


def test_a_cohort_has_the_defaults_that_the_manual_gives():
    expected = {"count": 1000, "activity": 1, "favourites": 4, "stray": 0.05, "recovery": 0.1, "comeback": 0.03}
    expected |= dict.fromkeys(("drift", "anchor", "boredom", "leave", "churn"), 0)
    assert Cohort().model_dump(include=set(expected)) == expected


def test_drift_and_anchor_may_add_up_to_one_and_no_more(small):
    small({"users.everyone": {"drift": 0.7, "anchor": 0.3}})
    with pytest.raises(InputError, match="add up to more than 1"):
        small({"users.everyone": {"drift": 0.7, "anchor": 0.31}})
