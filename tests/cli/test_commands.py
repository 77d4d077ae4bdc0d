import subprocess
import sys

import pytest
from typer.testing import CliRunner

from metasearch_agents.core.registry import REGISTRY
from metasearch_sim import InputError
from metasearch_sim.cli.app import app


@pytest.fixture
def call(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: CliRunner().invoke(app, arguments, catch_exceptions=False).output


def test_help_loads_no_heavy_library():
    code = "import sys, metasearch_sim.cli.app; print({'mesa', 'numpy', 'polars', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_new_writes_a_scenario_that_passes_check_and_overwrites_nothing(call, tmp_path):
    call("new", "mine")
    report = call("check", "mine.toml", "--set", "replicates=5")
    assert "users 600, engines 8, experts 8" in report and "Runs: 15" in report
    assert [path.name for path in tmp_path.iterdir()] == ["mine.toml"]
    with pytest.raises(InputError, match="already exists"):
        call("new", "mine.toml")


@pytest.mark.parametrize("command", ["check", "run"])
def test_a_run_that_cannot_fit_is_refused(call, command):
    huge = ["users.*.count=5_000_000", "users.*.interests=popular", "world.branching=[60, 60]", "users.*.boredom=0.1"]
    huge.append("users.*.habits=textbook")
    with pytest.raises(InputError, match=r"needs about 29\d\.\d GB"):  # 10 million × 3,661 nodes × 4 bytes × 2
        call(command, "quickstart", *(f"--set={each}" for each in huge))


def test_list_shows_a_plugin_with_its_parameters(call, tmp_path, monkeypatch):
    assert "quickstart" in call("list")
    monkeypatch.setitem(REGISTRY, "merge", dict(REGISTRY["merge"]))
    (tmp_path / "agents.py").write_text(
        "from metasearch_sim import register\n"
        "@register('merge', 'mine')\n"
        "def mine(lists, power: float = 2.5):\n"
        "    'Does [my] thing.'\n"
    )
    assert "mine: Does [my] thing.\n    power = 2.5\n" in call("list", "merges", "--plugin", "agents.py")
    with pytest.raises(InputError, match="Did you mean 'personalisers'"):
        call("list", "personalizers")


def test_check_finds_a_misspelt_measure(call):
    with pytest.raises(InputError, match="Did you mean 'profile_error'"):
        call("check", "quickstart", "--set", "analysis.measure=profile_eror", "--set", "log.every=10")
