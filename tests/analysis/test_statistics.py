import numpy as np
import pytest
from scipy import stats

from metasearch_sim.analysis.statistics import Interval, holm, interval


def test_the_interval_is_that_of_a_paired_t_test():
    arm, baseline = np.random.default_rng(1).normal([[0.4], [0]], 1, (2, 7))
    expected, found = stats.ttest_rel(arm, baseline), interval(arm - baseline)
    assert (found.low, found.high, found.p) == pytest.approx((*expected.confidence_interval(), expected.pvalue))


def test_no_difference_is_exactly_zero():
    assert interval([0.0, 0.0, 0.0]) == Interval(3, 0, 0, 0, 1, error=0, freedom=2)


def test_fewer_than_two_values_give_no_interval():
    assert interval([0.3, np.nan]) == Interval(1, 0.3)
    assert interval([None, None]) == Interval(0)


def test_holm():
    assert holm([0.04, 0.01, 0.03, 0.5]) == pytest.approx([3 * 0.03, 4 * 0.01, 3 * 0.03, 0.5])
    assert holm([0.6, 0.7]) == [1, 1]


def test_a_missing_contrast_does_not_ease_the_correction():
    assert holm([None, 0.02]) == [None, 0.04]


def over_topics(differences):
    means = differences.mean(axis=1)
    return interval(means, (differences - means[:, None]) / differences.shape[1])


def test_with_identical_replicates_the_interval_is_a_t_test_over_topics():
    topics = np.random.default_rng(2).normal(0.1, 1, 30)
    found = over_topics(np.tile(topics, (4, 1)))
    assert (found.low, found.high) == pytest.approx(stats.ttest_1samp(topics, 0).confidence_interval())


@pytest.mark.parametrize("spreads", [(0, 1, 1), (1, 0, 1), (0.2, 1, 1), (0, 0, 1)])
def test_intervals_over_replicates_and_topics_cover_the_truth(spreads):
    random = np.random.default_rng(3)
    shapes = (5, 1), (1, 50), (5, 50)
    draws = (sum(map(random.normal, (0, 0, 0), spreads, shapes)) for _ in range(1500))
    wrong = np.mean([over_topics(each).p < 0.05 for each in draws])
    assert 0.01 < wrong < 0.07
