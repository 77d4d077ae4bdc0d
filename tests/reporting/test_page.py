"""The report as a file. test_browser.py opens it."""

import json
import re
import shutil
from html import unescape

import polars as pl
import pytest

import metasearch_sim
from metasearch_sim.reporting.page import draw_all, write_report
from metasearch_sim.reporting.panel import Panel

TINY = {"steps": 3, "world": {"documents": 300, "queries": 30}, "users": {"all": {"count": 20}}}


def read(folder):
    """Return the words of a report, and its figures' variants by name."""
    html = (folder / "report.html").read_text(encoding="utf-8")
    found = re.findall(r'<figure id="(.*?)".*?<script type="application/json">(.*?)</script>', html, re.DOTALL)
    words = unescape(re.sub(r"<(script|style).*?</\1>|<.*?>|[\u2068\u2069]", "", html, flags=re.DOTALL))
    return " ".join(words.split()), {name: json.loads(text) for name, text in found}


def test_it_opens_with_the_contrast_and_draws_what_the_run_has(study):
    words, figures = read(study)
    row = metasearch_sim.load(study).contrasts.row(0, named=True)
    assert f"personal vs plain{row['difference']:+.4f}{row['low']:+.4f} to {row['high']:+.4f}" in words
    expected = ["quality", "learning", "measure", "difference", "tree", "user-tree", "diversity", "engines"]
    assert list(figures) == expected
    assert metasearch_sim.figure(study, "trust").data  # flat, since nothing here learns it


def test_the_command_writes_the_same_report_again(study, tmp_path, cli):
    shutil.copytree(study, tmp_path / "copy", ignore=shutil.ignore_patterns("*.html"))
    assert cli("report", "copy").returncode == 0
    assert read(tmp_path / "copy") == read(study)


def test_a_folder_without_results_is_refused(tmp_path):
    with pytest.raises(metasearch_sim.InputError, match=r"manifest\.json"):
        write_report(tmp_path)


def test_one_arm_and_one_replicate_get_no_comparison_and_no_band(tmp_path):
    metasearch_sim.run(TINY, out=tmp_path)
    words, figures = read(tmp_path)
    assert "One replicate, so no intervals" in words
    assert not {"difference", "trust", "sweep"} & set(figures)
    assert len(figures["quality"][0]["data"]) == 1


def test_a_run_without_searches_says_so(tmp_path):
    metasearch_sim.run(TINY, {"users.all.activity": 0}, out=tmp_path)
    words, figures = read(tmp_path)
    assert "Nobody searched" in words
    assert "quality" not in figures


def test_runs_that_stopped_early_are_left_out(study, tmp_path):
    folder = shutil.copytree(study, tmp_path / "copy")
    results = metasearch_sim.load(study)
    status = pl.when(replicate=1, arm="plain").then(pl.lit("finished")).otherwise(pl.lit("unfinished"))
    results.runs.with_columns(status=status).write_parquet(folder / "runs.parquet")
    (folder / "manifest.json").write_text(json.dumps(results.manifest | {"finished": False, "files": []}))
    (folder / "summary.json").unlink()
    write_report(folder)

    words, figures = read(folder)
    assert "unfinished: 1 of 8 runs" in words
    assert "difference" not in figures
    (line,) = figures["quality"][0]["data"]
    assert line["y"] == pytest.approx(results.steps.filter(arm="plain", replicate=1)["ndcg"].to_list(), rel=1e-3)


def test_steps_alone_are_enough_as_an_interrupted_stress_test_leaves_them(study, tmp_path):
    folder, manifest = shutil.copytree(study, tmp_path / "copy"), metasearch_sim.load(study).manifest
    (folder / "manifest.json").write_text(
        json.dumps(manifest | {"files": [], "tables": {"steps": manifest["tables"]["steps"]}})
    )
    (folder / "summary.json").unlink()
    write_report(folder)
    assert list(read(folder)[1]) == ["quality", "learning", "measure", "difference"]


@pytest.mark.slow
def test_stress_gets_its_ranking_and_heat_map(tmp_path, cli):
    small = "--set", "world.documents=500", "--set", "users.*.count=20", "--set", "replicates=1", "--set", "steps=12"
    done = cli("stress", "quickstart", "--merge", "rrf,borda", "--attack", "outage,spam", *small, "--out", "out")
    assert done.returncode == 0, done.stderr
    words, figures = read(tmp_path / "out")
    table = metasearch_sim.load(tmp_path / "out").stress
    assert list(figures) == ["ranking", "stress"]
    assert f"{table.filter(rank=1)['merge'][0]} has the best worst case" in words
    heat = figures["stress"][0]["data"][0]
    for merge, attack, ndcg in table.select("merge", "attack", "ndcg").rows():
        assert heat["z"][heat["y"].index(attack)][heat["x"].index(merge)] == pytest.approx(ndcg, rel=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("changes", "said"),
    [
        (
            {"steps": 10, "replicates": 2, "sweep": {"broker.half_life": [*range(1, 11)], "seed": [*range(5)]}},
            r"The point menu has \d+ of 50",
        ),
        (
            {"steps": 250, "world": {"documents": 5000, "queries": 2000, "branching": [10, 10, 10]}},
            r"The slider has \d+ of the 250 logged steps",
        ),
    ],
    ids=["200 runs", "1,110 categories"],
)
def test_a_large_study_stays_under_10_mb_and_says_what_was_left_out(tmp_path, changes, said):
    arms = {"plain": {}, "personal": {"broker.personalise.interest-tree.alpha": 0.3}}
    users = {"a": {"count": 20}, "b": {"count": 20}}
    metasearch_sim.run(TINY | {"arms": arms, "users": users} | changes, out=tmp_path)
    assert (tmp_path / "report.html").stat().st_size < 10_000_000
    assert re.search(said, read(tmp_path)[0])


def panel(name, size, **lengths):
    menus = {menu: {number: str(number) for number in range(length)} for menu, length in lengths.items()}
    return Panel(name, "", "", menus, lambda **choice: choice | {"filling": "x" * size})


def test_a_small_panel_is_whole_and_a_large_one_takes_the_room_that_is_left():
    large, small = draw_all([panel("large", 1000, arm=2, point=100), panel("small", 10, arm=2)], room=21_000)
    assert len(small.figures) == 2
    assert len(large.figures) == 20
    assert list(large.menus["point"]) == list(range(0, 100, 11))
    assert [(each["arm"], each["point"]) for each in map(json.loads, large.figures[9:11])] == [(0, 99), (1, 0)]


def test_variants_larger_than_the_first_still_fit():
    growing = Panel("growing", "", "", {"point": dict.fromkeys(range(100), "")}, lambda point: {"x": "x" * 10 * point})
    (drawn,) = draw_all([growing], room=5000)
    assert len(drawn.figures) > 1
    assert sum(map(len, drawn.figures)) <= 5000


def test_two_arms_are_offered_however_little_room_there_is():
    (drawn,) = draw_all([panel("trees", 1000, user=10, arm=7)], room=10)
    assert [(each["user"], each["arm"]) for each in map(json.loads, drawn.figures)] == [(0, 0), (0, 1)]
