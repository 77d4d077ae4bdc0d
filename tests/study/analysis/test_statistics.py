import numpy as np
import pytest
from scipy import stats

from metasearch_sim.study.analysis.statistics import Interval, holm, interval


def test_the_interval_is_that_of_a_paired_t_test():
    arm, baseline = np.random.default_rng(1).normal([[0.4], [0]], 1, (2, 7))
    expected, found = stats.ttest_rel(arm, baseline), interval(arm - baseline)
    assert (found.low, found.high, found.p) == pytest.approx((*expected.confidence_interval(), expected.pvalue))


def test_no_difference_is_exactly_zero():
    assert interval([0.0, 0.0, 0.0]) == Interval(3, 0, 0, 0, 1, error=0, freedom=2)


def test_fewer_than_two_values_give_no_interval():
    assert interval([0.3, np.nan]) == Interval(1, 0.3)
    assert interval([None, None]) == Interval(0)


def test_equivalence_is_the_larger_of_two_one_sided_p_values():
    values = np.array([-0.3, 0.1, -0.2, 0, -0.15])
    lower, upper = (
        stats.ttest_1samp(values, edge, alternative=side) for edge, side in ((-0.3, "greater"), (0.3, "less"))
    )
    assert interval(values).p_within(0.3) == interval(-values).p_within(0.3) == pytest.approx(lower.pvalue)
    assert lower.pvalue > upper.pvalue
    assert [interval([0.25, 0.25]).p_within(margin) for margin in (0.25, 0.26)] == [1, 0]
    assert interval([0.25]).p_within(1) is None


def test_a_constant_difference_is_certain():
    assert interval([0.25, 0.25]) == Interval(2, 0.25, 0.25, 0.25, 0, error=0, freedom=1)


def test_holm():
    assert holm([0.04, 0.01, 0.03, 0.5]) == pytest.approx([3 * 0.03, 4 * 0.01, 3 * 0.03, 0.5])
    assert holm([0.6, 0.7]) == [1, 1]


def test_a_missing_contrast_does_not_ease_the_correction():
    assert holm([None, 0.02]) == [None, 0.04]


def over_topics(differences):
    means = differences.mean(axis=1)
    return interval(means, (differences - means[:, None]) / differences.shape[1])


def test_the_variance_over_both_is_that_of_a_two_way_analysis_of_variance():
    """The mean squares of replicates and of topics, less the residual one, with Satterthwaite's freedom."""
    table = sum(map(np.random.default_rng(4).normal, (0, 0, 0), (1, 1, 0.5), ((4, 1), (1, 6), (4, 6))))
    rows, columns = table.mean(axis=1, keepdims=True), table.mean(axis=0)
    squares = np.array(
        [6 * rows.var(ddof=1), 4 * columns.var(ddof=1), -np.square(table - rows - columns + table.mean()).sum() / 15]
    )
    found = over_topics(table)
    assert found.error**2 == pytest.approx(squares.sum() / 24)
    assert found.freedom == pytest.approx(squares.sum() ** 2 / (squares**2 / [3, 5, 15]).sum())
    assert (found.of_topics, found.topics) == pytest.approx((squares[1:].sum() / 24, 6))


def test_the_variance_is_never_below_that_of_either_alone():
    noise = np.array([[1.0, -1, 0], [-1, 1, 0]])
    assert over_topics(noise + np.array([[0], [0.2]])).error == pytest.approx(0.1)
    assert over_topics(noise + np.array([0, 0.3, 0.6])).error == pytest.approx(0.3 / np.sqrt(3))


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
