"""Every command either works with several brokers, or says why it cannot."""

import pytest

import metasearch_sim as ms
from metasearch_agents.core.errors import InputError
from metasearch_sim.live.serving.service import SearchService
from metasearch_sim.live.viewer.pairs import pairs_of
from metasearch_sim.reporting.findings import findings
from metasearch_sim.reporting.runs import Runs
from metasearch_sim.study.api import prepare

MARKET = {
    "steps": 4,
    "world": {"documents": 800, "queries": 40},
    "users": {"everyone": {"count": 80}},
    "engines": {"web": {"count": 2}},
    "brokers": {"one": {"engines": ["web-1"]}, "both": {}},
    "routing": {"kind": "choice"},
}


def test_stress_keeps_each_brokers_figures():
    results = ms.stress(MARKET, attacks=["spam"], workers=1)
    assert set(results.brokers["arm"]) == {"main/clean", "main/spam"}
    assert "brokers" in [table.name for table in findings(results).tables]
    with pytest.raises(InputError, match="--merge needs one broker"):
        ms.stress(MARKET, merges=["rrf"])


@pytest.mark.slow
def test_robust_varies_how_users_choose_and_can_follow_a_share():
    study = {"replicates": 2, "arms": {"own": {}, "shared": {"routing.shared_logs": True}}}
    results = ms.robust(MARKET | study | {"analysis": {"measure": "share:one"}}, worlds=5, workers=1)
    assert {"routing.sensitivity", "routing.doubt", "brokers.*.categories"} <= set(results.splits["assumption"])
    assert "broker.categories" not in set(results.splits["assumption"])
    assert 0.3 < results.verdicts["baseline_mean"][0] < 0.7
    assert Runs(results).column("share:one").label == "one's share of users"


@pytest.mark.parametrize(
    "use", [lambda study: SearchService(study.runs[0].scenario), lambda study: pairs_of(study, None, live=False)]
)
def test_serve_search_and_view_refuse_and_their_advice_works(use):
    with pytest.raises(InputError, match="several: one, both"):
        use(prepare(MARKET))
    assert not prepare(MARKET, {"brokers": {}, "routing.enabled": False}).runs[0].scenario.brokers


def test_a_misspelt_broker_is_not_added():
    with pytest.raises(InputError, match="both"):
        prepare(MARKET, {"brokers.bothe.merge": "rrf"})
