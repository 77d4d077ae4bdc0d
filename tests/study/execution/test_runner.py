import gc
import signal
import subprocess
import sys

import polars as pl
import psutil
import pytest

import metasearch_sim as sim
from metasearch_sim.model.model import MetaSearchModel
from metasearch_sim.study.api import prepare
from metasearch_sim.study.execution import job, runner
from metasearch_sim.study.execution.runner import Execution, RunFailed, Runner

posix = pytest.mark.skipif(sys.platform == "win32", reason="sends signals")


def test_rows_are_labelled_in_order(undisturbed):
    assert undisturbed.steps.select("replicate", "users.*.drift", "arm", "step").rows() == [
        (replicate, drift, arm, step)
        for replicate in (1, 2)
        for drift in (0, 0.1)
        for arm in ("plain", "personal")
        for step in (1, 2, 3, 4)
    ]


def test_writing_after_every_step_changes_nothing(bench, undisturbed, monkeypatch):
    monkeypatch.setattr(job, "_MOST_CELLS_HELD", 0)
    bench.assert_same(bench.run(), undisturbed)


def test_no_model_outlives_its_run(bench):
    def models():
        gc.collect()
        return sum(type(each) is MetaSearchModel for each in gc.get_objects())

    before = models()
    bench.run({"replicates": 1})
    assert models() == before


def test_the_callers_garbage_collector_is_left_as_it_was(bench):
    gc.freeze()
    try:
        seen, threshold = [], gc.get_threshold()
        study = prepare(bench.scenario, {"replicates": 1}, plugins=[bench.plugin])
        frozen = gc.get_freeze_count()
        Runner(Execution(on_steps=lambda steps: seen.append(gc.get_freeze_count()))).measure(study)
        assert max(seen) <= frozen and gc.get_freeze_count() > frozen / 2 and gc.get_threshold() == threshold
    finally:
        gc.unfreeze()


def test_a_measured_study_has_only_its_steps(bench, undisturbed):
    results = Runner(Execution()).measure(prepare(bench.scenario, plugins=[bench.plugin]))
    assert list(results) == ["runs", "steps"] and results.steps.equals(undisturbed.steps)


def test_a_failed_run_loses_no_other_and_enters_no_mean(bench, undisturbed):
    bench.order("raise")
    with pytest.raises(RunFailed, match=r"arm personal, replicate 1, users.\*.drift 0.1.*tripped") as caught:
        bench.run(out=bench.out)
    results = caught.value.results
    assert not results.manifest["finished"]
    assert results.runs["status"].to_list() == ["finished"] * 3 + ["failed"] + ["finished"] * 4
    assert (len(results.steps), len(results.finished_runs().steps)) == (7 * 4 + 2, 7 * 4)

    row = results.contrasts.filter(pl.col("users.*.drift") > 0).row(0, named=True)
    plain, personal = undisturbed.steps.filter(step=4, replicate=2)["ndcg"][2:]
    assert (row["difference"], row["replicates"], row["low"]) == (personal - plain, 1, None)
    assert "1 of 2 replicates" in row["note"]

    bench.steps_done()
    bench.assert_same(bench.run(out=bench.out, resume=True), undisturbed)
    assert bench.steps_done() == 4
    bench.assert_same(bench.run(out=bench.out, resume=True), undisturbed)
    assert bench.steps_done() == 0


def test_resume_refuses_a_changed_scenario_or_file(bench):
    bench.order("raise")
    with pytest.raises(RunFailed):
        bench.run({"replicates": 1}, out=bench.out)
    with pytest.raises(sim.InputError, match=r"scenario\.plain\.seed was 0 and is now 5"):
        bench.run({"replicates": 1}, out=bench.out, resume=True, seed=5)
    bench.plugin.write_text(bench.plugin.read_text() + "# edited\n")
    with pytest.raises(sim.InputError, match=r"tripwire\.py has changed"):
        bench.run({"replicates": 1}, out=bench.out, resume=True)
    assert len(sim.load(bench.out).steps) == 3 * 4 + 2


def test_a_misspelt_measure_stops_the_study_at_its_first_step(bench):
    with pytest.raises(sim.InputError, match="Did you mean 'profile_error'"):
        bench.run({"analysis.measure": "profile_eror"}, out=bench.out)
    assert bench.steps_done() == 1
    assert not bench.out.exists()


