from collections import Counter

import numpy as np
import pytest

from metasearch_sim.designs.robustness.verdicts import Estimates, judge
from metasearch_sim.study.analysis.figures import ReplicateValues


def study(random, effect, alone, together, replicates=4, margin=None, noise=1.0):
    """Draw a study with these true effects. The worlds of `alone` share half the noise of the study as written."""
    luck = random.normal(size=replicates)

    def sample(true, shared):
        own = np.sqrt(shared) * luck + np.sqrt(1 - shared) * random.normal(size=replicates)
        return ReplicateValues(true + own * noise * random.lognormal(0, 0.5))

    written = sample(effect, 0.5)
    worlds = [sample(each, 0.5) for each in alone], [sample(each, 0) for each in together]
    return Estimates(written, *worlds, written.interval.p < 0.05, margin)


def verdicts(count, *effects, **options):
    random = np.random.default_rng(0)
    return Counter(judge(study(random, *effects, **options))[0] for _ in range(count))


def test_without_any_effect_nothing_holds_or_reverses():
    found = verdicts(100, 0, [0] * 25, [0] * 16, replicates=3)
    assert found["holds"] + found["reverses"] <= 2
    assert found["not found"] >= 85


def test_noise_does_not_pass_for_a_reversal_where_an_effect_only_vanishes():
    """Uncorrected tests of the 20 worlds without an effect would find a reversal in about a third of the studies."""
    found = verdicts(100, 10, [10] * 10 + [0] * 10, [10] * 6 + [0] * 10)
    assert found["reverses"] <= 9
    assert found["weakens"] >= 85


@pytest.mark.parametrize(
    ("effect", "alone", "together", "margin", "expected"),
    [
        (1, [1, 0.7, 3], [0.2, 0.8, 1, 1.5, 2], None, ("holds", [])),
        (-1, [-1, -0.3], [-1] * 5, None, ("weakens", [1])),
        (1, [1, -0.2, 1], [1] * 5, None, ("reverses", [1])),
        (1, [1, 1], [1, 1, 1, 1, -1], None, ("reverses", [6])),
        (0.1, [0.2, -0.3], [0.1] * 5, 0.5, ("absent", [])),
        (0.1, [0.2, -0.6], [0.1] * 5, 0.5, ("appears", [1])),
    ],
)
def test_verdicts_with_little_noise(effect, alone, together, margin, expected):
    assert judge(study(np.random.default_rng(0), effect, alone, together, 8, margin, noise=0.01)) == expected


def samples(*means):
    return [ReplicateValues(mean + np.array([-0.1, 0, 0.1])) for mean in means]


def test_an_effect_that_was_not_found_as_written_appears_or_takes_both_signs():
    written, near_zero = samples(0.01)[0], samples(0.01, -0.01, 0.02, -0.02, 0)
    assert judge(Estimates(written, samples(0, -5), near_zero, False)) == ("appears", [1])
    assert judge(Estimates(written, samples(5, -5), near_zero, False)) == ("reverses", [1])


def with_t(t, centre=0.0):
    """Return three values whose t statistic against `centre` is `t`. With two degrees of freedom, the limits at 5% are
    2.920 for one side and 4.303 for two."""
    return ReplicateValues(centre + 0.01 * (t + np.sqrt(3) * np.array([-1, 0, 1])))


ONE = ReplicateValues(np.ones(3))


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(("t", "verdict"), [(-2.95, "weakens"), (-2.89, "holds"), (5, "holds")])
def test_halving_is_tested_on_one_side(sign, t, verdict):
    written = ReplicateValues(sign * ONE.values)
    assert judge(Estimates(written, [with_t(sign * t, sign * 0.5)], [written] * 5, True))[0] == verdict


@pytest.mark.parametrize(("t", "places"), [(-4.35, [0]), (-4.25, [])])
def test_a_reversal_is_tested_on_two_sides_among_the_worlds_that_lie_that_way(t, places):
    assert Estimates(ONE, [with_t(t), ONE, ONE], [ONE] * 5, True).beyond(-1) == places
    assert Estimates(ONE, [with_t(t), with_t(-1)], [ONE] * 5, True).beyond(-1) == [], "two tests share the level"


@pytest.mark.parametrize(("agreeing", "verdict"), [(9, "holds"), (8, "unclear")])
def test_nine_worlds_in_ten_must_agree(agreeing, verdict):
    noisy = ReplicateValues(np.array([-9.0, 8, 0.9]))
    assert judge(Estimates(ONE, [ONE], [ONE] * agreeing + [noisy] * (10 - agreeing), True))[0] == verdict


def test_a_world_too_noisy_to_judge_leaves_the_verdict_open():
    noisy = ReplicateValues(np.array([-9.0, 8, 0]))
    assert judge(Estimates(samples(1)[0], [noisy], samples(1, 1.1, 1.2, 1, 1), True)) == ("unclear", [])
