import mesa
import numpy as np
import pytest

import metasearch_sim
from metasearch_agents.adversaries.spammer import insert
from metasearch_agents.messages.lists import Reply, Status
from metasearch_sim import InputError

STEADY = {"engines.web.count": 4, "engines.specialist.count": 0, "engines.flaky.count": 0, "engines.web.latency": 0}


def event(kind, **parameters):
    return {f"events.{kind}": {"kind": kind, **parameters}}


def lists(model):
    return model.day.ranking.pool.lists


def ndcg(model, steps):
    for _ in range(steps):
        model.step()
    return model.log.tables()["steps"]["ndcg"].to_numpy()


def bot_views(model):
    feedback = model.day.feedback
    return ~np.isin(feedback.accounts, model.population.accounts), feedback


@pytest.fixture
def judged(tmp_path):
    """Build a TREC world in which d0-d4 are relevant, d5-d9 judged otherwise unless `only_relevant`, the rest not."""

    def build(changes, only_relevant=False):
        for run in range(3):
            lines = [f"q{q} Q0 d{(r * 7 + run) % 20} {r} {-r} x" for q in range(4) for r in range(20)]
            (tmp_path / f"run{run}").write_text("\n".join(lines))
        grades = [4, 3, 2, 1, 1] + [0] * 5 * (not only_relevant)
        qrels = tmp_path / f"qrels{only_relevant}"
        qrels.write_text("\n".join(f"q{q} 0 d{d} {g}" for q in range(4) for d, g in enumerate(grades)))
        world = {"kind": "trec", "runs": str(tmp_path / "run*"), "qrels": str(qrels)}
        return metasearch_sim.build({"world": world, "users": {"all": {"count": 100, "habits": "textbook"}}}, changes)

    return build


def test_inserted_documents_push_results_down_and_take_over_their_scores():
    docs, scores = np.array([[1, 2, 3, 4], [5, -1, -1, -1]]), np.array([[9.0, 8, 7, 6], [3, 0, 0, 0]])
    reply = insert(Reply(docs, scores, None, None), np.array([[20, 21], [-1, 22]]), np.array([[0, 2], [0, 3]]))
    assert reply.docs.tolist() == [[20, 1, 2, 21], [5, 22, -1, -1]]
    assert reply.scores[0].tolist() == [9, 8, 7, 6]
    assert reply.scores[1, :2].tolist() == [3, 3]


def test_a_list_whose_order_means_nothing_stays_so():
    reply = Reply(np.array([[1, 2]]), np.zeros((1, 2)), None, None, unranked=np.array([True]))
    assert insert(reply, np.array([[20]]), np.array([[1]])).unranked == [True]


@pytest.mark.parametrize("kind", ["outage", "slowdown", "degrade", "spam", "clone"])
def test_an_event_holds_from_its_start_until_its_stop(small, kind):
    usual = STEADY | {"broker.merge": "round-robin" if kind != "clone" else "rrf", "broker.suspension.enabled": False}
    changed = ndcg(small(usual | event(kind, start=2, stop=4)), 5) != ndcg(small(usual), 5)
    assert changed.tolist() == [False, True, True, False, False]


@pytest.mark.parametrize("kind", ["spam", "clone", "click-fraud", "clickbait"])
def test_what_is_still_to_come_tells_a_learner_nothing(small, kind):
    usual = {"broker.merge": "adaptive"}
    assert ndcg(small(usual | event(kind, start=5)), 4) == pytest.approx(ndcg(small(usual), 4), abs=1e-4)


def test_an_outage_strikes_the_named_engine_at_its_rate(small):
    failed = lists(small(STEADY | event("outage", engines=["web-2"], rate=0.5), 1)).status == Status.FAILED
    assert failed.mean(axis=1) == pytest.approx([0, 0.5, 0, 0], abs=0.2)


def test_a_slowdown_by_the_deadline_loses_half_the_answers(small):
    late = lists(small(STEADY | event("slowdown", share=1, delay=2), 1)).status == Status.TIMED_OUT
    assert late.mean() == pytest.approx(0.5, abs=0.1)


