from math import log2

import numpy as np
import polars as pl
import pytest
import pytrec_eval
from pytest import approx

import metasearch_sim
from metasearch_sim import InputError
from metasearch_sim.formats.judgements import read_qrels

QUERIES = [f"q{number}" for number in range(1, 11)]
BEST_DCG = 2 + 1 / log2(3) + 1 / 2
COLD = (2 / 2 + 1 / log2(5)) / BEST_DCG  # x, spam, top, fair
WARMED = (2 / log2(3) + 1 / log2(5)) / BEST_DCG  # clicks lift top to 0.7 × 0.49 + 0.3, under the 0.7 of x


@pytest.fixture
def scenario(tmp_path):
    """Two runs on ten queries. `top` has the grade 2, `fair` 1, `lost` 1 but is in no run, and `spam` -2."""
    (tmp_path / "runs").mkdir()
    for name, docs in {"poor": ["spam", "x", "fair"], "good": ["x", "top"]}.items():
        lines = [f"{query} Q0 {doc} 1 {-place} {name}\n" for query in QUERIES for place, doc in enumerate(docs)]
        (tmp_path / "runs" / f"{name}.txt").write_text("".join(lines))
    grades = {"top": 2, "fair": 1, "lost": 1, "spam": -2}
    lines = [f"{query} 0 {doc} {grade}\n" for query in QUERIES for doc, grade in grades.items()]
    (tmp_path / "qrels").write_text("".join(lines))
    (tmp_path / "s.toml").write_text(
        'steps = 1\nusers.all.count = 200\nusers.all.habits = "textbook"\nbroker.merge = "rrf"\n'
        '[world]\nkind = "trec"\nruns = "runs/*"\nqrels = "qrels"'
    )
    return tmp_path / "s.toml"


def stepped(scenario, changes=None, steps=1, **options):
    model = metasearch_sim.build(scenario, changes, **options)
    for _ in range(steps):
        model.step()
    model.close()
    return model


@pytest.mark.parametrize(
    ("changes", "dcg"),
    [
        ({}, 2 / 2 + 1 / log2(5)),  # x, spam, top, fair
        ({"broker.depth": 1}, 0),
        ({"broker.merge": "ideal", "world.runs": "runs"}, 2 + 1 / log2(3)),
        ({"broker.merge": "best-engine"}, 2 / log2(3) + 1 / 2),  # x, top, and then the rest by id
        ({"engines.poor.enabled": False, "world.runs": ["runs/good.txt", "runs/p*"]}, 2 / log2(3)),
    ],
)
def test_gain_is_the_grade(scenario, changes, dcg):
    assert stepped(scenario, changes).log.latest["ndcg"] == approx(dcg / BEST_DCG)


def test_held_out_queries_are_scored_but_never_asked_and_the_folds_rotate(scenario):
    folds = []
    for replicate in range(1, 6):
        model = stepped(scenario, {"world.holdout": 0.2, "broker.merge": "rank-secount"}, 4, replicate=replicate)
        held = np.flatnonzero(model.world.queries.held_out).tolist()
        assert set(model.day.feedback.queries) == set(range(10)) - set(held)
        assert not set(model.broker.context.clicks.firsts) & set(held)
        assert model.log.latest["ndcg_unseen"] == approx(COLD)
        assert model.log.latest["ndcg"] > model.log.latest["ndcg_unseen"]
        folds += held
    assert sorted(folds) == list(range(10))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"world.holdout": 0.01}, "one to hold out"),
        ({"world.runs": "runs/*.gz"}, "unknown file"),
        ({"engines.copy.count": 1, "engines.copy.run": "god"}, "Did you mean 'good'"),
    ],
)
def test_mistakes(scenario, changes, message):
    with pytest.raises(InputError, match=message):
        metasearch_sim.build(scenario, changes)


