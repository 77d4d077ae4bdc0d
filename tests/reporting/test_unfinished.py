"""Reports of studies whose process died."""

import re

import pytest

pytestmark = pytest.mark.slow

SCENARIO = """
steps = 4
replicates = 3
world = { documents = 300, queries = 30 }
users.all.count = 20
engines.web.count = 3
events.late = { kind = "add-users", start = 2, count = 5 }
events.die.kind = "die"
arms.plain = {}
arms.personal.broker.personalise.interest-tree.alpha = 0.5
"""
PLUGIN = """
import os
import metasearch_sim

@metasearch_sim.register("event", "die")
class Die(metasearch_sim.Event):
    def setup(self):
        if self.model.replicate == 3:
            os._exit(9)
"""


@pytest.fixture
def killed(tmp_path, cli):
    """Return a function that runs a command twice: to die in replicate 3, and whole with two replicates."""
    (tmp_path / "s.toml").write_text(SCENARIO)
    (tmp_path / "die.py").write_text(PLUGIN)

    def run(command, *options):
        arguments = command, "s.toml", "--plugin", "die.py", "--workers", 1, *options
        assert cli(*arguments, "--out", "killed").returncode == 9
        assert cli(*arguments, "--out", "whole", "--set", "replicates=2").returncode == 0
        done = cli("report", "killed")
        assert done.returncode == 0, done.stderr
        return tmp_path / "killed" / "report.html", tmp_path / "whole" / "report.html"

    return run


@pytest.mark.parametrize(
    "command",
    [
        ["run"],
        ["run", "--set", "sweep.broker.page=[5, 10]"],
        ["stress", "--merge", "rrf,borda", "--attack", "outage,spam"],
    ],
    ids=["study", "sweep", "stress"],
)
def test_the_findings_are_those_of_the_finished_runs(chromium_tab, killed, command):
    found = []
    for report in killed(*command):
        chromium_tab.goto(report.as_uri())
        figures = chromium_tab.locator("figure h2").all_inner_texts()
        found.append((figures, chromium_tab.locator("#findings :is(li, tr)").all_inner_texts()))
        assert ("unfinished" in chromium_tab.inner_text("#findings")) == (report.parent.name == "killed")
    assert found[0] == found[1]
    assert re.search(r"nDCG@10 .*\d\.\d{4}", found[0][1][0])
