"""The figures of `view`, without a browser."""

import metasearch_sim
from metasearch_sim.live.viewer.watched import WatchedModel, panels
from metasearch_sim.model.access import Access


def test_every_panel_can_be_drawn_after_a_step():
    agents = {"users": {"fans": {"count": 20}}, "experts": {"editors": {}}, "publishers": {"sites": {"count": 5}}}
    config = metasearch_sim.build({"steps": 3, "world": {"documents": 500, "queries": 40}} | agents).config
    model = WatchedModel(config, Access(), {})
    model.step()
    drawn = {panel.name: panel.draw(**panel.defaults) for panel in panels(model, "ndcg")}
    assert drawn.keys() >= {"primary", "publishers", "engines", "tree"}
    assert all(figure["data"] for figure in drawn.values())
