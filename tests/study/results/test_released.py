"""Folders that released versions wrote open whole, for ever."""

import shutil

import pytest
from polars.testing import assert_frame_equal

import metasearch_sim as sim

pytestmark = pytest.mark.realdata


FOLDERS = {
    "0.1.0/parquet": "went from",
    "0.1.0/csv": "went from",
    "0.1.0/recording": "went from",
    "0.1.0/stress": "has the best worst case",
    "0.2.0/run": "went from",
    "0.2.0/robust": "plausible worlds",
    "0.2.0/stress": "The worst attack found on each merge",
}
"""Each folder, and words of its findings."""


@pytest.fixture
def releases(data, tmp_path):
    return shutil.copytree(data.parent / "released", tmp_path / "released", copy_function=shutil.copyfile)


@pytest.fixture
def released(releases):
    return releases / "0.1.0"


def test_no_folder_is_missed(releases):
    assert {path.parent.relative_to(releases).as_posix() for path in releases.rglob("manifest.json")} == set(FOLDERS)


@pytest.mark.parametrize("name", FOLDERS)
def test_every_table_loads_the_report_is_drawn_and_a_page_is_explained(releases, name):
    results = sim.load(folder := releases / name)
    assert {path.stem for path in folder.iterdir() if path.suffix in (".csv", ".parquet")} == set(results)
    for table, entry in results.manifest["tables"].items():
        assert results[table].columns == list(entry["columns"])
    assert results.summary["runs"]["finished"] == len(results.runs) == results.manifest["runs"]
    assert FOLDERS[name] in sim.report(folder).read_text(encoding="utf-8")
    if results.contrasts["p"].count():
        assert sim.power(folder, 0.1)["contrast"].to_list() == results.contrasts["contrast"].to_list()
    if "searches" in results:
        search = results.searches.row(0, named=True)
        assert search["query"] in sim.explain(folder, search["user"], search["step"], arm=search["arm"])
    else:
        with pytest.raises(sim.InputError, match="keep no user's pages"):
            sim.explain(folder, 0, 1)


def test_the_variants_that_robust_made_are_not_shown_as_arms(releases):
    assert "· 2 arms ·" in sim.report(releases / "0.2.0/robust").read_text(encoding="utf-8")


def test_both_formats_hold_the_same_tables_and_explain_the_same_page(released):
    parquet, csv = (sim.load(released / name) for name in ("parquet", "csv"))
    for name in parquet:
        assert_frame_equal(csv[name], parquet[name])
    search = parquet.searches.filter(arm="personal", replicate=1).row(0, named=True)
    one, other = (sim.explain(released / name, search["user"], search["step"]) for name in ("parquet", "csv"))
    assert one == other and search["query"] in one


def test_the_recording_replays_to_the_figures_that_it_holds(released):
    then = sim.load(released / "recording")
    now = sim.run(released / "recorded.toml", replay=released / "recording")
    for name in ("steps", "cohorts", "replies"):
        assert_frame_equal(now[name].select(then[name].columns), then[name])


def test_resume_says_why_it_cannot_carry_on_and_changes_nothing(released):
    before = {path: path.read_bytes() for path in (released / "parquet").iterdir()}
    with pytest.raises(sim.InputError, match=r"holds a finished study: it was run with .*metasearch-sim 0\.1\.0"):
        sim.run(released / "small.toml", out=released / "parquet", resume=True)
    assert {path: path.read_bytes() for path in (released / "parquet").iterdir()} == before