@pytest.mark.parametrize(
    ("qrels", "message"),
    [("q1 0 TOP 1", "no retrieved document is judged.*'TOP'.*'x'"), ("q1 0 top 0", "no document has a grade above 0")],
)
def test_judgements_by_which_no_page_could_score_are_refused(scenario, qrels, message):
    (scenario.parent / "qrels").write_text(qrels)
    with pytest.raises(InputError, match=message):
        metasearch_sim.build(scenario)


def test_a_log_is_no_substitute_for_judgements(scenario):
    with pytest.raises(InputError, match="cannot stand in for judgements"):
        metasearch_sim.build({"world": {"kind": "trec", "runs": str(scenario.parent / "runs"), "log": str(scenario)}})


def write_log(folder, searches):
    rows = [
        f"2024-05-0{1 + user % 3},u{user},{query},{doc},{rank},{int(doc == 'top')}\n"
        for query, count in searches.items()
        for user in range(count)
        for rank, doc in enumerate(["x", "spam", "top"], 1)
    ]
    (folder / "log.csv").write_text("time,user,query,doc,rank,clicked\n" + "".join(rows))


def test_a_log_sets_the_frequencies_and_warms_the_learners(scenario):
    write_log(scenario.parent, {"q1": 30, "q2": 10, "other": 5})
    changes = {"world.log": "log.csv", "users.all.count": 4000, "broker.merge": "rank-secount"}
    model = stepped(scenario, changes)
    assert np.bincount(model.day.feedback.queries) / 4000 == approx([0.75, 0.25], abs=0.03)
    assert model.log.latest["ndcg"] == approx(WARMED)


def test_a_log_teaches_nothing_of_held_out_queries(scenario):
    write_log(scenario.parent, dict.fromkeys(QUERIES, 5))
    model = stepped(scenario, {"world.log": "log.csv", "world.holdout": 0.5, "broker.merge": "rank-secount"})
    assert model.log.latest["ndcg_unseen"] == approx(COLD)
    assert model.log.latest["ndcg"] == approx(WARMED)


@pytest.mark.realdata
def test_on_clef_the_loop_agrees_with_trec_eval(data):
    folder = data / "clef2015"
    world = {"kind": "trec", "runs": str(folder / "runs"), "qrels": str(folder / "qrels.txt")}
    protocol = {"world": world, "users": {"all": {"count": 25 * 66, "habits": "textbook"}}, "broker": {"depth": 50}}
    evaluator = pytrec_eval.RelevanceEvaluator(read_qrels(folder / "qrels.txt"), {"ndcg_cut_10"})
    means = {}
    for merge in ("rrf", "rank-secount", "best-engine", "ideal"):
        model = stepped(protocol, {"broker.merge": merge}, 40)
        texts, ids, day = model.world.queries.texts, model.world.documents.ids, model.day
        queries = [texts[query] for query in day.feedback.queries]
        pages = {
            query: {ids[doc]: -float(place) for place, doc in enumerate(docs)}
            for query, docs in zip(queries, day.pages.docs, strict=True)
        }
        scores = {query: each["ndcg_cut_10"] for query, each in evaluator.evaluate(pages).items()}
        assert day.ndcg == approx([scores[query] for query in queries], abs=1e-6)
        means[merge] = np.mean(list(scores.values()))
    published = pl.read_csv(folder / "scores.tsv", separator="\t").filter(run="ECNU_EN_Run.3")
    assert means["best-engine"] == approx(published["ndcg_cut_10"].item(), abs=5e-5)
    assert means["rrf"] == approx(0.33, abs=0.005)
    assert means["rrf"] < means["rank-secount"] < means["best-engine"] < means["ideal"]


def test_a_logs_held_out_queries_are_not_called_unknown(scenario, caplog):
    rows = "".join(f"{query},top,1,1\n{query},x,2,0\n" for query in QUERIES)
    (scenario.parent / "log.csv").write_text(f"query,doc,rank,clicked\n{rows}")
    stepped(scenario, {"world.log": str(scenario.parent / "log.csv"), "world.holdout": 0.2})
    assert "4 of 20 rows" in caplog.text
    assert "held out" in caplog.text
    assert "unknown" not in caplog.text
