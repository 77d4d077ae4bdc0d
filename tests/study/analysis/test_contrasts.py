import numpy as np
import polars as pl
import pytest
from scipy import stats

import metasearch_sim as sim

SMALL = {
    "steps": 6,
    "replicates": 3,
    "world": {"documents": 400, "queries": 40},
    "users": {"fans": {"count": 20}, "readers": {"count": 30}},
    "engines": {"web": {"count": 3}},
    "arms": {"plain": {}, "personal": {"broker.personalise.interest-tree.alpha": 0.5}},
}


def means(table, measure, first, last, **where):
    rows = table.filter(pl.col("step").is_between(first, last), **where)
    return rows.group_by("replicate").agg(pl.mean(measure)).sort("replicate")[measure].to_numpy()


def test_contrasts_agree_with_scipy_on_the_tables():
    gap = {"cohort": "fans", "versus": "readers", "measure": "click_through", "window": [2, 3]}
    contrasts = {"all": {"arm": "personal"}, "gap": {"arm": "personal", **gap}}
    results = sim.run(SMALL, {"analysis.contrasts": contrasts})
    overall = [means(results.steps, "ndcg", 5, 6, arm=arm) for arm in ("personal", "plain")]
    gaps = [
        np.subtract(*(means(results.cohorts, "click_through", 2, 3, arm=arm, cohort=c) for c in SMALL["users"]))
        for arm in ("personal", "plain")
    ]
    for row, (arm, baseline) in zip(results.contrasts.to_dicts(), (overall, gaps), strict=True):
        test = stats.ttest_rel(arm, baseline)
        found = [row[key] for key in ("arm_mean", "baseline_mean", "difference", "low", "high", "p")]
        expected = [arm.mean(), baseline.mean(), (arm - baseline).mean(), *test.confidence_interval(), test.pvalue]
        assert found == pytest.approx(expected)
    assert results.contrasts["p_holm"].min() == pytest.approx(min(1, 2 * results.contrasts["p"].min()))

    figure = next(row for row in results.summary["figures"] if (row["arm"], row["cohort"]) == ("personal", None))
    ndcg = figure["measures"]["ndcg"]
    assert (ndcg["start"], ndcg["end"], ndcg["mean"]) == pytest.approx(
        [means(results.steps, "ndcg", *span, arm="personal").mean() for span in ((1, 1), (6, 6), (5, 6))]
    )


def test_identical_arms_differ_by_exactly_zero_and_another_seed_does_not():
    results = sim.run(SMALL | {"steps": 2, "arms": {"a": {}, "b": {}, "c": {"seed": 1}}})
    same, reseeded = (results.contrasts.filter(arm=arm) for arm in "bc")
    assert same.select("difference", "low", "high", "p", "significant").rows() == [(0, 0, 0, 1, False)] * 2
    assert (reseeded["low"] < reseeded["high"]).all()


def test_one_replicate_says_that_there_is_no_interval():
    row = sim.run(SMALL, {"replicates": 1}).contrasts.row(0, named=True)
    assert row["difference"] != 0
    assert [row[key] for key in ("low", "high", "p", "p_holm", "significant")] == [None] * 5
    assert row["note"] == "no interval with one replicate"


def test_in_a_trec_world_the_interval_allows_for_the_topics(tmp_path):
    """Engine a puts the one relevant document first. Engine b puts it at a rank that depends on the topic."""
    ranks = np.array([1, 1, 2, 2, 3, 4, 6, 9])
    for engine, places in (("a", ranks * 0 + 1), ("b", ranks)):
        lines = [
            f"q{topic} Q0 {'good' if rank == place else rank} {rank} {-rank} {engine}\n"
            for topic, place in enumerate(places)
            for rank in range(1, 11)
        ]
        (tmp_path / f"{engine}.run").write_text("".join(lines))
    (tmp_path / "qrels").write_text("".join(f"q{topic} 0 good 1\n" for topic in range(8)))
    world = {"kind": "trec", "runs": str(tmp_path / "*.run"), "qrels": str(tmp_path / "qrels")}
    arms = {name: {f"engines.{other}.enabled": False} for name, other in ("ba", "ab")}
    scenario = {"steps": 1, "replicates": 3, "world": world, "broker": {"merge": "rrf"}, "arms": arms}
    row = sim.run(scenario, {"users.everyone.count": 20_000}).contrasts.row(0, named=True)
    expected = stats.ttest_1samp(1 - 1 / np.log2(ranks + 1), 0).confidence_interval()
    assert row["over"] == "replicates and topics"
    assert (row["low"], row["high"]) == pytest.approx(expected, abs=0.01)


