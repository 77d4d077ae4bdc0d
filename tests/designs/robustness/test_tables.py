import pytest
from scipy import stats
from support.made_up import analysis_of

from metasearch_sim.designs.robustness.design import Robust
from metasearch_sim.designs.robustness.plan import plan
from metasearch_sim.reporting.contrasts import contrast_sentences
from metasearch_sim.reporting.runs import Runs
from metasearch_sim.study.api import prepare

STUDY = {
    "steps": 1,
    "replicates": 3,
    "design": "robust",
    "arms": {"a": {}, "b": {}},
    "assumptions": {"*": False, "world.focus": {"low": 1, "high": 4}, "broker.depth": [10, 50]},
}
NOISE = [-0.01, 0, 0.01]
ROBUST = Robust(Robust.Params(kind="robust"))


def results_with(effect, changes=None, **options):
    """Return results in which arm a has 0.5, and b gains `effect(scenario)`, give or take the noise."""
    study = plan(prepare(STUDY, changes), worlds=12)

    def ndcg(arm, replicate, step):
        gain = effect(study.arms[arm])
        return None if gain is None else 0.5 + arm.startswith("b") * (gain + NOISE[replicate - 1])

    return analysis_of(study, ndcg, **options)


@pytest.fixture(scope="module")
def results():
    return results_with(lambda scenario: {10: -1, 50: -3}.get(scenario.broker.depth, 7))


def test_each_world_has_its_own_interval(results):
    depths = results.worlds.filter(assumption="broker.depth")["value"]
    effects = [7, *({"10": -1, "50": -3}[depth] for depth in depths)]
    expected = [(each, *stats.t.interval(0.95, 2, each, stats.sem(NOISE)), 3) for each in effects]
    assert results.robust["difference", "low", "high", "replicates"].rows() == list(map(pytest.approx, expected))


def test_the_summary_is_of_the_drawn_worlds_alone(results):
    row = results.verdicts.row(0, named=True)
    figures = [row[key] for key in ("difference", "mean", "arm_mean", "baseline_mean", "worst")]
    assert figures == pytest.approx([7, -2, -1.5, 0.5, -1])
    assert (row["mean_low"], row["mean_high"]) == pytest.approx(stats.t.interval(0.95, 11, -2, 11**-0.5))
    assert row["matters_most"] == "broker.depth"
    assert results.worlds.filter(world=row["worst_world"], assumption="broker.depth")["value"].item() == "10"
    split = results.splits.filter(assumption="broker.depth")
    assert split["value", "worlds", "mean"].rows() == [("10", 6, pytest.approx(-1)), ("50", 6, pytest.approx(-3))]


def test_the_findings_say_it_in_words(results):
    ((sentence,), _), (_, fixed) = ROBUST.findings(Runs(results)), ROBUST.methods(Runs(results))
    assert "nDCG@10 is lower, but may be higher in some worlds" in sentence
    assert "it is -1.5000 against 0.5000, a difference of -2.0000" in sentence
    assert "depends most on the broker's depth (100% of the variance)" in sentence
    assert "it is -3.0000 with 50 (expect -3.0000 to -3.0000) and -1.0000 with 10" in sentence
    assert "worst world for this finding" in sentence and "at -1.0000 (the broker's depth: 10;" in sentence
    assert "users" in fixed and "ambiguous" in fixed and "focus" not in fixed


@pytest.mark.parametrize(
    ("contrast", "subject"),
    [
        ({"cohort": "everyone"}, "nDCG@10 for everyone is"),
        ({"window": [2, 2], "versus_window": [1, 1]}, "the change in nDCG@10 is"),
    ],
)
def test_a_sentence_says_what_its_means_are_of(contrast, subject):
    changes = {"steps": 2, "analysis.contrasts.own": {"arm": "b"} | contrast}
    assert subject in results_with(lambda scenario: 1, changes).verdicts["sentence"].item()


def test_the_only_contrast_that_was_rerun_leads():
    study = STUDY | {"design": {"kind": "robust", "contrast": "c vs a"}, "arms": {"a": {}, "b": {}, "c": {}}}
    runs = Runs(analysis_of(plan(prepare(study), "c vs a", 5), lambda arm, replicate, step: replicate * len(arm)))
    assert runs.leading_arms == ["c", "a", "b"]
    assert next(contrast_sentences(runs)).startswith("As written, “\u2068c vs a")


def test_no_effect_and_no_dependence_are_not_worded_as_findings():
    verdicts = results_with(lambda scenario: 0, {"analysis.margin": 0.1}).verdicts
    assert verdicts["matters_most"].item() is None
    for words in ("No difference in nDCG@10 is", "within the margin of 0.1", "No one assumption is shown to matter"):
        assert words in verdicts["sentence"].item()


def test_a_world_without_the_measure_does_not_count_and_without_enough_there_is_no_verdict():
    assert results_with(lambda scenario: 1 if scenario.broker.depth == 10 else None).verdicts["worlds"].item() == 6
    for found in (results_with(lambda scenario: None), results_with(lambda scenario: 1, failed=[("b | world 1", 2)])):
        assert found.verdicts["mean", "arm_mean"].row(0) == (None, None)
        assert "There is no verdict" in found.verdicts["sentence"].item()
        assert ROBUST.findings(Runs(found))[1][0].rows[0][1:5] == ["-"] * 4


def test_the_figures_show_each_interval_and_put_the_clearest_dependence_first(results):
    curve, split = (panel.draw("b vs a") for panel in ROBUST.panels(Runs(results)))
    others, written = curve["data"]
    assert (len(others["y"]), written["x"], written["y"]) == (12, [13], [7])
    assert written["error_y"]["array"] == pytest.approx([stats.t.ppf(0.975, 2) * stats.sem(NOISE)], abs=5e-3)
    assert split["layout"]["yaxis"]["categoryarray"][:2] == ["broker.depth = 10", "broker.depth = 50"]
    assert split["layout"]["yaxis"]["labelalias"]["broker.depth = 10"] == "depth = 10"
    assert split["data"][0]["x"][:2] == [-1, -3]
