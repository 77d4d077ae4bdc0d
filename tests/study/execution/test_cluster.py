import json
import os
import signal
import subprocess
import sys

import pytest

import metasearch_sim as sim

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform == "win32", reason="sends signals")]


@pytest.fixture
def cluster(bench):
    """Start a scheduler and two workers on loopback, in a folder of their own, and return the address."""
    pytest.importorskip("distributed")
    (home := bench.folder / "cluster").mkdir()
    quietly = {"cwd": home, "stderr": subprocess.DEVNULL}
    common = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    common += ["--scheduler-file", card := home / "scheduler.json"]
    bench.python("-m", "distributed.cli.dask_scheduler", "--port", 0, *common, **quietly)
    bench.until(lambda: card.exists() and card.read_text().endswith("}"))
    for _ in range(2):
        options = ["--nthreads", 1, "--no-nanny", "--local-directory", home]
        bench.python("-m", "distributed.cli.dask_worker", *options, *common, **quietly)
    return json.loads(card.read_text())["address"]


def test_a_cluster_that_loses_a_worker_gives_the_same_tables(bench, cluster, undisturbed):
    process = bench.start("--scheduler", cluster)
    os.kill(int((bench.folder / "pid").read_text()), signal.SIGKILL)
    errors = process.communicate(timeout=120)[1]
    assert process.returncode == 0, errors
    bench.assert_same(sim.load(bench.out), undisturbed)
    assert bench.steps_done() >= 8 * 4 + 3


def test_workers_read_their_own_copies_of_files_and_plug_ins(bench, cluster):
    (runs := bench.folder / "runs").mkdir()
    for name, docs in (("good", "abc"), ("poor", "cxa")):
        lines = (f"q{query} Q0 {doc} {rank} {-rank} {name}\n" for query in (1, 2) for rank, doc in enumerate(docs))
        (runs / f"{name}.txt").write_text("".join(lines))
    (qrels := bench.folder / "qrels.txt").write_text("q1 0 a 2\nq1 0 b 1\nq2 0 c 1\n")
    (plugin := bench.folder / "where.py").write_text("""
import metasearch_sim as sim

@sim.register("measure", "where")
class Where(sim.Measure):
    def finish(self, log):
        world = self.context.config.world
        for path in (__file__, world.qrels, *world.runs):
            log.rows("where", path=str(path))
""")
    world = {"kind": "trec", "runs": str(runs), "qrels": str(qrels)}
    scenario = {"steps": 2, "replicates": 4, "world": world, "measures": {"where": {}}}
    here, there = (sim.run(scenario, plugins=[plugin], scheduler=where) for where in (None, cluster))
    assert there.steps.equals(here.steps) and there.engines.equals(here.engines)
    assert there.where["path"].str.starts_with(str(bench.folder / "cluster")).to_list() == [True] * 16


@pytest.mark.parametrize("ending", ["ctrl-c", "scheduler lost"])
def test_a_study_cut_short_on_a_cluster_resumes_at_home(bench, cluster, undisturbed, ending):
    process = bench.start("--scheduler", cluster)
    bench.until(lambda: "steps" in sim.load(bench.out))
    process.send_signal(signal.SIGINT) if ending == "ctrl-c" else bench.processes[0].kill()
    errors = process.communicate(timeout=100)[1]
    assert process.returncode != 0 and "--resume" in errors, errors
    bench.assert_same(bench.run(out=bench.out, resume=True), undisturbed)
