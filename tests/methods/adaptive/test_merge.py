from dataclasses import replace

import numpy as np
import pytest

import metasearch_sim
from metasearch_agents.core.draws import Draws
from metasearch_agents.core.registry import create, resolve
from metasearch_agents.core.taxonomy import Taxonomy
from metasearch_agents.messages.lists import Lists
from metasearch_agents.messages.pages import Feedback, Signals
from metasearch_agents.messages.pool import Pool
from metasearch_agents.users.clicks import EXAMINATION
from metasearch_sim import plugins
from metasearch_sim.broker.context import Context
from metasearch_sim.testing import check_merge

BUSY = {"world.queries": 20, "users.everyone.count": 500, "broker.merge": "adaptive"}
COLLUSION = {"events.spam": {"share": 1 / 3}}


def bots(style, **tactics):
    return {"events.click-fraud": {"share": 0.1, "style": style, "camouflage": True, **tactics}}


@pytest.fixture
def final(small):
    """Return a function that gives the mean nDCG of steps 11 to 15, over two seeds."""

    def run(changes):
        runs = [small(BUSY | changes, 15, seed=seed).log.tables()["steps"]["ndcg"][10:] for seed in (1, 2)]
        return np.mean(runs)

    return run


def one_query(docs, accounts):
    """Return a new merge, and the pool of one engine's list."""
    plugins.load()
    context = Context(Taxonomy.from_paths(["a"]), np.ones(100, np.int32), ["q"], ["e"], accounts, Draws(0))
    return create("merge", resolve("merge", "adaptive"), context), Pool(Lists.of(["e"], np.array([[docs]])))


def views(pool, step, accounts, clicks, offsets=0):
    """Return feedback in which each view shows ten results of the pool, from its offset on."""
    zeros = np.zeros(len(accounts), np.int32)
    offsets = (zeros + offsets).astype(np.int32)
    signals = Signals.blank(pool.docs[offsets[:, None] + np.arange(10)])
    signals.clicks[:] = clicks
    nothing = Signals.blank(np.empty((len(accounts), 0), np.int32))
    return Feedback(step, np.asarray(accounts, np.int32), zeros, offsets, signals, nothing, pool, zeros)


def test_it_keeps_the_contract():
    check_merge("adaptive")


def test_it_starts_as_rrf(small):
    ours, theirs = (small({"broker.merge": merge}, 1).day.pages.docs for merge in ("adaptive", "rrf"))
    assert (ours == theirs).all()


@pytest.mark.parametrize("clicks", ["position", "informational"])
def test_it_closes_most_of_the_gap_to_the_best_order(final, clicks):
    rrf, ours, ideal = (
        final({"broker.merge": merge, "users.everyone.clicks": clicks}) for merge in ("rrf", "adaptive", "ideal")
    )
    assert ours - rrf > 0.5 * (ideal - rrf)


def test_it_recovers_the_users_examination_curve(small):
    learned = small(BUSY | {"users.everyone.habits": "textbook"}, 25).broker.merge.learner.model.examined
    assert learned / learned[0] == pytest.approx(np.divide(EXAMINATION, EXAMINATION[0]), abs=0.12)


@pytest.mark.parametrize("attack", [COLLUSION | bots("spam")])
def test_judging_accounts_is_what_holds_off_camouflaged_bots(final, attack):
    clean = final({})
    assert final(attack) > 0.95 * clean
    assert final(attack | {"broker.merge": {"kind": "adaptive", "tolerance": 100}}) < 0.95 * clean


def test_it_holds_off_spam_that_is_new_every_day(final):
    attack, clean = {"events.spam": {"share": 1 / 3, "renew": 1}}, final({})
    assert final(attack) > 0.97 * clean


def test_honest_accounts_that_page_keep_their_trust_and_teach_it():
    merge, pool = one_query(range(20), 200)
    attraction = np.where(np.arange(20) == 13, 0.9, 0.1)
    accounts, offsets = np.r_[0:200, 0:100], np.repeat([0, 10], [200, 100])
    for step in range(1, 11):
        chances = attraction[offsets[:, None] + np.arange(10)] * EXAMINATION
        merge.learn(views(pool, step, accounts, Draws(step).uniform(300, 10) < chances, offsets))
    trust = merge.trust.weights(merge.params.tolerance)
    assert trust[:100].mean() == pytest.approx(trust[100:].mean(), abs=0.02)
    assert 13 in pool.top(merge.scores(pool), 5)


def test_one_busy_account_cannot_outvote_the_public():
    merge, pool = one_query(range(10), 101)
    clicks = np.zeros((1100, 10), bool)
    clicks[:50, 1], clicks[100:, 0] = True, True
    merge.learn(views(pool, 1, np.r_[0:100, [100] * 1000], clicks))
    assert merge.scores(pool).argmax() == 1


def test_results_outside_the_pool_and_a_new_page_length_do_no_harm():
    merge, pool = one_query(range(10), 100)
    feedback = views(pool, 1, np.arange(100), np.arange(10) == 3)
    feedback.results.clicks[20:] = False
    feedback.results.docs[:, :2] = 99, -1
    merge.learn(feedback)
    shorter = Signals(*(np.ascontiguousarray(column[:, :5]) for column in feedback.results.columns()))
    merge.learn(replace(feedback, step=2, results=shorter))
    assert merge.scores(pool)[2:].argmax() + 2 == 3


@pytest.mark.realdata
def test_it_reaches_its_target_on_clef(data):
    world = {"kind": "trec", "runs": str(data / "clef2015/runs"), "qrels": str(data / "clef2015/qrels.txt")}
    tables = {
        "world": world,
        "users": {"all": {"count": 25 * 66, "habits": "textbook"}},
        "broker": {"depth": 50, "merge": "adaptive"},
    }
    model = metasearch_sim.build(tables | {"steps": 40})
    model.run_model()
    assert model.log.latest["ndcg"] > 0.78


@pytest.mark.slow
def test_fuse_learns_from_a_log_of_bare_clicks(cli, tmp_path):
    """Result d8 attracts everyone who looks at it, d0 half of them, and the others a tenth."""
    for run in "ab":
        (tmp_path / run).write_text("".join(f"q Q0 d{rank} {rank} {-rank} {run}\n" for rank in range(10)))
    chances = np.array([0.5, *[0.1] * 7, 1, 0.1]) * EXAMINATION
    rows = [
        f"2024-01-0{day},u{user},q,d{rank},{rank + 1},{int(click)}\n"
        for day in range(1, 6)
        for user, clicks in enumerate(Draws(day).uniform(200, 10) < chances)
        for rank, click in enumerate(clicks)
    ]
    (tmp_path / "log.csv").write_text("time,user,query,doc,rank,clicked\n" + "".join(rows))
    done = cli("fuse", "a", "b", "--method", "adaptive", "--clicks", "log.csv", "--out", "fused")
    assert done.returncode == 0, done.stderr
    assert {line.split()[2] for line in (tmp_path / "fused").read_text().splitlines()[:2]} == {"d0", "d8"}
