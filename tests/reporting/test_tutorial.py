"""Runs docs/tutorial.md as it is written, and checks what it says will be seen."""

import re
import shlex
from pathlib import Path

import polars as pl
import pytest

import metasearch_sim

TUTORIAL = Path(__file__).parents[2] / "docs" / "tutorial.md"


@pytest.mark.slow
def test_the_tutorial(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    printed = []
    for language, code in re.findall(r"```(\w+)\n(.*?)```", TUTORIAL.read_text(encoding="utf-8"), re.DOTALL):
        if language == "toml":
            Path("narrowing.toml").write_text(code)
        elif language == "python":
            exec(code, {})
        else:
            for line in code.splitlines():
                done = cli(*shlex.split(line)[1:])
                assert done.returncode == 0, done.stderr
                printed.append(done.stdout)

    results = metasearch_sim.load("narrowing")
    assert results.contrasts.filter(contrast="personal vs plain")["high"].item() < 0
    ndcg = dict(results.steps.filter(pl.col("step") > 45).group_by("arm").agg(pl.mean("ndcg")).rows())
    assert ndcg["personal"] > ndcg["plain"]
    effect = metasearch_sim.figure(results, "difference").data[-1].y
    assert effect[59] < effect[29] < effect[9]
    assert ["interest-tree" in text for text in printed[2:4]] == [True, False]
    assert metasearch_sim.load("drifts").contrasts["difference"][0] == 0
    assert Path("narrowing.html").is_file()
