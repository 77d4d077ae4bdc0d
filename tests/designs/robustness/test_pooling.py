import numpy as np
import pytest
from scipy import stats

from metasearch_sim.designs.robustness.pooling import dependences, groups, matters_most, pooled
from metasearch_sim.study.analysis.figures import ReplicateValues


def worlds(means, noise):
    """Return worlds of two replicates, whose means have the standard error `noise`."""
    return [ReplicateValues(np.array([mean - noise, mean + noise])) for mean in means]


@pytest.mark.parametrize(("noise", "between"), [(0, 2.5), (1, 1.5), (3, 0)])
def test_the_prediction_leaves_out_the_replicates_noise(noise, between):
    found = pooled(worlds([1, 2, 3, 4, 5], noise))  # their variance is 2.5, and that of their mean 0.5
    assert (found.average.low, found.average.high) == pytest.approx(stats.t.interval(0.95, 4, 3, 0.5**0.5))
    expected = stats.t.interval(0.95, 3, 3, (between + 0.5) ** 0.5)
    assert (found.predicted_low, found.predicted_high) == pytest.approx(expected)


def test_two_worlds_predict_nothing():
    assert pooled(worlds([1, 2], 0)).predicted_low is None


def test_the_luck_of_the_topics_does_not_average_out_over_worlds():
    by_topic = np.tile([0.5, -0.5, 0.5, -0.5], (2, 1))
    found = pooled([ReplicateValues(np.array([1, 1.001 + n / 1e3]), by_topic, np.ones(4, bool)) for n in range(9)])
    assert found.predicted_low <= found.average.low < 0


def study(random, count=40, ranges=10):
    """Return the values of some ranges, of a rule and of a list of seven, and their texts."""
    values = {f"range {n}": random.random(count) for n in range(ranges)}
    values |= {"rule": random.choice(list("abc"), count), "clicks": random.choice(list("abcdefg"), count)}
    return values, {name: list(map(str, own)) for name, own in values.items()}


def test_shares_of_the_variance_are_those_of_a_regression_and_of_an_analysis_of_variance():
    values, texts = study(random := np.random.default_rng(0))
    differences = values["range 0"] + (values["rule"] == "a") + random.normal(0, 0.1, 40)
    rule, line, *_ = dependences(differences, texts)
    ratio = stats.f_oneway(*(differences[values["rule"] == each] for each in "abc")).statistic
    fitted = stats.linregress(values["range 0"], differences).rvalue ** 2
    assert (rule.assumption, rule.explained) == ("rule", pytest.approx(1 - 39 / (2 * ratio + 37)))
    assert (line.assumption, line.explained) == ("range 0", pytest.approx(1 - (1 - fitted) * 39 / 38))


def test_chance_seldom_names_an_assumption_though_the_differences_are_skewed():
    """Uncorrected, twelve tests would name one in about half of the studies."""
    random = np.random.default_rng(0)
    named = [matters_most(dependences(random.lognormal(size=20), study(random, 20)[1])) for _ in range(100)]
    assert sum(each is not None for each in named) <= 10


@pytest.mark.parametrize(("weight", "named"), [(1, None), (3, "a")])
def test_of_two_that_matter_one_matters_most_only_if_it_is_clearly_ahead(weight, named):
    a, b = (each.ravel() for each in np.meshgrid(np.arange(10.0), np.arange(10.0)))
    found = dependences(1.01 * weight * a + b, {"b": list(map(str, b)), "a": list(map(str, a))})
    assert [each.p <= 0.05 for each in found] == [True, True]
    assert getattr(matters_most(found), "assumption", None) == named


def test_nothing_is_explained_without_variance_or_without_worlds_to_spare():
    assert dependences(np.full(5, 0.1), {"a": list("aabbb")}) == []
    assert dependences(np.arange(5.0), {"a": list("abcde"), "b": list("aaaaa")}) == []


def test_a_range_is_split_in_halves_and_a_few_values_one_by_one():
    halves = groups(["6", "1", "2", "5", "3", "4"])
    assert {name: int(members.sum()) for name, members in halves.items()} == {"1 to 3": 3, "4 to 6": 3}
    assert list(groups(list("123455555"))) == ["1 to 4", "5 to 5"]
    assert list(groups(["10", "50", "10"])) == ["10", "50"]
