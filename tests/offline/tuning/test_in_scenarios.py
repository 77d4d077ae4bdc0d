import tomllib

import pytest

import metasearch_sim
from metasearch_sim import InputError
from metasearch_sim.study.api import prepare

SCENARIO = """
steps = 4
world = { documents = 400, queries = 20 }
users.everyone = { count = 30, habits = "textbook" }
engines = { a = {}, b = {}, c = {} }
"""


def pages(changes, steps=3):
    model = metasearch_sim.build(tomllib.loads(SCENARIO), changes)
    for _ in range(steps):
        model.step()
    model.close()
    return model.day.feedback.results.docs.tolist()


def combsum(*weights, names="abc"):
    return {"kind": "combsum", "weights": dict(zip(names, weights, strict=True))}


def test_a_clone_weighs_as_its_original(saved):
    clone = {"events.clone": {"engines": ["b"], "copies": 3, "start": 2}}
    expected = pages({"broker.merge": combsum(8, 4, 1)})
    assert expected != pages({"broker.merge": combsum(8, 1, 1)})
    for merge in combsum(8, 1, 1), combsum(0.5, 1 / 16, 1 / 16), str(saved(combsum(16, 2, 2), "abc")):
        assert pages({"broker.merge": merge, **clone}) == expected
    later = {"events.set": {"start": 3, "broker": {"merge": combsum(16, 2, 2)}}}
    assert pages({"broker.merge": "rrf", **clone, **later}) == expected


def test_a_merge_keeps_what_it_learned_when_clones_join_its_base():
    changes = {"broker.merge": {"kind": "rank-value", "base": combsum(8, 2, 1)}}
    clones = {"events.clone": {"engines": ["b"], "copies": 1, "start": 2}}
    model = metasearch_sim.build(tomllib.loads(SCENARIO), changes | clones)
    merge = model.broker.merge
    model.step(), model.step(), model.close()
    assert model.broker.merge is merge
    assert merge.base.weights(model.broker.context.engines).tolist() == [8, 2, 1, 2]


def test_a_path_goes_wherever_a_name_does_and_starts_beside_the_scenario(saved, tmp_path):
    path = saved(combsum(1, 5, 2, names=["a", "b", "gone"]), ["a", "b", "gone"])
    (tmp_path / "s.toml").write_text(
        SCENARIO.replace(", c = {}", "")
        + """
        [arms]
        named = { broker.merge = { kind = "combsum", weights = { b = 5 } } }
        saved = { broker.merge = "merge.json" }
        base = { broker.merge = { kind = "popularity", b = 0, base = "merge.json" } }
        event = { broker.merge = "rrf", events.set.broker.merge = "merge.json" }
        """
    )
    assert prepare(tmp_path / "s.toml").inputs == [path]
    last = [metasearch_sim.build(tmp_path / "s.toml", arm=arm) for arm in ("named", "saved", "base", "event")]
    for model in last:
        model.step(), model.close()
    assert len({model.day.feedback.results.docs.tobytes() for model in last}) == 1


def test_a_scenario_with_other_engines_is_refused(saved):
    with pytest.raises(InputError, match="tuned for x, y, but the engines are a, b, c"):
        pages({"broker.merge": str(saved("rrf", "xy"))})
