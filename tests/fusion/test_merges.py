from itertools import permutations
from math import log, sqrt

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from metasearch_agents.core.registry import REGISTRY
from metasearch_sim import InputError, fuse
from metasearch_sim.broker import plugins
from metasearch_sim.fusion.normalise import NORMALISATIONS
from metasearch_sim.offline.testing import check_merge
from metasearch_sim.study.api import prepare

plugins.load((), plugins.MERGE_PACKAGES)
MERGES = sorted(
    name
    for name, cls in REGISTRY["merge"].items()
    if cls.__module__.startswith(("metasearch_sim.fusion.", "metasearch_sim.broker."))
)
COMB = [name for name in MERGES if name.startswith("comb")]
SCORED = [{"a": 9, "b": 5, "c": 1}, {"b": 4, "d": 3, "a": 0}, {"b": 7, "a": 6, "e": 3}]
PROFILE = [list("abc")] * 3 + [list("bca")] * 2

ballots = st.lists(st.lists(st.sampled_from("abcdefg"), min_size=1, max_size=6), min_size=1, max_size=5)


def lists(*words):
    return [list(word) for word in words]


def test_rrf_counts_ranks_from_1_and_nothing_for_absence():
    merged = fuse(lists("pqz", "rsz"))
    assert list(merged) == list("zprqs")
    assert merged == {"z": 2 / 63, "p": 1 / 61, "r": 1 / 61, "q": 1 / 62, "s": 1 / 62}


def test_a_repeat_counts_once():
    assert fuse(lists("aaa", "b")) == {"a": 1 / 61, "b": 1 / 61}


# In SCORED, a has the ranks 1, 3, 2 and the min-max scores 1, 0, .75. There are five results.
@pytest.mark.parametrize(
    ("method", "parameters", "expected"),
    [
        ("combsum", {}, 1.75),
        ("combsum", {"weights": [2, 1, 4]}, 2 + 0 + 3),
        ("combmnz", {}, 3 * 1.75),
        ("combmnz", {"weights": [1, 0, 1]}, 2 * 1.75),
        ("combgmnz", {"gamma": 2}, 9 * 1.75),
        ("combanz", {}, 1.75 / 3),
        ("combmax", {}, 1),
        ("combmin", {}, 0),
        ("combmed", {}, 0.75),
        ("combsum", {"norm": "none"}, 9 + 0 + 6),
        ("combsum", {"norm": "max"}, 1 + 0 + 6 / 7),
        ("combsum", {"norm": "sum"}, 8 / 12 + 0 + 3 / 7),
        ("combsum", {"norm": "rank"}, 1 + 1 / 3 + 2 / 3),
        ("combsum", {"norm": "borda"}, (5 + 3 + 4) / 5),
        ("combsum", {"norm": "z-score"}, 8 / sqrt(32 / 3) + 0 + 3 / sqrt(26 / 9)),
        ("combmax", {"norm": "z-score"}, 4 / sqrt(32 / 3)),
        ("rrf", {"k": 0, "weights": [1, 3, 2]}, 3),
        ("isr", {}, 3 * (1 + 1 / 9 + 1 / 4)),
        ("log-isr", {}, log(3) * (1 + 1 / 9 + 1 / 4)),
        ("rbc", {"phi": 0.5}, 1 / 2 + 1 / 8 + 1 / 4),
        ("searxng", {"weights": [2, 1, 0.25]}, 0.5 * 3 * (1 + 1 / 3 + 1 / 2)),
        ("borda", {}, 5 + 3 + 4),
        ("median-rank", {}, 4 - 2),
        ("condorcet", {}, 3),
        ("round-robin", {}, 5),
    ],
)
def test_formulas(method, parameters, expected):
    assert fuse(SCORED, method, **parameters)["a"] == approx(expected)


def test_borda_shares_the_points_that_a_list_leaves():
    assert fuse(SCORED, "borda")["e"] == (2 + 1) / 2 + (2 + 1) / 2 + 3


def test_round_robin_takes_turns():
    assert list(fuse(lists("cab", "cd", "e"), "round-robin")) == list("ceadb")


@pytest.mark.parametrize(("norm", "score"), [("min-max", 1), ("max", 1), ("sum", 1), ("z-score", 0)])
def test_a_list_of_one_gets_a_stated_score(norm, score):
    assert fuse([{"a": 37}], "combsum", norm=norm) == {"a": score}


@pytest.mark.parametrize("norm", NORMALISATIONS)
@pytest.mark.parametrize("method", ["combsum", "combmnz", "combgmnz"])
@pytest.mark.parametrize("first", [{"a": 9, "b": 5}, {"a": -5, "b": -9}, {"a": -2, "b": -2}])
def test_an_absent_result_never_beats_a_present_one(first, method, norm):
    merged = fuse([first, {"z": 2, "b": 1}, {"z": 2, "c": 1}], method, norm=norm)
    assert merged["b"] >= merged["c"]


@pytest.mark.parametrize("method", ["rrf", "combsum", "combmnz", "borda", "isr", "rbc", "condorcet", "mc4"])
def test_one_more_vote_never_lowers_a_result(method):
    light = fuse(lists("xp", "xq", "xr", "ys"), method, weights=[1, 1, 0.1, 1])
    assert light["x"] > light["y"]


