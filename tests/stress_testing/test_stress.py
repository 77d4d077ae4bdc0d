from types import SimpleNamespace

import polars as pl
import pytest

import metasearch_sim
from metasearch_sim import InputError
from metasearch_sim.api import prepare
from metasearch_sim.cli.stress_summary import sections
from metasearch_sim.stress_testing.plan import plan
from metasearch_sim.stress_testing.tables import tables

SMALL = {"steps": 8, "world": {"documents": 600, "queries": 30}, "users": {"everyone": {"count": 100}}}
TWO_ENGINES = {"engines.web.count": 1, "engines.specialist.count": 0}


def made_up(planned, curves, replicates=2):
    """Return results whose nDCG by step is given for some arms, and is .8 for the others."""
    rows = [
        {"arm": arm, "replicate": replicate, "step": step, "ndcg": value}
        for replicate in range(1, replicates + 1)
        for arm in planned.study.arms
        for step, value in enumerate(curves.get(arm, [0.8] * 8), 1)
    ]
    return SimpleNamespace(steps=pl.DataFrame(rows))


def test_the_ranking_is_by_worst_case_and_not_by_retention():
    planned = plan(prepare(SMALL), ["borda", "rrf", "isr"], ["outage"])
    curves = {
        "borda/clean": [0.3] * 8,
        "borda/outage": [0.3] * 8,
        "rrf/outage": [0.8, 0.8, 0.5, 0.5, 0.7, 0.7, 0.7, 0.8],
    }
    found = tables(planned, made_up(planned, curves))["stress"].filter(attack="outage")
    assert found.select("merge", "rank", "recovery").rows() == [("isr", 1, 0), ("rrf", 2, 1), ("borda", 3, 0)]
    assert found["worst_ndcg"].to_list() == pytest.approx([0.8, 0.6, 0.3])
    assert found["retention"].to_list() == pytest.approx([1, 0.6 / 0.8, 1])


def test_the_breaking_point_is_the_least_strength_that_costs_a_tenth():
    planned = plan(prepare(SMALL), ["rrf", "isr"], ["clone"], breaking=True)
    curves = {"rrf/clone": [0.1] * 8, "rrf/clone@2": [0.73] * 8, "rrf/clone@4": [0.71] * 8, "rrf/clone@16": [0.1] * 8}
    found = tables(planned, made_up(planned, curves))
    assert found["breaking"].rows() == [("rrf", "clone", "clone.copies", 4), ("isr", "clone", "clone.copies", None)]
    assert found["stress"].filter(merge="rrf", attack="clone")["recovery"].item() is None


def test_a_replicate_with_a_missing_run_is_left_out():
    planned = plan(prepare(SMALL), ["rrf"], ["outage"])
    steps = made_up(planned, {}).steps.with_columns(ndcg=pl.col("ndcg") / pl.col("replicate"))
    steps = steps.filter((pl.col("replicate") == 1) | (pl.col("arm") == "rrf/clean"))
    assert tables(planned, SimpleNamespace(steps=steps))["stress"]["retention"].to_list() == [1, 1]


def test_the_whole_suite_runs_on_the_arms_and_its_clean_run_is_the_scenarios_own():
    scenario = SMALL | {"experts": {"editors": {}}, "arms": {"fixed": {"broker.merge": "rrf"}}}
    found = metasearch_sim.stress_test(scenario).stress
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
    usual = {cell.attack for cell in plan(prepare(SMALL)).cells}
    found = metasearch_sim.stress(SMALL, TWO_ENGINES | {"steps": 4}, merges=["rrf"]).stress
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
        metasearch_sim.stress_test(SMALL, changes, **options)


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
    (_, header, (row,), _), _, (title, _, rows, _) = sections(results)
    clean, outage = results.stress["ndcg_unseen"]
    assert dict(zip(header, row, strict=True))["held out: clean"] == f"{clean:.4f}"
    assert "held-out" in title
    assert rows == [["clean", f"{clean:.3f}"], ["outage", f"{outage:.3f}"]]