def test_the_best_engine_is_the_least_noisy_and_it_degrades_silently(small):
    usual = STEADY | {"engines.web.variety": 5}
    clean, degraded = (lists(small(usual | extra, 1)) for extra in ({}, event("degrade", pick="best")))
    assert (clean.docs != degraded.docs).any(axis=(1, 2)).tolist() == [True, False, False, False]
    assert (clean.status == degraded.status).all()
    assert (clean.scores == degraded.scores).all()


def test_colluders_push_the_same_injected_documents_and_renew_them(small):
    model = small(STEADY | event("spam", share=0.5, results=3, renew=2) | {"broker.merge": "round-robin"})
    pushed = []
    for _ in range(3):
        model.step()
        docs = lists(model).docs[:, 0]
        first, second = docs[(docs >= model.world.genuine).any(axis=1)]
        assert (first >= model.world.genuine).tolist() == [True] * 3 + [False] * 17
        assert first[:3].tolist() == second[:3].tolist()
        pushed.append(set(first[:3]))
    assert pushed[0] == pushed[1]
    assert not pushed[1] & pushed[2]
    injected = model.day.pages.docs >= model.world.genuine
    assert not model.day.gains[injected].any()
    assert model.log.latest["spam"] == pytest.approx(3 / 10) == injected.mean()


def test_clones_copy_the_worst_engine_under_neutral_names(small):
    found = lists(small(STEADY | {"engines.web.variety": 5} | event("clone", copies=2), 1))
    assert list(found.engines[4:]) == ["engine-5", "engine-6"]
    assert (found.docs[4:] == found.docs[3]).all()


@pytest.mark.parametrize("throwaway", [False, True])
def test_bots_make_their_share_of_searches_and_hide_among_the_accounts(small, throwaway):
    usual = {"users.everyone.count": 1000, "users.everyone.activity": 0.5, "steps": 6}
    model = small(usual | event("click-fraud", share=0.2, style="worthless", throwaway=throwaway))
    accounts, honest = [], 0
    for _ in range(6):
        model.step()
        bots, feedback = bot_views(model)
        assert model.log.latest["searches"] == (~bots).sum()
        assert feedback.accounts[bots].mean() == pytest.approx(feedback.accounts[~bots].mean(), rel=0.2)
        accounts += feedback.accounts[bots].tolist()
        honest += (~bots).sum()
    assert len(accounts) / (len(accounts) + honest) == pytest.approx(0.2, abs=0.02)
    assert len(accounts) / len(set(accounts)) == pytest.approx(1 if throwaway else 6 * 0.5, rel=0.1)
    assert isinstance(model.visitors[0], mesa.Agent)


@pytest.mark.parametrize("style", ["deep", "worthless"])
@pytest.mark.parametrize("only_relevant", [False, True])
def test_bots_click_nothing_that_is_relevant_or_merely_unjudged(judged, style, only_relevant):
    model = judged(event("click-fraud", share=0.3, style=style) | {"broker.merge": "round-robin"}, only_relevant)
    model.step()
    bots, feedback = bot_views(model)
    clicked = {model.world.documents.ids[doc] for doc in feedback.results.docs[bots][feedback.results.clicks[bots]]}
    assert clicked
    assert all(name.startswith("injected") if only_relevant else 5 <= int(name[1:]) <= 9 for name in clicked)
    assert (feedback.offsets[bots].max() > 0) == (style == "deep")


def test_camouflaged_bots_click_like_users_and_fake_their_dwell(judged):
    found = {}
    for name in ("plain", "camouflage", "stealth"):
        tactics = {"camouflage": name != "plain", "stealth": name == "stealth"}
        model = judged(event("click-fraud", share=0.8, style="worthless", **tactics))
        model.step()
        bots, feedback = bot_views(model)
        own = feedback.results[bots]
        target = np.isin(own.docs, [model.world.documents.ids.index(f"d{doc}") for doc in range(5, 10)])
        found[name] = own.clicks[target].mean(), np.median(own.dwell[target & own.clicks]), own.clicks[~target].any()
    assert found["plain"] == (1, pytest.approx(5, rel=0.2), False)
    assert found["camouflage"] == (1, pytest.approx(120, rel=0.2), True)
    assert found["stealth"][0] < 0.68