@posix
def test_ctrl_c_keeps_the_steps_done(bench, undisturbed):
    process = bench.start()
    process.send_signal(signal.SIGINT)
    bench.release()
    output, errors = process.communicate()
    assert process.returncode == 130
    assert "UNFINISHED: 3 of 8 runs done" in output and "--resume" in errors and "Traceback" not in errors
    assert not sim.load(bench.out).manifest["finished"]
    assert pl.read_parquet(bench.out / "steps.parquet").equals(undisturbed.steps.head(3 * 4 + 3))
    bench.assert_same(bench.run(out=bench.out, resume=True), undisturbed)


@posix
def test_two_workers_killed_and_resumed_give_the_same_tables(bench, undisturbed):
    process = bench.start("--workers", 2)
    bench.until(lambda: (sim.load(bench.out).runs["status"] == "finished").sum() == 7)
    with pytest.raises(sim.InputError, match="another run is writing"):
        bench.run(out=bench.out, resume=True)
    process.kill()
    process.communicate(timeout=30)  # the pipes close only when the workers have gone too

    left = sim.load(bench.out)
    assert not left.manifest["finished"] and len(left.finished_runs().steps) == 7 * 4
    bench.steps_done()
    bench.assert_same(bench.run(out=bench.out, resume=True), undisturbed)
    assert bench.steps_done() == 4
    assert not list(bench.out.glob("unfinished-*"))


@posix
@pytest.mark.slow
def test_ctrl_c_stops_workers_between_steps(bench):
    process = bench.start("--workers", 2)
    for each in (*psutil.Process(process.pid).children(), process):  # as a terminal does
        each.send_signal(signal.SIGINT)
    assert "Stopping" in process.stderr.readline()
    bench.release()
    assert "Traceback" not in process.communicate()[1]
    results = sim.load(bench.out)
    assert results.runs["status"][3] == "unfinished"
    assert results.steps.filter(arm="personal", replicate=1)["step"].to_list()[-3:] == [1, 2, 3]


@posix
@pytest.mark.slow
def test_a_second_ctrl_c_stops_a_run_that_hangs(bench):
    process = bench.start()
    process.send_signal(signal.SIGINT)
    assert "Stopping" in process.stderr.readline()
    process.send_signal(signal.SIGINT)
    process.communicate(timeout=60)
    assert process.returncode == 130
    assert len(sim.load(bench.out).steps) == 3 * 4 + 2


@pytest.mark.slow
def test_a_worker_that_dies_loses_only_its_run(bench, undisturbed):
    bench.order("die")
    with pytest.raises(RunFailed, match="worker process died") as caught:
        bench.run(workers=2, out=bench.out)
    assert caught.value.results.summary["runs"] == {"planned": 8, "finished": 7, "failed": 1}
    bench.assert_same(bench.run(workers=2, out=bench.out, resume=True), undisturbed)


@pytest.mark.slow
def test_a_script_needs_no_guard_and_its_own_classes_reach_the_workers(tmp_path):
    (tmp_path / "mine.py").write_text("""
import metasearch_sim as sim

@sim.register("merge", "longest")
def longest(lists, keep: int = 5):
    return max(sorted(lists.values()), key=len)[:keep]
""")
    (tmp_path / "script.py").write_text("""
import metasearch_sim as sim
import mine

print("started")

@sim.register("measure", "doubled")
class Doubled(sim.Measure):
    class Params(sim.Spec):
        factor: int = 2

    def record(self, day, log):
        log.put("doubled", self.params.factor * day.step)

changes = {"steps": 2, "replicates": 1, "broker.merge": "longest", "measures.doubled.factor": 3}
here, there = (sim.run("quickstart", changes, workers=count).steps for count in (1, 2))
print(here.equals(there), there["doubled"].to_list())
""")
    done = subprocess.run([sys.executable, tmp_path / "script.py"], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("started\nTrue [3, 6, 3, 6, 3, 6]\n", "")


def test_runs_that_share_a_world_are_done_together_and_stored_in_the_studys_order(monkeypatch):
    done = []
    monkeypatch.setattr(runner, "perform", lambda each, *rest: done.append(each.run.arm) or job.perform(each, *rest))
    arms = {"a": {"seed": 1}, "b": {"seed": 2}, "c": {"seed": 1, "broker": {"merge": "borda"}}}
    scenario = {"steps": 1, "replicates": 1, "world": {"documents": 300, "queries": 30}, "arms": arms}
    steps = sim.run(scenario | {"users": {"all": {"count": 10}}}, workers=1).steps
    assert (done, steps["arm"].to_list()) == (["a", "c", "b"], ["a", "b", "c"])
