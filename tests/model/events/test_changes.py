"""The events that change interests, documents, users and the broker."""

import numpy as np
import pytest

import metasearch_sim
from metasearch_agents.core.errors import InputError
from metasearch_agents.users.agent import UserAgent
from metasearch_sim.study.api import prepare

SMALL = {
    "world": {"documents": 600, "queries": 60},
    "users": {
        "fans": {"count": 20, "habits": "textbook", "interests": {"Sport/Curling": 1}},
        "others": {"count": 20, "habits": "textbook"},
    },
    "broker": {"personalise": {"interest-tree": {}}},
}
ALPHA = "personalise.interest-tree.alpha"


def days(events, steps, changes=None):
    model = metasearch_sim.build(SMALL | {"events": events}, changes)
    for _ in range(steps):
        model.step()
        yield model


def shares(model, *names):
    return [model.population.interests[0, model.world.taxonomy.find(name)] for name in names]


def test_overlapping_pulls_undo_in_any_order():
    events = {
        "trend": {"start": 3, "stop": 5, "category": "Film", "strength": 0.25},
        "shift": {"start": 2, "stop": 4, "cohort": "fans", "interests": {"Space": 1}, "strength": 0.5},
    }
    seen = []
    for model in days(events, 5):
        seen.append(shares(model, "Curling", "Space", "Film"))
    assert seen == [[1, 0, 0], [0.5, 0.5, 0], [0.375, 0.375, 0.25], [0.75, 0, 0.25], [1, 0, 0]]
    assert np.array_equal(model.population.interests, model.population.initial[:])


def test_a_shift_moves_only_its_cohort_and_its_searches_follow():
    (model,) = days({"shift": {"cohort": "fans", "interests": {"Space": 1}}}, 1, {"users.*.stray": 0})
    intents = model.world.needs.intents[model.day.searches.needs[:20]]
    assert set(intents) == {model.world.taxonomy.find("Space")}
    assert np.array_equal(model.population.interests[20:], model.population.initial[20:])


def test_a_pull_on_the_first_day_is_not_part_of_the_first_days_interests():
    (model,) = days({"shift": {"cohort": "fans", "interests": {"Space": 1}}}, 1)
    assert model.log.tables()["cohorts"]["interest_drift"].to_list() == [1, 0]


def test_interests_stay_shares_when_a_pull_ends_after_drift():
    events = {"shift": {"start": 2, "stop": 6}, "trend": {"start": 3, "stop": 8, "reach": 0.5}}
    for model in days(events, 8, {"users.*": {"drift": 0.3, "anchor": 0.1}}):
        assert model.population.interests.min() >= 0
        assert model.population.interests.sum(axis=1) == pytest.approx(1, abs=1e-5)


def test_a_trend_reaches_its_share_of_users():
    (model,) = days({"trend": {"reach": 0.25, "category": "Film"}}, 1, {"users.fans.count": 2000})
    followers = model.population.interests[:2000, model.world.taxonomy.find("Film")] > 0
    assert followers.mean() == pytest.approx(0.25, abs=0.03)


def test_new_documents_exist_only_on_their_days():
    events = {
        "first": {"kind": "add-documents", "start": 2, "stop": 4, "share": 0.3},
        "second": {"kind": "add-documents", "start": 3, "share": 0.5, "category": "Sport"},
    }
    listed = []
    for model in days(events, 4):
        listed.append([np.isin(event.docs, model.day.ranking.pool.docs).any() for event in model.events])
    first, second = (event.docs for event in model.events)
    assert listed == [[False, False], [True, False], [True, True], [False, True]]
    assert len(first) == 180
    assert not set(first) & set(second)
    names = model.world.taxonomy.names
    assert all(names[each].startswith("Sport/") for each in model.world.documents.categories[second])


@pytest.mark.parametrize("world", ["generated", "trec"])
def test_no_engine_or_expert_leaks_a_document_before_its_day(world, tmp_path):
    changes = {"experts.editors.count": 3, "experts.crowds": {"kind": "cluster", "count": 2}}
    changes |= {"broker.personalise.yoda": {}, "users.fans.interests": "uniform"}
    if world == "trec":
        pairs = [(query, doc) for query in range(3) for doc in range(30)]
        (tmp_path / "run").write_text("".join(f"q{q} Q0 d{d} {d + 1} {-d} run\n" for q, d in pairs))
        (tmp_path / "qrels").write_text("".join(f"q{q} 0 d{d} {d % 3}\n" for q, d in pairs))
        changes["world"] = {"kind": "trec", "runs": str(tmp_path / "run"), "qrels": str(tmp_path / "qrels")}
    leaks = []
    for model in days({"add-documents": {"start": 4, "stop": 6, "share": 0.5}}, 6, changes):
        seen = (model.day.ranking.pool.docs, model.broker.context.wishes.docs, model.day.pages.recommended)
        leaks.append([np.isin(docs, model.events[0].docs).any() for docs in seen])
    assert leaks == [[False] * 3] * 3 + [[True] * 3] * 2 + [[False] * 3]


