import numpy as np
import pytest

from metasearch_agents.core.errors import InputError
from metasearch_sim.study.analysis_plan import Comparison
from metasearch_sim.study.api import prepare

ALPHA = "broker.personalise.interest-tree.alpha"
USERS = {"users": {"a": {"count": 5}, "b": {"count": 5}}}


def alphas(study):
    stages = [[arm.broker.personalise.get("interest-tree") for arm in each.arms.values()] for each in study.points]
    return [[stage and stage.alpha for stage in each] for each in stages]


def test_a_sweep_makes_every_combination():
    study = prepare({"replicates": 2, "sweep": {"steps": np.array([1, 2]), "broker": {"merge": ["rrf", "borda"]}}})
    assert [(run.replicate, run.scenario.steps, run.scenario.broker.merge.kind) for run in study.runs] == [
        (replicate, steps, merge) for replicate in (1, 2) for steps in (1, 2) for merge in ("rrf", "borda")
    ]
    assert study.runs[1].labels == {"arm": "main", "replicate": 1, "steps": 1, "broker.merge": "borda"}


def test_a_baseline_stays_a_baseline():
    arms = {"zero": {ALPHA: 0}, "none": {}, "on": {"broker.personalise.interest-tree": {}}}
    assert alphas(prepare({"arms": arms, "sweep": {ALPHA: [0.2, 0.4]}})) == [[0, None, 0.2], [0, None, 0.4]]


def test_a_sweep_reaches_an_event_that_only_one_arm_has():
    arms = {"calm": {}, "frozen": {"events": {"pause": {"kind": "freeze"}}}}
    for key in ("events.pause.start", "events.*.start", "arms.frozen.events.pause.start"):
        point = prepare({"arms": arms, "sweep": {key: [2, 3]}}).points[1]
        assert not point.arms["calm"].events and point.arms["frozen"].events["pause"].start == 3


def test_an_arm_keeps_its_own_key_under_a_star():
    study = prepare(USERS | {"arms": {"x": {"users.a.drift": 0}}, "sweep": {"users.*.drift": [0.1, 0.2]}})
    assert [[each.drift for each in point.arms["x"].users.values()] for point in study.points] == [[0, 0.1], [0, 0.2]]


def test_an_arm_keeps_its_own_kind():
    arms = {"fixed": {"broker.merge": "borda"}, "free": {}}
    study = prepare({"arms": arms, "sweep": {"broker.merge": ["combsum", {"kind": "rrf", "k": 5}]}})
    assert [arm.broker.merge.kind for arm in study.points[1].arms.values()] == ["borda", "rrf"]
    assert study.points[1].values == {"broker.merge": '{"kind": "rrf", "k": 5}'}


def test_set_edits_the_file_the_arms_and_the_sweep():
    scenario = USERS | {"arms": {"zero": {ALPHA: 0}, "on": {}}, "sweep": {"users.*.drift": [0, 0.1]}}
    assert alphas(prepare(scenario, {ALPHA: 0.7, "sweep": {}})) == [[0, 0.7]]
    assert alphas(prepare(scenario, {f"arms.zero.{ALPHA}": 0.1, "sweep.users.*.drift": [0.5]})) == [[0.1, None]]
    assert prepare(scenario, {"arms.third.users.*.count": 9}).arms["third"].users["b"].count == 9


@pytest.mark.parametrize(
    ("scenario", "changes", "message"),
    [
        ({"arms": {"a": {"seed": 1}, "b": {"seed": 2}}}, {"seed": 3}, "seed: changing this does nothing"),
        ({"sweep": {"steps": [1, 2]}}, {"steps": 1}, r"does nothing.*sweep\.steps=\["),
        ({"arms": {"a": {"users.*.count": 1}}}, {"users.everyone.count": 3}, "does nothing"),
        ({"broker": {"merge": "rrf"}, "arms": {"a": {"broker.merge": "borda"}}}, {"broker.merge.k": 3}, "nothing"),
        ({"events": {"freeze": {"enabled": False}}}, {"events.freeze.start": 3}, "does nothing"),
        ({"arms": {"a": {"steps": 1}, "b": {"steps": 2}}, "sweep": {"steps": [1, 2]}}, {}, "the same runs"),
        ({"arms": {"a": {"steps": 1}}, "sweep": {"steps": [2]}}, {}, "does nothing"),
        ({"events": {"freeze": {"enabled": False}}, "sweep": {"events.freeze.start": [2, 3]}}, {}, "does nothing"),
        ({"sweep": {"steps": 3}}, {}, "needs a list"),
        ({"sweep": {"steps": []}}, {}, "needs a list"),
        ({"sweep": {"steps": [1, 1]}}, {}, "twice"),
        ({"sweep": {"stepz": [1, 2]}}, {}, "Did you mean 'steps'"),
        ({"sweep": {"steps": [1, 0]}}, {}, "scenario, steps = 0: steps"),
        ({"sweep": {"replicates": [1, 2]}}, {}, "cannot be swept"),
        ({"sweep": {"arms.mian.steps": [1, 2]}}, {}, "Did you mean 'main'"),
        ({"sweep": {"seed": range(10**4), "steps": range(1, 10**4)}}, {}, "limit is 10,000"),
        ({"replicates": 1000, "sweep": {"seed": range(101)}}, {}, "101,000 runs"),
        ({"arms": {"a": {"seed": 1}, "b": {}}}, {"steps": 0}, "^scenario: steps"),
        ({"arms": {"a": {}, "b": {"steps": 0}}}, {}, "^scenario, arm b: steps"),
        ({"arms": {"a": {"replicates": 2}}}, {}, "all arms share"),
        ({"arms": {"personal": {}}}, {"arms.personl.steps": 2}, "Did you mean 'personal'"),
        ({"analysis": {"windw": 3}}, {}, "analysis: unknown key 'windw'"),
        ({"analysis": {"window": [5, 2]}}, {}, r"\[first, last\]"),
        ({"analysis": {"window": [20, 30]}}, {"steps": 10}, "after the last step, 10"),
        ({"analysis": {"window": [1, 4]}, "log": {"every": 5}}, {}, "no step of the window"),
        ({"arms": {"a": {}, "b": {"log.every": 2}}}, {}, "same log.every"),
        ({"analysis": {"contrasts": {"x": {"arm": "mian"}}}}, {}, "contrasts.x: unknown arm"),
        ({"analysis": {"contrasts": {"x": {"arm": "main"}}}}, {}, "with itself"),
        ({"arms": {"a": {}, "b": {}}}, {"analysis.contrasts.x": {"arm": "b", "cohort": "z"}}, "unknown cohort"),
        ({"arms": {"a": {}, "b": {}}}, {"analysis.contrasts.x": {"arm": "b", "versus": "everyone"}}, "two cohorts"),
    ],
)
def test_refusals(scenario, changes, message):
    with pytest.raises(InputError, match=message):
        prepare(scenario, changes)


@pytest.mark.parametrize(("window", "steps"), [(None, (8, 10)), (2, (9, 10)), (99, (1, 10)), ([3, 4], (3, 4))])
def test_the_usual_contrasts(window, steps):
    study = prepare(USERS | {"steps": 10, "arms": {"x": {}, "y": {}}, "analysis": {"window": window}})
    assert study.analysis.comparisons(study.points) == [
        Comparison("y vs x", "ndcg", steps, "y", "x"),
        Comparison("y vs x: a vs b", "ndcg", steps, "y", "x", "a", "b"),
    ]
