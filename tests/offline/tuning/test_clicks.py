import numpy as np
import polars as pl
import pytest

from metasearch_agents.core.registry import REGISTRY
from metasearch_sim import InputError, Merge, fuse, load_merge, register, tune
from metasearch_sim.formats.clicks import read_clicks
from metasearch_sim.offline.batch.shapes import Shapes
from metasearch_sim.offline.tuning.clicks import ClickEvidence

DWELLS = {"a": 300, "b": 4, "c": None, "d": None}


def log_of(shown, qrels, shuffled=True):
    """Users who look at rank r with the chance 1 / r, and click by grade."""
    random, rows = np.random.default_rng(0), []
    for query, docs in shown.items():
        for user in range(30):
            page = list(docs)[:10]
            for rank, doc in enumerate(random.permutation(page).tolist() if shuffled and user % 3 == 0 else page, 1):
                clicked = random.random() < (0.05 + 0.45 * qrels[query][doc]) / rank
                rows.append(("2024-01-01", str(user), query, doc, rank, clicked))
    return pl.DataFrame(rows, ["time", "user", "query", "doc", "rank", "clicked"], orient="row")


def test_clicks_lead_away_from_the_poor_ranking_that_made_the_log(collection):
    runs, qrels = collection({"good": 2, "noise": 0}, 30)
    tuned = tune(runs, clicks=log_of(runs["noise"], qrels))
    assert tuned.merge["weights"]["good"] > 2 * tuned.merge["weights"]["noise"]
    assert "cannot stand in for judgements" in tuned.table()
    assert not tuned.notes


def test_a_log_whose_pages_never_vary_is_flagged_and_only_ndcg_is_scored(collection):
    runs, qrels = collection({"good": 2, "noise": 0}, 6)
    log = log_of(fuse(runs), qrels, shuffled=False)
    assert "Only 0% of the log's results" in tune(runs, clicks=log).summary()
    with pytest.raises(InputError, match="only by plain nDCG"):
        tune(runs, clicks=log, measure="AP")
    with pytest.raises(InputError, match="nothing that carries over"):
        tune(runs, clicks=log, method="rank-secount")


def test_a_merge_that_learns_is_taught_only_the_training_queries(collection, monkeypatch, tmp_path):
    monkeypatch.setitem(REGISTRY, "merge", dict(REGISTRY["merge"]))
    lessons = []

    @register("merge", "pupil")
    class Pupil(Merge):
        def setup(self):
            lessons.append(set())

        def learn(self, feedback):
            lessons[-1] |= {self.context.query_texts[query] for query in feedback.queries}

        def for_new_queries(self):
            return {"kind": "rrf", "k": len(lessons[-1])}

    runs, qrels = collection({"a": 1, "b": 1}, 6)
    tuned = tune(runs, clicks=log_of(fuse(runs), qrels), method="pupil", folds=2, save=tmp_path / "m.json")
    assert lessons == [set(qrels), *({q for q, fold in tuned.folds.items() if fold != held} for held in (1, 2))]
    assert fuse({"a": ["x"]}, tmp_path / "m.json") == {"x": 1 / 7}


def test_a_click_counts_by_its_dwell_among_the_logs():
    rows = [("2024-01-01", user, "q", doc, 1, doc != "d", dwell) for user, (doc, dwell) in enumerate(DWELLS.items())]
    log = pl.DataFrame(rows, ["time", "user", "query", "doc", "rank", "clicked", "dwell"], orient="row")
    grades = ClickEvidence(read_clicks(log), Shapes({"run": {"q": list(DWELLS)}}).runs).grades
    assert grades == {"q": {"a": 1.5 / 2, "b": 0.5 / 2, "c": 1 / 2, "d": 0}}


