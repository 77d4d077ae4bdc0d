import numpy as np
import pytest
from pytest import approx
from scipy.stats import fisk
from support.logged import evidence_of

from metasearch_sim.offline.fitting.result import Fit
from metasearch_sim.offline.fitting.sessions import fit_signals


def fitted(searches):
    fit_signals(evidence_of(searches), found := Fit())
    return found


def dwells(count, median, shape=2):
    return fisk.ppf((np.arange(count) + 0.5) / count, shape, scale=median).tolist()


def test_dwell_is_log_logistic_with_the_errors_of_its_fisher_information():
    found = fitted({"clicked": [1, 0], "dwell": [seconds, None]} for seconds in [0, *dwells(400, 30)])
    shape, _, median = fisk.fit(dwells(400, 30), floc=0)
    assert [*found.habits["dwell"], found.habits["dwell_shape"]] == approx([median, shape], rel=1e-3)
    errors = np.array([30 * 3**0.5 / 2, 2 * 3 / (3 + np.pi**2) ** 0.5]) / 400**0.5
    assert (found.estimates["high"] - found.estimates["value"]).to_list() == approx(1.96 * errors, rel=0.01)
    assert "dwell by gain" in found.untold


@pytest.mark.parametrize(("statistic", "knots"), [(3.4, 1), (4.3, 2)])
def test_dwell_depends_on_the_gain_only_if_a_test_at_5_percent_finds_so(statistic, knots):
    # A log median has an information of shape² / 3 a click, and chi-squared's critical value is 3.84.
    longer = 30 * np.exp((statistic * 2 * 3 / (2**2 * 100)) ** 0.5)
    both = zip(dwells(100, 30), dwells(100, longer), strict=True)
    found = fitted({"clicked": [1, 1, 0], "grade": [0, 1, 0], "dwell": [*each, None]} for each in both)
    assert found.habits["dwell"] == approx([30, longer] if knots == 2 else [(30 * longer) ** 0.5], rel=1e-3)


@pytest.mark.parametrize(("seconds", "told"), [([1, 2, 3, 3] * 5, True), (range(1, 20), False), ([1, 2] * 10, False)])
def test_dwell_needs_twenty_clicks_of_three_lengths(seconds, told):
    assert ("dwell" in fitted({"clicked": [1, 0], "dwell": [each, None]} for each in seconds).habits) == told


def test_downloads_are_per_unit_of_gain_and_votes_per_click():
    search = {"clicked": [1, 1, 1, 0], "downloaded": [0, 1, 0, 0], "vote": [-1, 1, 0, 0]}
    assert fitted([search] * 10).habits == approx({"downloads": 1 / (3 * 0.5), "votes": 2 / 3}, abs=1e-4)
    graded = fitted([search | {"grade": [1, 2, None, 0]}] * 10)
    assert graded.habits["downloads"] == approx(1 / (0.5 + 1 + 0.75), abs=1e-4)
