"""Does each tutorial as it is written. `follow` checks the output that they show, and these tests their prose."""

import json
import runpy
import shutil

import pytest
from support.manual import ROOT, blocks, follow, read

import metasearch_sim

pytestmark = pytest.mark.slow


def test_from_a_question_to_a_robust_answer(cli, tmp_path):
    pytest.importorskip("matplotlib")
    follow("docs/tutorial.md", cli, tmp_path)

    effect = metasearch_sim.figure(tmp_path / "narrowing", "difference").data[-1].y
    assert effect[39] < effect[19] < effect[4] < 0
    rules = metasearch_sim.load(tmp_path / "narrowing-robust").splits.filter(assumption="users.*.drift_rule")
    assert rules.filter(rules["mean"] < 0)["value"].to_list() == ["reinforce"]
    assert (tmp_path / "paper" / "difference.pdf").is_file()


@pytest.mark.skipif(not shutil.which("meilisearch"), reason="meilisearch is not on PATH")
def test_from_a_server_to_an_exported_merge(cli, tmp_path):
    launch = runpy.run_path(str(ROOT / "benchmarks" / "serving.py"))
    port, page = launch["free_port"](), tmp_path / "page.md"
    page.write_text(read("docs/tutorial-merge.md").replace("127.0.0.1:7700", f"127.0.0.1:{port}"), encoding="utf-8")
    start = blocks(page, "sh")[0]
    page.write_text(read(page).replace(start, ""), encoding="utf-8")
    with launch["running"](start.removesuffix("&\n").split(), port, tmp_path):
        follow(page, cli, tmp_path)

    weights = json.loads((tmp_path / "merge.json").read_text())["merge"]["weights"]
    assert weights["descriptions"] > weights["titles"] > weights["reviews"]  # as the script made them good
    assert (tmp_path / "stress" / "report.html").is_file()
    runs = {name: metasearch_sim.read_run(tmp_path / "runs" / f"{name}.run") for name in weights}
    exported, loaded = (
        runpy.run_path(tmp_path / "merge.py")["merge"],
        metasearch_sim.load_merge(tmp_path / "merge.json"),
    )
    for query in runs["titles"]:
        lists = {name: run[query] for name, run in runs.items()}
        assert list(exported(lists)) == list(loaded(lists))
