import pytest

import metasearch_sim as sim
from metasearch_agents.core.registry import REGISTRY
from metasearch_sim.study.execution import sharing

STEPS = 4
SMALL = {
    "steps": STEPS,
    "replicates": 1,
    "world": {"documents": 400, "queries": 30},
    "users": {"all": {"count": 40}},
    "engines": {"web": {"count": 3, "latency": 0.5, "failure_rate": 0.1}},
}


@pytest.fixture
def asked(monkeypatch):
    """The steps at which the engines were really asked."""
    steps, gather = [], sharing.gather
    monkeypatch.setattr(sharing, "gather", lambda *given: steps.append(given[1].step) or gather(*given))
    return steps


@pytest.mark.parametrize(
    ("change", "days_shared"),
    [
        ({"broker.merge": "adaptive"}, STEPS),
        ({"broker.personalise.interest-tree.alpha": 0.5}, STEPS),
        ({"events.outage": {"start": 3, "engines": ["web-1"]}}, 2),
        ({"engines.web.noise": 0.6}, 0),
        ({"engines.web.latency": 2}, 0),
        ({"engines.web.latency_spread": 2}, 0),
        ({"engines.web.failure_rate": 0.3}, 0),
        ({"broker.deadline": 0.4}, 0),
        ({"broker.depth": 5}, 0),
        ({"broker.engines": ["web-1", "web-2"]}, 0),
        ({"users.all.count": 80}, 0),
        ({"publishers.sites": {"kind": "withdraw", "count": 20, "every": 2, "patience": 1, "below": 1}}, 2),
    ],
    ids=str,
)
def test_an_arm_reuses_only_the_days_on_which_it_would_get_the_same_lists(asked, change, days_shared):
    results = sim.run(SMALL | {"arms": {"a": {}, "b": change}}, workers=1)
    assert asked == [*range(1, STEPS + 1), *range(days_shared + 1, STEPS + 1)]
    alone = sim.build(SMALL, change)
    alone.run_model()
    for name in ("steps", "engines"):
        expected = alone.log.tables()[name]
        assert results[name].filter(arm="b").select(expected.columns).equals(expected)
    assert not sharing.DAYS


def test_a_plug_in_that_writes_into_its_lists_harms_no_other_arm(monkeypatch):
    class Vandal(sim.Merge):
        def scores(self, pool):
            pool.docs[:] = pool.docs[::-1].copy()
            return pool.votes

    monkeypatch.setitem(REGISTRY["merge"], "vandal", Vandal)
    steps = sim.run(SMALL | {"arms": {"a": {}, "b": {"broker.merge": "vandal"}, "c": {}}}, workers=1).steps
    assert steps.filter(arm="a")["ndcg"].equals(steps.filter(arm="c")["ndcg"])
