from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from metasearch_agents.core.errors import InputError
from metasearch_agents.core.registry import REGISTRY
from metasearch_agents.messages.lists import Lists
from metasearch_agents.messages.pool import Pool
from metasearch_sim.broker.stages import Ranking
from metasearch_sim.fusion.comb import CombMax, CombMed, CombMnz
from metasearch_sim.fusion.majority import Condorcet
from metasearch_sim.fusion.merge import Contributions, attribute, rounded
from metasearch_sim.fusion.positional import Borda, ReciprocalRank, SearXNG

DOCS = [[[5, 6, 7], [0, 1, 2]], [[-1, -1, -1], [1, 3, -1]], [[-1, -1, -1], [-1, -1, -1]]]
SUMS = ["rrf", "rbc", "isr", "log-isr", "searxng", "borda", "combsum", "combmnz", "combgmnz", "combanz", "combmin"]
BLENDS = ["rank-secount", "popularity", "propensity-weighted", "topsis", "rank-value", "adaptive"]


def terms(cls, doc, **params):
    """Return the terms of one result of the second query, to which engine c gave no list."""
    merge, pool = cls(cls.Params(kind="tried", **params)), Pool(Lists.of("abc", np.array(DOCS)))
    ranking = Ranking.of(pool, merge.scores(pool), 4, np.zeros(8, np.int32))
    own = ranking.docs[1] == doc
    found = attribute(merge, pool, ranking.entries[1, own], ranking.scores[1, own])
    return {name: term[0] for name, term in {**found.engines, **found.others}.items() if term[0]}


def test_rrf_gives_each_engine_its_weighted_points_over_the_best_score():
    best = 1 / 62 + 2 / 61
    assert terms(ReciprocalRank, 1, weights={"b": 2}) == approx({"a": 1 / 62 / best, "b": 2 / 61 / best})
    assert terms(ReciprocalRank, 2, weights={"b": 2}) == approx({"a": 1 / 63 / best})


def test_borda_credits_an_engine_for_a_result_that_it_lacks():
    assert terms(Borda, 0) == approx({"a": 4 / (3 + 4), "b": (2 + 1) / 2 / (3 + 4)})


def test_the_comb_family():
    assert terms(CombMnz, 1) == approx({"a": 2 * 0.5 / 3, "b": 2 * 1 / 3})
    assert terms(CombMax, 1) == approx({"b": 1})
    assert terms(CombMed, 1) == approx({"a": 0.5 / 2, "b": 1 / 2})


@pytest.mark.parametrize("cls", [ReciprocalRank, Borda, SearXNG, CombMnz, CombMax])
def test_the_results_of_an_unranked_list_get_one_credit_from_it(cls):
    lists = Lists.of("ab", np.array([[[0, 1, 2]], [[3, 4, 5]]]), np.array([[[1, 1, 1]], [[3, 2, 1]]]))
    merge, pool = cls(cls.Params(kind="tried")), Pool(replace(lists, unranked=np.array([[True], [False]])))
    found = attribute(merge, pool, np.arange(3), pool.scaled(merge.scores(pool))[:3])
    assert found.engines["a"] == approx([found.engines["a"][0]] * 3)
    assert not found.others["remainder"].any()


def test_a_merge_that_is_no_sum_is_all_remainder():
    assert terms(Condorcet, 1) == {"remainder": 1}


def test_what_a_subclass_adds_is_not_credited_to_the_engines():
    class Raised(ReciprocalRank):
        def scores(self, pool):
            return super().scores(pool) + 1

    best = 1 + 1 / 61 + 1 / 62
    assert terms(Raised, 0) == approx({"a": 1 / 61 / best, "remainder": 1 / best})


def test_terms_of_the_wrong_length_are_refused():
    class Short(ReciprocalRank):
        def contributions(self, pool):
            return Contributions(others={"luck": np.ones(1)})

    with pytest.raises(InputError, match="a value for each result"):
        terms(Short, 0)


@pytest.mark.parametrize("kind", SUMS + BLENDS)
def test_sums_and_blends_leave_no_remainder(small, kind):
    model = small({"broker.merge": kind, "engines": {"web": {"count": 3, "failure_rate": 0.3}}}, steps=3)
    ranking = model.broker.rank(model.day.ranking.pool.lists)
    rows, slots = (each[::50] for each in np.nonzero(ranking.entries >= 0))
    entries, scores = ranking.entries[rows, slots], ranking.scores[rows, slots]
    found = attribute(model.broker.merge, ranking.pool, entries, scores)
    assert not found.others["remainder"].any()
    assert sum([*found.engines.values(), *found.others.values()]) == approx(scores, abs=1e-6)
    assert REGISTRY["merge"][kind].learns == bool(np.any(found.others.get("clicks")))
    nothing = attribute(model.broker.merge, ranking.pool, entries[:0], scores[:0])
    assert nothing.engines.keys() == found.engines.keys()


def test_rounded_terms_add_up():
    assert rounded([1 / 3] * 3, 2) == [0.33, 0.34, 0.33]
