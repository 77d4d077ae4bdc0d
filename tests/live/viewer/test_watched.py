"""What `view` plays and draws, without a browser."""

import pytest

from metasearch_agents.core.errors import InputError
from metasearch_sim.live.viewer.pairs import pairs_of
from metasearch_sim.live.viewer.watched import Watched, panels, settings
from metasearch_sim.model.access import Access
from metasearch_sim.study.api import prepare

SMALL = {"steps": 3, "world": {"documents": 500, "queries": 40}, "users": {"fans": {"count": 20}}}
ARMS = {"plain": {}, "low": {"broker.personalise.interest-tree.alpha": 0.2}, "rrf": {"broker.merge": "rrf"}}


def offered(first=None, live=False, **tables):
    return [(*pair.sides, pair.measure) for pair in pairs_of(prepare(SMALL | tables), first, live).values()]


def test_every_panel_can_be_drawn_for_either_side_after_a_step():
    study = prepare(SMALL | {"experts": {"editors": {}}, "publishers": {"sites": {"count": 5}}, "arms": ARMS})
    watched = Watched(pairs_of(study, None, False)["low"].sides, Access(), {})
    watched.step()
    shown = {panel.name: panel for panel in panels(watched, "ndcg")}
    assert shown.keys() >= {"primary", "publishers", "engines", "tree"}
    assert all(panel.draw(**panel.defaults)["data"] for panel in shown.values())
    assert shown["primary"].menus["measure"]["ndcg"] == "nDCG@10"
    for panel in (shown["engines"], shown["tree"]):
        assert list(panel.menus["arm"]) == ["low", "plain"]
        assert panel.draw(**panel.defaults | {"arm": "plain"})["data"]


def test_each_arm_is_paired_as_in_its_first_contrast():
    contrasts = {"a": {"arm": "rrf", "baseline": "low", "measure": "click_through"}, "b": {"arm": "rrf"}}
    tables = {"arms": ARMS, "analysis": {"contrasts": contrasts}}
    assert offered(**tables) == [("rrf", "low", "click_through"), ("plain", "ndcg"), ("low", "plain", "ndcg")]
    assert offered("low", **tables)[0] == ("low", "plain", "ndcg")
    assert offered() == [("main", "ndcg")]
    with pytest.raises(InputError, match="plain"):
        offered("plane", **tables)


def test_a_contrast_between_points_of_a_sweep_shows_those_points():
    contrast = {"point": {"broker.depth": 30}, "versus_point": {"broker.depth": 20}}
    tables = {"sweep": {"broker.depth": [10, 20, 30]}, "analysis": {"contrasts": {"deeper": contrast}}}
    sides = pairs_of(prepare(SMALL | tables), None, False)["main"].sides
    depths = [(name, scenario.broker.depth) for name, scenario in sides.items()]
    assert depths == [("main at broker.depth = 30", 30), ("main at broker.depth = 20", 20)]


def test_an_arm_that_needs_a_server_is_offered_only_when_live():
    arms = {"real": {"engines.mine": {"kind": "http", "url": "http://127.0.0.1:1/?q={query}"}}, "simulated": {}}
    assert offered(arms=arms) == [("simulated", "ndcg")]
    assert offered(arms=arms, live=True) == [("simulated", "real", "ndcg"), ("real", "ndcg")]


def test_several_brokers_are_refused_before_anything_is_served():
    with pytest.raises(InputError, match="needs one broker"):
        pairs_of(prepare("online-test"), None, False)


def test_a_control_changes_the_baseline_only_where_it_shares_the_setting():
    sides = pairs_of(prepare(SMALL | {"arms": ARMS}), None, False)["low"].sides
    watched = Watched(sides, Access(), {"alpha": 0.7, "drift": 0.3, "merge": "borda"})
    assert [settings(model.config) for model in watched.models.values()] == [
        {"alpha": alpha, "drift": 0.3, "merge": "borda"} for alpha in (0.7, 0)
    ]