def test_focused_bots_crowd_into_few_queries(small):
    spread = []
    for focus in (1, 0.1):
        bots, feedback = bot_views(small(event("click-fraud", share=0.5, style="worthless", focus=focus), 1))
        spread.append(len(set(feedback.queries[bots])))
    assert spread[1] < spread[0] / 3


@pytest.mark.parametrize("only_relevant", [False, True])
def test_bait_is_judged_worthless_or_injected_and_outlasts_an_overlapping_event(judged, only_relevant):
    events = {"events.a": {"kind": "clickbait", "share": 1, "stop": 2}, "events.b": {"kind": "clickbait", "share": 1}}
    model = judged(events | {"events.b.appeal": 0.8, "events.b.stop": 3}, only_relevant)
    for appeal in (1, 0.8, 0):
        model.step()
        assert model.world.bait.max() == pytest.approx(appeal)
        baited = [model.world.documents.ids[doc] for doc in np.flatnonzero(model.world.bait)]
        assert all(name.startswith("injected") if only_relevant else 5 <= int(name[1:]) <= 9 for name in baited)


@pytest.mark.parametrize(
    ("changes", "attack"),
    [
        ({"broker.merge": "popularity"}, event("click-fraud", share=0.1)),
        ({"broker.merge": "popularity"}, event("click-fraud", share=0.1, style="worthless")),
        ({"broker.merge": "popularity"}, event("clickbait", share=1, below=0.5)),
        (
            {"broker.merge": {"kind": "popularity", "base": "round-robin"}} | event("spam", share=0.34),
            event("click-fraud", share=0.1, style="spam"),
        ),
        ({"experts.editors.count": 2, "broker.personalise.wish-list.beta": 0.5}, event("shill")),
    ],
)
def test_each_attack_on_feedback_hurts_a_trusting_broker(small, changes, attack):
    for seed in (1, 2):
        clean, attacked = (ndcg(small(changes | extra, seed=seed), 8)[4:].mean() for extra in ({}, attack))
        assert attacked < clean - 0.002


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (event("outage", engines=["wbe-1"]), "events.outage: unknown engine 'wbe-1'. Did you mean 'web-1'"),
        (event("spam", engines=["web-1"], share=0.5), "not both"),
        (event("click-fraud", style="spam"), "nothing to click"),
        (event("click-fraud", share=0.9, throwaway=True) | {"steps": 100_000}, "above the limit"),
    ],
)
def test_bad_events_are_refused(small, changes, message):
    with pytest.raises(InputError, match=message):
        small(changes)


def test_attacks_go_on_in_a_model_stepped_past_its_last_step(small):
    attacks = event("click-fraud", share=0.2, throwaway=True) | event("spam", renew=1) | event("clickbait")
    model = small(attacks | {"steps": 2}, 4)
    assert bot_views(model)[0].any()
    assert (lists(model).docs >= model.world.genuine).any()
    assert model.world.bait.any()


@pytest.mark.parametrize(
    "changes",
    [
        {"users.everyone.activity": 0},
        {"events.click-fraud.share": 0, "events.spam.share": 0, "events.clone.copies": 0, "events.shill.count": 0},
        {"broker.page": 70, "broker.depth": 2},
        {"events.outage.share": 1},
        {"events.click-fraud.start": 50, "events.spam.start": 50},
    ],
)
def test_everything_at_once_copes_with_empty_days_and_odd_sizes(small, changes):
    kinds = "outage", "slowdown", "degrade", "spam", "clone", "click-fraud", "clickbait", "shill"
    everything = {f"events.{kind}.kind": kind for kind in kinds} | {"events.click-fraud.camouflage": True}
    latest = small(everything | {"broker.merge": "adaptive"} | changes, 3).log.latest
    assert latest["searches"] == 0 or 0 <= latest["ndcg"] <= 1
