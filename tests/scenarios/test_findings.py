"""The directions that docs/evidence/findings.md reports, and the controls that could refute them."""

import pytest

import metasearch_sim

pytestmark = pytest.mark.slow


def signs(name, changes=None):
    """Return each contrast's signs, one per sweep point: 0 where the interval holds zero."""
    found = {}
    for row in metasearch_sim.run(name, changes).contrasts.iter_rows(named=True):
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
