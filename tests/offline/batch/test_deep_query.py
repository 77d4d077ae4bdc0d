import tracemalloc

import pytest

from metasearch_sim import build, fuse

DEEP, QUERIES = 20_000, 200
PADDED_BYTES = DEEP * QUERIES * 12


@pytest.mark.parametrize(
    "work",
    [
        lambda: fuse(["a.run"], "rrf"),
        lambda: fuse(["a.run"], "rank-secount"),
        lambda: build({"world": {"kind": "trec", "runs": "a.run", "qrels": "qrels"}, "users": {"few": {"count": 5}}}),
    ],
    ids=["rrf", "learner", "world"],
)
def test_one_deep_query_pads_no_other(tmp_path, monkeypatch, work):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "qrels").write_text("".join(f"q{query} 0 d0 1\n" for query in range(QUERIES)))
    (tmp_path / "a.run").write_text("".join(f"q{query} Q0 d0 1 1 x\n" for query in range(QUERIES)))
    work()  # so that imports and compiling are not counted
    with (tmp_path / "a.run").open("a") as file:
        file.writelines(f"q0 Q0 d{rank} {rank + 1} {-rank} x\n" for rank in range(1, DEEP))
    tracemalloc.start()
    try:
        work()
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < PADDED_BYTES / 2
