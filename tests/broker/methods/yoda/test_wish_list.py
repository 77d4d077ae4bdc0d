"""Fuzzy profiles, the index of wish-lists, and the personaliser that uses them."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from metasearch_agents.core.errors import InputError
from metasearch_agents.messages.lists import NO_DOC
from metasearch_agents.messages.wishes import WishLists
from metasearch_sim.broker.methods.yoda.wish_index import WishIndex, confidences, cuts

WISHES = WishLists.of({"a": ([1, 2, 7], [0.5, 1, 0.25]), "b": ([1, 8], [0.75, 0.125]), "absent": ([], [])})


def test_the_printed_cuts():
    assert cuts(8)[[6, 5]].tolist() == [0.875, 0.75]


def test_none_is_zero_and_full_is_one_at_any_cut():
    for t in range(8):
        none, middle, full = confidences(np.array([[0, 3, 7, t]]), 8)[0]
        assert (none, full) == (0, 1)
        assert middle == pytest.approx((3 + 1 - (t + 1) / 8) / 7)


def test_fifty_experts_make_51_genes_and_no_two_chromosomes_are_one_profile(small):
    model = small({"experts.e.count": 50, "broker.personalise.yoda.terms": 8})
    assert model.broker.personalisers["yoda"].profiles(np.arange(2)).shape == (2, 51)
    chromosomes = np.indices((8, 8, 8)).reshape(3, -1).T
    profiles = np.c_[confidences(chromosomes, 8), cuts(8)[chromosomes[:, -1]]]
    assert len(np.unique(profiles, axis=0)) == 8**3


@given(st.integers(0, 10**6), st.integers(1, 9), st.integers(1, 40))
def test_the_index_agrees_with_a_dense_matrix(seed, experts, size):
    rng = np.random.default_rng(seed)
    dense = rng.random((experts, 30), np.float32) * (rng.random((experts, 30)) < rng.random())
    index = WishIndex(WishLists.of({str(e): (own.nonzero()[0], own[own > 0]) for e, own in enumerate(dense)}), 30, 8)
    profiles = rng.integers(8, size=(6, experts + 1), dtype=np.uint8)
    offers = confidences(profiles, 8)[:, :, None] * dense
    q, everything = offers.max(axis=1), np.arange(30, dtype=np.int32)
    blended = index.blend(profiles, everything[None], np.zeros(6, np.int32), np.ones((6, 30), np.float32), 0.25)
    assert blended == pytest.approx(0.75 + 0.25 * q)

    b = rng.random((6, 30), np.float32) * (rng.random((6, 30)) < 0.5)
    fitness = index.fitness(profiles[:, None], size, index.listed(np.tile(everything, (6, 1))), b, 3)
    for user, (docs, values, by) in enumerate(zip(*index.top(profiles, size), strict=True)):
        top = np.argsort(-q[user])[: min(size, np.count_nonzero(q[user]))]
        assert docs.tolist() == [*top, *[NO_DOC] * (size - len(top))]
        assert values[: len(top)].tolist() == q[user, top].tolist()
        assert by[: len(top)].tolist() == offers[user].argmax(axis=0)[top].tolist()
        cos = q[user, top] @ b[user, top] / (np.linalg.norm(q[user, top]) * np.linalg.norm(b[user]) or 1)
        assert fitness[user, 0] == pytest.approx(cos + 3 * b[user, top].sum() / max(len(top), 1), rel=1e-5)


def test_equal_values_take_turns_between_the_experts():
    index = WishIndex(WishLists.of({"a": ([9, 3], [1, 1]), "b": ([5, 1], [1, 1])}), 10, 8)
    assert index.top(np.uint8([[7, 7, 7]]), 4)[0].tolist() == [[9, 5, 3, 1]]


@pytest.mark.parametrize("wishes", [([1], [1.5]), ([1], [np.nan]), ([10], [1])])
def test_a_bad_wish_list_names_its_expert(wishes):
    with pytest.raises(InputError, match="'odd'"):
        WishIndex(WishLists.of({"fine": ([1], [1]), "odd": wishes}), 10, 8)


def wishing(bench, wishes=WISHES, **keys):
    broker = bench({"q": [[0, 1, 2]]}, merge="rrf", personalise={"wish-list": keys})
    broker.context.wishes = wishes
    return broker


def test_results_are_lifted_by_confidence_times_value(bench):
    scores, _ = wishing(bench, beta=0.5, confidence=3 / 7).personalised("q")
    assert scores == pytest.approx({doc: 0.5 * 61 / (61 + doc) + 0.5 * 3 / 7 * v for doc, v in enumerate([0, 0.75, 1])})


def test_the_block_shows_every_item_of_the_wish_list_equally_often(bench):
    broker, shown = wishing(bench, size=3, recommended=2), Counter()
    for broker.step in range(300):
        block = broker.personalised("q")[1]
        assert len(set(block)) == 2
        shown.update(block)
    assert shown == pytest.approx({2: 200, 1: 200, 7: 200}, abs=30)


def test_a_short_wish_list_is_not_repeated(bench):
    assert sorted(wishing(bench, recommended=6).personalised("q")[1]) == [NO_DOC, NO_DOC, 1, 2, 7, 8]
    assert wishing(bench, confidence=0).personalised("q")[1] == [NO_DOC] * 3
    assert wishing(bench, WishLists.of({"later": ([], [])})).personalised("q")[1] == [NO_DOC] * 3


def test_without_experts_nothing_changes(bench):
    scores, block = wishing(bench, WishLists.of({})).personalised("q")
    assert (scores, block) == (pytest.approx({0: 1, 1: 61 / 62, 2: 61 / 63}), [])
