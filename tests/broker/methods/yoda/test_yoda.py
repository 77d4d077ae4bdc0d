"""Navigation, the genetic algorithm, and the personaliser that joins them."""

import runpy
from pathlib import Path

import numpy as np
import pytest

from metasearch_agents.core.draws import Draws
from metasearch_agents.messages.lists import NO_DOC
from metasearch_agents.messages.pages import Signals
from metasearch_sim.broker.methods.yoda import personaliser as yoda
from metasearch_sim.broker.methods.yoda.genetic import Evolution
from metasearch_sim.broker.methods.yoda.personaliser import Navigation, Weights

YODA = {"experts.e.count": 6, "broker.personalise.yoda.after": 4}


def feedback(pages, dwell, memory=30, **weights):
    """Return b by document for one account that clicks everything on some pages."""
    navigation, signals = Navigation(2, memory), Signals.blank(np.int32(pages))
    signals.clicks[:], signals.dwell[:] = signals.docs != NO_DOC, dwell
    navigation.add(np.ones(len(pages), np.int32), signals)
    docs, b = navigation.feedback(np.arange(2), Weights(**weights))
    assert (docs[0] == NO_DOC).all()
    return {doc: value for doc, value in zip(docs[1].tolist(), b[1].tolist(), strict=True) if doc != NO_DOC}


def test_feedback_weighs_view_time_hits_and_order():
    b = feedback([[5, 3, 4], [NO_DOC, 5, 3]], [[10, 30, 20], [0, 10, 50]], view_time=0.6, hits=0.3, order=0.1)
    expected = {5: (20 / 80, 2 / 2, 1), 3: (80 / 80, 2 / 2, 1 / 2), 4: (20 / 80, 1 / 2, 1 / 3)}
    assert b == pytest.approx({doc: np.dot([0.6, 0.3, 0.1], parts) for doc, parts in expected.items()})


def test_an_outlier_is_capped_at_three_deviations():
    seconds = np.array([10.0] * 19 + [10_000])
    b = feedback([range(20)], seconds, hits=0, order=0)
    assert (b[0], b[19]) == pytest.approx((10 / (seconds.mean() + 3 * seconds.std()), 1))


def test_only_the_latest_clicks_count_and_a_log_may_lack_dwell():
    assert feedback([[1], [2], [3]], 0, memory=2) == pytest.approx({2: 0.1, 3: 0.1})


def evolve(fitness, users, known=0, generations=60):
    start = np.full((len(users), 12), known, np.uint8)
    return Evolution(8, 20, generations, 1).best(fitness, start, np.array(users), Draws.root(1))


def test_each_user_reaches_their_own_optimum_in_the_stated_number_of_calls():
    targets, calls = np.random.default_rng(0).integers(8, size=(5, 1, 12)), []

    def fitness(members):
        calls.append(members.shape[1])
        return (members == targets).sum(axis=2, dtype=float)

    assert (evolve(fitness, range(5), generations=200) == targets[:, 0]).all()
    assert sum(calls) == 20 + 200 * 19


def test_a_profile_stays_unless_it_is_beaten():
    assert (evolve(lambda members: np.zeros(members.shape[:2]), range(3), known=5) == 5).all()


def test_a_users_result_does_not_depend_on_the_batch(small, monkeypatch):
    together = small(YODA, steps=6).broker.personalisers["yoda"].profiles(np.arange(200))
    monkeypatch.setattr(yoda, "_CELLS_PER_BLOCK", 3000)
    apart = small(YODA, steps=6).broker.personalisers["yoda"].profiles(np.arange(200))
    assert len(np.unique(together, axis=0)) > 50
    assert (together == apart).all()


def test_a_profile_is_learned_only_after_enough_new_clicks(small):
    model = small(YODA | {"broker.personalise.yoda.after": 6})
    stage, clicks = model.broker.personalisers["yoda"], np.zeros(200)
    first = stage.profiles(np.arange(200))
    for _ in range(3):
        model.step()
        clicks += model.day.results.clicks.sum(axis=1) + model.day.recommended.clicks.sum(axis=1)
    moved = (stage.profiles(np.arange(200)) != first).any(axis=1)
    assert moved.any()
    assert (clicks[moved] >= 6).all()


@pytest.mark.parametrize(("change", "kept"), [({"beta": 0.5}, True), ({"terms": 3}, False)])
def test_a_change_of_settings_keeps_the_profiles_that_still_make_sense(small, change, kept):
    event = {"start": 7, "broker": {"personalise": {"yoda": change | {"after": 1000}}}}
    model = small(YODA | {"events.set": event}, steps=7)
    assert (len(np.unique(model.broker.personalisers["yoda"].profiles(np.arange(200)), axis=0)) > 1) == kept


@pytest.mark.parametrize("noise", [0, 0.2, 0.4, 0.6, 0.8])
def test_the_learned_wish_list_approaches_the_true_one_and_beats_random_search(noise):
    script = runpy.run_path(Path(__file__).parents[4] / "benchmarks" / "yoda_accuracy.py")
    problem = script["Problem"].draw(users=12, noise=noise, seed=2)
    start, early, late = (problem.accuracy(problem.evolved(generations)) for generations in (0, 10, 50))
    assert start.mean() < early.mean() < late.mean()
    assert (late > problem.accuracy(problem.guessed(50))).sum() >= 11  # a sign test, at p < .01
