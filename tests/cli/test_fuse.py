import os
import re
import subprocess
import sys

import pytest
from support.manual import blocks

from metasearch_agents.core.registry import REGISTRY
from metasearch_sim import InputError, fuse
from metasearch_sim.broker import plugins
from metasearch_sim.offline.batch.merging import find_merges

plugins.load((), plugins.MERGE_PACKAGES)
LEARNERS = [name for name, cls in REGISTRY["merge"].items() if cls.__module__.startswith("metasearch_sim.broker.")]


@pytest.fixture(autouse=True)
def files(tmp_path):
    (tmp_path / "a.1.run").write_text("q1 Q0 x 1 3 a\nq1 Q0 y 2 2 a\nq1 Q0 z 3 1 a\nq9 Q0 x 1 1 a\n")
    (tmp_path / "b.run").write_text("q1 Q0 y 1 3 b\nq1 Q0 x 2 2 b\n")
    (tmp_path / "qrels").write_text("q1 0 x 1\nq2 0 x 1\n")
    rows = [
        f"2024-01-{1 + user % 9:02},{user},q1,{doc},{rank},{int(doc == 'z')}\n"
        for user in range(300)
        for rank, doc in enumerate("xyz", 1)
    ]
    (tmp_path / "log.csv").write_text("time,user,query,doc,rank,clicked\n" + "".join(rows))


def test_files_to_file_with_parameters_and_a_depth(cli, tmp_path):
    done = cli("fuse", "a.1.run", "b.run", "--out", "out", "--depth", 1, "--set", "k=0", "--set", "weights.a.1=2")
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "out").read_text() == "q1 Q0 x 1 2.5 msim-rrf\nq9 Q0 x 1 2.0 msim-rrf\n"


def test_inputs_and_merges_side_by_side(cli):
    lines = cli("fuse", "a.1.run", "b.run", "--qrels", "qrels", "--method", "rrf,borda", "--measure", "RR").stdout
    assert [line.split() for line in lines.splitlines()[:5]] == [
        ["run", "kind", "RR"],
        ["a.1", "input", "0.5000"],
        ["b", "input", "0.2500"],
        ["rrf", "merge", "0.5000"],
        ["borda", "merge", "0.5000"],
    ]
    assert "which score 0: q2" in lines
    assert "nobody judged them: q9" in lines


def test_inputs_are_scored_at_the_same_depth_as_merges(cli):
    lines = cli("fuse", "b.run", "--qrels", "qrels", "--depth", 1, "--measure", "AP").stdout.splitlines()
    assert [line.split() for line in lines[1:3]] == [["b", "input", "0.0000"], ["rrf", "merge", "0.0000"]]


def test_each_setting_goes_to_the_merges_that_have_it():
    rrf, kemeny = find_merges(["rrf", "local-kemeny"], ["k=5", "base=combsum", "base.norm=rank"])
    assert (rrf.k, kemeny.base.kind, kemeny.base.norm) == (5, "combsum", "rank")
    with pytest.raises(InputError, match="unknown key 'phi'"):
        find_merges(["rrf", "borda"], ["phi=0.5"])


def test_bad_input_leaves_the_output_alone(cli, tmp_path):
    (tmp_path / "b.run").write_text("q1 Q0 y 1 3 b\nq1 Q0 x 2 NaN b\n")
    (tmp_path / "out").write_text("precious")
    before = set(tmp_path.iterdir())
    done = cli("fuse", "a.1.run", "b.run", "--out", "out", "--force")
    assert (done.returncode, done.stderr[:23]) == (2, "error: b.run, line 2: t")
    assert (tmp_path / "out").read_text() == "precious"
    assert set(tmp_path.iterdir()) == before


def test_clicks_teach_but_score_nothing_and_mesa_is_never_imported(cli, tmp_path):
    arguments = "fuse", "a.1.run", "b.run", "--method", "rank-secount", "--clicks", "log.csv", "--out", "out"
    done = cli(*arguments, "--set", "b=0.9", env={**os.environ, "PYTHONPROFILEIMPORTTIME": "1"})
    assert "cannot stand in for judgements" in done.stdout
    assert (tmp_path / "out").read_text().startswith("q1 Q0 z 1 ")
    assert re.search(r"\| +numba$", done.stderr, re.MULTILINE)
    assert not re.search(r"\| +mesa$", done.stderr, re.MULTILINE)


@pytest.mark.parametrize("method", LEARNERS)
def test_every_learning_merge_works_on_files(tmp_path, method):
    paths = [tmp_path / "a.1.run", tmp_path / "b.run"]
    cold, warm = (fuse(paths, method, clicks=log)["q1"] for log in (None, tmp_path / "log.csv"))
    assert cold["z"] / cold["x"] < 1
    assert warm["z"] * cold["x"] > cold["z"] * warm["x"]


def test_a_file_is_not_spent_on_exploring(tmp_path):
    paths, log = [tmp_path / "a.1.run", tmp_path / "b.run"], tmp_path / "log.csv"
    usual, greedy, bold = (
        fuse(paths, "adaptive", clicks=log, **own) for own in ({}, {"exploration": 0}, {"exploration": 1})
    )
    assert usual == greedy != bold


def test_clicks_are_refused_where_nothing_would_learn(tmp_path):
    with pytest.raises(InputError, match="does not learn"):
        fuse([tmp_path / "b.run"], "rrf", clicks=tmp_path / "log.csv")


@pytest.mark.slow
def test_the_hash_seed_changes_nothing():
    code = (
        "from metasearch_sim import fuse\n"
        "for method in 'condorcet', 'borda', 'mc4':\n"
        "    print(fuse([list('abcx'), list('bcay'), list('cabz')], method))"
    )
    printed = {
        subprocess.check_output([sys.executable, "-c", code], env={**os.environ, "PYTHONHASHSEED": seed})
        for seed in "12"
    }
    assert len(printed) == 1


def test_the_examples_in_the_manual(cli, tmp_path):
    (tmp_path / "my_merges.py").write_text("\n".join(blocks("docs/guides/extending.md", "python")[:3]))
    options = "--plugin", "my_merges.py", "--method", "top-votes", "--set", "top=1", "--out", "out"
    done = cli("fuse", "a.1.run", "b.run", *options)
    assert done.returncode == 0, done.stderr
    assert [line.split()[2] for line in (tmp_path / "out").read_text().splitlines()] == list("xyzx")


@pytest.mark.parametrize("command", ["fuse", "tune"])
def test_a_logs_column_is_refused_without_a_log(cli, command):
    done = cli(command, "a.1.run", "b.run", "--qrels", "qrels", "--column", "doc=sku")
    assert done.returncode and "--column names a column of a click log. Give --clicks" in done.stderr
