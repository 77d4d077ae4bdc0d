import os
import shutil

import pytest

import metasearch_sim as sim
from metasearch_agents.core.registry import REGISTRY

TINY = {"steps": 3, "world": {"documents": 300, "queries": 30}, "users": {"all": {"count": 10}}}
pytestmark = pytest.mark.usefixtures("no_report")


@pytest.mark.parametrize("name", ["manifest.json", "summary.json", "steps.parquet", "steps.csv"])
def test_a_file_cut_short_is_named_and_force_replaces_it(tmp_path, name):
    table_format = "csv" if name.endswith("csv") else "parquet"
    expected = sim.run(TINY, out=tmp_path, format=table_format).steps
    (mine := tmp_path / ("queries.parquet" if table_format == "csv" else "queries.csv")).write_text("mine")
    whole = (tmp_path / name).read_bytes()
    for length in (0, 1, len(whole) // 2, whole.rindex(b"\n", 0, -1) + 1, len(whole) - 2):
        (tmp_path / name).write_bytes(whole[:length])
        with pytest.raises(sim.InputError, match=f"{name} is .*cut short.*--force"):
            sim.load(tmp_path)
    with pytest.raises(sim.InputError, match=name):
        sim.run(TINY, out=tmp_path, resume=True)
    assert sim.run(TINY, out=tmp_path, force=True, format=table_format).steps.equals(expected)
    assert mine.read_text() == "mine"


def test_other_line_endings_are_no_damage(tmp_path):
    expected = sim.run(TINY, out=tmp_path, format="csv").steps
    (tmp_path / "steps.csv").write_bytes((tmp_path / "steps.csv").read_bytes().replace(b"\n", b"\r\n"))
    assert sim.load(tmp_path).steps.equals(expected)


def test_resume_does_again_the_runs_whose_files_are_damaged(tmp_path, monkeypatch, caplog):
    class Once(sim.Measure):
        def finish(self, log):
            done.append(self.context.replicate)
            assert done != [1, 2, 3, 4]

    done, scenario = [], TINY | {"replicates": 4, "measures": {"once": {}}}
    monkeypatch.setitem(REGISTRY["measure"], "once", Once)
    with pytest.raises(sim.RunFailed):
        sim.run(scenario, out=tmp_path / "a")
    folder = shutil.move(tmp_path / "a", tmp_path / "b")
    for pattern in ("*/000000/run.json", "*/000002/*-steps.parquet"):
        os.truncate(next(folder.glob(pattern)), 20)
    resumed = sim.run(scenario, out=folder, resume=True)
    assert done[4:] == [1, 3, 4] and "run.json is missing, cut short" in caplog.text
    assert resumed.steps.equals(sim.run(scenario).steps)
