import numpy as np
import pytest
from support.beir import write_beir

import metasearch_sim


def test_only_a_users_first_session_for_a_query_counts(small):
    model, asked = small({"measures.new-queries": {}, "users.everyone.habits": "web"}), set()
    for _ in range(4):
        model.step()
        first = model.day.sessions
        pairs = list(zip(first.searches.users, model.world.needs.queries[first.searches.needs], strict=True))
        new = np.array([pair not in asked for pair in pairs])
        asked.update(pairs)
        assert model.log.latest["ndcg_new"] == pytest.approx(first.ndcg[new].mean())
        assert model.log.latest["new_queries"] == pytest.approx(new.mean())
    assert 0 < new.mean() < 0.9


def test_a_judged_world_logs_it_by_query_with_the_share_judged(tmp_path):
    users = {"all": {"count": 40, "habits": "textbook"}}
    model = metasearch_sim.build({"world": write_beir(tmp_path), "users": users})
    model.step()
    topics = model.log.tables()["topics"].drop_nulls("ndcg_new")
    asked = dict(topics.select("query", "searches").rows())
    assert sum(asked.values()) == 40
    # Both results for "jaguar" are judged, and one of the two for "hunting".
    assert model.log.latest["judged"] == pytest.approx((asked["jaguar"] + asked["hunting"] / 2) / 40)