def test_a_log_of_one_ranking_does_not_crown_that_ranking(collection):
    runs, qrels = collection({"shown": 0.7, "b": 0.7, "c": 0.7}, 60)

    def clicks(run):
        return sum(qrels[query][doc] / rank for query in run for rank, doc in enumerate(list(run[query])[:10], 1))

    tuned = tune(runs, clicks=log_of(runs["shown"], qrels, shuffled=False))
    assert tuned.tests["p"].is_null().all()
    (test,) = tuned.tests.filter(merge="rrf", against="the log").to_dicts()
    assert test["low"] < 0 < 0.45 * (clicks(fuse(runs)) - clicks(runs["shown"])) / 60 < test["high"]
    assert tuned.verdict().startswith("No gain is shown")
    assert "at least  at most" in tuned.table()


def fixed_log(clicks):
    """For each query, 20 searches that show a, b and c, which get so many clicks."""
    rows = [
        (f"{query}-{search}", query, doc, rank, search < counts[rank - 1])
        for query, counts in clicks.items()
        for search in range(20)
        for rank, doc in enumerate("abc", 1)
    ]
    return pl.DataFrame(rows, ["search", "query", "doc", "rank", "clicked"], orient="row")


def bounds_of(ranking, clicks):
    tuned = tune({"new": dict.fromkeys(clicks, tuple(ranking))}, clicks=fixed_log(clicks), folds=2)
    return tuned.tests.filter(merge="tuned", against="the log").select("low", "high").row(0), tuned.verdict()


def test_bounds_allow_anything_of_a_result_that_was_never_shown():
    known = {e: 0.3 * (3**-e - 1) + 0.2 * (2**e - 1) - 0.05 for e in (0.5, 1, 1.5)}
    bounds, _ = bounds_of("bxac", dict.fromkeys("pq", (6, 4, 1)))
    assert bounds == pytest.approx((min(known.values()), max(each + 2**-e for e, each in known.items())))


def test_bounds_widen_by_the_sampling_error_and_may_name_a_winner():
    bounds, verdict = bounds_of("bac", {"p": (0, 9, 0), "q": (0, 10, 0), "r": (0, 11, 0)})
    error = 4.302653 * 0.05 / 3**0.5  # t with 2 degrees of freedom
    assert bounds == pytest.approx(((0.5 - error) * (2**0.5 - 1), (0.5 + error) * (2**1.5 - 1)))
    assert verdict.endswith("It is better than the logged pages'.")


def test_a_second_page_counts_only_for_the_searches_that_reached_it():
    log = fixed_log(dict.fromkeys("pq", (6, 4, 0))).filter((pl.col("rank") < 3) | pl.col("search").str.ends_with("-0"))
    tuned = tune({"new": dict.fromkeys("pq", tuple("abxc"))}, clicks=log, folds=2)
    bounds = tuned.tests.filter(merge="tuned", against="the log").select("low", "high").row(0)
    assert bounds == pytest.approx((0, 3**-0.5 / 20))


def test_examination_is_told_from_the_attractiveness_of_what_is_usually_shown_first():
    attractiveness, examination = {"good": 0.8, "poor": 0.2}, {1: 1, 2: 0.5}
    pages = [(["good", "poor"], 700), (["poor", "good"], 300)]
    rows = [
        (f"{docs[0]}-{search}", "q", doc, rank, search < round(searches * attractiveness[doc] * examination[rank]))
        for docs, searches in pages
        for search in range(searches)
        for rank, doc in enumerate(docs, 1)
    ]
    log = pl.DataFrame(rows, ["search", "query", "doc", "rank", "clicked"], orient="row")
    grades = ClickEvidence(read_clicks(log), Shapes({"run": {"q": list(attractiveness)}}).runs).grades
    assert grades["q"] == pytest.approx(attractiveness, abs=0.005)


def test_what_adaptive_learned_can_be_exported(collection, tmp_path):
    runs, qrels = collection({"a": 1, "b": 0.3}, 8)
    log = log_of(fuse(runs), qrels)
    tuned = tune(runs, clicks=log, method="adaptive", folds=2, for_="python", save=tmp_path / "m.json")
    exec(tuned.python(), space := {})
    lists = {name: run["q0"] for name, run in runs.items()}
    assert space["merge"](lists) == load_merge(tmp_path / "m.json")(lists)
