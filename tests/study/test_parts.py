import metasearch_sim
from metasearch_sim.study.parts import describe_parts


def test_bases_and_parts_that_an_event_switches_on_are_cited_and_disabled_ones_are_not():
    changes = {
        "broker.merge": {"kind": "topsis", "base": "borda"},
        "broker.personalise.calibrate.enabled": False,
        "events.later": {"kind": "set", "start": 2, "broker": {"merge": "mc4", "personalise.diversify.weight": 0.2}},
    }
    model = metasearch_sim.build({"world": {"documents": 300, "queries": 30}, "users": {"all": {"count": 2}}}, changes)
    parts = describe_parts([model.config.model_dump(mode="json")])
    model.close()
    authors = {name: part["sources"][0].split()[0] for name, part in parts.items() if part["sources"]}
    expected = {"merge topsis": "Ehsanifar", "merge borda": "Aslam", "merge mc4": "Dwork,"}
    assert (expected | {"personaliser diversify": "Carbonell"}).items() <= authors.items()
    assert "personaliser calibrate" not in parts
