import numpy as np
import pytest
from support.logged import evidence_of


def test_a_later_page_counts_from_its_own_top():
    found = evidence_of(
        [{"clicked": [0, 1]}, {"clicked": [1, 0], "rank": [3, 4], "doc": ["x", "d0"], "query": "r"}] * 2
    )
    assert found.searches["later"].to_list() == [False, True] * 2
    assert found.searches["clicks"].to_list() == [1] * 4
    assert found.pages.clicks.tolist() == [[False, True], [True, False]] * 2
    assert sorted(found.pages.queries) == [0, 0, 1, 1]
    assert sorted(found.pages.pairs[:2].ravel()) == [0, 1, 2, 3]
    assert found.pages.pairs[:2].tolist() == found.pages.pairs[2:].tolist()


@pytest.mark.parametrize(("short", "length", "depth"), [(3, 3, 3), (4, 3, 2), (0, 20, 20), (0, 25, 20)])
def test_click_models_cover_twenty_places_at_most_that_a_quarter_of_the_pages_reach(short, length, depth):
    found = evidence_of([{"clicked": [1, 0]}] * short + [{"clicked": [1] + [0] * (length - 1)}])
    assert found.pages.depth == depth
    assert [note.split(" of ")[0] for note in found.notes] == [f"{length - depth} results past place {depth}"] * (
        length > depth
    )


@pytest.mark.parametrize(
    ("clicks", "grades", "knots"),
    [(20, [0, 1], 2), (19, [0, 1], 0), (20, [1, 1], 0), (20, [0, 1, 2], 3), (20, [0, 1, 2, 3], 3)],
)
def test_grades_count_if_they_differ_and_cover_twenty_clicks(clicks, grades, knots):
    found = evidence_of([{"clicked": [1] + [0] * (len(grades) - 1), "grade": grades}] * clicks)
    assert found.knots == knots
    assert np.isnan(found.pages.gains).all() == (knots == 0) == any("not used" in note for note in found.notes)


@pytest.mark.parametrize(("rare", "gains"), [(6, [0, 0.5, 1]), (7, [0, 0.25, 0.5])])
def test_the_top_grade_is_the_highest_that_over_one_result_in_fifty_reaches(rare, gains):
    usual = {"clicked": [0, 1, 0], "grade": [-1, 1, 2]}
    found = evidence_of([usual] * (100 - rare) + [usual | {"grade": [0, 1, 4], "query": "r"}] * rare)
    assert found.pages.gains[0].tolist() == gains
    assert found.pages.gains[-1, -1] == 1


def test_a_pause_of_over_thirty_minutes_ends_a_session():
    found = evidence_of({"clicked": [1, 0], "user": "u", "time": 1_700_000_000 + at} for at in (0, 1800, 3601))
    assert found.searches["turn"].to_list() == [1, 2, 1]


def test_a_search_with_no_session_stands_alone():
    found = evidence_of({"clicked": [1, 0], "user": "u", "session": name} for name in ("a", "a", None, None))
    assert found.searches["turn"].to_list() == [1, 2, 1, 1]
