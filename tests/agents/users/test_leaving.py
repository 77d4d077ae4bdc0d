import numpy as np
import pytest

import metasearch_sim
from metasearch_agents.core.registry import REGISTRY

FIXED = {"broker.merge": "rrf", "users.everyone.habits": "web"}


def test_users_leave_and_come_back_at_their_rates(small):
    rates = {"count": 20_000, "leave": 0.5, "churn": 0.1, "comeback": 0.25}
    model = small({"users.everyone": rates}, steps=1)
    away, ndcg = model.population.away.copy(), model.day.ndcg
    for some in (ndcg < 0.4, ndcg > 0.7):
        assert away[some].mean() == pytest.approx(1 - 0.9 * (1 - 0.5 * (1 - ndcg[some].mean())), abs=0.025)
    assert model.log.latest["retention"] == pytest.approx(1 - away.mean())
    model.step()
    assert np.array_equal(model.day.searches.users, np.flatnonzero(~away))
    assert np.array_equal(model.day.feedback.accounts, np.flatnonzero(~away))
    assert model.population.away[away].mean() == pytest.approx(0.75, abs=0.025)


class Sulks(metasearch_sim.UserAgent):
    def end_of_day(self):
        self.activity *= 0.3 if self.ndcg < 0.5 else 1


class Quits(metasearch_sim.UserAgent):
    def end_of_day(self):
        if self.ndcg < 0.5:
            self.remove()


@pytest.mark.parametrize("rule", [{"leave": 1}, {"behaviour": "sulks"}, {"behaviour": "quits"}])
def test_driving_the_unhappy_away_earns_nothing(small, monkeypatch, rule):
    monkeypatch.setitem(REGISTRY["behaviour"], "sulks", Sulks)
    monkeypatch.setitem(REGISTRY["behaviour"], "quits", Quits)
    kept, lost = (small(FIXED | {"users.everyone": own}, steps=12).log.latest for own in ({}, rule))
    assert lost["retention"] < 0.5 < kept["retention"] == 1
    assert lost["searches"] < kept["searches"] / 2
    assert lost["satisfied"] < kept["satisfied"] / 2
    for column in ("ndcg", "ndcg_worst", "ndcg_tail"):
        assert lost[column] == kept[column]


def test_the_worst_tenth_is_of_users_not_of_searches(small):
    model, days = small(FIXED | {"measures.worst-off.window": 3, "users.everyone.activity_spread": 0}), []
    for _ in range(4):
        model.step()
        days.append(model.day.sessions.ndcg)
    assert model.log.latest["ndcg_worst"] == pytest.approx(np.sort(np.mean(days[1:], axis=0))[:20].mean())
