import json
import os
import signal
import subprocess
import sys
from contextlib import suppress

import pytest
from polars.testing import assert_frame_equal

import metasearch_sim as sim
from metasearch_agents.core.registry import REGISTRY
from metasearch_sim.study.execution.runner import RunFailed

TINY = {"steps": 2, "world": {"documents": 300, "queries": 30}, "users": {"all": {"count": 10}}}
pytestmark = pytest.mark.usefixtures("no_report")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_results_are_replaced_only_when_asked_and_only_ours(tmp_path):
    old = sim.run(TINY, out=tmp_path, format="csv")
    (tmp_path / "notes.csv").write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(sim.InputError, match="already holds results"):
        sim.run(TINY, out=tmp_path)
    with pytest.raises(sim.InputError, match="steps"):
        sim.run(TINY, {"steps": 0}, out=tmp_path, force=True)
    assert contents(tmp_path) == before

    assert len(sim.run(TINY, {"steps": 3}, out=tmp_path, force=True).steps) == 3
    assert sorted(path.name for path in tmp_path.glob("*.csv")) == ["contrasts.csv", "notes.csv"]
    with pytest.raises(sim.InputError, match="written again"):
        old["steps"]


@pytest.mark.parametrize("name", ["manifest.json", "queries.csv", "report.html"])
def test_a_file_of_the_users_own_is_never_replaced(tmp_path, name):
    (tmp_path / name).write_text("{}")
    with pytest.raises(sim.InputError, match=f"{name} already exists"):
        sim.run(TINY, out=tmp_path, format="csv", force=True)
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_a_forced_study_that_fails_leaves_the_earlier_results(tmp_path, monkeypatch):
    class Broken(sim.Measure):
        def record(self, day, log):
            log.put("broken", 1 / (2 - day.step))

    monkeypatch.setitem(REGISTRY["measure"], "broken", Broken)
    sim.run(TINY, out=tmp_path)
    before = contents(tmp_path)
    with pytest.raises(RunFailed, match="ZeroDivisionError"):
        sim.run(TINY, {"measures.broken": {}}, out=tmp_path, force=True)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("earlier_stop", [None, 3], ids=["finished", "unfinished"])
def test_ctrl_c_during_force_keeps_the_earlier_results_until_resume_has_the_new_ones(
    tmp_path, monkeypatch, earlier_stop
):
    class Stop(sim.Measure):
        def record(self, day, log):
            log.put("attempt", attempt)
            if self.context.replicate == stop:
                signal.raise_signal(signal.SIGINT)

    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background jobs start by ignoring it
    monkeypatch.setitem(REGISTRY["measure"], "stop", Stop)
    scenario = TINY | {"replicates": 3, "measures": {"stop": {}}}
    attempt, stop = 1, earlier_stop
    with suppress(KeyboardInterrupt):
        sim.run(scenario, out=tmp_path)
    before = contents(tmp_path)
    attempt, stop = 2, 2
    with pytest.raises(KeyboardInterrupt):
        sim.run(scenario, out=tmp_path, force=True)
    assert contents(tmp_path) == before
    attempt, stop = 3, None
    assert sim.run(scenario, out=tmp_path, resume=True).steps["attempt"].to_list() == [2, 2, 3, 3, 3, 3]
    assert not list(tmp_path.glob("unfinished-*"))


def test_an_input_that_changes_stops_the_study(tmp_path, monkeypatch):
    (run := tmp_path / "a.run").write_text("q1 Q0 d 1 1 a\n")
    (qrels := tmp_path / "qrels").write_text("q1 0 d 1\n")

    class Meddler(sim.Measure):
        def finish(self, log):
            qrels.write_text(f"q1 0 d {self.context.replicate}\n")

    monkeypatch.setitem(REGISTRY["measure"], "meddler", Meddler)
    scenario = {"steps": 1, "replicates": 3, "world": {"kind": "trec", "runs": str(run), "qrels": str(qrels)}}
    with pytest.raises(sim.InputError, match="qrels changed during the study"):
        sim.run(scenario, {"measures.meddler": {}}, out=tmp_path / "out")
    assert sim.load(tmp_path / "out").runs["status"].to_list() == ["finished", "unfinished"]


def test_csv_loads_back_as_parquet_does_and_holds_no_formula(tmp_path):
    users = {name: {"count": 3} for name in ("=1+1", "007", "'@x", 'a,"b"\nc', "null", "")}
    scenario = TINY | {"users": users, "arms": {"1": {}, "-2": {"broker.merge": "rrf"}}}
    scenario["sweep"] = {"users.*.clicks": ["position", {"kind": "dbn"}]}
    expected, found = sim.run(scenario), sim.run(scenario, out=tmp_path, format="csv")
    assert list(found) == list(expected)
    for name in expected:
        assert_frame_equal(found[name], expected[name], check_exact=True)
    assert ",'=1+1," in (tmp_path / "cohorts.csv").read_text()


def test_arms_may_log_different_columns(monkeypatch):
    class Mixed(sim.Measure):
        def record(self, day, log):
            log.put("mixed", {1: 1, 2: 0.5}[self.context.replicate])

    monkeypatch.setitem(REGISTRY["measure"], "mixed", Mixed)
    scenario = TINY | {"steps": 1, "arms": {"a": {}, "b": {"measures.mixed": {}}}}
    assert sim.run(scenario).steps["mixed"].to_list() == [None, 1]
    assert sim.run(scenario, {"replicates": 2}).steps["mixed"].to_list() == [None, 1, None, 0.5]


def test_a_newer_format_is_refused(tmp_path):
    (tmp_path / "manifest.json").write_text(json.dumps({"format_version": 2}))
    with pytest.raises(sim.InputError, match=r"format version 2.*Upgrade"):
        sim.load(tmp_path)
    with pytest.raises(sim.InputError, match="format version 2"):
        sim.run(TINY, out=tmp_path, force=True)


@pytest.mark.skipif(sys.platform == "win32", reason="limits the size of files")
@pytest.mark.parametrize("table_format", ["parquet", "csv"])
@pytest.mark.slow
def test_a_full_disk_leaves_earlier_results_readable(tmp_path, table_format):
    """Writes fail past a size: first that of one run's rows, then that of a joined table."""
    import resource

    def run(limit, *options):
        settings = ["--set", "steps=3", "--set", "replicates=6", "--set", "users.*.habits=textbook"]
        settings += ["--format", table_format, "--workers", "1"]
        return subprocess.run(
            [sys.executable, "-m", "metasearch_sim", "run", "quickstart", "--out", tmp_path, *settings, *options],
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
            env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},  # Python would keep a module's truncated bytecode
            capture_output=True,
            text=True,
        )

    sim.run("quickstart", {"steps": 3, "replicates": 1}, out=tmp_path)
    before = contents(tmp_path)
    for limit in (15_000, 100_000):
        done = run(limit, "--force")
        assert done.returncode and "cannot write" in done.stderr and "Traceback" not in done.stderr, done.stderr
        assert contents(tmp_path) == before
    records = [json.loads(path.read_text()) for path in tmp_path.glob("unfinished-*/*/run.json")]
    assert [record["status"] for record in records] == ["finished"] * 18
    assert run(resource.RLIM_INFINITY, "--resume").returncode == 0
    assert len(sim.load(tmp_path).steps) == 18 * 3