def test_injected_spam_is_neither_new_nor_covered():
    *_, clean = days({"add-documents": {"start": 2}}, 2)
    *_, spammed = days({"spam": {}, "add-documents": {"start": 2}}, 2, {"broker.merge": "random"})
    shown = np.unique(spammed.day.pages.docs)
    assert shown.max() >= 600
    assert np.array_equal(clean.events[0].docs, spammed.events[1].docs)
    assert spammed.log.latest["coverage"] == np.count_nonzero((shown >= 0) & (shown < 600)) / 600


def test_more_new_documents_than_the_world_has_are_refused():
    events = {name: {"kind": "add-documents", "share": 0.6} for name in "ab"}
    with pytest.raises(InputError, match=r"events\.b: .* 360 documents.* 240"):
        next(days(events, 1))


def test_new_users_come_and_go_and_change_nobody_before():
    events = {"new": {"kind": "add-users", "start": 2, "stop": 4, "count": 5, "like": "others"}}
    counts = []
    for model in days(events, 4, {"users.*.drift": 0.1}):
        users = model.agents.select(agent_type=UserAgent)
        counts.append((model.log.latest["searches"], len(users)))
    assert counts == [(40, 40), (45, 45), (45, 45), (40, 40)]
    assert model.population.drift[-1] == 0.1
    rows = model.log.tables()["cohorts"]
    assert rows.filter(cohort="new")["interest_entropy"].is_null().to_list() == [True, False, False, True]
    (alone,) = days({}, 1, {"users.*.drift": 0.1})
    assert alone.log.latest == pytest.approx(
        {
            name: np.nan if value is None else value
            for name, value in model.log.tables()["steps"].row(0, named=True).items()
        },
        nan_ok=True,
    )


def test_learning_stays_frozen_until_the_last_freeze_ends():
    events = {"a": {"kind": "freeze", "start": 2, "stop": 4}, "b": {"kind": "freeze", "start": 3, "stop": 5}}
    known = [
        (model.broker.context.clicks.values.sum(), model.broker.context.trees.stored.sum()) for model in days(events, 5)
    ]
    assert known[0] == known[1] == known[2] == known[3] != known[4]


def test_overlapping_sets_undo_only_their_own_keys():
    events = {
        "later": {"kind": "set", "start": 3, "stop": 5, "broker": {ALPHA: 0.9}},
        "first": {"kind": "set", "start": 2, "stop": 4, "broker": {ALPHA: 0, "merge": "rrf", "page": 5}},
    }
    seen = [
        (m.broker.personalisers["interest-tree"].params.alpha, m.broker.merge.params.kind, m.day.gains.shape[1])
        for m in days(events, 5, {"measures.homogenisation": {}})
    ]
    usual = "rank-secount"
    assert seen == [(0.3, usual, 10), (0, "rrf", 5), (0.9, "rrf", 5), (0.9, usual, 10), (0.3, usual, 10)]


def test_a_set_from_the_first_day_is_the_same_as_an_arm():
    changes = {"merge": "borda", "personalise.diversify.weight": 0.4}
    *_, by_event = days({"set": {"broker": changes}}, 3)
    *_, by_arm = days({}, 3, {f"broker.{key}": value for key, value in changes.items()})
    assert np.array_equal(by_event.day.pages.docs, by_arm.day.pages.docs)


@pytest.mark.parametrize(
    ("events", "message"),
    [
        ({"set": {}}, "events.set: it changes nothing"),
        ({"set": {"broker": {"pgae": 5}}}, "events.set: .*Did you mean 'page'"),
        ({"set": {"start": 9, "broker": {ALPHA: 2}}}, "step 9, broker.personalise.interest-tree.alpha"),
        ({"set": {"broker": {"merge": "rff"}}}, "Did you mean 'rrf'"),
        (
            {
                "a": {"kind": "set", "stop": 5, "broker": {"merge": "rrf"}},
                "b": {"kind": "set", "start": 2, "broker": {"merge.k": 10}},
            },
            "step 5, broker.merge: unknown key 'k'",
        ),
        ({"shift": {"cohort": "fan"}}, "events.shift: .*Did you mean 'fans'"),
        ({"shift": {"interests": {"Spaec": 1}}}, "unknown category 'Spaec'"),
        ({"trend": {"category": "Flim"}}, "unknown category 'Flim'"),
        ({"add-users": {"like": "other"}}, "Did you mean 'others'"),
        ({"fans": {"kind": "add-users"}}, "Rename one"),
        ({"add-users": {"count": 10_000_000}}, "more than 10,000,000 users"),
    ],
)
def test_mistakes_are_refused_before_any_work(events, message):
    with pytest.raises(InputError, match=message):
        prepare(SMALL | {"events": events})


@pytest.mark.parametrize("kind", ["shift", "trend"])
def test_interests_cannot_be_moved_in_a_world_of_one_category(tmp_path, kind):
    (tmp_path / "run").write_text("1 Q0 a 1 2.0 mine\n")
    (tmp_path / "qrels").write_text("1 0 a 1\n")
    world = {"kind": "trec", "runs": str(tmp_path / "run"), "qrels": str(tmp_path / "qrels")}
    with pytest.raises(InputError, match=f"events.{kind}: a trec world has one category"):
        metasearch_sim.build({"world": world, "events": {kind: {}}})
