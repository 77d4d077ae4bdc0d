from typing import Annotated

import pytest
from pydantic import Field

import metasearch_sim as sim
from metasearch_agents.core.registry import REGISTRY
from metasearch_sim.designs.robustness.plan import plan
from metasearch_sim.study.api import prepare

PERSONAL = {"broker.personalise.interest-tree.alpha": 0.5}
STUDY = {
    "replicates": 3,
    "users": {"a": {"habits": "textbook"}, "b": {"habits": "textbook"}},
    "engines": {"web": {"count": 3}},
    "arms": {"plain": {}, "personal": PERSONAL},
    "analysis": {"contrasts": {"gain": {"arm": "personal"}}},
}


def planned(changes=None, **options):
    return plan(prepare(STUDY, changes), worlds=5, **options)


def only(**assumptions):
    return {"assumptions": {"*": False, **assumptions}}


def left_alone(made, contrast="gain"):
    return set(made.notes[contrast].left_alone)


def varied(made, contrast="gain"):
    return {name for variant in made.notes[contrast].variants for name in variant.values}


def held(made, contrast="gain"):
    return set(made.notes[contrast].held_fixed)


def drawn(made, contrast="gain"):
    return [made.arms[variant.arm] for variant in made.notes[contrast].variants]


def test_other_habits_bring_their_own_keys():
    made = planned(only(**{"users.*.habits": ["tasks"]}))
    assert drawn(made)[0].users == prepare(STUDY, {"users.*.habits": "tasks"}).arms["personal"].users
    assert not held(made) & {"users.*.clicks", "users.*.again", "users.*.loyalty"}, "so they are not held fixed"


def test_what_is_held_fixed_is_every_key_that_no_world_changes():
    made = planned(only(**{"world.focus": [3, 4], "users.a.stray": [0.2]}))
    written = made.arms["personal"]
    assert {key for key in held(made) if key.startswith("world")} == {
        f"world.{key}" for key, _ in written.world if key not in ("focus", "enabled")
    }
    assert {"steps", "broker", "engines", "users.b", "users.*.drift", "users.*.count"} <= held(made)
    assert not held(made) & {"seed", "users", "users.*", "users.*.stray", "users.a.stray"}


def test_drift_is_varied_only_for_those_who_drift():
    keys = {"users.*.drift", "users.*.drift_rule", "users.*.anchor"}
    assert keys <= held(still := planned()) - varied(still)
    made = planned({"users.a.drift": 0.05})
    assert keys | {"users.*.loyalty", "users.*.favourites", "users.*.activity"} <= varied(made) - held(made)
    assert {each.users["a"].drift_rule.kind for each in drawn(made)} == {"reinforce", "choice", "satiate"}
    assert {(each.users["b"].drift, each.users["b"].anchor) for each in drawn(made)} == {(0, 0)}
    assert "users.b.drift" in held(made)


def test_a_cohort_that_never_searches_stays_so_and_a_table_of_interests_has_no_loyalty_to_vary():
    made = planned({"users.b.activity": 0, "users.*.interests": {"Sport": 1}})
    assert {each.users["b"].activity for each in drawn(made)} == {0}
    assert "users.*.loyalty" not in varied(made)


def test_worlds_keep_arms_paired_and_each_has_new_seeds():
    made = planned({"arms.personal.seed": 1})
    seeds = [(made.arms[each.baseline].seed, made.arms[each.arm].seed) for each in made.notes["gain"].variants]
    assert all(arm == baseline + 1 for baseline, arm in seeds)
    assert len({seed for pair in seeds for seed in pair} - {0, 1}) == 2 * 5


def test_the_drawn_worlds_cover_each_range_evenly():
    made = planned(only(**{"world.focus": {"low": 1, "high": 6}, "broker.depth": {"low": 11, "high": 15}}))
    assert sorted(int(each.world.focus) for each in drawn(made)) == [1, 2, 3, 4, 5]
    assert sorted(each.broker.depth for each in drawn(made)) == [11, 12, 13, 14, 15]


@pytest.mark.parametrize(
    ("changes", "key"),
    [
        ({"arms.personal.users.a.stray": 0.2}, "users.*.stray"),
        ({"arms.*.world.focus": 3}, "world.focus"),
        ({"sweep": {"users.*.clicks.eta": [0, 1]}}, "users.*.clicks"),
        ({"arms.personal.users.*.habits": "tasks"}, "users.*.snippet"),
        ({"users.b.clicks": "dbn", "analysis.contrasts.gain": {"cohort": "a", "versus": "b"}}, "users.*.clicks"),
        ({"engines.poor": {"count": 1, "noise": 2}}, "engines.*.noise"),
    ],
)
def test_a_key_that_the_contrast_is_about_is_left_alone(changes, key):
    made = planned(changes)
    assert key in left_alone(made) - varied(made)
    assert "world.ambiguous" in varied(made)