def test_majorities_and_points_disagree_on_the_classic_profile():
    assert next(iter(fuse(PROFILE, "borda"))) == next(iter(fuse(PROFILE, "rrf"))) == "b"
    assert fuse(PROFILE, "mc4") == approx({"a": 0.7692, "b": 0.1610, "c": 0.0698}, abs=5e-5)
    assert list(fuse(PROFILE, "local-kemeny")) == list(fuse(PROFILE, "condorcet")) == list("abc")


def test_a_missing_result_ranks_last_unless_lists_abstain():
    assert list(fuse(lists("abc", "abc", "sab"), "mc4")) == list("abcs")
    assert next(iter(fuse(lists("abc", "abc", "sab"), "mc4", missing="abstain"))) == "s"


def test_weights_in_a_majority_add_up_exactly():
    assert fuse(lists("ab", "ab", "ba"), "condorcet", weights=[0.1, 0.2, 0.3]) == {"a": 0.5, "b": 0.5}


def margins(votes, docs):
    ranks = np.array([[[*dict.fromkeys(vote)].index(doc) if doc in vote else 99 for doc in docs] for vote in votes])
    return np.sign(ranks[:, None, :] - ranks[:, :, None]).sum(axis=0)


@given(ballots)
def test_pairwise_merges_agree_with_the_full_table_of_pairs(votes):
    docs = sorted(set().union(*votes))
    table, size = margins(votes, docs), len(docs)
    copeland = (table > 0).sum(axis=1) + ((table == 0).sum(axis=1) - 1) / 2
    assert fuse(votes, "condorcet") == dict(zip(docs, copeland, strict=True))

    moves = (table < 0) / size
    moves += np.diag(1 - moves.sum(axis=1))
    stationary = np.linalg.matrix_power(0.85 * moves + 0.15 / size, 400)[0]
    assert fuse(votes, "mc4") == approx(dict(zip(docs, stationary, strict=True)), rel=1e-8)

    base, order = list(fuse(votes, "borda")), list(fuse(votes, "local-kemeny", base="borda"))
    table = margins(votes, order)
    assert (np.diag(table, 1) >= 0).all()
    for above, below in zip(*np.triu_indices(size, 1), strict=True):
        assert base.index(order[above]) < base.index(order[below]) or table[above, below] > 0


@pytest.mark.parametrize("method", MERGES)
def test_every_merge_keeps_the_contract(method):
    check_merge(method, engine_order_matters=method == "round-robin")


@pytest.mark.parametrize("norm", NORMALISATIONS)
@pytest.mark.parametrize("method", COMB)
def test_every_normalisation_keeps_the_contract(method, norm):
    check_merge(method, norm=norm)


@pytest.mark.parametrize("method", MERGES)
def test_the_output_is_the_union_without_repeats(method):
    runs = [{"q": list("abab"), "r": []}, {"q": list("cb"), "s": ["a"]}, {}]
    merged = fuse(runs, method)
    assert {query: sorted(docs) for query, docs in merged.items()} == {"q": list("abc"), "r": [], "s": ["a"]}


@pytest.mark.parametrize("method", sorted(set(MERGES) - {"round-robin", "local-kemeny"}))
def test_the_same_ranks_from_other_engines_tie_exactly(method):
    votes = lists("a12345b", "ba12345", "1b2345a")  # ranks 1, 2, 7 against 7, 1, 2
    for order in permutations(votes):
        merged = fuse(order, method)
        assert list(merged) == list(fuse(votes, method))
        assert merged["a"] == merged["b"] or method in ("condorcet", "mc4")
    assert list(fuse(lists("ab", "ba"), method)) == list(fuse(lists("ba", "ab"), method)) == ["a", "b"]


@pytest.mark.parametrize("method", [name for name in MERGES if REGISTRY["merge"][name].pure])
def test_a_query_is_merged_from_the_runs_that_have_it(method):
    runs = [{"q": SCORED[0], "r": list("uvwxyz")}, {"q": SCORED[1]}, {"r": ["a"]}]
    assert fuse(runs, method)["q"] == fuse(SCORED[:2], method)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"method": "rff"}, "Did you mean 'rrf'"),
        ({"method": "combsum", "norm": "minmax"}, "Did you mean 'min-max'"),
        ({"k": -1}, "k: should be greater"),
        ({"weights": {"run-9": 2}}, "unknown engine 'run-9'"),
        ({"weights": [0, 0, 0]}, "above 0"),
        ({"weights": [1, 2]}, "3 runs but 2 weights"),
    ],
)
def test_bad_parameters_are_named(parameters, message):
    with pytest.raises(InputError, match=message):
        fuse(SCORED, **parameters)


def test_pairwise_merges_refuse_too_many_results():
    with pytest.raises(InputError, match="at most 50,000"):
        fuse([range(50_001)], "mc4")


def test_a_scenario_takes_weights_by_engine_name(small):
    model = small({"broker.merge": {"kind": "local-kemeny", "base": {"kind": "combsum", "weights": {"web-1": 3}}}}, 1)
    assert 0 < model.log.latest["ndcg"] < 1
    with pytest.raises(InputError, match=r"broker\.merge\.base: weights: unknown engine 'web-9'"):
        prepare({"broker": {"merge": {"kind": "local-kemeny", "base": {"kind": "rrf", "weights": {"web-9": 3}}}}})


def test_a_clone_can_be_given_a_weight(small):
    model = small({"events.clone": {"copies": 1}, "broker.merge": {"kind": "rrf", "weights": {"engine-9": 0}}}, 1)
    assert model.log.latest["ndcg"] == small({"broker.merge": "rrf"}, 1).log.latest["ndcg"]
