"""The directions that benchmarks/findings.md reports, and the controls that could refute them."""

import pytest

import metasearch_sim

pytestmark = pytest.mark.slow


def signs(name, changes=None, habits="textbook"):
    """Return each contrast's signs, one per sweep point: 0 where the interval holds zero."""
    found = {}
    for row in metasearch_sim.run(name, {"users.*.habits": habits, **(changes or {})}).contrasts.iter_rows(named=True):
        found.setdefault(row["contrast"], []).append((row["low"] > 0) - (row["high"] < 0))
    return found


def test_popularity_homogenises_most_even_without_drift():
    found = signs("homogenisation", {"sweep": {"users.*.drift": [0]}})
    assert found["popular"] == found["popular-against-personal"] == [1]
    assert found["random"] == [-1]


def test_greedy_personalisation_moves_and_narrows_interests():
    found = signs("feedback-loop")
    assert found["moved-early"] == [1]
    assert found["narrowed"] == found["narrowed-against-plain"] == [-1]


def test_personalisation_resolves_ambiguity_only_for_people_with_favourites():
    found = signs("ambiguity")
    assert (found["ambiguous"], found["ambiguous-aimless"]) == ([1], [-1])


def test_propensity_weights_help_only_where_there_is_position_bias():
    assert signs("position-bias", {"sweep": {"users.*.count": [500]}})["from-the-log"] == [1, -1]


def test_the_head_start_of_popular_documents_delays_new_ones():
    found = signs("new-documents")
    assert found["popular"] == found["only-popular"] == found["head-start"] == [1]
    assert found["exploring"] == [-1]


def test_narrowing_outlasts_personalisation():
    found = signs("niche-trap")
    assert found["niche"] == found["mainstream"] == found["afterwards"] == [-1]


def test_a_learning_merge_costs_the_minority_more_than_the_majority():
    found = signs("minority", {"seed": 11}, "web")
    assert found["minority-pages"] == found["gap"] == [-1]


def test_a_targeted_subsidy_keeps_publishers_that_one_by_lot_does_not():
    found = signs("withdrawal", {"seed": 11, "replicates": 4}, "web")
    assert found["lost"] == [-1]
    assert found["kept"] == found["kept-against-random"] == [1]


def test_imitating_the_winner_narrows_pages_more_than_imitating_at_random():
    assert signs("imitation", {"seed": 11, "replicates": 5}, "web")["against-random"] == [-1]


def test_repaying_exposure_lowers_the_disparity():
    assert signs("fair-exposure", {"seed": 11, "replicates": 4}, "web")["repaid"] == [-1]


def test_the_broker_learns_from_blind_clicks():
    assert signs("blind-clicks", {"seed": 11, "replicates": 4}, "web")["blind-learning"] == [-1]


def test_it_learns_more_from_the_chosen_clicks_of_wholly_loyal_users():
    steady = {"users.*.loyalty": 1, "users.*.passing": 0, "users.*.activity_spread": 0}
    assert signs("blind-clicks", {"seed": 11, "replicates": 4} | steady, "web")["choosing"] == [-1]
