import numpy as np
import pytest
from scipy.special import softmax

BROKERS = {"good": {"merge": "ideal"}, "fair": {"merge": "rrf"}, "poor": {"merge": "best-engine"}}


def market(small, steps, users=200, **routing):
    changes = {"brokers": BROKERS, "routing": {"kind": "choice", **routing}, "users.everyone.count": users}
    return small(changes, steps)


def test_shares_reach_the_softmax_of_known_qualities(small):
    model = market(small, 2, 6000, attention=1, learning=0, doubt=0, sensitivity=6)
    alone = [small({"broker": own, "users.everyone.count": 6000}, 1).log.latest["ndcg"] for own in BROKERS.values()]
    shares = model.log.tables()["brokers"].filter(step=2)["share"]
    assert np.ptp(shares.to_numpy()) > 0.2
    assert shares.to_list() == pytest.approx(softmax(6 * np.array(alone)), abs=0.02)


def test_only_the_attentive_move_and_doubt_holds_them_back(small):
    def moved(**routing):
        model = market(small, 1, 3000, **routing)
        before = model.brokers.routing.homes.copy()
        model.step()
        return (before != model.brokers.routing.homes).mean()

    assert moved(attention=0.3, sensitivity=0) == pytest.approx(0.3 * 2 / 3, abs=0.025)
    assert moved(attention=1, doubt=1, sensitivity=100) == 0


def test_a_session_moves_the_belief_in_ones_own_broker(small):
    still, learning = (market(small, 1, attention=0, learning=rate) for rate in (0, 0.25))
    day, homes = learning.day, learning.brokers.routing.homes
    still.step(), learning.step()
    expected, cells = still.brokers.routing.beliefs.copy(), (day.searches.users, homes[day.searches.users])
    expected[cells] += 0.25 * (day.ndcg - expected[cells])
    assert learning.brokers.routing.beliefs == pytest.approx(expected)


@pytest.mark.parametrize("portable", [False, True])
def test_a_portable_profile_goes_with_its_user(small, portable):
    model = market(small, 1, attention=1, sensitivity=0, portable_profiles=portable)
    everyone = np.arange(200)
    before, homes = model.view.learned_shares(everyone), model.brokers.routing.homes.copy()
    model.brokers.reroute(model.day)
    changed = (model.view.learned_shares(everyone) != before).any(axis=1)
    clicked = np.bincount(model.day.searches.users, model.day.clicks, 200) > 0
    assert (changed == (clicked & (homes != model.brokers.routing.homes) & (not portable))).all()
    assert portable or changed.sum() > 50
