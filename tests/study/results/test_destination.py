import shutil
from pathlib import Path

import pytest

import metasearch_sim as sim

TINY = "steps = 1\nworld = { documents = 300, queries = 30 }\nusers.all.count = 10\nengines.web.count = 3\n"


def scenario(name):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(TINY)
    return name


def seeds():
    return {folder.name: sim.load(folder).manifest["seed"] for folder in Path("results").iterdir()}


@pytest.mark.parametrize("other", ["exp-2.toml", "elsewhere/exp.toml"])
def test_force_and_resume_take_only_the_scenarios_own_folder(command, other):
    command("run", scenario("exp.toml"), "--seed", 1)
    command("run", scenario(other), "--seed", 2)
    command("run", "exp.toml", "--seed", 3, "--force")
    assert "exp-2" not in command("run", "exp.toml", "--seed", 3, "--resume")
    assert seeds() == {"exp": 3, "exp-2": 2}


def test_a_scenario_without_results_replaces_none(command):
    for seed in (1, 2):
        command("run", scenario("exp.toml"), "--seed", seed)
    command("run", scenario("exp-2.toml"), "--seed", 3, "--force")
    assert seeds() == {"exp": 1, "exp-2": 2, "exp-2-2": 3}


def test_the_latest_folder_is_found_past_a_gap_and_after_the_project_has_moved(command, tmp_path, monkeypatch):
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    command("run", scenario("exp.toml"), "--seed", 1)
    shutil.copytree("results/exp", "results/exp-10")
    monkeypatch.chdir(shutil.copytree(tmp_path / "here", tmp_path / "there"))
    command("run", "exp.toml", "--seed", 2, "--force")
    assert seeds() == {"exp": 1, "exp-10": 2}


def test_run_never_takes_the_folder_of_a_stress_test(command):
    options = ["--merge", "rrf", "--attack", "outage", "--set", "steps=4", "--workers", 1, "--out", "results/exp"]
    command("stress", scenario("exp.toml"), *options)
    command("run", "exp.toml", "--force")
    assert "stress" in sim.load("results/exp") and "stress" not in sim.load("results/exp-2")


@pytest.mark.parametrize("kept", [0, 300])
def test_force_finds_a_folder_whose_manifest_is_cut_short(command, kept):
    command("run", scenario("exp.toml"), "--seed", 1)
    manifest = Path("results/exp/manifest.json")
    manifest.write_bytes(manifest.read_bytes()[:kept])
    command("run", "exp.toml", "--seed", 2, "--force")
    assert seeds() == {"exp": 2}
