import pytest
from scipy import stats
from support.made_up import analysis_of

from metasearch_sim.designs.robustness.design import Robust
from metasearch_sim.designs.robustness.plan import plan
from metasearch_sim.reporting.runs import Runs
from metasearch_sim.study.api import prepare

STUDY = {
    "steps": 1,
    "replicates": 3,
    "design": "robust",
    "arms": {"a": {}, "b": {}},
    "assumptions": {"*": False, "world.focus": [3], "broker.depth": [5]},
}
EFFECTS = {"as written": 1, "world.focus = 3": 1.5, "broker.depth = 5": -2, "world 1": 3, "world 2": -0.001}
NOISE = [-0.01, 0, 0.01]


def results_with(effects, changes=None, **options):
    """Return results in which arm b gains so much in each world, or else 1, give or take the noise."""
    study = plan(prepare(STUDY, changes), worlds=5)

    def ndcg(arm, replicate, step):
        effect = effects.get(study.labels[arm]["world"], 1)
        return None if effect is None else arm.startswith("b") * (effect + NOISE[replicate - 1])

    return analysis_of(study, ndcg, **options)


@pytest.fixture(scope="module")
def results():
    return results_with(EFFECTS)


def test_each_world_has_its_own_interval_and_only_a_shown_reversal_is_marked(results):
    effects = [*EFFECTS.values(), 1, 1, 1]
    expected = [(each, *stats.t.interval(0.95, 2, each, stats.sem(NOISE)), 3) for each in effects]
    assert results.robust["difference", "low", "high", "replicates"].rows() == list(map(pytest.approx, expected))
    assert results.robust.filter("reversed")["assumption", "value"].rows() == [("broker.depth", "5")]


def test_the_verdict_counts_the_drawn_worlds_and_spans_them_all(results):
    assert results.verdicts["difference", "share", "least", "most"].row(0) == pytest.approx((1, 4 / 5, -2, 3))
    assert results.verdicts["matters_most"].item() == "broker.depth"
    assert results.worlds["world"].to_list() == [1, 1, 2, 2, 3, 3, 4, 4, 5, 5]


def test_a_world_without_the_measure_does_not_count_and_without_it_as_written_there_is_no_verdict():
    assert results_with(EFFECTS | {"world 1": None}).verdicts["share", "most"].row(0) == pytest.approx((3 / 4, 1.5))
    assert results_with({"as written": None}).verdicts["verdict"].item() is None
    assert results_with({}, failed=[("b | world 1", 2)]).verdicts["verdict"].item() is None


@pytest.mark.parametrize(("margin", "share"), [(2.0, 4 / 5), (0.5, 3 / 5)])
def test_worlds_agree_by_the_margin_only_if_the_effect_as_written_is_within_it(margin, share):
    found = results_with({"world 1": -1, "world 2": -3}, {"analysis.margin": margin})
    assert found.verdicts["share"].item() == share


def test_the_figures_show_each_interval_and_put_the_furthest_reach_first(results):
    curve, by_assumption = (
        panel.draw("b vs a") for panel in Robust(Robust.Params(kind="robust")).panels(Runs(results))
    )
    traces = {trace["name"]: trace for trace in curve["data"]}
    assert {name: len(trace["y"]) for name, trace in traces.items()} == {
        "one at a time": 1,
        "all together": 5,
        "reversed": 1,
        "as written": 1,
    }
    assert (traces["reversed"]["x"], traces["reversed"]["y"]) == ([1], [-2])
    assert traces["reversed"]["error_y"]["array"] == pytest.approx([stats.t.ppf(0.975, 2) * stats.sem(NOISE)], abs=5e-4)
    assert by_assumption["layout"]["yaxis"]["categoryarray"] == ["as written", "broker.depth = 5", "world.focus = 3"]
    assert by_assumption["layout"]["shapes"][0]["x0"] == 1
