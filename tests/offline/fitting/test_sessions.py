import pytest
from pytest import approx
from support.logged import evidence_of

from metasearch_sim.offline.fitting.result import Fit
from metasearch_sim.offline.fitting.sessions import fit_sessions, fit_wordings, refinding, with_outcomes

MISS, HIT = {"clicked": [0, 0]}, {"clicked": [1, 0]}
TURNED = MISS | {"rank": [3, 4], "doc": ["x", "y"]}


def in_sessions(sessions):
    return evidence_of(search | {"session": number} for number, own in enumerate(sessions) for search in own)


def fitted(evidence, fit=fit_sessions):
    fit(evidence, found := Fit())
    return found


def test_fresh_is_the_share_of_first_pages_whose_query_is_seen_once():
    searches = [HIT | {"query": query} for query in "aaab"] + [TURNED | {"query": "b"}]
    assert fitted(evidence_of(searches), fit_wordings).habits == {"fresh": 1 / 4}
    assert "fresh" in fitted(evidence_of([HIT, HIT]), fit_wordings).untold


def test_each_new_click_satisfies_with_a_chance_of_its_gain():
    graded = {"grade": [1, 3, 4]}
    session = [graded | {"clicked": clicked} for clicked in ([0, 0, 0], [1, 1, 0], [1, 0, 0], [0, 0, 1])]
    found = with_outcomes(in_sessions([session] * 5))[:4]
    assert found["unsatisfied"].to_list() == approx([1, (1 - 1 / 4) * (1 - 3 / 4), 1, 0])
    assert found["went_on"].to_list() == [True, True, True, False]


def test_a_session_of_over_a_hundred_searches_is_a_robots():
    assert len(with_outcomes(in_sessions([[HIT] * 100, [HIT] * 101]))) == 100


def test_again_is_those_who_went_on_over_those_who_were_unsatisfied():
    found = fitted(in_sessions([[MISS, TURNED]] * 5 + [[MISS, MISS]] * 10 + [[HIT, MISS]] * 5 + [[HIT]] * 20))
    assert found.habits == {"reword": 1, "again": [approx(15 / 35, abs=1e-4), 5 / (25 * 0.5)], "next_page": 5 / 20}
    assert "again" in fitted(in_sessions([[HIT, MISS]] * 9 + [[HIT]] * 20)).untold
    assert "again" in fitted(in_sessions([[HIT, MISS]] * 10 + [[HIT]] * 20)).habits
    assert "next_page" in fitted(in_sessions([[HIT, TURNED]] * 19)).untold


def test_a_chance_of_searching_again_is_at_most_1_and_leaves_out_the_last_turn_that_users_have():
    assert fitted(in_sessions([[HIT] + [MISS] * 7] * 30)).habits["again"] == [1, 1]


def test_nobody_searches_again_if_no_session_has_a_second_search():
    assert fitted(in_sessions([[HIT], [MISS]])).habits == {"reword": 0}


def by_users(histories):
    return evidence_of(
        HIT | {"user": user, "session": f"{user}-{number}", "query": query}
        for user, queries in enumerate(histories)
        for number, query in enumerate(queries)
    )


@pytest.mark.parametrize(("last", "before", "other", "refind"), [(8, 3, 9, 5 / 20), (3, 8, 9, 0), (8, 3, 8, None)])
def test_refinding_is_the_excess_of_repeats_of_the_last_query_over_the_one_before(last, before, other, refind):
    histories = ["abb"] * last + ["aba"] * before + ["abc"] * other + ["aaa"] * 4
    assert fitted(by_users(histories)).habits.get("refind") == refind


def test_a_repeat_of_a_popular_query_says_little_of_refinding():
    rare = [[f"{user}-{session}" for session in range(3)] for user in range(20)]
    expected = (20 / 40) / (20 / 40 + 20 / 2)
    assert fitted(by_users(["abb"] * 20 + rare)).habits["refind"] == approx(expected, abs=1e-4)


def test_a_session_that_repeats_its_users_last_query_may_be_refinding():
    assert refinding(by_users(["aaba", "a"])).tolist() == [False, True, False, False, False]
    assert not refinding(in_sessions([[HIT], [HIT]])).any()
