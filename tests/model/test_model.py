import asyncio
import gc
import hashlib
import math
import os
import weakref
from collections import Counter, defaultdict

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import metasearch_sim
from metasearch_agents.core.registry import REGISTRY
from metasearch_sim import Merge, register

SMALL = {
    "steps": 4,
    "world": {"documents": 1500, "queries": 80},
    "users": {"everyone": {"count": 200, "habits": "textbook"}},
}
PERSONAL = {"broker.personalise.interest-tree.alpha": 0.3}


def test_pages_and_measures_equal_a_plain_reading_of_the_formulas(small):
    model = small(PERSONAL)
    tree, category = model.world.taxonomy, model.world.documents.categories
    user_count, visits = Counter(), defaultdict(list)
    for step in range(1, 7):
        model.step()
        day, lists = model.day, model.day.ranking.pool.lists
        for user, (query, row) in enumerate(zip(day.feedback.queries, day.pages.rows, strict=True)):
            rrf, votes = Counter(), Counter()
            for results in lists.docs[:, row].tolist():
                rrf.update({doc: 1 / (60 + rank) for rank, doc in enumerate(results, 1) if doc >= 0})
                votes.update(results)
            n = lists.answered[:, row].sum()
            rank = {doc: user_count[query, doc] * math.log10(n / votes[doc]) / votes[doc] for doc in rrf}
            best_rrf, best_rank = max(rrf.values()), max(rank.values()) or 1
            merged = {doc: 0.7 * rrf[doc] / best_rrf + 0.3 * rank[doc] / best_rank for doc in rrf}
            top = sorted(merged, key=lambda doc: (-round(merged[doc], 12), doc))[:50]
            weights = sum((2 ** ((when - step) / 6) * tree.paths[c] for when, c in visits[user]), np.zeros(len(tree)))
            sums = tree.paths @ weights
            score = {
                doc: 0.7 * merged[doc] / merged[top[0]] + 0.3 * sums[category[doc]] / (sums.max() or 1) for doc in top
            }
            shown = [score[doc] for doc in day.pages.docs[user] if doc >= 0]
            assert shown == pytest.approx(sorted(score.values(), reverse=True)[:10], abs=1e-6)
        for user, place in zip(*np.nonzero(day.results.clicks), strict=True):
            user_count[day.feedback.queries[user], day.pages.docs[user, place]] += 1
            visits[user].append((step, category[day.pages.docs[user, place]]))

    learned = np.zeros((200, len(tree)))
    for user in range(200):
        for when, own in visits[user] or [(0, leaf) for leaf in np.flatnonzero(tree.leaves)]:
            learned[user, own] += 2 ** (when / 6)
    learned /= learned.sum(axis=1, keepdims=True)
    error = np.abs(learned - model.population.interests).sum(axis=1).mean() / 2
    assert model.log.latest["profile_error"] == pytest.approx(error, abs=1e-6)
    logged = model.log.tables()["preferences"].filter(step=6)
    shown = np.bincount(category[day.pages.docs[day.pages.docs >= 0]], minlength=len(tree))
    assert logged["learned"].to_list() == pytest.approx(learned.mean(axis=0)[tree.leaves], abs=1e-6)
    assert logged["shown"].to_list() == pytest.approx(shown[tree.leaves] / shown.sum())
    np.testing.assert_array_equal(day.gains, model.world.gains(day.searches.needs, day.pages.docs))


def test_identical_arms_differ_by_exactly_zero_and_replicates_differ():
    results = metasearch_sim.run(SMALL | {"replicates": 3, "arms": {"a": {}, "b": {}}}, PERSONAL)
    for name in ("steps", "cohorts", "preferences", "engines", "queries", "users", "searches"):
        a, b = (results[name].filter(arm=arm).drop("arm") for arm in "ab")
        assert_frame_equal(a, b, check_exact=True)
    assert results.steps.filter(arm="a", step=4)["ndcg"].n_unique() == 3


def test_tables_depend_on_neither_threads_nor_hash_seed(cli, tmp_path):
    keys = ["steps=3", "replicates=1", "users.readers.count=36_000", "users.readers.drift=0.1", "world.queries=1500"]
    digests = []
    for threads in ("1", "3"):
        names = ("NUMBA_NUM_THREADS", "POLARS_MAX_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "PYTHONHASHSEED")
        env = os.environ | dict.fromkeys(names, threads)
        done = cli("run", "quickstart", "--out", threads, *(f"--set={key}" for key in keys), env=env)
        assert done.returncode == 0, done.stderr
        tables = metasearch_sim.load(tmp_path / threads).items()
        digests.append({name: hashlib.sha256(table.write_csv().encode()).digest() for name, table in tables})
    assert digests[0] == digests[1] and "searches" in digests[0]


def test_seven_steps_logged_every_three_keep_their_numbers_and_values():
    sparse = metasearch_sim.run(SMALL, {"steps": 7, "log.every": 3}).steps
    dense = metasearch_sim.run(SMALL, {"steps": 7}).steps
    columns = "step", "ndcg", "profile_error"
    assert_frame_equal(sparse.select(columns), dense.filter(pl.col("step").is_in([3, 6, 7])).select(columns))


def test_a_logged_vector_keeps_its_value_when_changed_in_place(small):
    model, vector = small(), np.ones(3)
    model.log.rows("own", value=vector)
    vector[:] = 2
    assert model.log.tables()["own"]["value"].to_list() == [1, 1, 1]


def test_a_closed_model_is_freed():
    model = metasearch_sim.build(SMALL)
    model.step()
    model.close()
    alive = weakref.ref(model)
    del model
    gc.collect()
    assert alive() is None


def test_closing_twice_logs_the_totals_once(small):
    model = small(steps=1)
    model.close()
    model.close()
    assert len(model.log.tables()["queries"]) == 80


def test_a_run_with_every_measure_disabled_logs_only_its_steps(small):
    results = metasearch_sim.run(SMALL, {f"measures.{name}.enabled": False for name in small().config.measures})
    assert results.steps.columns == ["arm", "replicate", "step"]


def test_a_probe_changes_nothing(small):
    probed, plain = small(PERSONAL, steps=2), small(PERSONAL, steps=3)
    probed.probe(probed.day.searches[::2])
    probed.step()
    assert probed.log.tables()["steps"].equals(plain.log.tables()["steps"])


async def test_run_works_inside_a_running_event_loop():
    assert asyncio.get_running_loop().is_running()
    assert metasearch_sim.run(SMALL).steps["step"].to_list() == [1, 2, 3, 4]


def test_a_plugged_in_merge_learns_from_clicks(small, monkeypatch):
    monkeypatch.setitem(REGISTRY, "merge", dict(REGISTRY["merge"]))

    @register("merge", "most-read")
    class MostRead(Merge):
        def setup(self):
            self.seconds = Counter()

        def merge(self, query, lists):
            votes = Counter(doc for results in lists.values() for doc in results)
            return {doc: count + self.seconds[query, doc] / 100 for doc, count in votes.items()}

        def learn(self, feedback):
            for row, place in zip(*feedback.results.clicked, strict=True):
                doc = feedback.results.docs[row, place]
                self.seconds[feedback.queries[row], doc] += feedback.results.dwell[row, place]

    for seed in (1, 2, 3):
        learner, frozen = (small({"broker.merge": "most-read"}, seed=seed) for _ in range(2))
        frozen.broker.context.learning = False
        for _ in range(10):
            learner.step()
            frozen.step()
        assert learner.log.latest["ndcg"] > frozen.log.latest["ndcg"] + 0.03
