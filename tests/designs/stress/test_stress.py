import polars as pl
import pytest
from support.made_up import made_up

import metasearch_sim
from metasearch_agents.users.habits import STEADY
from metasearch_sim import InputError
from metasearch_sim.designs.stress.outputs import tables
from metasearch_sim.designs.stress.plan import plan
from metasearch_sim.designs.stress.report import printed_tables
from metasearch_sim.reporting.runs import Runs
from metasearch_sim.study.api import prepare

SMALL = {"steps": 8, "world": {"documents": 600, "queries": 30}, "users": {"everyone": {"count": 100}}}
TWO_ENGINES = {"engines.web.count": 1, "engines.specialist.count": 0}


def arms_of(*options, **more):
    study = prepare(SMALL)
    return plan(study, *options, **more).study(study)


def test_the_ranking_is_by_worst_case_and_not_by_retention():
    planned = arms_of(["borda", "rrf", "isr"], ["outage"])
    curves = {
        "borda/clean": [0.3] * 8,
        "borda/outage": [0.3] * 8,
        "rrf/outage": [0.8, 0.8, 0.5, 0.5, 0.7, 0.7, 0.7, 0.8],
    }
    found = tables(made_up(planned, curves))["stress"].filter(attack="outage")
    assert found.select("merge", "rank", "recovery").rows() == [("isr", 1, 0), ("rrf", 2, 1), ("borda", 3, 0)]
    assert found["worst_ndcg"].to_list() == pytest.approx([0.8, 0.6, 0.3])
    assert found["retention"].to_list() == pytest.approx([1, 0.6 / 0.8, 1])


def test_the_breaking_point_is_the_least_strength_that_costs_a_tenth():
    planned = arms_of(["rrf", "isr"], ["clone"], breaking=True)
    curves = {"rrf/clone": [0.1] * 8, "rrf/clone@2": [0.73] * 8, "rrf/clone@4": [0.71] * 8, "rrf/clone@16": [0.1] * 8}
    found = tables(made_up(planned, curves))
    assert found["breaking"].rows() == [("rrf", "clone", "clone.copies", 4), ("isr", "clone", "clone.copies", None)]
    assert found["stress"].filter(merge="rrf", attack="clone")["recovery"].item() is None


def test_a_replicate_with_a_missing_run_is_left_out_and_so_is_a_merge_that_missed_an_attack():
    def change(steps):
        steps = steps.with_columns(ndcg=pl.col("ndcg") / pl.col("replicate")).filter(pl.col("arm") != "isr/outage")
        return steps.filter((pl.col("replicate") == 1) | (pl.col("arm") == "rrf/clean"))

    found = tables(made_up(arms_of(["rrf", "isr"], ["outage"]), {}, change))["stress"]
    assert found.select("merge", "ndcg", "retention").rows() == [("rrf", pytest.approx(0.8), 1)] * 2


def test_recovery_and_breaking_start_exactly_at_their_limits_and_ties_share_a_rank():
    curves = {f"{merge}/clean": [1.0] * 8 for merge in ("rrf", "isr", "borda")}
    curves |= {"rrf/clone": [1, 1, 0.5, 0.5, 0.5, 0.5, 0.979, 0.98], "isr/clone": [0.5] * 8, "borda/clone": [0.25] * 8}
    curves |= {"rrf/clone@1": [0.901] * 8, "rrf/clone@2": [0.9] * 8}
    found = tables(made_up(arms_of(["rrf", "isr", "borda"], ["clone"], breaking=True), curves))
    attacked = found["stress"].filter(attack="clone").select("merge", "rank", "recovery")
    assert attacked.rows() == [("rrf", 1, 1), ("isr", 1, None), ("borda", 3, None)]
    assert found["breaking"].filter(merge="rrf")["strength"].item() == 2


@pytest.mark.parametrize(("steps", "window"), [(4, [2, 3]), (7, [2, 6]), (8, [3, 6]), (30, [8, 23])])
def test_attacks_leave_a_quarter_of_the_steps_clean_at_each_end(steps, window):
    study = prepare(SMALL, {"steps": steps})
    planned = plan(study, attacks=["outage"]).study(study)
    event = planned.arms["main/outage"].events["stress/outage"]
    assert list(planned.analysis.window) == [event.start, event.stop - 1] == window


