import os
import subprocess
import sys
import time

import pytest
from polars.testing import assert_frame_equal

STUDY = """
steps = 4
replicates = 2
world = { documents = 400, queries = 40 }
users.fans.count = 20
users.readers.count = 30
engines.web.count = 3
broker.personalise.interest-tree.alpha = 0.3
arms.plain.broker.personalise.interest-tree.alpha = 0
arms.personal = {}
sweep."users.*.drift" = [0, 0.1]
"""

TRIPWIRE = """
import os
import time
from pathlib import Path

import metasearch_sim as sim


@sim.register("measure", "tripwire")
class Tripwire(sim.Measure):
    '''In the run that the scenario's last sweep point gives the arm personal, do once what a file says.'''

    class Params(sim.Spec):
        orders: str

    def record(self, day, log):
        model, orders = self.context, Path(self.params.orders)
        with orders.with_name("steps done").open("a") as tally:
            tally.write(".")
        chosen = model.config.users["fans"].drift and model.config.broker.personalise["interest-tree"].alpha
        if chosen and model.replicate == 1 and day.step == 3 and orders.exists():
            order = orders.read_text()
            orders.unlink()
            if order == "raise":
                raise ZeroDivisionError("tripped")
            if order == "die":
                os._exit(9)
            orders.with_name("pid").write_text(str(os.getpid()))
            orders.with_name("waiting").touch()
            while orders.with_name("waiting").exists():
                time.sleep(0.01)
"""


class Bench:
    """A study of eight runs in a scratch folder, the fourth of which can be made to fail or to wait."""

    def __init__(self, folder):
        self.folder, self.out = folder, folder / "out"
        self.scenario, self.plugin = folder / "study.toml", folder / "tripwire.py"
        self.scenario.write_text(f"{STUDY}measures.tripwire.orders = '{folder / 'orders'}'\n")
        self.plugin.write_text(TRIPWIRE)
        self.processes = []

    def order(self, order):
        (self.folder / "orders").write_text(order)

    def run(self, overrides=None, **options):
        import metasearch_sim

        return metasearch_sim.run(self.scenario, overrides, plugins=[self.plugin], **options)

    def start(self, *options):
        """Start the command, and return when the fourth run waits in its third step."""
        self.order("wait")
        command = ["-m", "metasearch_sim", "run", self.scenario, "--plugin", self.plugin, "--out", self.out]
        options = options or ("--workers", 1)
        process = self.python(*command, *options, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        self.until(lambda: (self.folder / "waiting").exists() or process.poll() is not None)
        assert process.poll() is None, process.communicate()
        return process

    def python(self, *arguments, **options):
        self.processes.append(subprocess.Popen([sys.executable, *map(str, arguments)], **options))
        return self.processes[-1]

    def release(self):
        (self.folder / "waiting").unlink(missing_ok=True)

    def steps_done(self):
        """Return the steps simulated since this was last asked."""
        tally = self.folder / "steps done"
        count = tally.stat().st_size
        os.truncate(tally, 0)
        return count

    @staticmethod
    def until(condition):
        deadline = time.monotonic() + 120
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.02)

    @staticmethod
    def assert_same(results, expected):
        assert list(results) == list(expected)
        assert results.summary == expected.summary
        for name in expected:
            assert_frame_equal(results[name], expected[name], check_exact=True)


@pytest.fixture
def bench(tmp_path, monkeypatch):
    monkeypatch.setattr("metasearch_sim.reporting.page.write_report", lambda folder: None)  # the command still draws it
    yield (bench := Bench(tmp_path))
    bench.release()
    for process in bench.processes:
        with process:
            process.kill()


@pytest.fixture(scope="session")
def undisturbed(tmp_path_factory):
    """The study's results from one worker."""
    return Bench(tmp_path_factory.mktemp("undisturbed")).run(workers=1)


@pytest.fixture(autouse=True)
def _forget_the_tripwire():
    from metasearch_agents.core.registry import REGISTRY

    REGISTRY["measure"].pop("tripwire", None)
    yield
    REGISTRY["measure"].pop("tripwire", None)
