import pickle
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from scipy.special import expit
from support.one_query import adaptive, pool_of, views

import metasearch_sim
from metasearch_agents.core.draws import Draws
from metasearch_agents.core.registry import create, resolve
from metasearch_agents.messages.pool import Pool
from metasearch_agents.users.clicks import EXAMINATION
from metasearch_sim.broker.methods.adaptive import fitter, sample
from metasearch_sim.broker.methods.adaptive.belief import Belief
from metasearch_sim.broker.methods.adaptive.points import EngineWeights
from metasearch_sim.broker.methods.batched_dcg import halve_to_budget, log_discounts
from metasearch_sim.offline.testing import check_merge

BUSY = {"world.queries": 20, "users.everyone.count": 500, "broker.merge": "adaptive"}
TEXTBOOK = {"users.everyone.habits": "textbook"}


def bots(style, **tactics):
    return {"events.click-fraud": {"share": 0.1, "style": style, **tactics}}


@pytest.fixture
def final(small):
    """Return a function that gives the mean nDCG of steps 11 to 15."""
    return lambda changes: small(BUSY | changes, 15).log.tables()["steps"]["ndcg"][10:].mean()


def test_it_keeps_the_contract():
    check_merge("adaptive")


def test_it_starts_as_rrf(small):
    ours, theirs = (small({"broker.merge": merge}, 1).day.pages.docs for merge in ("adaptive", "rrf"))
    assert (ours == theirs).all()


def test_the_first_scores_are_the_expected_gains_of_rrfs_points():
    points = 2 * np.array([1, 61 / 62 + 1, 61 / 62])
    expected = expit(points[:, None] - [3, 3.7, 4.4, 5.1]).mean(axis=1)
    assert adaptive(1, "ef").scores(pool_of([0, 1], [1, 2])) == approx(expected, rel=1e-3)


def test_the_bonus_is_the_doubt_times_the_querys_familiarity():
    merge, pool = adaptive(50, budget=1, exploration=2), pool_of(range(20))
    merge.learn(views(pool, 1, range(50), False))
    belief = Belief(pool, merge.ledger, merge.fitter, 4)
    assert merge.scores(pool) == approx(belief.gains + 2 * 50 / 150 * belief.doubts, rel=1e-4)
    merge.context.learning, merge.params = False, resolve("merge", "adaptive")
    assert merge.scores(pool) == approx(belief.gains)


@pytest.mark.parametrize(("budget", "weight"), [(0.4, 4), (0.3, 0.5)])
def test_the_bonus_is_halved_until_the_page_can_afford_it(budget, weight):
    """At any weight above .6 the last result goes first, and the DCG falls from 1 + .8·.63 to .4 + .63, by 31%."""
    gains, doubts = np.array([1, 0.8, 0.4]), np.array([0, 0, 1.0])
    found = np.array([4.0])
    halve_to_budget(np.array([0, 3]), np.arange(3, dtype=np.int32), gains, doubts, found, budget, log_discounts(2))
    assert found.tolist() == [weight]


def test_a_newcomer_gains_its_standing_over_its_probation():
    merge, trusting, joined = adaptive(9), adaptive(9, probation=0), pool_of([*range(10), 50])
    shares = []
    for step in range(1, 7):
        for own in (merge, trusting):
            own.learn(views(joined if step > 1 else pool_of(range(10)), step, range(9), False))
        ours, theirs = (Belief(joined, o.ledger, o.fitter, o.params.probation).gains for o in (merge, trusting))
        shares.append(ours[-1] / theirs[-1])
    assert shares == approx([1 / 5, 2 / 5, 3 / 5, 4 / 5, 1, 1])


@pytest.mark.parametrize(("gains", "power"), [([1, 0.9, 0.5], 2), ([1, 0.5, 0.9], 1)])
def test_weights_are_raised_to_the_least_power_that_orders_known_results_best(gains, power):
    """Result 1 has 6/7 of the first engine's weight, and result 2 all the second's. It leads once .91^power < 6/7."""
    engines = EngineWeights(["e", "f"])
    engines.weights[1] = 1, 0.91
    engines.choose_merit(pool_of([0, 1], [2, -1]), np.array(gains), np.ones(1))
    totals = np.array([1, 0.91]) ** power
    assert engines.merit * [1, 0.91] == approx(totals * 1.91 / totals.sum())


def test_one_off_wordings_teach_it_the_engines_in_bounded_memory(small, monkeypatch):
    monkeypatch.setattr(sample, "_MOST_ONE_OFF", 1500)
    engines = {"good": {"count": 1, "noise": 0.05}, "poor": {"count": 1, "noise": 5}}
    model = small(BUSY | TEXTBOOK | {"users.everyone.fresh": 1, "engines": engines}, 10)
    merge, size = model.broker.merge, len(pickle.dumps(model.broker.merge.fitter))
    shares = dict(zip(model.broker.context.engines, merge.engine_scores(), strict=True))
    assert shares["good"] > 4 * shares["poor"]
    assert not merge.ledger.searches.any()
    for _ in range(10):
        model.step()
    assert len(pickle.dumps(merge.fitter)) == approx(size, rel=0.01)


def test_what_it_saves_ranks_a_new_query_as_it_does(small):
    model = small(BUSY | TEXTBOOK | {"users.everyone.fresh": 0.3}, 5)
    merge, lists = model.broker.merge, model.day.feedback.pool.lists
    pool = Pool(replace(lists, queries=np.full_like(lists.queries, model.broker.context.once)))
    saved = create("merge", resolve("merge", merge.for_new_queries()))
    ours, theirs = merge.scores(pool), saved.scores(pool)
    assert ours[pool.order(theirs)] == approx(ours[pool.order(ours)])