COUNT = "users.fans.count"


@pytest.fixture(scope="module")
def swept():
    contrasts = {
        "lasts": {"arm": "personal", "window": [5, 6], "versus_window": [1, 2]},
        "grows": {"arm": "plain", "window": [5, 6], "versus_window": [1, 2], "point": {COUNT: 10}},
        "scales": {"arm": "personal", "versus_point": {"users": {"fans": {"count": 10}}}},
        "small": {"arm": "personal", "point": {COUNT: 20}, "margin": 0.5},
        "tiny": {"arm": "personal", "point": {COUNT: 20}, "margin": 1e-4},
    }
    return sim.run(SMALL | {"sweep": {COUNT: [10, 20]}, "analysis": {"contrasts": contrasts}})


def effect(results, first, last, count):
    personal, plain = (
        means(results.steps, "ndcg", first, last, arm=a, **{COUNT: count}) for a in ("personal", "plain")
    )
    return personal - plain


def assert_paired(rows, wanted, subtracted):
    test = stats.ttest_rel(wanted, subtracted)
    expected = ((wanted - subtracted).mean(), *test.confidence_interval(), test.pvalue)
    assert rows.select("difference", "low", "high", "p").rows() == [pytest.approx(expected)]


def test_an_effect_in_one_window_is_set_against_that_in_another(swept):
    rows = swept.contrasts.filter(contrast="lasts", **{COUNT: 20})
    assert_paired(rows, effect(swept, 5, 6, 20), effect(swept, 1, 2, 20))


def test_an_arm_is_set_against_itself_earlier(swept):
    late, early = (means(swept.steps, "ndcg", *span, arm="plain", **{COUNT: 10}) for span in ((5, 6), (1, 2)))
    rows = swept.contrasts.filter(contrast="grows")
    assert_paired(rows, late, early)
    assert rows.select("arm_mean", "baseline_mean").row(0) == pytest.approx((late.mean(), early.mean()))


def test_an_effect_at_each_other_point_is_set_against_that_at_one(swept):
    assert_paired(swept.contrasts.filter(contrast="scales"), effect(swept, 5, 6, 20), effect(swept, 5, 6, 10))


def test_equivalence_is_two_one_sided_tests_with_a_correction_of_their_own(swept):
    differences = effect(swept, 5, 6, 20)
    above = stats.ttest_1samp(differences, -0.5, alternative="greater").pvalue
    below = stats.ttest_1samp(differences, 0.5, alternative="less").pvalue
    rows = swept.contrasts.drop_nulls("margin")
    assert rows["equivalent"].to_list() == [True, False]
    assert rows["p_equivalent"][0] == pytest.approx(2 * max(above, below))


def test_the_columns_of_unused_kinds_of_contrast_are_left_out():
    assert sim.run(SMALL, {"steps": 1, "replicates": 1}).contrasts.columns[-1] == "note"


@pytest.mark.parametrize(
    ("contrast", "message"),
    [
        ({"versus_window": 2}, "arm: this key is required"),
        ({"arm": "personal", "window": 2, "versus_window": [5, 6]}, r"both \[5, 6\]"),
        ({"arm": "personal", "versus_window": [5, 9]}, "after the last step"),
        ({"arm": "personal", "point": {"steps": 6}}, "unknown swept key 'steps'"),
        ({"arm": "personal", "versus_point": {COUNT: 15}}, "never 15. Choices: 10, 20"),
        ({"arm": "personal", "point": {COUNT: 10}, "versus_point": {COUNT: 10}}, "a sweep point with itself"),
        ({"arm": "personal", "margin": 0}, "margin"),
    ],
)
def test_refusals(contrast, message):
    with pytest.raises(sim.InputError, match=message):
        sim.run(SMALL | {"sweep": {COUNT: [10, 20]}, "analysis": {"contrasts": {"x": contrast}}})


def test_a_point_at_which_an_event_never_happens_is_flagged():
    late = {"events": {"freeze": {}}, "sweep": {"events.freeze.start": [2, 3]}, "steps": 2, "replicates": 2}
    notes = dict(
        sim.run(SMALL | late).contrasts.filter(contrast="personal vs plain")["events.freeze.start", "note"].rows()
    )
    assert notes[2] is None
    assert "freeze never happened at events.freeze.start = 3" in notes[3]


def test_the_favourite_categories_are_those_of_one_world():
    one, three = (sim.run(SMALL, {"steps": 1, "replicates": count}).summary["preferences"] for count in (1, 3))
    assert one == three
    assert {row["replicate"] for row in three} == {1}
