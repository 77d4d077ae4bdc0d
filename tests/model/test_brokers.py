"""Several brokers in one model: what each is asked, shown and taught."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import metasearch_sim as ms
from metasearch_agents.core.errors import InputError
from metasearch_agents.core.registry import REGISTRY

SCENARIO = {
    "world": {"documents": 1500, "queries": 80},
    "users": {"everyone": {"count": 200}},
    "engines": {"web": {"count": 4, "latency": 0.8, "failure_rate": 0.1}},
}


def lived(changes, steps=3):
    model = ms.build(SCENARIO, changes)
    for _ in range(steps):
        model.step()
    model.close()
    return model


def two(kind="split", a=None, b=None, **routing):
    return {"brokers": {"a": a or {}, "b": b or {}}, "routing": {"kind": kind, **routing}}


def test_one_named_broker_gives_the_tables_of_the_plain_one():
    own = {"merge": "borda", "personalise": {"interest-tree": {}}}
    plain, named = (lived(changes).log.tables() for changes in ({"broker": own}, {"brokers.only": own}))
    assert list(plain) == list(named)
    for name, table in plain.items():
        assert_frame_equal(table, named[name])


def test_a_broker_that_has_every_user_does_just_what_it_would_alone():
    """Its rival, which has other engines and a longer deadline, gets nobody."""
    own = {"merge": "rank-secount", "engines": ["web-1", "web-3"], "deadline": 1, "personalise": {"interest-tree": {}}}
    events = {"events": {"outage": {"engines": ["web-1"], "stop": 3}, "click-fraud": {}}}
    alone = lived({"broker": own, **events}, 5).log.tables()
    rivals = lived({**two(b=own, shares={"a": 0, "b": 1}), **events}, 5).log.tables()
    assert alone["engines"]["suspended"].sum() and alone["engines"]["timed_out"].sum()
    for name in ("steps", "searches", "users", "preferences", "queries"):
        assert_frame_equal(alone[name], rivals[name].select(alone[name].columns))
    assert_frame_equal(alone["engines"].select("calls", "suspended"), rivals["engines"].select("calls", "suspended"))


def test_each_user_gets_the_page_of_their_own_broker():
    own = {"a": {"merge": "rrf", "engines": ["web-1"]}, "b": {"merge": "borda", "deadline": 0.7}}
    model = lived(two(**own), 1)
    for number, settings in enumerate(own.values()):
        alone = lived({"broker": settings}, 1).day
        rows, theirs = (model.brokers.routing.homes[day.searches.users] == number for day in (model.day, alone))
        assert rows.sum() > 50 and (model.day.pages.docs[rows] == alone.pages.docs[theirs]).all()
        assert (model.day.pages.sources[rows] == number).all()


def test_engines_are_asked_once_and_calls_are_counted_by_who_asked():
    model, batches = ms.build(SCENARIO, two(a={"engines": ["web-1"]})), []
    model.engines[0].faults["count"] = lambda batch, reply: batches.append(batch) or reply
    model.step()
    day, fresh = model.day, model.day.searches.fresh
    queries, at_b = day.feedback.queries, day.pages.routes == 1
    everyone, b_only = (len(set(queries[own & ~fresh])) + (own & fresh).sum() for own in (at_b | True, at_b))
    assert len(batches) == 1
    assert model.log.tables()["engines"]["calls"].to_list() == [everyone, b_only, b_only, b_only]


@pytest.mark.parametrize("shared", [False, True])
def test_a_broker_learns_from_its_own_pages_unless_logs_are_shared(shared):
    model = lived(two(shared_logs=shared), 1)
    day = model.day
    for number, broker in enumerate(model.brokers.values()):
        seen = shared | (day.pages.routes == number)
        assert broker.context.clicks.values.sum() == day.clicks[seen & ~day.searches.fresh].sum()
        assert set(np.flatnonzero(broker.context.trees.stored[:, 0])) == set(
            day.searches.users[seen & (day.clicks > 0)]
        )
        if not shared:  # nor is it shown the lists of queries that only its rival's users asked
            assert len(day.ranking.own[number].pool.lists.queries) < len(day.ranking.pool.lists.queries)


def test_bots_spread_over_the_brokers_as_users_do():
    model = lived(
        {**two(shares={"a": 0.8, "b": 0.2}), "events.click-fraud.share": 0.5, "users.everyone.count": 1000}, 1
    )
    feedback = model.day.feedback
    bots = ~np.isin(feedback.accounts, model.population.accounts)
    assert feedback.routes[bots].mean() == pytest.approx(0.2, abs=0.06)
    assert (np.diff(feedback.accounts) >= 0).all()


def test_events_reach_every_broker_or_the_named_one():
    events = {
        "all": {"kind": "set", "start": 2, "broker": {"depth": 12}},
        "one": {"kind": "set", "start": 2, "brokers": {"b": {"merge": "borda"}}},
        "freeze": {"start": 2},
        "clone": {"engines": ["web-2"], "copies": 1},
    }
    a, b = lived({**two(a={"engines": ["web-1"]}, b={"engines": ["web-2"]}), "events": events}).brokers.values()
    assert (a.settings.depth, a.merge.params.kind, a.context.learning) == (12, "rank-secount", False)
    assert (b.settings.depth, b.merge.params.kind, b.context.learning) == (12, "borda", False)
    assert (a.own_engines.tolist(), b.own_engines.tolist()) == ([1, 0, 0, 0, 0], [0, 1, 0, 0, 1])


def test_a_broker_can_merge_the_list_of_another():
    relay = {"engines.from-a": {"kind": "broker", "broker": "a"}}
    changes = two(a={"engines": ["web-1", "web-2"]}, b={"engines": ["from-a"], "merge": "rrf"}) | relay
    model = lived(changes)
    searches, pages = model.day.searches, []
    for broker in (0, 1):
        model.brokers.routing.homes[:] = broker
        pages.append(model.probe(searches).pages.docs)
    assert (pages[0] == pages[1]).all() and (pages[0] >= 0).any()
    blocked = lived(changes | {"events.outage.engines": ["from-a"]}, 1).day.pages
    assert (blocked.docs[blocked.routes == 1] < 0).all()
    cloned = {"events.outage.engines": ["from-a"], "events.clone": {"engines": ["from-a"], "copies": 1}}
    copied = lived(changes | cloned, 1).day.pages
    assert (copied.docs[copied.routes == 1] >= 0).any()


@pytest.mark.parametrize("kind", ["split", "interleave", "choice"])
def test_every_measure_runs_and_the_joint_ranking_holds_every_page(kind):
    measures = {
        name: {} for name in REGISTRY["measure"] if name in ("order", "judged", "homogenisation", "new-queries")
    }
    changes = {"measures": measures, "experts.curators": {"count": 2}, "publishers.press": {"count": 5}}
    model = lived(two(kind, {"candidates": 15}, {"merge": "adaptive", "personalise": {"wish-list": {}}}) | changes)
    pages, ranking = model.day.pages, model.day.ranking
    rows, places = np.nonzero(pages.docs >= 0)
    cells = pages.rows[rows], pages.slots[rows, places]
    assert (ranking.docs[cells] == pages.docs[rows, places]).all()
    assert (ranking.pool.docs[ranking.entries[cells]] == pages.docs[rows, places]).all()
    searches = model.log.tables()["searches"]
    assert searches.filter(pl.col("from:wish-list").is_not_null())["broker"].unique().to_list() == ["b"]
    assert searches.filter("fresh")["broker"].n_unique() == 2
    with pytest.raises(InputError, match="several: a, b"):
        model.view.trees  # noqa: B018


def test_a_plug_in_can_route_by_query():
    @ms.register("routing", "by-parity")
    class ByParity(ms.Routing):
        def assign(self, users, queries):
            return queries % 2

    try:
        day = lived(two("by-parity") | {"users.everyone.fresh": 0}).day
    finally:
        del REGISTRY["routing"]["by-parity"]
    assert (day.feedback.sources[:, 0] == day.feedback.queries % 2).all()


@pytest.mark.parametrize(
    "changes, message",
    [
        (two(shares={"a": 0.5, "b": 0.4}), "add up to 0.9"),
        (two(shares={"a": 1}), "'b' has none"),
        (two(shares={"a": 0.5, "c": 0.5}), "broker 'c'"),
        (two(b={"engines": ["web-9"]}), "brokers.b: engines: .*web-9"),
        (two("interleave") | {"brokers.c": {}}, "two brokers, not 3"),
        (two(b={"page": 5}), "same page"),
        (two(b={"merge": {"kind": "rrf", "weights": {"nobody": 1}}}), "brokers.b.merge: weights"),
        ({"brokers": {"a": {}, "b": {}}}, r"need a \[routing\]"),
        ({"routing.kind": "split"}, "no brokers"),
        (two() | {"experts.crowd.kind": "cluster"}, "shared_logs"),
        (two("choice", {"personalise": {"own-clicks": {}}}, portable_profiles=True), "only interest trees"),
        (two() | {"engines.loop": {"kind": "broker", "broker": "a"}}, "would ask itself"),
        (two() | {"events.set.brokers.c.depth": 5}, "broker 'c'"),
        (two() | {"events.set.brokers.b.page": 5}, "same page"),
        (two(a={"depth": 5}, b={"depth": 6}) | {"broker.depth": 7}, "does nothing"),
    ],
)
def test_bad_input_is_refused_with_the_reason(changes, message):
    with pytest.raises(InputError, match=message):
        ms.build(SCENARIO, changes)