def test_a_model_goes_on_alike_after_being_pickled(small):
    model = small(BUSY | bots("low"), 4)
    copy = pickle.loads(pickle.dumps(model))
    for _ in range(4):
        model.step()
        fitter.earlier_fits.cache_clear()
        copy.step()
    assert copy.log.tables()["steps"].equals(model.log.tables()["steps"])


@pytest.mark.parametrize(("habits", "share"), [("textbook", 0.6), ("web", 0.4), ("tasks", 0.2)])
def test_it_closes_much_of_the_gap_to_the_best_order(final, habits, share):
    users = {"users.everyone.habits": habits}
    rrf, ours, ideal = (final(users | {"broker.merge": merge}) for merge in ("rrf", "adaptive", "ideal"))
    assert ours - rrf > share * (ideal - rrf)


def test_users_who_tell_it_little_do_not_take_it_below_rrf(small):
    """Two equal engines leave nothing to learn about them, and the clicks are few and biased."""
    users = {"count": 60, "habits": "tasks", "trust": 1, "votes": 0, "downloads": 0}
    changes = {"users.everyone": users, "engines": {"web": {"count": 2, "variety": 1, "shared": 0, "coverage": 1}}}
    ours, rrf = (
        np.mean([small(changes | {"broker.merge": own}, 10, seed=s).log.tables()["steps"]["ndcg"] for s in (1, 2, 3)])
        for own in ("adaptive", "rrf")
    )
    assert ours > rrf - 0.02


def test_it_withstands_the_low_click_and_does_not_take_it_for_examination(small, final):
    attack = TEXTBOOK | bots("low", throwaway=True, below=0.3)
    assert final(attack) > 0.9 * final(TEXTBOOK)
    examined = small(BUSY | attack, 15).broker.merge.fitter.model.examined
    assert examined / examined[0] == approx(np.divide(EXAMINATION, EXAMINATION[0]), abs=0.12)


@pytest.mark.parametrize("attack", [{"events.spam": {"share": 1 / 3, "renew": 1}}, {"events.clickbait": {"share": 1}}])
def test_it_withstands_daily_spam_and_clickbait(final, attack):
    assert final(TEXTBOOK | attack) > 0.95 * final(TEXTBOOK)


def test_judging_accounts_helps_against_camouflaged_bots(final):
    attack = {"users.everyone.habits": "web", "events.spam": {"share": 1 / 3}} | bots("spam", camouflage=True)
    assert final(attack) > final(attack | {"broker.merge": {"kind": "adaptive", "tolerance": 100}}) + 0.02


@pytest.mark.realdata
@pytest.mark.parametrize(("habits", "least"), [("tasks", 0.51), ("web", 0.65), ("textbook", 0.8)])
def test_it_reaches_its_targets_on_clef(data, habits, least):
    world = {"kind": "trec", "runs": str(data / "clef2015/runs"), "qrels": str(data / "clef2015/qrels.txt")}
    users = {"all": {"count": 25 * 66, "habits": habits, "reword": 0, "fresh": 0}}
    broker = {"depth": 50, "merge": "adaptive"}
    model = metasearch_sim.build({"steps": 40, "world": world, "users": users, "broker": broker})
    model.run_model()
    assert model.log.latest["ndcg"] > least


@pytest.mark.parametrize("fraud", [0, 0.1])
def test_fuse_learns_from_a_log_of_bare_clicks(tmp_path, fraud):
    """For each query, one of the top five attracts most who look at it. The bots click all the other results."""
    queries, good = range(30), np.arange(6000)[:, None] % 5 == np.arange(10)
    for run in "ab":
        (tmp_path / run).write_text("".join(f"{q} Q0 d{n} {n} {-n} {run}\n" for q in queries for n in range(10)))
    clicks = Draws(1).uniform(6000, 10) < np.where(good, 0.8, 0.05) * EXAMINATION
    clicks[: int(6000 * fraud)] = ~good[: int(6000 * fraud)]
    rows = [f"{search},{search % 30},d{n},{n + 1},{int(own)}\n" for (search, n), own in np.ndenumerate(clicks)]
    (tmp_path / "log.csv").write_text("search,query,doc,rank,clicked\n" + "".join(rows))
    fused = metasearch_sim.fuse([tmp_path / "a", tmp_path / "b"], "adaptive", clicks=tmp_path / "log.csv")
    assert [next(iter(fused[str(query)])) for query in queries] == [f"d{query % 5}" for query in queries]


def test_people_who_read_whole_pages_are_not_taken_for_bots(small):
    model = small(BUSY | {"users.everyone.habits": "web", "users.everyone.clicks": "perfect"}, 6)
    assert model.broker.merge.trust.weights(4).mean() > 0.95
    assert model.broker.merge.fitter.model.examined[-1] > 0.6


def test_runs_share_their_fits_until_they_differ(small, monkeypatch):
    fits, best_fit, attack = [], fitter.best_fit, BUSY | {"events.spam": {"start": 3}}
    monkeypatch.setattr(fitter, "best_fit", lambda *inputs: fits.append(1) or best_fit(*inputs))
    fitter.earlier_fits.cache_clear()
    alone = small(attack, 3).broker.merge.fitter.model.parameters.vector()
    fitter.earlier_fits.cache_clear()
    small(BUSY, 3)
    assert small(attack, 3).broker.merge.fitter.model.parameters.vector().tolist() == alone.tolist()
    assert len(fits) == 3 + 3 + 1


def test_a_freeze_stops_its_exploration_even_after_other_keys_have_changed(small):
    model = small(BUSY | {"events.freeze": {"start": 3}, "events.set": {"start": 2, "broker": {"depth": 15}}}, 3)
    assert not model.broker.merge.contributions(model.day.ranking.pool).others["exploration"].any()
