from math import log2

import polars as pl
import pytest
from pytest import approx

from metasearch_sim import InputError, fuse, read_run
from metasearch_sim.batch.scoring import Judge
from metasearch_sim.batch.shapes import Shapes
from metasearch_sim.formats.runs import mismatches
from metasearch_sim.formats.trec import read_qrels, read_runs, run_names


def run_of(nested):
    return Shapes({"run": nested}).runs["run"]


def test_a_missing_query_scores_0_and_is_named():
    run, qrels = run_of({"q1": ["a"]}), {"q1": {"a": 1}, "q2": {"a": 1}}
    assert Judge(qrels, ["nDCG@10", "AP", "Judged@1"]).score(run) == [0.5, 0.5, 0.5]
    assert mismatches({"x": run}, qrels) == ["x lacks judged queries, which score 0: q2."]


def test_an_unjudged_query_is_skipped_and_named():
    run, qrels = run_of({"q1": ["a"], "q9": ["a"]}), {"q1": {"a": 1}}
    assert Judge(qrels, ["nDCG@10"]).score(run) == [1]
    assert mismatches({"x": run}, qrels) == ["Skipped in scoring, as nobody judged them: q9."]
    with pytest.raises(InputError, match="belong together"):
        mismatches({"x": run}, {"1": {"a": 1}})


def test_gain_is_linear_and_labelled():
    judge, run = Judge({"q": {"a": 2, "b": 1}}), run_of({"q": ["b", "a"]})
    assert judge.score(run)[0] == approx((1 + 2 / log2(3)) / (2 + 1 / log2(3)))
    table = judge.table({"x": run}, {})
    assert "0.8597" in table
    assert "linear gain" in table


def test_a_merge_is_scored_in_its_own_order_despite_ties():
    merged = fuse([run_of({"q": ["a"]}), run_of({"q": ["b"]})])
    assert Judge({"q": {"a": 1}}, ["RR"]).score_merged(merged) == [1]


@pytest.mark.parametrize("scores", [(1, 1, 1), (1 + 1e-12, 1, 1), (1e300, 1e299, 1e298)])
def test_every_measure_reads_ties_as_trec_eval_does(scores):
    run = run_of({"q": dict(zip("abc", scores, strict=True))})
    assert Judge({"q": {"a": 1}}, ["RR", "RR@10", "P@1", "Judged@1"]).score(run) == approx([1 / 3, 1 / 3, 0, 0])


@pytest.mark.parametrize("name", ["ndcg", "P@0", "P(rel=0)@5", "P", "P@x", "P(", "P(nothing=1)@5"])
def test_a_bad_measure_is_refused(name):
    with pytest.raises(InputError, match="cannot work out"):
        Judge({"q": {"a": 1}}, [name])


@pytest.mark.realdata
def test_trec_evals_own_sample(data):
    folder = data / "trec_eval"
    expected = {name: value for name, _, value in map(str.split, (folder / "out.test").read_text().splitlines())}
    names = {"AP": "map", "Rprec": "Rprec", "Bpref": "bpref", "RR": "recip_rank", "P@5": "P_5", "P@1000": "P_1000"}
    scores = Judge(read_qrels(folder / "qrels.test"), list(names)).score(read_run(folder / "results.test"))
    assert [f"{score:.4f}" for score in scores] == [expected[name] for name in names.values()]
    assert read_qrels(folder / "qrels.test.with-comments").keys() == {"301", "302", "303"}
    assert sum(len(each.scores) for each in read_run(folder / "results.trunc").values()) == 584


@pytest.mark.realdata
def test_the_clef_scores(data):
    folder = data / "clef2015"
    paths = sorted((folder / "runs").iterdir())
    runs = dict(zip(run_names(paths), read_runs(paths), strict=True))
    judge = Judge(read_qrels(folder / "qrels.txt"), ["AP", "P@10", "nDCG@10"])
    scores = {name: judge.score(run) for name, run in runs.items()}
    for name, method in {"*RRF_k60": "rrf", "*CombSUM_minmax": "combsum", "*CombMNZ_minmax": "combmnz"}.items():
        scores[name] = judge.score_merged(fuse(runs, method, depth=1000))
    table = pl.read_csv(folder / "scores.tsv", separator="\t").select("run", "map", "P_10", "ndcg_cut_10")
    assert scores == {name: approx(row, abs=5e-5) for name, *row in table.rows()}
