"""A column is called what the measure that wrote it calls it."""

import json
import shutil

import pytest

import metasearch_sim
from metasearch_agents.core.registry import REGISTRY
from metasearch_sim.model.measure import declared_as
from metasearch_sim.reporting.findings import findings
from metasearch_sim.study import reference

SMALL = {"steps": 3, "world": {"documents": 300, "queries": 30}, "users": {"all": {"count": 20, "leave": 0.5}}}
ARMS = {"arms": {"long": {}, "short": {"broker.page": 2}}}


def axis(results, name, **choice):
    return metasearch_sim.figure(results, name, **choice).layout.yaxis.title.text


@pytest.fixture(scope="module")
def leaving(tmp_path_factory):
    folder = tmp_path_factory.mktemp("leaving")
    metasearch_sim.run(SMALL | ARMS | {"analysis": {"measure": "retention"}}, out=folder)
    return folder


def test_users_who_stayed_are_not_called_quality_kept(leaving):
    assert axis(leaving, "measure", measure="retention") == "share of users who stayed"
    assert axis(leaving, "difference") == "difference in share of users who stayed"
    assert "share of users who stayed" in findings(metasearch_sim.load(leaving)).sentences[0]
    assert "nDCG@10 kept" not in (leaving / "report.html").read_text(encoding="utf-8")


def test_one_name_has_its_own_words_in_each_table(leaving):
    assert axis(leaving, "measure", measure="latency") == "latency (s)"
    assert axis(leaving, "engines", measure="latency") == "engine's latency (s)"


@pytest.mark.parametrize("parts", [None, {"measure sessions": {"summary": "", "sources": []}}], ids=["0.1", "0.2"])
def test_a_folder_that_recorded_no_words_gets_the_built_ins(leaving, tmp_path, parts):
    path = shutil.copytree(leaving, tmp_path / "old") / "manifest.json"
    manifest = json.loads(path.read_bytes())
    del manifest["parts"]
    path.write_text(json.dumps(manifest | ({"parts": parts} if parts else {})))
    assert axis(path.parent, "measure", measure="retention") == "share of users who stayed"


@pytest.mark.parametrize(
    ("declared", "label"),
    [
        ({"coverage": metasearch_sim.Column("time read", "Mean dwell.", "s")}, "time read (s)"),
        ({"coverage": "time read"}, "time read"),
        (("coverage",), "coverage"),
        (None, "coverage"),
    ],
)
def test_a_plugins_words_outlive_it_and_it_borrows_nobodys(monkeypatch, declared, label):
    class Own(metasearch_sim.Measure):
        def record(self, day, log):
            log.put("coverage", 7)

    with monkeypatch.context() as loaded:
        loaded.setitem(REGISTRY["measure"], "own", Own)
        if declared:
            Own.columns = declared
        results = metasearch_sim.run(SMALL | {"measures": {"own": {}, "exposure": {"enabled": False}}})
        assert ("| `coverage` | time read |" in reference.page()) == (label != "coverage")
    assert axis(results, "measure", measure="coverage") == label


def test_every_column_of_the_built_in_measures_has_a_label_and_a_meaning():
    built_in = {name: cls for name, cls in REGISTRY["measure"].items() if cls.__module__.startswith("metasearch_sim.")}
    events = {"spam": {"start": 1}, "add-documents": {"start": 2}}
    others = {"experts": {"editors": {}}, "publishers": {"all": {"count": 3}}, "events": events}
    others |= {"opinions": {}, "broker": {"answer": {}}, "brokers": {"a": {}, "b": {}}, "routing": "split"}
    results = metasearch_sim.run(SMALL | others | {"measures": {name: {} for name in built_in}}, {"world.holdout": 0.2})
    declared = {name: words for cls in built_in.values() for name, words in cls.columns.items()}
    assert set(map(declared_as, results.steps.columns)) - {"arm", "replicate", "step"} == set(declared)
    assert all(words.label and words.meaning.endswith(".") for words in declared.values())
