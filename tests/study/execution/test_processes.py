import os
import subprocess
import sys
from types import SimpleNamespace

import psutil
import pytest

import metasearch_sim as sim
from metasearch_agents.core.registry import REGISTRY
from metasearch_sim.study.api import prepare
from metasearch_sim.study.execution import processes, worker
from metasearch_sim.study.execution.runner import Execution, Runner

SMALL = {
    "steps": 10,
    "replicates": 8,
    "world": {"documents": 300, "queries": 30},
    "users": {"all": {"count": 10}},
    "measures": {"process": {}},
}
PLUGIN = """
import os
import metasearch_sim as sim

@sim.register("measure", "process")
class Process(sim.Measure):
    def record(self, day, log):
        log.put("process", os.getpid())
"""


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    """A measure that logs which process did the run, on a machine with a spare core that any work repays."""
    monkeypatch.setattr(processes, "spare_cores", lambda: 1)
    monkeypatch.setattr(processes, "_STEPS_PER_WORKER", 1)
    (tmp_path / "process.py").write_text(PLUGIN)
    yield tmp_path / "process.py"
    REGISTRY["measure"].pop("process", None)


@pytest.mark.slow
def test_a_spare_core_joins_in_stays_warm_and_changes_no_number(plugin):
    study = prepare(SMALL, plugins=[plugin])
    with Runner(Execution()) as runner:
        shared, again = runner.measure(study).steps, runner.measure(study).steps
    (other,) = set(shared["process"]) - {os.getpid()}
    assert set(shared["process"]) == set(again["process"]) == {os.getpid(), other}
    assert shared.drop("process").equals(Runner(Execution(workers=1)).measure(study).steps.drop("process"))
    assert not psutil.pid_exists(other)


@pytest.mark.parametrize("reason", ["little work", "large runs", "little memory", "a class of the script", None])
def test_workers_start_unasked_only_where_that_is_safe_and_repays(plugin, monkeypatch, reason):
    started, files = [], [plugin]

    def refuse():
        started.append(True)
        raise OSError

    monkeypatch.setattr(worker, "new_worker", refuse)
    if reason == "little work":
        monkeypatch.setattr(processes, "_STEPS_PER_WORKER", 3 * 10 * (1 + 10 / 2000) + 0.01)
    elif reason == "large runs":
        monkeypatch.setattr(processes, "SMALL_RUN", 1e6)
    elif reason == "little memory":
        monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=1e10, available=1e8))
    elif reason:
        files = []
        sim.register("measure", "process")(type("Process", (sim.Measure,), {}))
    else:
        monkeypatch.setattr(processes, "_STEPS_PER_WORKER", 3 * 10 * (1 + 10 / 2000) - 0.01)
    assert len(Runner(Execution()).measure(prepare(SMALL, {"replicates": 3}, plugins=files)).steps) == 30
    assert started == ([] if reason else [True])


@pytest.mark.slow
@pytest.mark.skipif(not worker.spare_cores(), reason="needs two cores")
@pytest.mark.parametrize(("steps", "used"), [(2, 1), (20, 2)])
def test_the_command_shares_a_small_study_with_a_worker_that_it_started_early(plugin, tmp_path, steps, used):
    options = ["--plugin", plugin, "--set", "measures.process={}", "--set", f"steps={steps}", "--out", tmp_path / "out"]
    done = subprocess.run([sys.executable, "-m", "metasearch_sim", "run", "quickstart", *options], capture_output=True)
    assert done.returncode == 0 and b"Warning" not in done.stderr
    pids = set(sim.load(tmp_path / "out").steps["process"])
    assert len(pids) == used and not any(map(psutil.pid_exists, pids))


@pytest.mark.slow
def test_a_worker_that_died_while_idle_is_replaced(plugin):
    dead = worker.new_worker()
    assert dead.submit(os._exit, 1).exception()
    with Runner(Execution(started=[dead])) as runner:
        assert runner.measure(prepare(SMALL, plugins=[plugin])).steps["process"].n_unique() == 2


@pytest.mark.slow
def test_a_worker_stays_warm_after_it_has_grown():
    pool = worker.new_worker()
    first = pool.submit(os.getpid).result()
    pool.submit(exec, "import time; time.kept = b'x' * 400_000_000; time.sleep(1.5)", {}).result()
    assert pool.submit(os.getpid).result() == first
    pool.shutdown()


@pytest.mark.slow
@pytest.mark.parametrize("workers", [None, 2])
def test_progress_counts_each_step_once(plugin, workers):
    counted = []
    with Runner(Execution(workers=workers, on_steps=counted.append)) as runner:
        runner.measure(prepare(SMALL, plugins=[plugin]))
    assert min(counted) >= 0 and sum(counted) == 8 * 10
