"""The guide from a BEIR folder to a stress test, run as it is written."""

import os
import re
import shlex

import pytest
from support.beir import write_beir
from support.manual import blocks, read

import metasearch_sim

GUIDE = "docs/guides/worlds.md"
SCENARIO = blocks(GUIDE, "toml")[0]
(COMMAND,) = re.findall(r"^metasearch-sim (stress .*)$", read(GUIDE), re.M)


def stress(cli, folder, **options):
    (folder / "hybrid.toml").write_text(SCENARIO)
    finished = cli(*shlex.split(COMMAND), **options)
    assert finished.returncode == 0, finished.stderr
    table = metasearch_sim.load(folder / "results" / "hybrid").stress
    assert set(table["merge"]) == {"rrf", "combsum"}
    assert {"outage", "spam"} <= set(table["attack"])
    return table


def test_the_scenario_has_under_twenty_lines():
    assert len(SCENARIO.splitlines()) < 20


@pytest.mark.slow
def test_it_runs_on_a_small_collection(cli, tmp_path):
    write_beir(tmp_path / "scifact")
    stress(cli, tmp_path, env=os.environ | {"METASEARCH_SIM_CACHE": str(tmp_path / "cache")})


@pytest.mark.slow
@pytest.mark.realdata
def test_on_scifact_losing_an_engine_costs_quality(cli, tmp_path, data):
    (tmp_path / "scifact").symlink_to(data / "scifact")
    ndcg = dict(stress(cli, tmp_path).filter(merge="rrf").select("attack", "ndcg").rows())
    assert ndcg["outage"] < ndcg["clean"]
