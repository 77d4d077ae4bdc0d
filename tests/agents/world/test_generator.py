import numpy as np
import pytest

from metasearch_agents.core.draws import Draws
from metasearch_agents.world.generator import Blueprint, generate


def world_of(**keys):
    return generate(Blueprint(**{"documents": 4000, "queries": 400} | keys), Draws.root(3))


def test_the_news_world_has_readable_ambiguous_and_navigational_queries():
    world = world_of(ambiguous=0.5)
    texts, meanings = world.queries.texts, np.bincount(world.needs.queries)
    assert len(set(texts)) == 400
    assert ((meanings > 1).sum(), world.queries.navigational.sum()) == (200, 40)
    intents = world.needs.intents[world.needs.queries == texts.index("Yao Ming")]
    assert {world.taxonomy.labels[intent] for intent in intents} == {"NBA", "CBA", "Olympics"}
    for query in np.flatnonzero(world.queries.navigational):
        *others, best = np.sort(world.relevance.values[world.relevance.queries == query])
        assert best == 1 and max(others) <= 0.1


def test_supply_can_be_set_apart_from_demand():
    world = world_of(demand={"Curling": 9, "Film": 1}, supply={"Curling": 1, "Film": 9})
    curling = world.taxonomy.find("Curling")
    assert world.demand[curling] == pytest.approx(0.9)
    assert (world.documents.categories == curling).mean() == pytest.approx(0.1, abs=0.02)


def test_queries_are_drawn_by_zipf_popularity_within_an_intent():
    world = world_of(branching=[1], queries=4)
    needs = world.draw_needs(np.ones(2500, np.int32), (np.arange(2500) + 0.5) / 2500)
    assert np.bincount(world.needs.queries[needs]).tolist() == [1200, 600, 400, 300]


def test_gain_and_ndcg_follow_their_definitions():
    world = world_of(documents=300, queries=30, focus=2)
    world.publish(np.arange(0, 300, 7), False)
    relevance = np.zeros((30, 300))
    relevance[world.relevance.queries, world.relevance.docs] = world.relevance.values
    closeness = world.taxonomy.similarity()[world.needs.intents][:, world.documents.categories] ** 2
    expected = relevance[world.needs.queries] * closeness * world.documents.quality * (np.arange(300) % 7 > 0)
    needs = np.arange(len(world.needs))
    gains = world.gains(needs, np.tile(np.arange(-1, 300), (len(needs), 1)))
    assert not gains[:, 0].any()
    np.testing.assert_allclose(gains[:, 1:], expected, atol=1e-6)

    discounts = 1 / np.log2(np.arange(2, 12))
    ideal = -np.sort(-expected)[:, :10] @ discounts
    np.testing.assert_allclose(world.ndcg(needs, gains[:, 1:16]), expected[:, :10] @ discounts / ideal, atol=1e-6)
