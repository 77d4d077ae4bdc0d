import numpy as np
import pytest

from metasearch_agents.experts.cluster import item_values

FUZZY = np.array([[4, 2, 0], [2, 4, 0], [0, 0, 4]])
CLUSTERS = {"experts.crowd": {"kind": "cluster", "count": 2, "length": 10}}


def test_an_item_is_worth_its_best_property_times_the_commonest_term_for_it():
    # The commonest terms are 4, 2 and 0.
    assert item_values(np.array([5, 1, 3]), FUZZY, 5) == pytest.approx([1 * 1, max(1 * 0.5, 0.5 * 1), 0])


def test_a_tie_goes_to_the_higher_term_and_an_empty_cluster_likes_nothing():
    assert item_values(np.array([2, 0, 2]), FUZZY, 5) == pytest.approx([1, 0.5, 1])
    assert not item_values(np.zeros(3), FUZZY, 5).any()


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_two_clusters_find_two_publics(small, seed):
    users = {name: {"count": 100, "interests": {name: 1}, "stray": 0, "clicks": "perfect"} for name in ("NBA", "Food")}
    world = {"world.demand": "uniform", "world.ambiguous": 0}
    model = small(CLUSTERS | world | {"users.everyone.count": 0, "users": users}, seed=seed)
    assert [len(expert.wish_list()[0]) for expert in model.experts] == [0, 0]
    for _ in range(10):
        model.step()
    labels, categories = model.world.taxonomy.labels, model.world.documents.categories
    assert {labels[categories[expert.wish_list()[0][0]]] for expert in model.experts} == {"NBA", "Food"}


def test_the_lists_follow_from_the_feedback_alone(small):
    lived, told = (small({"experts.crowd": {"kind": "cluster", "length": 10}}) for _ in range(2))
    told.population.interests[:] = np.nan
    told.world.set_quality(slice(None), 0)
    for _ in range(5):
        lived.step()
        for expert in told.experts:
            expert.learn(lived.day.feedback)
    for one, other in zip(lived.experts, told.experts, strict=True):
        assert len(one.wish_list()[0]) > 0
        assert np.array_equal(one.wish_list(), other.wish_list())


def test_two_tables_cluster_apart_and_skip_withheld_documents(small):
    model = small(CLUSTERS | {"experts.more.kind": "cluster"}, steps=2)
    docs, _ = model.experts[3].wish_list()
    model.world.publish(docs[:1], False)
    assert model.experts[3].wish_list()[0].tolist() == docs[1:].tolist() != []


def test_more_clusters_than_kinds_of_search_leaves_some_empty(small):
    model = small({"world.branching": [1], "experts.crowd": {"kind": "cluster", "count": 3}}, steps=2)
    assert [len(expert.wish_list()[0]) for expert in model.experts] == [50, 0, 0]


def test_clusters_know_only_the_brokers_categories_as_they_are_today(small):
    model = small(CLUSTERS)
    model.broker.context.categories[:] = nba = model.world.taxonomy.find("NBA")
    model.step()
    assert np.flatnonzero(model.experts[0]._clusters.browsed.sum(axis=0)).tolist() == [nba]


def test_the_other_clusters_go_on_learning_without_the_first(small):
    whole, maimed = (small(CLUSTERS) for _ in range(2))
    maimed.experts[0].remove()
    for model in (whole, maimed):
        model.step()
    assert maimed.experts[1].wish_list()[0].tolist() == whole.experts[1].wish_list()[0].tolist() != []


def test_clusters_make_no_agents_for_the_users(small):
    assert "agents" not in vars(small(CLUSTERS, steps=1).population)
