import numpy as np
import pytest
from pytest import approx
from scipy.stats import binom, binomtest

from metasearch_sim.offline.fitting.intervals import around, ratio
from metasearch_sim.offline.fitting.result import Fit, gain_labels


def test_an_interval_is_95_percent_normal_and_stays_within_bounds():
    found = Fit()
    found.put("dwell", around([0.123456, 9.9], [0.1, 0.1], (0, 10)), ["a", "b"])
    found.put("snippet", around(2.0, 0.5, (0, 10)))
    assert found.habits == {"dwell": [0.1235, 9.9], "snippet": 2}
    assert found.estimates.rows() == [
        ("dwell", "a", 0.1235, 0, 0.3195),
        ("dwell", "b", 9.9, 9.704, 10),
        ("snippet", "", 2, 1.02, 2.98),
    ]


def interval(value, error):
    return tuple(around(value, error)[1:, 0])


def test_a_chances_interval_is_wilsons_on_the_side_away_from_its_bound():
    wilson, error = binomtest(3, 100).proportion_ci(method="wilson"), (0.03 * 0.97 / 100) ** 0.5
    assert interval(0.03, error) == approx((0, wilson.high), abs=1e-4)
    assert interval(0.97, error) == approx((1 - wilson.high, 1), abs=1e-4)


@pytest.mark.parametrize("expected", [2.2, 4, 8, 196, 197.8])
def test_a_chance_near_a_bound_is_held_95_times_in_100(expected):
    counts, true = np.arange(201), expected / 200
    low, high = np.transpose([interval(*ratio(np.arange(200) < count)) for count in counts])
    assert binom.pmf(counts, 200, true) @ ((low <= true) & (true <= high)) >= 0.95


def test_a_ratio_has_the_error_of_its_residuals_and_of_one_more_row():
    assert ratio([1, 0, 0, 0]) == approx((1 / 4, (0.75**2 + 3 * 0.25**2 + 1) ** 0.5 / 4))
    assert ratio([3, 0], [2, 4]) == approx((1 / 2, (2**2 + 2**2 + 1) ** 0.5 / 6))


def test_gains_are_named_from_0_to_1():
    assert list(map(gain_labels, (1, 2, 3))) == [["any gain"], ["gain 0", "gain 1"], ["gain 0", "gain 0.5", "gain 1"]]
