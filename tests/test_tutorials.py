"""Does each tutorial as it is written. `follow` checks the output that they show, and these tests their prose."""

import json

import pytest
from support.manual import follow

import metasearch_sim

pytestmark = pytest.mark.slow


def test_from_a_question_to_a_robust_answer(cli, tmp_path):
    pytest.importorskip("matplotlib")
    follow("docs/tutorial.md", cli, tmp_path)

    effect = metasearch_sim.figure(tmp_path / "narrowing", "difference").data[-1].y
    assert effect[39] < effect[19] < effect[4] < 0
    assert (metasearch_sim.load(tmp_path / "narrowing-robust").robust["difference"] < 0).all()
    assert (tmp_path / "paper" / "difference.pdf").is_file()


def test_from_runs_and_clicks_to_a_saved_merge(cli, tmp_path):
    follow("docs/tutorial-merge.md", cli, tmp_path)

    weights = json.loads((tmp_path / "merge.json").read_text())["merge"]["weights"]
    assert weights["dense"] > weights["bm25"] > weights["titles"]  # the reverse of their noise in the script
    assert (tmp_path / "habits.html").is_file()
    assert (tmp_path / "stress" / "report.html").is_file()
