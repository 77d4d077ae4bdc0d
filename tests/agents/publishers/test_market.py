import numpy as np
import polars as pl
import pytest

import metasearch_sim
from metasearch_agents.core.registry import REGISTRY


def sites(kind, **more):
    return {"publishers.sites": {"kind": kind, "count": 100, "every": 2, **more}, "broker.merge": "rrf"}


def test_steady_publishers_change_no_page_and_count_their_exposure(small):
    plain, owned = small({"broker.merge": "rrf"}, steps=1), small(sites("steady"), steps=1)
    assert np.array_equal(plain.day.pages.docs, owned.day.pages.docs)
    market, docs = owned.market, owned.day.pages.docs
    assert sorted(doc for agent in market.agents for doc in agent.docs) == list(range(1500))
    attention = np.broadcast_to(1 / np.log2(np.arange(10) + 2), docs.shape)
    for agent in market.agents[:5]:
        assert market.exposure[agent.index] == pytest.approx(attention[np.isin(docs, agent.docs)].sum())
    merit = np.bincount(
        market.owners, owned.world.gains(owned.day.searches.needs, np.tile(np.arange(1500), (200, 1))).sum(axis=0)
    )
    gaps = market.exposure / market.exposure.sum() - merit / merit.sum()
    assert owned.log.latest["exposure_disparity"] == pytest.approx(abs(gaps).sum() / 2, rel=1e-4)


def test_those_below_the_threshold_withdraw_and_the_ideal_stays(small):
    model = small(sites("withdraw", below=0.8, patience=1), steps=1)
    ideal = model.world.ideal_dcg
    model.step()
    market = model.market
    assert np.array_equal(market.active, market.exposure >= 0.8 * market.exposure.mean())
    assert np.array_equal(model.world.published, market.active[market.owners])
    assert model.log.latest["publishers_left"] == len(model.agents.select(agent_type=type(market.agents[0]))) / 100
    model.step()
    day = model.day
    assert model.world.published[day.pages.docs[day.pages.docs >= 0]].all()
    assert (model.world.ideal_dcg < ideal).any()
    assert day.ndcg == pytest.approx(day.gains @ (1 / np.log2(np.arange(10) + 2)) / ideal[day.searches.needs])


def test_a_good_spell_ends_a_losing_streak(small):
    market = small(sites("withdraw", below=0.5, patience=3)).market
    publisher, withdrawn = market.agents[0], []
    for publisher.exposure in (0.4, 0.4, 0.5, 0.4, 0.4, 0.4):
        publisher.act()
        withdrawn.append(bool(market.withdrawals))
    assert withdrawn == [False] * 5 + [True]


def test_the_little_seen_trade_quality_for_appeal(small):
    model = small(sites("sensationalise", appeal=0.3, cost=0.25), steps=1)
    quality = model.world.documents.quality
    model.step()
    unseen = (model.market.exposure < model.market.exposure.mean())[model.market.owners]
    assert model.world.bait == pytest.approx(0.3 * unseen)
    assert model.world.documents.quality == pytest.approx(quality * (1 - 0.25 * unseen))


def test_a_loser_takes_the_winners_category_and_the_broker_sees_it(small):
    model = small(sites("imitate"), steps=1)
    before, imitations = model.world.documents.categories, model.market.imitations
    model.step()
    own, winners = np.array(imitations).T
    for doc, winner in zip(own, winners, strict=True):
        assert any(
            each.doc == doc and each.page[0] == winner for each in model.market.listings(model.market.owners[doc])
        )
    expected = before.copy()
    expected[own] = before[winners]
    assert (expected != before).any()
    assert np.array_equal(model.world.documents.categories, expected)
    assert np.array_equal(model.broker.context.categories, expected)


def test_a_plugged_in_strategy_may_change_only_its_own(small, monkeypatch):
    class Vandal(metasearch_sim.PublisherAgent):
        def act(self):
            self.imitate(next(doc for doc in range(99) if doc not in self.docs), 0)

    monkeypatch.setitem(REGISTRY["publisher"], "vandal", Vandal)
    with pytest.raises(metasearch_sim.InputError, match="only its own"):
        small(sites("vandal"), steps=2)


def test_arms_meet_the_same_publishers_whatever_the_workers():
    tables = {kind: {"kind": kind, "count": 30, "every": 2} for kind in ("imitate", "withdraw", "sensationalise")}
    study = {"steps": 6, "world": {"documents": 600, "queries": 40}, "publishers": tables, "arms": {"a": {}, "b": {}}}
    one, two = (metasearch_sim.run(study, {"users.*.count": 50}, workers=workers) for workers in (1, 2))
    assert one.steps.equals(two.steps)
    assert pl.DataFrame.equals(*(one.publishers.filter(arm=arm).drop("arm") for arm in "ab"))


@pytest.mark.parametrize("kind", ["withdraw", "sensationalise"])
def test_the_ideal_and_the_merit_follow_documents_that_come_and_go(small, kind):
    coming = {"events.add-documents": {"share": 0.5, "start": 4, "stop": 6}}
    control, model = small(sites("steady") | coming), small(sites(kind, below=1.0) | coming)
    needs = np.arange(len(model.world.needs))
    merit, everything = np.zeros(100), np.arange(1500)
    for _ in range(7):
        control.step()
        model.step()
        ones = np.ones((len(needs), 10))
        assert model.world.ndcg(needs, ones) == pytest.approx(control.world.ndcg(needs, ones))
        asked = model.day.sessions.searches.needs
        merit += np.bincount(
            model.market.owners, control.world.gains(asked, np.tile(everything, (len(asked), 1))).sum(0)
        )
    assert (model.world.ideal_dcg < control.world.ideal_dcg).any()
    model.close()
    assert model.log.tables()["publishers"]["merit"].to_numpy() == pytest.approx(merit / merit.sum(), rel=1e-4)


def test_an_event_that_halves_quality_halves_the_ideal_that_publishers_cannot_lower(small):
    before = small(sites("sensationalise")).world.ideal_dcg
    world = small(sites("sensationalise"), steps=2).world
    world.set_quality(slice(None), world.documents.quality / 2)
    assert world.untouched.ideal_dcg == pytest.approx(before / 2, rel=1e-5)


def test_an_imitation_gets_the_vector_of_its_new_category(small):
    model = small(sites("imitate") | {"world.vector_noise": 0, "broker.personalise.embeddings": {}})
    before = model.world.documents.categories
    model.step()
    model.step()
    after, (vectors,) = model.world.documents.categories, model.broker.context.vectors.values()
    moved = np.flatnonzero(after != before)
    assert len(moved)
    for doc in moved:
        assert vectors[doc] == pytest.approx(vectors[(before == after) & (after == after[doc])][0], abs=1e-6)
