import json

import polars as pl
import pytest

import metasearch_sim as sim


@pytest.fixture
def version_1(tmp_path):
    """A folder written by hand from docs/reference/results.md. Every later release must read it."""
    labels = {"arm": "String", "replicate": "Int64", "users.*.drift": "Float64"}
    tables = {
        "steps": {"file": "steps.csv", "columns": labels | {"step": "Int64", "ndcg": "Float64"}},
        "runs": {"file": "runs.parquet", "columns": labels | {"status": "String"}},
    }
    manifest = {"format_version": 1, "name": "old", "finished": False, "fingerprint": "0" * 64, "tables": tables}
    (tmp_path / "manifest.json").write_text(json.dumps(manifest | {"sweep": {"users.*.drift": [0.0]}}))
    (tmp_path / "steps.csv").write_text("arm,replicate,users.*.drift,step,ndcg\n'=a,1,0.0,1,\n007,1,0.0,1,0.5\n")
    runs = {"arm": ["=a", "007"], "replicate": 1, "users.*.drift": 0.0, "status": ["finished", "failed"]}
    pl.DataFrame(runs, schema_overrides={"replicate": pl.Int64}).write_parquet(tmp_path / "runs.parquet")
    return tmp_path


def test_format_version_1_is_read(version_1):
    results = sim.load(version_1)
    assert results.steps.rows() == [("=a", 1, 0.0, 1, None), ("007", 1, 0.0, 1, 0.5)]
    assert results.finished_runs().steps["arm"].to_list() == ["=a"]
    assert repr(results) == "Results(old, unfinished: steps, runs)"
    with pytest.raises(AttributeError, match="Did you mean 'steps'"):
        _ = results.step


def test_a_missing_or_damaged_file_is_named(version_1):
    (version_1 / "steps.csv").unlink()
    with pytest.raises(sim.InputError, match=r"steps\.csv is missing"):
        sim.load(version_1)
    (version_1 / "manifest.json").write_text("{")
    with pytest.raises(sim.InputError, match="not valid JSON"):
        sim.load(version_1)
    with pytest.raises(sim.InputError, match=r"no manifest\.json"):
        sim.load(version_1 / "elsewhere")
