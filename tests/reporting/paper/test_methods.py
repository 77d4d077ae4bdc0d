"""The methods section describes the study as it was run."""

import re

import pytest
from pydantic import create_model

import metasearch_sim
from metasearch_agents.core.registry import REGISTRY
from metasearch_sim.reporting.paper.methods import methods
from metasearch_sim.reporting.runs import Runs

SMALL = {"steps": 2, "world": {"documents": 300, "queries": 30}, "users": {"all": {"count": 20}}}
KNOBS = {f"knob{n}": (int, n) for n in range(12)}
PAGES = {"long": {}, "middle": {"broker.page": 5}, "short": {"broker.page": 1}}


def written(results):
    return re.sub(r"\\allowbreak\{\}|``|''|\\(?=_)", "", methods(Runs(results)))


@pytest.fixture(scope="module")
def against_the_middle():
    contrasts = {"cut": {"arm": "short", "baseline": "middle"}}
    return metasearch_sim.run(SMALL | {"arms": PAGES, "analysis": {"contrasts": contrasts}})


def test_plugins_are_described_with_all_their_parameters(monkeypatch):
    class Tiring(metasearch_sim.UserAgent):
        """Tires of searching."""

        Params = create_model("Params", __base__=metasearch_sim.UserAgent.Params, fatigue=(float, 0.1))

    class Knobs(metasearch_sim.Personaliser):
        Params = create_model("Params", __base__=metasearch_sim.Spec, **KNOBS)

        def rescore(self, candidates):
            return candidates.scores

    class Ageing(metasearch_sim.Dynamics):
        Params = create_model("Params", __base__=metasearch_sim.Spec, rate=(float, 0))

    changes = {
        "users.all": {"behaviour": {"kind": "tiring", "fatigue": 0.37}, "leave": 0.21},
        "users.more": {"count": 5, "behaviour": {"kind": "tiring", "fatigue": 0.73}},
        "engines.web": {"count": 2, "noise": 0.43},
        "dynamics.ageing.rate": 0.59,
        "publishers.press": {"count": 3},
        "broker.personalise.knobs": {},
    }
    with monkeypatch.context() as loaded:
        loaded.setitem(REGISTRY["behaviour"], "tiring", Tiring)
        loaded.setitem(REGISTRY["personaliser"], "knobs", Knobs)
        loaded.setitem(REGISTRY["dynamics"], "ageing", Ageing)
        results = metasearch_sim.run(SMALL, changes)
    text = written(results)
    said = "fatigue = 0.37", "fatigue = 0.73", "knob11 = 11", "leave = 0.21", "noise = 0.43", "3 publishers", "Tires of"
    assert [each for each in (*said, "rate = 0.59") if each not in text] == []


def test_an_entry_that_an_arm_drops_is_named():
    arms = {"a": {"users.all.interests": {"NBA": 1}}, "b": {"users.all.interests": {"Film": 1}}}
    text = written(metasearch_sim.run(SMALL | {"arms": arms}))
    assert re.search(r"b left out users.all.interests.\S*NBA and set users.all.interests.\S*Film = 1", text)


def test_a_change_to_every_broker_is_not_also_told_of_their_pattern():
    market = {"brokers": {"one": {}, "two": {}}, "routing": "split", "arms": {"a": {}, "b": {"broker.merge": "rrf"}}}
    said = "the arm b set brokers.one.merge = rrf (k = 60.0), brokers.two.merge = rrf (k = 60.0)."
    assert said in written(metasearch_sim.run(SMALL | market))


def test_an_event_has_all_its_settings_in_each_arm(monkeypatch):
    class Turn(metasearch_sim.Event):
        Params = create_model("Params", __base__=metasearch_sim.Event.Params, **KNOBS)

    monkeypatch.setitem(REGISTRY["event"], "turn", Turn)
    arms = {"a": {}, "b": {"events.turn.knob11": 5}}
    text = written(metasearch_sim.run(SMALL | {"events": {"turn": {"start": 2}}, "arms": arms}))
    assert re.findall(r"step 2 in (\w), .* knob11 = (\d+)", text) == [("a", "11"), ("b", "5")]


@pytest.mark.parametrize(("measure", "cited"), [("ndcg", set()), ("overlap", {"Chaney"})])
def test_only_measures_that_were_analysed_are_cited(measure, cited):
    text = written(metasearch_sim.run(SMALL | {"measures": {"homogenisation": {}}, "analysis": {"measure": measure}}))
    assert set(re.findall("Chaney|Dou,|Cho and|Järvelin", text)) == {"Järvelin", *cited}
    assert ("Jaccard index" in text) == ("homogenisation (users = 200)" in text) == bool(cited)


def test_the_methods_name_each_contrasts_own_baseline(against_the_middle):
    text = written(against_the_middle)
    assert "baseline arm, long" not in text
    assert "nDCG@10 in short, minus that in middle." in text


def test_the_figure_of_differences_subtracts_the_contrasts_baseline(against_the_middle):
    ndcg = dict(against_the_middle.steps.filter(step=2).select("arm", "ndcg").rows())
    drawn = {line.name: line.y[-1] for line in metasearch_sim.figure(against_the_middle, "difference").data}
    assert drawn == pytest.approx({arm: ndcg[arm] - ndcg["middle"] for arm in ("long", "short")}, abs=1e-3)
