"""Each paper's experiment, against its control, on a seed other than the one in benchmarks/papers.md."""

import numpy as np
import polars as pl
import pytest

import metasearch_sim
from metasearch_sim.study.analysis.statistics import interval

pytestmark = pytest.mark.slow


def run(name, **changes):
    results = metasearch_sim.run(name, changes, seed=11)
    return results, {row["contrast"]: row for row in results.contrasts.iter_rows(named=True)}


def test_p_search_gives_each_user_more_of_their_own_category_and_the_gap_widens():
    own = {"nba": "Sport/Basketball/NBA", "cba": "Sport/Basketball/CBA", "olympics": "Sport/Olympics"}
    searches = run("p-search", replicates=40)[0]["searches"]
    assert searches["query"].unique().to_list() == ["Yao Ming"]

    def gaps(arm, first, last):
        """(users, replicates): a user's items of their own category on a page, minus the others' mean."""
        rows = searches.filter(pl.col("step").is_between(first, last), arm=arm)
        leads = [
            ((pl.col("category") == category) * pl.when(cohort=cohort).then(1.0).otherwise(-0.5)).sum().alias(cohort)
            for cohort, category in own.items()
        ]
        return rows.group_by("replicate").agg(leads).sort("replicate")[list(own)].to_numpy().T / (last - first + 1)

    early, late = gaps("personal", 2, 3), gaps("personal", 21, 30)
    assert all(interval(user).low > 0 for user in late)
    assert interval((late - early).mean(axis=0)).low > 0
    assert not gaps("plain", 21, 30).any()


def test_asking_four_of_twelve_keeps_the_quality_and_beats_four_at_random():
    _, found = run("engine-selection", replicates=5)
    for prefix in ("", "unseen-"):
        against_all, against_random = found[f"{prefix}against-all"], found[f"{prefix}against-random"]
        assert against_all["low"] > -0.03 * against_all["baseline_mean"]
        assert against_random["difference"] > 0.02
        assert against_random["low"] > 0
    # All twelve are asked on the first of the 60 days, and on one in twenty of the others.
    expected = (12 + 59 * (4 + 0.05 * 8)) / (60 * 12)
    assert found["calls"]["arm_mean"] / found["calls"]["baseline_mean"] == pytest.approx(expected, abs=0.01)


@pytest.mark.realdata
def test_selection_is_no_worse_than_random_among_real_engines_that_agree(data):
    world = {"kind": "trec", "runs": str(data / "clef2015/runs/*"), "qrels": str(data / "clef2015/qrels.txt")}
    arms = {kind: {"broker": {"select": kind}} for kind in ("random", "engine-rank")}
    scenario = {"steps": 40, "replicates": 2, "world": world, "users": {"all": {"count": 1650}}, "arms": arms}
    assert metasearch_sim.run(scenario, {"broker.depth": 50}).contrasts["difference"][0] > 0


def test_both_parts_of_rank_value_help():
    _, found = run("rank-value")
    assert all(found[name]["low"] > 0 for name in ("rank-secount", "direct", "indirect", "indirect-unseen"))


def test_topsis_approaches_the_true_order_and_sinks_the_bait_that_click_counting_lifts():
    results, found = run("topsis")
    assert found["order"]["low"] > 0
    assert found["bait-sinks"]["low"] > 0 > found["bait-rises"]["high"]
    tau = [results.steps.filter(arm="topsis", step=step)["order_tau"].mean() for step in (1, 3, 20)]
    assert (np.diff(tau) > 0).all()


def test_users_come_to_trust_good_experts_over_poor_ones():
    results, found = run("yoda", replicates=4)
    assert found["learned vs fixed"]["low"] > 0
    trust = results["trust"].filter(arm="learned", step=120)
    lead = pl.when(pl.col("expert").str.starts_with("good")).then(1).otherwise(-1)
    for column in ("share", "confidence"):
        gaps = trust.group_by("replicate").agg(gap=(lead * pl.col(column)).sum())["gap"]
        assert interval(gaps.to_numpy()).low > 0


@pytest.mark.realdata
def test_everything_runs_on_arxiv_and_beats_nothing(data):
    world = {
        "kind": "corpus",
        "documents": str(data / "arxiv/papers.jsonl.xz"),
        "taxonomy": str(data / "arxiv/taxonomy.csv"),
        "fields": {"text": "abstract"},
        "queries": 500,
    }
    _, found = run("everything", world=world, replicates=1, steps=16)
    assert len(found) == 6
    assert found["nothing vs everything"]["difference"] < -0.02
    assert all(row["difference"] != 0 for row in found.values())