def test_such_a_key_is_not_changed_through_the_habits_either():
    made = planned({"arms.personal.users.*.clicks": "dbn"})
    assert "users.*.habits" in varied(made)
    variants = made.notes["gain"].variants
    models = {made.arms[variant.baseline].users["a"].clicks.model_dump_json() for variant in variants}
    assert models == {made.arms["plain"].users["a"].clicks.model_dump_json()}


def test_each_contrast_has_its_own_design():
    made = planned({"users.b.stray": 0.2, "analysis.contrasts.gap": {"arm": "personal", "cohort": "a", "versus": "b"}})
    assert varied(made) - varied(made, "gap") == {"users.*.stray"}
    assert {made.arms[variant.arm].users["b"].stray for variant in made.notes["gap"].variants} == {0.2}


def test_a_scenario_changes_adds_and_drops_assumptions():
    made = planned(
        {"assumptions": {"users": False, "world.focus": [3], "broker.personalise.*.alpha": False, "broker.depth": [5]}}
    )
    assert {(each.world.focus, each.broker.depth) for each in drawn(made)} == {(3, 5)}
    assert not any(each.startswith("users") for each in varied(made))


def test_a_plug_in_declares_its_assumptions_even_in_one_arm(monkeypatch):
    class Patient(sim.Event):
        class Params(sim.Event.Params):
            patience: Annotated[float, sim.Plausible(0.2, 0.9)] | None = 0.5

    monkeypatch.setitem(REGISTRY["event"], "patient", Patient)
    made = planned({"arms.personal.events.patient.start": 1})
    patiences = {each.events["patient"].patience for each in drawn(made)}
    assert len(patiences) == 5 and 0.2 <= min(patiences) < 0.34 < 0.76 < max(patiences) <= 0.9


def test_a_marked_value_that_the_scenario_cannot_take_is_left_out(caplog):
    made = planned({"world.navigational": 0.6})
    assert all(each.world.ambiguous <= 0.4 for each in made.arms.values())
    assert "is left out" in caplog.text and made.notes["gain"].refused


def test_a_listed_value_that_the_scenario_cannot_take_costs_no_drawn_world(monkeypatch):
    class Fussy(sim.Event):
        class Params(sim.Event.Params):
            size: Annotated[int, sim.Plausible(among=(1, 2, 3)), Field(le=2)] = 1

    monkeypatch.setitem(REGISTRY["event"], "fussy", Fussy)
    made = planned({"events.fussy.start": 1, "assumptions": dict.fromkeys(("world", "users", "engines"), False)})
    assert [variant.number for variant in made.notes["gain"].variants] == [1, 2, 3, 4, 5]


def test_only_the_measures_that_the_contrasts_need_are_taken():
    made = planned({"analysis.contrasts.drift": {"arm": "personal", "measure": "interest_drift"}}, contrast="drift")
    written, other = (set(made.arms[arm].measures) for arm in ("personal", "personal | world 1"))
    assert (written - {"topics"}, other - {"topics"}) == ({"quality", "interests"}, {"interests"})


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (only(), "leaves no assumption to vary"),
        (only(**{"world.focsu": [1]}), "unknown key 'world.focsu'.*world.focus"),
        (only(**{"world.focus": [-1]}), "with world.focus = -1"),
        (only(**{"world.focus": {"low": 3, "high": 1}}), "low and high"),
        (only(**{"world.focus": 3}), "write a list of values"),
        (only(steps=[3]), "unknown table 'steps'"),
        ({"analysis.contrasts.gain.enabled": False}, "no contrast to test"),
    ],
)
def test_refusals(changes, message):
    with pytest.raises(sim.InputError, match=message):
        planned(changes)


@pytest.mark.parametrize(("given", "used"), [(1, 3), (2, 2), (4, 4)])
def test_one_replicate_is_not_enough(given, used, caplog):
    made = planned({"replicates": given} | only(**{"world.focus": [3]}))
    assert {each.replicates for each in made.arms.values()} == {used}
    assert ("uses 3 replicates" in caplog.text) == (given < used)


def test_too_few_worlds_and_too_many_runs_are_refused():
    with pytest.raises(sim.InputError, match="at least 5"):
        plan(prepare(STUDY), worlds=4)
    with pytest.raises(sim.InputError, match="240,000 runs"):
        plan(prepare(STUDY, {"sweep": {"steps": [1, 2]}}), worlds=20_000)


def test_a_declared_key_replaces_only_its_own_marked_values():
    made = planned({"assumptions": {"users": False, "engines": False, "world.focus": [3]}})
    assert {"world.focus", "world.ambiguous"} <= varied(made)


def test_a_key_of_a_click_model_that_comes_from_the_habits_is_varied_alone():
    made = planned(only(**{"users.*.clicks.eta": [0.25]}))
    written, other = (made.arms[arm].users["b"].clicks for arm in ("plain", "plain | world 1"))
    assert other == written.model_copy(update={"eta": 0.25}) != written
