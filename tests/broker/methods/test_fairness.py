import numpy as np
import pytest

from metasearch_sim import InputError

SITES = {"publishers.sites.count": 50, "broker.merge": "rrf"}


def test_a_subsidy_grows_for_the_needy_and_its_control_spends_as_much(small):
    subsidy = {"floor": 0.7, "step": 0.2}
    needy, random = (
        small(SITES | {"broker.personalise.subsidy": subsidy | {"to": to}}, 1) for to in ("needy", "random")
    )
    exposure = needy.market.exposure
    lifts, by_lot = (model.broker.personalisers["subsidy"].boosts() for model in (needy, random))
    assert lifts == pytest.approx(0.2 * (exposure < 0.7 * exposure.mean()))
    assert np.array_equal(np.sort(lifts), np.sort(by_lot))
    assert not np.array_equal(lifts, by_lot)


def test_the_control_does_not_go_on_growing_because_the_needy_stay_needy(small):
    subsidy = {"floor": 0.7, "step": 0.05}
    models = (small(SITES | {"broker.personalise.subsidy": subsidy | {"to": to}}, 30) for to in ("needy", "random"))
    needy, by_lot = (model.broker.personalisers["subsidy"].boosts().sum() for model in models)
    assert 0 < by_lot < 1.5 * needy


def test_exposure_owed_is_repaid(small):
    plain, fair = (small(SITES | more, steps=20) for more in ({}, {"broker.personalise.fair-exposure": {}}))
    assert fair.log.latest["exposure_disparity"] < plain.log.latest["exposure_disparity"]


def test_the_debt_is_in_days_of_exposure_due(small):
    model = small(SITES | {"broker.personalise.fair-exposure.strength": 0.1, "broker.page": 1, "users.*.count": 1}, 1)
    pool, market = model.day.ranking.pool, model.market
    boosts = model.broker.personalisers["fair-exposure"].boosts()
    listed = np.isin(np.arange(50), market.owners[pool.docs])
    assert boosts[listed & (market.exposure == 0)] == pytest.approx(0.1)  # all of one day's due is owed
    assert not boosts[~listed].any()
    assert (boosts[market.exposure > 0] < 0).all()


def test_it_needs_publishers(small):
    with pytest.raises(InputError, match="no publishers"):
        small({"broker.personalise.subsidy": {}})


def test_a_subsidy_follows_a_new_floor(small):
    model = small(SITES | {"broker.personalise.subsidy": {"floor": 0, "step": 0.2}}, 1)
    model.configure({"broker.personalise.subsidy.floor": 100})
    model.step()
    assert model.broker.personalisers["subsidy"].boosts() == pytest.approx(0.2)


def test_a_new_strength_holds_from_the_next_page(small):
    model, plain = small(SITES | {"broker.personalise.fair-exposure": {}}, 2), small(SITES, 3)
    model.configure({"broker.personalise.fair-exposure.strength": 0})
    model.step()
    assert np.array_equal(model.day.pages.docs, plain.day.pages.docs)
