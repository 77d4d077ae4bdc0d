"""The mitigations, against their formulas written out slowly."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import entropy

import metasearch_sim
from metasearch_agents.core.registry import create, resolve

SMALL = {
    "world": {"documents": 300, "queries": 40, "candidates": 30},
    "users": {"all": {"count": 40, "habits": "textbook"}},
    "broker": {"page": 8, "candidates": 20},
}


@pytest.fixture(scope="module")
def model():
    model = metasearch_sim.build(SMALL)
    for _ in range(3):
        model.step()
    sizes = model.day.ranking.sizes[model.day.pages.rows]
    assert sizes.min() < 8 < sizes.max() == 20
    return model


@pytest.fixture
def candidates(model):
    day = model.day
    return model.broker.candidates(model.population.requests(day.searches, 10), day.pages.rows, day.ranking)


def orders(model, candidates, **spec):
    scores = create("personaliser", resolve("personaliser", spec), model.broker.context).rescore(candidates)
    assert np.isfinite(scores).all()
    sizes = candidates.ranking.sizes[candidates.rows]
    return [np.argsort(-own[:size], kind="stable").tolist() for own, size in zip(scores, sizes, strict=True)]


def greedy(size, worth):
    page = []
    while len(page) < min(8, size):
        page.append(max((slot for slot in range(size) if slot not in page), key=lambda s: worth(page, s)))
    return page + [slot for slot in range(size) if slot not in page]


@pytest.mark.parametrize("weight", [0.3, 1])
def test_diversify_is_maximal_marginal_relevance(model, candidates, weight):
    similarity = model.world.taxonomy.similarity()
    for i, order in enumerate(orders(model, candidates, kind="diversify", weight=weight)):

        def worth(page, slot, scores=candidates.scores[i], categories=candidates.categories[i]):
            likeness = similarity[categories[slot], categories[page]].max(initial=0)
            return (1 - weight) * scores[slot] - weight * likeness

        assert order == greedy(len(order), worth)


def test_calibrate_lowers_the_divergence_greedily(model, candidates):
    learned = model.broker.context.trees.shares(candidates.accounts).astype(float)
    for i, order in enumerate(orders(model, candidates, kind="calibrate", weight=0.6)[:12]):

        def worth(page, slot, scores=candidates.scores[i], categories=candidates.categories[i], p=learned[i]):
            q = np.bincount(categories[[*page, slot]], minlength=len(p)) / (len(page) + 1)
            return round(0.4 * float(scores[slot]) - 0.6 * entropy(p, 0.99 * q + 0.01 * p), 9)

        assert order == greedy(len(order), worth)


def test_explore_gives_its_share_of_places_to_any_candidate_alike(candidates):
    model = metasearch_sim.build(SMALL, {"users.all.count": 20_000})
    row = candidates.ranking.sizes.argmax()
    scores = np.tile(candidates.ranking.scores[row], (20_000, 1))
    crowd = replace(candidates, accounts=np.arange(20_000), rows=np.full(20_000, row), scores=scores)
    firsts = [order[0] for order in orders(model, crowd, kind="explore", rate=0.4)]
    assert np.bincount(firsts) / 20_000 == pytest.approx([0.6 + 0.4 / 20] + [0.4 / 20] * 19, abs=0.008)


@pytest.mark.parametrize("level", [0, -3, 1])
def test_tied_scores_still_give_the_chosen_order(model, candidates, level):
    tied = replace(candidates, scores=np.full_like(candidates.scores, level))
    chosen = orders(model, candidates, kind="explore", rate=1)
    assert orders(model, tied, kind="explore", rate=1) == chosen
    assert chosen != [sorted(order) for order in chosen]


@pytest.mark.parametrize("stage", ["explore.rate", "diversify.weight", "calibrate.weight"])
def test_at_zero_a_mitigation_changes_nothing(model, stage):
    other = metasearch_sim.build(SMALL, {f"broker.personalise.{stage}": 0})
    for _ in range(3):
        other.step()
    assert np.array_equal(other.day.pages.docs, model.day.pages.docs)


@pytest.mark.parametrize("spec", [{"kind": "explore", "rate": 0.5}, {"kind": "diversify"}, {"kind": "calibrate"}])
def test_an_earlier_stage_may_sink_results_with_minus_infinity(model, candidates, spec):
    sunk = np.arange(candidates.scores.shape[1]) >= 3
    infinite, finite = (np.where(sunk, np.float32(low), candidates.scores) for low in (-np.inf, -1e30))
    pages = [orders(model, replace(candidates, scores=scores), **spec) for scores in (infinite, finite)]
    assert [order[:8] for order in pages[0]] == [order[:8] for order in pages[1]]
