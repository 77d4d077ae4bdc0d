import json

import ir_measures
import numpy as np
import pytest
from pytest import approx
from scipy.stats import ttest_rel

from metasearch_agents.core.registry import REGISTRY
from metasearch_sim import InputError, fuse, read_run, register, tune
from metasearch_sim.fusion.linear import signal
from metasearch_sim.fusion.merge import Contributions
from metasearch_sim.offline.batch.scoring import Judge
from metasearch_sim.offline.batch.shapes import Shapes
from metasearch_sim.offline.tuning.objective import Objective

SKILLS = {"good": 1.5, "fair": 1.0, "noise": 0.0}


def means(tuned):
    return dict(tuned.scores.select("run", tuned.scores.columns[2]).rows())


def test_weights_follow_skill_and_the_gain_is_found(collection):
    tuned = tune(*collection(SKILLS))
    weights, scores = tuned.merge["weights"], means(tuned)
    assert weights["good"] > weights["fair"] > 0.15 > weights["noise"] > 0
    assert sum(weights.values()) == approx(1, abs=1e-3)
    assert scores["tuned"] > max(scores["good"], scores["rrf"]) + 0.02
    assert "is better than RRF's, and is better than that of the best run, good" in tuned.verdict()


@pytest.mark.parametrize("method", [None, ["rrf", "combsum"]])
def test_no_judgement_of_a_query_reaches_the_fit_that_merges_it(collection, method):
    runs, qrels = collection(SKILLS, 20)
    first = tune(runs, qrels, method=method)
    held = [query for query, fold in first.folds.items() if fold == 1]
    forged = {query: dict.fromkeys(list(runs["noise"][query])[:5], 9) for query in held}
    second = tune(runs, qrels | forged, method=method)
    assert [list(first.run[query]) == list(second.run[query]) for query in held] == [True] * 4
    assert first.merge != second.merge


def test_the_figures_are_those_of_the_written_run(collection, tmp_path):
    runs, qrels = collection(SKILLS, 20)
    del qrels["q3"]
    tuned = tune(runs, qrels, out=tmp_path / "held.run", save=tmp_path / "m.json", window=15)
    written = read_run(tmp_path / "held.run").to_dict()

    def by_query(run):
        values = {each.query_id: each.value for each in ir_measures.iter_calc([ir_measures.nDCG @ 10], qrels, run)}
        return [values[query] for query in qrels]

    assert means(tuned)["tuned"] == approx(np.mean(by_query(written)))
    (test,) = tuned.tests.filter(merge="tuned", against="good").to_dicts()
    interval = ttest_rel(by_query(written), by_query(runs["good"])).confidence_interval()
    assert (test["low"], test["high"]) == approx(tuple(interval))
    assert list(written["q3"]) == list(fuse(runs, tmp_path / "m.json")["q3"])[: len(written["q3"])]


def test_no_gain_is_claimed_from_judgements_that_mean_nothing(collection):
    runs, _ = collection(dict.fromkeys("abcdef", 1.0))
    verdicts = [tune(runs, collection({}, seed=seed)[1]).verdict() for seed in range(1, 6)]
    assert not any("better" in verdict for verdict in verdicts)


def test_the_order_of_runs_and_queries_changes_nothing(collection):
    runs, qrels = collection(SKILLS, 15)
    first, second = tune(runs, qrels), tune(dict(reversed(runs.items())), dict(reversed(qrels.items())))
    assert (first.merge, first.folds) == (second.merge, second.folds)
    assert tune(runs, qrels, seed=1).folds != first.folds


@pytest.mark.parametrize(
    "name", ["nDCG@5", "nDCG(dcg='exp-log2')", "nDCG(judged_only=True)@5", "AP", "P(rel=2)@5", "R@10", "RR", "ERR@20"]
)
def test_the_quick_measure_is_the_reported_one(collection, name):
    nested, qrels = collection(SKILLS, 8)
    qrels = {query: dict(list(grades.items())[:45]) for query, grades in qrels.items()} | {"lost": {"d1": 2}}
    runs, judge = Shapes(nested).runs, Judge(qrels, [name])
    objective, weights = Objective(runs, qrels, judge.measures[0]), {"good": 0.2, "fair": 0.5, "noise": 0.3}
    (expected,) = judge.score(fuse(runs, "combsum", weights=weights), merged=True)
    assert objective.of_merge({"kind": "combsum", "weights": weights}).mean() == approx(expected)

    def terms(block):
        return np.array([*Contributions.of_places(block.pool, signal(block.pool, "min-max")).engines.values()]).T

    assert objective.of_weights(*objective.contenders(terms), np.array([[0.2, 0.5, 0.3]])).mean() == approx(expected)


def test_a_normalisation_is_chosen_that_undoes_wild_scores(collection):
    runs, qrels = collection({"a": 1.2, "b": 1.2})
    wild = {n: {q: {d: np.exp(6 * s) for d, s in docs.items()} for q, docs in run.items()} for n, run in runs.items()}
    assert tune(wild, qrels, method="combsum").merge["norm"] in ("rank", "borda")
    assert tune(wild, qrels, method="combsum", parameters={"norm": ["max", "sum"]}).merge["norm"] in ("max", "sum")
    assert tune(wild, qrels, method="rrf", parameters={"k": 7}).merge["k"] == 7