def test_the_whole_suite_runs_on_the_arms_and_its_clean_run_is_the_scenarios_own():
    scenario = SMALL | {"experts": {"editors": {}}, "arms": {"fixed": {"broker.merge": "rrf"}}}
    found = metasearch_sim.stress(scenario).stress
    usual = metasearch_sim.run(scenario).steps.filter(pl.col("step").is_between(3, 6))["ndcg"].mean()
    assert set(found["merge"]) == {"fixed"}
    assert found["attack"].gather([0, -1]).to_list() == ["clean", "shill"]
    clean = found.row(0, named=True)
    assert clean["ndcg"] == pytest.approx(usual)
    assert min(clean["ndcg_head"], clean["ndcg_tail"]) < usual < max(clean["ndcg_head"], clean["ndcg_tail"])
    assert clean["judged"] == 1 > found.filter(attack="degrade")["judged"].item()
    assert found.filter(attack="camouflaged-deep")["retention"].item() == 1, "RRF ignores clicks"
    assert found.filter(attack="outage")["retention"].item() < 1


def test_two_engines_meet_every_attack_but_collusion_and_it_is_said(caplog):
    usual = {labels["attack"] for labels in arms_of().labels.values()}
    found = metasearch_sim.stress(SMALL, TWO_ENGINES | {"steps": 4, "users.*": STEADY}, merges=["rrf"]).stress
    assert usual - set(found["attack"]) == {"collusion"}
    assert "collusion is skipped: it needs three engines" in caplog.text
    assert found["ndcg"].min() > 0, "one engine is always left honest"
    assert found.filter(attack="spam")["retention"].item() < 0.9


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({}, {"merges": ["rff"]}, "Did you mean 'rrf'"),
        ({}, {"attacks": ["outrage"]}, "Did you mean 'outage'"),
        ({"steps": 3}, {}, "needs 4 or more"),
        (TWO_ENGINES | {"engines.flaky.count": 0}, {}, "needs two or more"),
        (TWO_ENGINES, {"attacks": ["collusion"]}, "cannot apply: it needs three engines"),
    ],
)
def test_what_cannot_be_tested_is_refused(changes, options, message):
    with pytest.raises(InputError, match=message):
        metasearch_sim.stress(SMALL, changes, **options)


@pytest.mark.slow
def test_the_command_ranks_a_plug_in(cli, tmp_path):
    (tmp_path / "mine.py").write_text(
        "import metasearch_sim\n"
        "@metasearch_sim.register('merge', 'backwards')\n"
        "def backwards(lists):\n"
        "    return [each[-1] for each in lists.values() if each]\n"
    )
    options = "--merge backwards,rrf --attack clone --breaking --set steps=4 --set replicates=2 --plugin mine.py"
    done = cli("stress", "quickstart", "--out", "out", *options.split())
    assert done.returncode == 0, done.stderr
    assert 0 < done.stdout.index("rrf") < done.stdout.index("backwards")
    assert pl.read_parquet(tmp_path / "out/stress.parquet")["merge"].to_list() == ["rrf"] * 2 + ["backwards"] * 2
    assert (tmp_path / "out/report.html").is_file()


def test_held_out_queries_are_printed_beside_the_others():
    results = metasearch_sim.stress(SMALL, {"world.holdout": 0.3, "steps": 4}, merges="rrf", attacks="outage")
    ranking, _, held_out, *_ = printed_tables(Runs(results))
    clean, outage = results.stress["ndcg_unseen"]
    assert dict(zip(ranking.header, *ranking.rows, strict=True))["held out: clean"] == f"{clean:.4f}"
    assert "held-out" in held_out.title
    assert held_out.rows == [["clean", f"{clean:.3f}"], ["outage", f"{outage:.3f}"]]


def test_an_attack_never_replaces_an_event_of_a_scenario_that_a_search_wrote():
    study = prepare(SMALL | {"events": {"stress/outage": {"kind": "outage", "share": 0.6}}})
    events = plan(study, attacks=["outage"]).study(study).arms["main/outage"].events
    assert [event.share for event in events.values()] == [0.6, 1 / 3]
