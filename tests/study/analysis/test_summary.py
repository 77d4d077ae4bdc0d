import numpy as np
import polars as pl
import pytest
from scipy import stats
from support.made_up import analysis_of

from metasearch_sim.study.analysis.figures import ReplicateValues
from metasearch_sim.study.api import prepare

STUDY = {"steps": 8, "replicates": 3, "arms": {"a": {}, "b": {}}}


def figure(results, arm):
    return next(row for row in results.summary["figures"] if (row["arm"], row["cohort"]) == (arm, None))


def test_the_summary_has_the_first_logged_step_the_last_and_the_windows_interval():
    study = prepare(STUDY, {"log.every": 2, "analysis.window": [4, 6]})
    found = figure(analysis_of(study, lambda arm, replicate, step: step * replicate**2), "b")
    squares = np.array([1, 4, 9])
    low, high = stats.ttest_1samp(5 * squares, 0).confidence_interval()
    expected = {"start": 2 * 14 / 3, "end": 8 * 14 / 3, "mean": 5 * 14 / 3, "low": low, "high": high}
    assert found["measures"] == {"ndcg": pytest.approx(expected)}
    assert (found["replicates"], found["window"]) == (3, (4, 6))


def test_a_step_without_a_value_does_not_count_as_zero():
    results = analysis_of(prepare(STUDY), lambda arm, replicate, step: None if step == 7 else step * (1 + (arm == "b")))
    assert results.contrasts["arm_mean", "baseline_mean", "difference"].row(0) == (16, 8, 8)


def test_a_failed_run_takes_its_pair_out_of_both_means():
    results = analysis_of(prepare(STUDY), lambda arm, replicate, step: replicate * (1 + 2 * (arm == "b")), [("b", 3)])
    row = results.contrasts.row(0, named=True)
    assert [row[key] for key in ("arm_mean", "baseline_mean", "difference", "replicates")] == [4.5, 1.5, 3, 2]
    assert row["note"].startswith("2 of 3 replicates")
    assert results.summary["runs"] == {"planned": 6, "finished": 5, "failed": 1}
    assert [figure(results, arm)["replicates"] for arm in "ab"] == [3, 2]


@pytest.mark.parametrize(("p", "significant"), [(0.0249, True), (0.0251, False)])
def test_two_contrasts_share_the_level(p, significant):
    mean = stats.t.isf(p / 2, 2) / np.sqrt(3)
    study = prepare(STUDY, {"arms.c": {}})
    results = analysis_of(study, lambda arm, replicate, step: (arm == "b") * (mean + replicate - 2))
    assert results.contrasts["p", "p_holm"].row(0) == pytest.approx((p, 2 * p))
    assert results.contrasts["significant"].to_list() == [significant, False]


@pytest.mark.parametrize(("p", "equivalent"), [(0.049, True), (0.051, False)])
def test_equivalence_is_shown_at_the_level_on_one_side(p, equivalent):
    study = prepare(STUDY, {"analysis.margin": float(1 + stats.t.isf(p, 2) / np.sqrt(3))})
    results = analysis_of(study, lambda arm, replicate, step: (arm == "b") * (replicate - 1))
    assert results.contrasts["p_equivalent", "equivalent"].row(0) == (pytest.approx(p), equivalent)


def test_a_topic_weighs_as_its_share_of_the_searches_in_the_window():
    """The error is the sandwich estimate for a weighted mean. Topic d is asked only before the window."""
    searches, gains = np.array([1, 3, 6]), np.array([0.9, 0.1, 0.4])
    mean = np.average(gains, weights=searches)
    asked = [(8, *each) for each in zip("abc", searches.tolist(), gains.tolist(), strict=True)] + [(6, "d", 50, 1.0)]
    rows = [
        (arm, replicate, *each[:3], each[3] * (arm == "b")) for arm in "ab" for replicate in (1, 2, 3) for each in asked
    ]
    topics = pl.LazyFrame(rows, ["arm", "replicate", "step", "query", "searches", "ndcg"], orient="row")
    results = analysis_of(prepare(STUDY), lambda arm, replicate, step: mean * (arm == "b"), topics=topics)
    error = np.sqrt(3 / 2 * np.square(searches / 10 * (gains - mean)).sum())
    assert results.contrasts["low", "high"].row(0) == pytest.approx(stats.t.interval(0.95, 2, mean, error))


def test_samples_are_subtracted_replicate_by_replicate_and_topic_by_topic():
    one = ReplicateValues(np.array([1.0, 2]), np.array([[1.0, -1, 0]] * 2), np.array([True, True, False]))
    other = ReplicateValues(np.array([4.0, 8]), np.array([[0.0, 2, -2]] * 2), np.array([False, True, True]))
    found = one - other
    assert (found.values.tolist(), found.by_topic[0].tolist(), found.interval.topics) == ([-3, -6], [1, -3, 2], 3)
    assert (one - ReplicateValues(np.ones(2))).by_topic is None


def test_the_favourites_are_the_five_largest_shares_on_the_last_step():
    shares = {"category": list("gfedcba"), "true": [0.3, 0.2, 0.2, 0.1, 0.09, 0.08, 0.03], "learned": [0.0] * 6 + [1]}
    last = pl.LazyFrame(shares).with_columns(arm=pl.lit("a"), cohort=pl.lit("everyone"), replicate=1, step=8)
    preferences = pl.concat([last.with_columns(step=7, true=0.9), last])
    (found,) = analysis_of(prepare(STUDY), lambda *_: 0, preferences=preferences).summary["preferences"]
    assert list(found["true"].items()) == [("g", 0.3), ("e", 0.2), ("f", 0.2), ("d", 0.1), ("c", 0.09)]
    assert found["learned"] == {"a": 1}


def test_an_arm_with_no_finished_run_has_no_difference():
    results = analysis_of(prepare(STUDY), lambda *_: 1, [("b", replicate) for replicate in (1, 2, 3)])
    assert results.contrasts["difference", "significant", "replicates"].row(0) == (None, None, 0)
