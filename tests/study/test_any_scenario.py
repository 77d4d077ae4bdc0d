"""Every valid small scenario runs and measures sanely, and every invalid one gets a message."""

import numpy as np
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import metasearch_sim
from metasearch_agents.core.registry import REGISTRY
from metasearch_agents.users.cohort import Cohort
from metasearch_sim import InputError
from metasearch_sim.broker import plugins
from metasearch_sim.model.scenario.schema import Scenario
from metasearch_sim.study.api import prepare
from metasearch_sim.study.reference import keys

plugins.load()
BUILT_IN = {
    family: sorted(name for name, cls in members.items() if cls.__module__.startswith("metasearch_"))
    for family, members in REGISTRY.items()
}
SHARES = ("ndcg", "ndcg_initial", "abandonment", "profile_error", "true", "learned", "shown", "share", "gain")
NEEDED = {"set": {"broker": {"merge": "random"}}, "shift": {"interests": "niche"}}
some = st.sampled_from
share = some([0, 0.3, 1])


def tables(values, names="ab", least=1):
    return st.dictionaries(some(names), st.fixed_dictionaries(values), min_size=least, max_size=2)


def kinds(family):
    return st.dictionaries(some(BUILT_IN[family]), st.just({}), max_size=2)


scenarios = st.fixed_dictionaries(
    {
        "steps": st.just(3),
        "seed": st.integers(-5, 5),
        "world": st.fixed_dictionaries(
            {"documents": some([1, 7, 200]), "queries": some([1, 3, 30]), "candidates": some([1, 40])},
            optional={"branching": some([[1], [3], [2, 2]]), "ambiguous": some([0, 0.9])},
        ),
        "users": tables(
            {
                "count": some([1, 2, 40]),
                "activity": some([1, 1, 0.3, 0]),
                "interests": some(["popular", "niche", "uniform"]),
                "clicks": some(BUILT_IN["clicks"]),
                "habits": some(["web", "tasks", "textbook"]),
                "leave": share,
                "drift": share,
                "boredom": share,
            }
        ),
        "engines": tables(
            {"count": some([1, 3]), "coverage": some([1, 0.6, 0]), "failure_rate": share, "specialists": st.booleans()}
        ),
        "experts": tables({"kind": some(BUILT_IN["expert"]), "count": some([1, 3])}, least=0),
        "publishers": tables({"kind": some(BUILT_IN["publisher"]), "count": st.just(1), "every": some([1, 2])}, "a"),
        "broker": st.fixed_dictionaries(
            {
                "depth": some([1, 20]),
                "page": some([1, 10, 15]),
                "candidates": some([1, 50]),
                "merge": some(BUILT_IN["merge"]),
                "select": some(BUILT_IN["selector"]),
                "personalise": kinds("personaliser"),
            }
        ),
        "measures": kinds("measure"),
    }
)


def check_sane(scenario):
    model = metasearch_sim.build(scenario)
    model.run_model()
    model.close()
    results = model.log.tables()
    assert results["steps"]["step"].to_list() == [1, 2, 3]
    for name, table in results.items():
        for column in table.select(pl.selectors.float()):
            values = column.drop_nulls().to_numpy()
            assert np.isfinite(values).all(), (name, column.name)
            assert column.name not in SHARES or ((values >= 0) & (values <= 1 + 1e-5)).all(), (name, column.name)
    return results["steps"]


@settings(max_examples=80, suppress_health_check=list(HealthCheck))
@given(scenarios)
def test_every_valid_scenario_gives_finite_measures_in_range(scenario):
    check_sane(scenario)


@settings(suppress_health_check=list(HealthCheck))
@given(scenarios, some(BUILT_IN["routing"]), some(BUILT_IN["merge"]), some([1, 20]))
def test_so_does_every_scenario_with_two_brokers(scenario, routing, merge, depth):
    learning = any(expert["kind"] == "cluster" for expert in scenario["experts"].values())
    rivals = {"one": {}, "other": {"merge": merge, "depth": depth, "personalise": {}}}
    check_sane(scenario | {"brokers": rivals, "routing": {"kind": routing, "shared_logs": learning}})


@settings(max_examples=20, suppress_health_check=list(HealthCheck))
@given(scenarios, share, some([0, 0.5, 2]))
def test_so_does_every_scenario_with_opinions_and_answers(scenario, reliance, confidence):
    opinions = {"reading": 0.5, "talk": 0.4, "anchor": 0.1, "selective": 20, "confidence": confidence}
    engines = {name: engine | {"slant": 1} for name, engine in scenario["engines"].items()}
    broker = scenario["broker"] | {"answer": {"share": 1, "reliance": reliance}}
    steps = check_sane(scenario | {"opinions": opinions, "engines": engines, "broker": broker})
    assert steps["opinion"].is_between(-1, 1).all()


@settings(max_examples=60, suppress_health_check=list(HealthCheck))
@given(scenarios, st.lists(some(BUILT_IN["event"]), min_size=1, max_size=2))
def test_events_run_in_any_world_that_has_room_for_them(scenario, events):
    scenario = scenario | {"events": {kind: {"start": 2} | NEEDED.get(kind, {}) for kind in events}}
    scenario |= {"opinions": {}} if "slant" in events else {}
    if "add-documents" in events and scenario["world"]["documents"] < 10:  # a tenth of them is none
        with pytest.raises(InputError, match=r"a share of 0\.1 is 0 documents"):
            check_sane(scenario)
    else:
        check_sane(scenario)


@pytest.mark.parametrize("kind", BUILT_IN["event"])
def test_every_event_changes_what_is_measured(kind):
    scenario = {
        "steps": 3,
        "world": {"documents": 300, "queries": 12},
        "users": {"a": {"count": 100}},
        "experts": {"a": {}},
        "broker": {"personalise": {"yoda": {}}},
    }
    scenario |= {"opinions": {}} if kind == "slant" else {}
    event = {"start": 2} | NEEDED.get(kind, {})
    calm, struck = (check_sane(scenario | {"events": events}) for events in ({}, {kind: event}))
    assert not struck[1:].select(calm.columns).equals(calm[1:])


@pytest.mark.parametrize("engine", [{"failure_rate": 1}, {"coverage": 0}, {"latency": 1e6}])
def test_with_no_results_everyone_abandons(engine):
    steps = check_sane({"steps": 3, "world": {"documents": 100, "queries": 9}, "engines": {"only": engine}})
    assert steps.select("ndcg", "abandonment").unique().rows() == [(0, 1)]


KEYS = [
    *(key.name for key in keys(Scenario)),
    *(key.name for key in keys(Cohort, "users.fans.")),
    *(key.name for key in keys(REGISTRY["world"]["generated"].Params, "world.")),
    *(key.name for key in keys(REGISTRY["engine"]["simulated"].Params, "engines.web.")),
    *("arms", "arms.plain", "sweep", "analysis", "broker", "broker.merge.kind", "events.x.kind", "users.fans"),
]
atoms = some([-1, 0, 2, 0.5, 10**30, float("nan"), float("inf"), True, "", "rrf", "*", "Sport", "\0"])
values = st.recursive(atoms, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(some(["kind", "x"]), inner))


@settings(max_examples=400)
@given(some(KEYS), values)
def test_any_value_for_any_key_is_accepted_or_gets_a_message(key, value):
    try:
        study = prepare("quickstart", {key: value})
    except InputError as error:
        assert str(error).startswith("quickstart") and "\n" not in str(error)
    else:
        assert study.runs
