"""Folders that released versions wrote open whole, for ever."""

import shutil

import pytest
from polars.testing import assert_frame_equal

import metasearch_sim as sim

pytestmark = pytest.mark.realdata


@pytest.fixture
def released(data, tmp_path):
    return shutil.copytree(data.parent / "released" / "0.1.0", tmp_path / "0.1.0", copy_function=shutil.copyfile)


@pytest.mark.parametrize("name", ["parquet", "csv", "stress", "recording"])
def test_every_table_loads_and_the_report_is_drawn(released, name):
    from metasearch_sim.reporting.page import write_report

    results = sim.load(released / name)
    assert {path.stem for path in (released / name).iterdir()} == {*results, "manifest", "summary"}
    for table, entry in results.manifest["tables"].items():
        assert results[table].columns == list(entry["columns"])
    assert results.summary["runs"]["finished"] == len(results.runs) == results.manifest["runs"]
    assert results.manifest["name"] in write_report(released / name).read_text(encoding="utf-8")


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
