import re
from importlib.metadata import version

import pytest

import metasearch_sim as sim

SCENARIO = """
steps = 3
world = { documents = 400, queries = 40 }
users."[bold]fans\\u001b" = { count = 30, interests = { "Science/Space" = 1 } }
arms.plain = {}
arms.personal.broker.personalise.interest-tree.alpha = 0.5
"""


def test_a_run_ends_with_a_summary_and_takes_the_next_free_folder(cli, tmp_path):
    (tmp_path / "mine.toml").write_text(SCENARIO)
    (tmp_path / "results" / "mine").mkdir(parents=True)
    done = cli("run", "mine.toml", "--format", "csv")
    assert done.returncode == 0, done.stderr

    steps = sim.load(tmp_path / "results" / "mine-2").steps
    plain, personal = (steps.filter(arm=arm)["ndcg"] for arm in ("plain", "personal"))
    assert re.search(rf"personal +1 +{personal[0]:.4f} -> {personal[-1]:.4f}", done.stdout)
    assert re.search(r"\[bold\]fans +\d+% \S+ +100% Science/Space", done.stdout)
    assert re.search(rf"personal vs plain +\{personal[-1] - plain[-1]:+.4f} +- +-\n", done.stdout)
    assert "no interval with one replicate" in done.stdout and "\x1b" not in done.stdout
    assert (tmp_path / "results" / "mine-2" / "report.html").exists()


def test_the_version_is_the_installed_one(cli):
    assert cli("--version").stdout == f"metasearch-sim {sim.__version__}\n"
    assert sim.__version__ == version("metasearch-sim")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"workers": 0}, "at least 1"),
        ({"workers": 2, "scheduler": "tcp://127.0.0.1:1"}, "Give one of them"),
        ({"force": True, "resume": True}, "Give one of them"),
        ({"format": "xlsx"}, "unknown format"),
    ],
)
def test_options_that_make_no_sense(tmp_path, options, message):
    with pytest.raises(sim.InputError, match=message):
        sim.run("quickstart", out=tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()
