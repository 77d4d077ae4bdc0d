import numpy as np
import pytest
from scipy import stats
from support.made_up import analysis_of

import metasearch_sim as sim
from metasearch_sim.designs.power import plan
from metasearch_sim.study.analysis.statistics import Interval, interval
from metasearch_sim.study.api import prepare

PILOT = {
    "steps": 3,
    "replicates": 4,
    "world": {"documents": 400, "queries": 40},
    "users": {"everyone": {"count": 30}},
    "engines": {"web": {"count": 3}},
    "arms": {"a": {}, "b": {"seed": 1}},
}


@pytest.mark.parametrize(("size", "pairs"), [(0.2, 199), (0.5, 34), (0.8, 15)])
def test_a_known_deviation_gives_the_textbook_sample_sizes(size, pairs):
    """The sizes for a paired t test at 80%, as R's power.t.test gives them."""
    count = 10**6
    known = Interval(count, 0, 0, 0, 1, error=count**-0.5, freedom=count - 1)
    assert plan(known, size)["replicates"] == pairs


@pytest.mark.parametrize("pilot", [3, 10])
def test_studies_planned_from_small_pilots_find_the_effect_as_often_as_promised(pilot):
    random, found = np.random.default_rng(0), []
    for _ in range(80):
        count = plan(interval(random.normal(size=pilot)), 0.6)["replicates"]
        found.append(np.mean(stats.ttest_1samp(random.normal(0.6, 1, (100, count)), 0, axis=1).pvalue < 0.05))
    assert 0.72 < np.mean(found) < 0.88


def test_the_range_is_the_need_at_the_ends_of_the_deviations_interval():
    def power(count, deviation):
        limit, shift = stats.t.ppf(0.995, count - 1), 0.8 * np.sqrt(count) / deviation
        return stats.nct.sf(limit, count - 1, shift)

    found = plan(Interval(6, 0, 0, 0, 1, error=6**-0.5, freedom=5), 0.8, level=0.01, target=0.9)
    for end, share in (("low", 0.95), ("high", 0.05)):
        deviation = np.sqrt(5 / stats.chi2.ppf(share, 5))
        assert power(found[end] - 1, deviation) < 0.9 <= power(found[end], deviation)
    deviations = np.sqrt(5 / stats.chi2.ppf(np.linspace(0.001, 0.999, 500), 5))
    assert found["power"] == pytest.approx(power(found["replicates"], deviations).mean(), abs=0.002)
    assert found["deviation"] == pytest.approx(1) and 0.9 <= found["power"] < 0.91


def test_the_part_of_the_error_that_topics_cause_is_no_deviation_of_replicates():
    pilot = Interval(4, 0, 0, 0, 1, error=0.5, freedom=9, of_topics=0.4**2, topics=11)
    found = plan(pilot, 1.5)
    assert found["deviation"] == pytest.approx(0.3 * np.sqrt(4))
    steady = plan(Interval(4, 0, 0, 0, 1, error=0.4, freedom=10, of_topics=0.4**2, topics=11), 1.5)
    assert steady["replicates"] == 2
    assert steady["power"] == pytest.approx(stats.nct.sf(stats.t.ppf(0.975, 10), 10, 1.5 / 0.4), abs=0.001)


def test_no_replicates_make_up_for_too_few_topics():
    pilot = Interval(5, 0, 0, 0, 1, error=0.11, freedom=20, of_topics=0.1**2, topics=20)
    assert "topics are too few" in plan(pilot, 0.1)["note"]
    assert plan(pilot, 0.35)["replicates"] > plan(pilot, 0.5)["replicates"]


def test_the_command_plans_from_a_folder(cli, tmp_path):
    pilot = sim.run(PILOT, {"arms.same": {}}, out=tmp_path / "pilot", format="csv")
    table = sim.power(tmp_path / "pilot", 0.05)
    last = pilot.steps.filter(step=3).sort("replicate")
    differences = last.filter(arm="b")["ndcg"] - last.filter(arm="a")["ndcg"]
    assert table["deviation"][0] == pytest.approx(differences.std())
    assert table["level"][0] == 0.05 / 2  # the arm that is the same as the baseline is never significant

    done = cli("power", "pilot", "--effect", "-0.05", "--contrast", "b vs a")
    assert f" {table['replicates'][0]} " in done.stdout
    assert "same" not in done.stdout


@pytest.mark.parametrize(
    ("changes", "arguments", "message"),
    [
        ({"replicates": 1}, (0.1,), "one replicate"),
        ({"arms": {}}, (0.1,), "no contrasts"),
        ({}, (0,), "cannot be 0"),
        ({}, (0.1, "b vs c"), "unknown contrast"),
    ],
)
def test_refusals(changes, arguments, message):
    with pytest.raises(sim.InputError, match=message):
        sim.power(sim.run(PILOT | {"steps": 1, "replicates": 2} | changes), *arguments)


def test_replicates_and_topics_together_have_satterthwaites_freedom():
    count = 10**6
    pilot = Interval(count, 0, 0, 0, 1, error=np.sqrt(0.04 + 1 / count), freedom=9, of_topics=0.04, topics=6)

    def power(replicates):
        total = 0.04 + 1 / replicates
        freedom = total**2 / (0.04**2 / 5 + replicates**-2 / (replicates - 1))
        return stats.nct.sf(stats.t.ppf(0.975, freedom), freedom, 1.2 / np.sqrt(total))

    found = plan(pilot, 1.2)
    assert power(found["replicates"] - 1) < 0.8 <= power(found["replicates"])
    assert found["power"] == pytest.approx(power(found["replicates"]), abs=0.001)


def test_pilots_at_the_extremes():
    assert [plan(interval([1, 1]), 0.1)[key] for key in ("replicates", "power")] == [2, 1]
    assert plan(interval([0, 1]), 1e-4)["note"] == "it needs more than 10,000 replicates"
    assert plan(interval([1]), 0.1) == {"pilot": 1, "note": "the pilot has fewer than two pairs of runs"}


def test_a_contrast_shares_the_level_with_those_that_are_not_significant():
    study, effects = prepare(PILOT | {"arms": {name: {} for name in "abcde"}}), {"b": 100, "c": 100}
    results = analysis_of(study, lambda arm, replicate, step: effects.get(arm, 0) + (arm != "a") * (replicate - 2.5))
    assert sim.power(results, 3)["level"].to_list() == [0.05 / 3] * 2 + [0.05 / 2] * 2
    assert (
        sim.power(results, -3, "d vs a", target=0.9)["replicates"].item()
        == (plan(interval([1, 2, 3, 4]), 3, 0.025, 0.9)["replicates"])
    )
    for target in (0.05, 1):
        with pytest.raises(sim.InputError, match="--target is a chance"):
            sim.power(results, 3, target=target)
