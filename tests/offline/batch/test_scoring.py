import shutil
from math import log2

import ir_measures
import numpy as np
import polars as pl
import pytest
from pytest import approx
from scipy.stats import ttest_rel

from metasearch_sim import InputError, fuse, read_run
from metasearch_sim.formats.judgements import read_qrels
from metasearch_sim.formats.runs import mismatches
from metasearch_sim.formats.trec import read_runs, run_names
from metasearch_sim.offline.batch.scoring import Judge
from metasearch_sim.offline.batch.shapes import Shapes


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
    table = judge.compare({"x": run}, {}).render()
    assert "0.8597" in table
    assert "linear gain" in table


def test_a_merge_is_scored_in_its_own_order_despite_ties():
    merged = fuse([run_of({"q": ["a"]}), run_of({"q": ["b"]})])
    assert Judge({"q": {"a": 1}}, ["RR"]).score(merged, merged=True) == [1]


def test_every_measure_reads_ties_as_trec_eval_does():
    run = run_of({"q": dict.fromkeys("abc", 1)})
    assert Judge({"q": {"a": 1}}, ["RR", "RR@10", "P@1", "Judged@1"]).score(run) == approx([1 / 3, 1 / 3, 0, 0])


@pytest.mark.parametrize("scores", [(1 + 1e-12, 1, 1), (1e300, 1e299, 1e298)])
def test_scores_are_read_in_double_precision_as_a_merge_reads_them(scores):
    run, judge = run_of({"q": dict(zip("abc", scores, strict=True))}), Judge({"q": {"a": 1}}, ["RR", "nDCG@10"])
    assert judge.score(run) == judge.score(fuse([run]), merged=True) == [1, 1]


def test_a_measure_is_the_same_beside_any_other():
    run, qrels = run_of({"q": ["x", "a", "b"]}), {"q": {"a": 1, "b": 2}}
    names = ["nDCG(gains={2:3})@10", "nDCG@10", "P(rel=2)@2", "P(judged_only=True)@2", "NumRet"]
    third = 1 / log2(3)
    assert Judge(qrels, names).score(run) == approx([(third + 3 / 2) / (3 + third), (third + 1) / (2 + third), 0, 1, 3])


def test_no_measure_depends_on_how_ids_are_spelt():
    run, qrels = run_of({"T-1": ["a b"], "é 2": ["c"]}), {"T-1": {"a b": 1}, "é 2": {"c": 1}}
    assert Judge(qrels, ["nDCG(dcg='exp-log2')@10", "ERR@10", "AP"]).score(run) == [1, 1 / 16, 1]


def test_fractional_grades_count_in_full():
    run, qrels = run_of({"q": ["a", "b"]}), {"q": {"a": 0.5, "b": 1.5}}
    judge = Judge(qrels, ["nDCG@10", "ERR@10", "RR"])
    first, second = (2**0.5 - 1) / 16, (2**1.5 - 1) / 16
    expected = [(0.5 + 1.5 / log2(3)) / (1.5 + 0.5 / log2(3)), first + (1 - first) * second / 2, 1 / 2]
    assert judge.score(run) == approx(expected)
    assert "A grade under 1 is not relevant to RR." in judge.compare({"x": run}, {}).render()


def test_graded_measures_agree_with_trec_eval_and_gdeval():
    random, docs = np.random.default_rng(0), [f"d{number}" for number in range(30)]
    qrels = {str(query): {doc: int(random.integers(-1, 4)) for doc in docs[:20]} for query in range(1, 9)}
    nested = {query: dict(zip(docs[5:], random.random(25).tolist(), strict=True)) for query in qrels}
    names = ["nDCG", "nDCG@5", "nDCG(judged_only=True)@5", "nDCG(gains={0:1,3:9})@20"]
    for name in names + ["ERR@10", "nDCG(dcg='exp-log2')@10"] * bool(shutil.which("perl")):
        judge = Judge(qrels, [name])
        (expected,) = ir_measures.calc_aggregate(judge.measures, qrels, nested).values()
        assert judge.score(run_of(nested)) == approx([expected], abs=1e-5), name


def test_ids_that_match_no_judgement_are_named():
    judge, wrong, right = Judge({"q": {"DOC-1": 1}}), run_of({"q": ["doc-1"]}), run_of({"q": ["DOC-1"]})
    with pytest.raises(InputError, match=r"no retrieved document is judged.*'doc-1'.*'DOC-1'"):
        judge.compare({"x": wrong}, {}).render()
    assert "No document of x is judged" in judge.compare({"x": wrong, "y": right}, {}).render()


def test_merges_are_tested_against_rrf_and_the_best_input():
    def placed(*ranks):
        return run_of({f"q{query}": [*"wxyz"[: rank - 1], "a"] for query, rank in enumerate(ranks)})

    judge, inputs = Judge({f"q{query}": {"a": 1} for query in range(4)}, ["RR"]), {"good": placed(2, 2, 1, 4)}
    inputs["poor"] = run_of({f"q{query}": ["w"] for query in range(4)})
    lines = [line.split() for line in judge.compare(inputs, {"mine": placed(1, 1, 1, 1)}).render().splitlines()]
    rrf, best = (line for line in lines if line[:2] == ["RR", "mine"])
    p = ttest_rel([1] * 4, [1 / 2, 1 / 2, 1, 1 / 4]).pvalue
    assert (rrf[2:4], best[2:4]) == (["RRF", "+0.4375"], ["good", "+0.4375"])
    assert float(best[-1]) == approx(2 * p, abs=5e-4)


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
    assert sum(len(each) for each in read_run(folder / "results.trunc").values()) == 584


@pytest.mark.realdata
def test_the_clef_scores(data):
    folder = data / "clef2015"
    paths = sorted((folder / "runs").iterdir())
    runs = dict(zip(run_names(paths), read_runs(paths), strict=True))
    judge = Judge(read_qrels(folder / "qrels.txt"), ["AP", "P@10", "nDCG@10"])
    scores = {name: judge.score(run) for name, run in runs.items()}
    for name, method in {"*RRF_k60": "rrf", "*CombSUM_minmax": "combsum", "*CombMNZ_minmax": "combmnz"}.items():
        scores[name] = judge.score(fuse(runs, method, depth=1000), merged=True)
    table = pl.read_csv(folder / "scores.tsv", separator="\t").select("run", "map", "P_10", "ndcg_cut_10")
    assert scores == {name: approx(row, abs=5e-5) for name, *row in table.rows()}
