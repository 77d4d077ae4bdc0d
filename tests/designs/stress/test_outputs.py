from dataclasses import replace

import polars as pl
import pytest
from scipy import stats
from support.made_up import analysis_of, made_up

from metasearch_sim.designs.stress.outputs import summary, tables
from metasearch_sim.designs.stress.plan import Cell, plan
from metasearch_sim.designs.stress.report import attack_findings, attack_panels, printed_tables
from metasearch_sim.reporting.runs import Runs
from metasearch_sim.study.api import prepare

FIGURES = {"rrf/clean": 0.75, "rrf/outage": 0.5, "rrf/spam": 0.625, "isr/outage": 0.875, "isr/spam": 0.25}


def planned(merges=("isr", "rrf"), limit=None):
    study = prepare({"steps": 8, "replicates": 2, "design": {"kind": "stress", "fail_under": limit}})
    return plan(study, merges, ["outage", "spam"]).study(study)


def results_of(study, **options):
    return analysis_of(study, lambda arm, replicate, step: FIGURES.get(arm, 1), **options)


def test_a_row_is_the_mean_over_the_attacks_steps_with_its_interval_over_replicates():
    def change(steps):
        return steps.with_columns(
            ndcg=pl.col("ndcg") * pl.col("replicate"), spam=pl.col("step") ** 2 * pl.col("replicate")
        )

    curves = {"rrf/spam": [9, 9, 0.1, 0.2, 0.2, 0.7, 9, 9]}
    row = tables(made_up(planned(), curves, change))["stress"].filter(arm="rrf/spam")
    low, high = stats.ttest_1samp([0.3, 0.6], 0).confidence_interval()
    expected = (0.45, low, high, 0.3 / 0.8, 1.5 * (9 + 16 + 25 + 36) / 4)
    assert row["ndcg", "ndcg_low", "ndcg_high", "retention", "spam"].row(0) == pytest.approx(expected)


def test_a_clean_run_has_no_recovery_and_a_worthless_merge_no_retention():
    found = tables(made_up(planned(["rrf"]), {"rrf/clean": [0.0] * 8}))["stress"]
    assert found["retention", "recovery"].rows() == [(None, None), (None, 0), (None, 0)]


@pytest.mark.parametrize(
    ("limit", "each", "whole"),
    [
        (None, [None, None], None),
        (0.25, [True, True], True),
        (0.5, [True, False], False),
        (0.51, [False, False], False),
    ],
)
def test_a_merge_passes_if_its_worst_case_reaches_the_limit(limit, each, whole):
    found = summary(results_of(planned(limit=limit)))
    assert ([merge["passed"] for merge in found["merges"]], found["passed"]) == (each, whole)
    best = [found["merges"][0][key] for key in ("merge", "rank", "worst_ndcg", "worst_attack", "clean_ndcg", "ndcg")]
    assert best == ["rrf", 1, 0.5, "outage", 0.75, {"clean": 0.75, "outage": 0.5, "spam": 0.625}]


def test_an_unfinished_test_never_passes():
    found = summary(results_of(planned(limit=0), failed=[("isr/spam", 2)]))
    assert [found["passed"], *(merge["passed"] for merge in found["merges"])] == [False] * 3


def test_the_report_names_the_best_worst_case_and_draws_each_merges_worst():
    runs = Runs(results_of(planned()))
    sentences, (ranking, _) = attack_findings(runs)
    assert sentences == [
        "rrf has the best worst case: its nDCG@10 is 0.5000 under outage, and 0.7500 when clean. "
        "That attack: 100% of the calls to the best 3 of 8 engines fail."
    ]
    assert ranking.rows == [[1, "rrf", "0.5000", "outage", "0.7500"], [2, "isr", "0.2500", "spam", "1.0000"]]
    points = {trace["name"]: trace["x"] for trace in next(attack_panels(runs)).draw()["data"]}
    assert points == {"each attack": [0.625, 0.875], "clean": [0.75, 1], "worst of the suite": [0.5, 0.25]}


def test_many_merges_are_printed_five_at_a_time():
    merges = ["borda", "combsum", "combmnz", "random", "ideal", "rrf"]
    _, five, last, *_ = printed_tables(Runs(results_of(planned(merges))))
    assert [*five.header, *last.header] == ["attack", *merges[:5], "attack", "rrf"]
    assert last.rows == [["clean", "0.750 100%"], ["outage", "0.500  67%"], ["spam", "0.625  83%"]]


@pytest.mark.parametrize(
    ("found", "said"),
    [
        (0.375, "beat the suite by 0.1250: its attack left an nDCG@10 of 0.3750, and the worst that was run"),
        (0.5, "did not beat the suite: its attack left an nDCG@10 of 0.5000, and the worst that was run"),
        (0.6, "outage, left 0.5000 but is over the budget."),
    ],
)
def test_the_report_says_what_the_search_found_and_whether_it_beat_the_suite(found, said):
    study = prepare({"steps": 8, "replicates": 2, "design": {"kind": "stress"}})
    suite = plan(study, ["rrf"], ["outage", "spam"])
    bots = {"share": 0.1, "style": "spam", "throwaway": True, "rare": 0.5}
    attack = {Cell("rrf", "searched"): {"click-fraud": bots, "spam": {"share": 0.25, "results": 20, "renew": 4}}}
    searched = replace(suite, events=suite.events | attack).study(study)
    results = analysis_of(searched, lambda arm, replicate, step: FIGURES.get(arm, found))
    (words, outcome), _ = attack_findings(Runs(results))
    assert words.endswith(
        "That attack: Spam fills the top 20 of every list from a random 2 of 8 engines, and is renewed every 4 steps. "
        "Bots make 10% of all searches, and click the spam. "
        "They open a new account for every session and ask only the rarest queries (50% of sessions)."
    )
    assert said in outcome and ("budget" in outcome) == (found > 0.5)


def test_each_attack_of_the_suite_has_a_sentence_of_its_own():
    study = prepare({"steps": 8, "experts": {"editors": {}}, "opinions": {}, "design": {"kind": "stress"}})
    _, (*_, attacks) = attack_findings(Runs(results_of(plan(study, ["rrf"]).study(study))))
    sentences = [sentence for _, sentence in attacks.rows]
    assert len(set(sentences)) == len(sentences) > 20
    assert not [sentence for sentence in sentences if "=" in sentence or "takes place" in sentence]


def test_yellow_is_the_better_end_of_every_map():
    *_, heat = attack_panels(Runs(results_of(planned())))
    reversed_ = {name: heat.draw(name)["data"][0].get("reversescale", False) for name in ("ndcg", "spam", "recovery")}
    assert reversed_ == {"ndcg": False, "spam": True, "recovery": True}
