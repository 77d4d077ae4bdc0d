from pytest import approx

from metasearch_sim.offline.fitting.result import FittedHabits, gain_labels, ratio


def test_an_interval_is_95_percent_normal_and_stays_within_bounds():
    found = FittedHabits()
    found.put("again", [0.123456, 0.9], [0.1, 0.1], ["a", "b"])
    found.put("snippet", 2.0, 0.5, within=(0, 10))
    assert found.habits == {"again": [0.1235, 0.9], "snippet": 2}
    assert found.table().rows() == [
        ("again", "a", 0.1235, 0, 0.3195),
        ("again", "b", 0.9, 0.704, 1),
        ("snippet", "", 2, 1.02, 2.98),
    ]


def test_a_ratio_has_the_error_of_its_residuals_and_of_one_more_row():
    assert ratio([1, 0, 0, 0]) == approx((1 / 4, (0.75**2 + 3 * 0.25**2 + 1) ** 0.5 / 4))
    assert ratio([3, 0], [2, 4]) == approx((1 / 2, (2**2 + 2**2 + 1) ** 0.5 / 6))


def test_gains_are_named_from_0_to_1():
    assert list(map(gain_labels, (1, 2, 3))) == [["any gain"], ["gain 0", "gain 1"], ["gain 0", "gain 0.5", "gain 1"]]
