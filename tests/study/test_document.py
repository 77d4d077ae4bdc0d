import shutil
from pathlib import Path

import numpy as np
import pytest

import metasearch_sim as sim
from metasearch_sim.study import bundled
from metasearch_sim.study.api import prepare


def repeated(study, folder):
    (folder / "repeat.toml").write_text(study.origin.toml(folder, bool(study.inputs)), encoding="utf-8")
    return prepare(folder / "repeat.toml")


def assert_same(study, other):
    assert (repr(study.points), study.analysis, study.inputs) == (repr(other.points), other.analysis, other.inputs)


@pytest.mark.parametrize("name", bundled.descriptions())
def test_every_bundled_scenario_is_repeated(name, tmp_path):
    study = prepare(name, {"users.*.votes": 0.7}, seed=11)
    assert_same(repeated(study, tmp_path), study)


def test_a_dict_is_repeated_with_its_changes_and_their_order(tmp_path):
    scenario = {
        "description": 'a "b"\n\\ \x7f é 😀',
        "world": {"branching": [3, 3], "log": None},
        "users": {"a.b": {"count": np.int64(5), "drift": np.float32(0.1)}, "": {"count": 2}},
        "arms": {"plain": {}, "it's": {"broker.merge": "rrf"}},
        "sweep": {"users.*.clicks": [{"kind": "dbn"}, "position"], "broker.page": range(4, 6)},
    }
    changes = {"world.branching": None, "arms.third.seed": 4, "sweep.world.zipf": np.array([0.5, 1e-7])}
    study = prepare(scenario, changes | {"analysis.window": (2, 3), "steps": 5})
    again = repeated(study, tmp_path)
    assert_same(again, study)
    assert_same(repeated(again, tmp_path), study)
    assert prepare(tmp_path / "repeat.toml", {"arms.third.seed": 9}).arms["third"].seed == 9


def test_a_folder_repeats_its_study_from_anywhere_after_the_project_has_moved(tmp_path, monkeypatch):
    monkeypatch.setattr("metasearch_sim.reporting.page.write_report", lambda folder: None)
    (project := tmp_path / "project").mkdir()
    monkeypatch.chdir(project)
    for name, docs in (("a", "xyz"), ("b", "zyx")):
        Path(f"{name}.run").write_text("".join(f"q Q0 {doc} {i} {-i} {name}\n" for i, doc in enumerate(docs, 1)))
    Path("qrels").write_text("q 0 x 1\n")
    Path("s.toml").write_text("steps = 2\nworld = { kind = 'trec', runs = '*.run', qrels = 'qrels' }")
    first = sim.run("s.toml", {"users.everyone.count": 9}, seed=4, out="results/s").in_memory()
    monkeypatch.chdir(tmp_path)
    shutil.move(project, "moved")
    Path("moved/s.toml").unlink()
    again = sim.run("moved/results/s/repeat.toml")
    assert list(again) == list(first) and all(again[name].equals(first[name]) for name in first)
