import json

import pytest

import metasearch_sim


@pytest.mark.parametrize("merge", ["rrf", "combsum", "condorcet", "rank-secount", "topsis", "adaptive"])
def test_replayed_lists_with_neither_scores_nor_ranks_do_not_outvote_one_that_has_them(tmp_path, merge):
    flat = dict.fromkeys("amz", 1.0)
    for name, scores in {"one": flat, "two": flat, "scored": {"a": 9.0, "m": 5.0, "z": 1.0}}.items():
        (tmp_path / f"{name}.json").write_text(json.dumps({"q": scores}))
    (tmp_path / "qrels").write_text("q 0 a 2\nq 0 m 1\n")
    world = {"kind": "trec", "runs": str(tmp_path / "*.json"), "qrels": str(tmp_path / "qrels")}
    model = metasearch_sim.build({"world": world, "users": {"all": {"count": 50}}, "broker": {"merge": merge}})
    model.step()
    assert model.log.latest["ndcg"] == pytest.approx(1)