def test_a_plug_ins_parameters_and_weights_are_tuned(collection, monkeypatch):
    monkeypatch.setitem(REGISTRY, "merge", dict(REGISTRY["merge"]))

    @register("merge", "mine")
    def mine(lists, upside_down=True, weights: dict[str, float] = {}):  # noqa: B006
        scores = {}
        for name, docs in lists.items():
            for rank, doc in enumerate(docs[::-1] if upside_down else docs, 1):
                scores[doc] = scores.get(doc, 0) + weights.get(name, 1) / (5 + rank)
        return scores

    merge = tune(*collection({"good": 2, "noise": 0}, 10), method="mine").merge
    assert merge["upside_down"] is False
    assert merge["weights"]["good"] > 2 * merge["weights"]["noise"]


def test_awkward_runs_are_tuned(collection):
    runs, qrels = collection({"good": 2, "flat": 0}, 10)
    runs |= {"flat": {query: dict.fromkeys(docs, 1) for query, docs in runs["flat"].items()}, "twin": runs["good"]}
    runs["rare"] = {"q1": {"d1": -3.0}}
    scores = means(tune(runs, qrels | {"lost": {"d1": 1}}, folds=11))
    assert scores["tuned"] == approx(scores["good"], abs=0.03)
    assert means(tune({"good": runs["good"]}, qrels))["tuned"] == approx(scores["good"] * 11 / 10)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"qrels": None}, "either judgements"),
        ({"folds": 7}, "from 2 to the number of queries"),
        ({"qrels": {f"q{n}": {"D1": 1} for n in range(6)}}, "no retrieved document is judged"),
        ({"measure": "P(rel=3)@5"}, "counts as relevant"),
        ({"method": "rank-secount"}, "learns from clicks"),
        ({"method": "rrf", "parameters": {"k": [5, -1]}}, "k: should be greater"),
        ({"parameters": {"k": 5}}, "unknown key 'k'"),
        ({"for_": "solr"}, "unknown server"),
        ({"save": "merge.txt"}, "must end in .json"),
    ],
)
def test_mistakes_are_named(collection, options, message):
    runs, qrels = collection(SKILLS, 6)
    with pytest.raises(InputError, match=message):
        tune(runs, **{"qrels": qrels} | options)


def test_only_an_earlier_merge_is_replaced_unasked(collection, tmp_path):
    given, path = collection(SKILLS, 6), tmp_path / "m.json"
    path.write_text('{"q": {"d": 1}}')
    with pytest.raises(InputError, match="already exists"):
        tune(*given, save=path)
    assert path.read_text() == '{"q": {"d": 1}}'
    tune(*given, save=path, force=True)
    tune(*given, save=path, window=5)
    assert json.loads(path.read_text())["window"] == 5
    path.write_text(path.read_text().replace('"window": 5', '"window": 6'))
    with pytest.raises(InputError, match="already exists"):
        tune(*given, save=path)


def test_the_command_prints_a_table_and_a_pipeline(collection, cli, tmp_path):
    runs, qrels = collection({"text": 0.3, "knn_1": 2}, 12)
    for name, nested in {**runs, "qrels": qrels}.items():
        (tmp_path / f"{name}.json").write_text(json.dumps(nested))
    done = cli("tune", "text.json", "knn_1.json", "--qrels", "qrels.json", "--for", "opensearch", "--format", "latex")
    assert done.stdout.startswith(r"\begin{table}"), done.stderr
    assert done.stdout.splitlines()[-1].startswith(r"\end{table")
    assert "1 & input" in done.stdout
    ((processor,),) = (
        each.values() for each in json.loads(done.stderr.split("tuned\n")[-1])["phase_results_processors"]
    )
    text, knn = processor["combination"]["parameters"]["weights"]
    assert text + knn == approx(1, abs=1e-5)
    assert knn > 2 * text


@pytest.mark.realdata
def test_clef(data):
    tuned = tune(sorted((data / "clef2015" / "runs").iterdir()), data / "clef2015" / "qrels.txt", window=100)
    assert means(tuned)["tuned"] >= 0.505


def test_many_runs_with_one_fault_get_one_note(collection):
    runs, qrels = collection({f"r{number}": 1 for number in range(12)}, 6)
    assert tune(runs, qrels | {"lost": {"d1": 1}}, method="round-robin").notes == [
        "Each of r0, r1, r2, r3, r4, r5, r6, r7, r8, r9 and 2 more lacks judged queries, which score 0: lost."
    ]


def test_own_folds_hold_out_just_their_queries(collection):
    runs, qrels = collection(SKILLS, 13)
    del qrels["q12"]  # retrieved and in a fold, but not judged
    folds = {"b": [f"q{n}" for n in range(4)], "a": [f"q{n}" for n in range(4, 12)], "c": ["q12"]}
    tuned = tune(runs, qrels, folds=folds, method="rrf")
    assert tuned.folds == dict.fromkeys(folds["a"], 1) | dict.fromkeys(folds["b"], 2)
    assert "2-fold" in tuned.table()
    others = tune(runs, {query: qrels[query] for query in folds["a"]}, method="rrf")
    assert [list(tuned.run[query]) for query in folds["b"]] == [list(others.run[query]) for query in folds["b"]]


@pytest.mark.parametrize(
    ("folds", "message"),
    [
        ([["q0", "q1"], ["q2", "q3", "Q4"]], "neither the runs nor the judgements have Q4"),
        ([["q0", "q1"], ["q2"]], "no fold holds q3"),
        ([["q0", "q1", "q2", "q3"], []], "in one fold"),
        (2.5, "whole number"),
    ],
)
def test_folds_that_do_not_fit_the_queries_are_refused(collection, folds, message):
    with pytest.raises(InputError, match=message):
        tune(*collection(SKILLS, 4), folds=folds)
