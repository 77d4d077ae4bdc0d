from pathlib import Path

import networkx as nx
import numpy as np
import polars as pl
import pytest

import metasearch_sim
from metasearch_agents.core.registry import REGISTRY
from metasearch_sim import EngineAgent, InputError, UserAgent, register
from metasearch_sim.broker.plugins import load_file
from metasearch_sim.model import opinions


def opinions_of(model):
    return model.view.user_state["opinion"]


def talked(small, steps, first, **keys):
    quiet = {"users.everyone": {"count": len(first), "activity": 0}, "log.every": 1000}
    network = keys.pop("network", None)
    model = small(quiet | {"opinions": {"first": first, **keys}} | ({"network": network} if network else {}), steps)
    return opinions_of(model)


@pytest.mark.parametrize("network", ["complete", None])
@pytest.mark.parametrize(("confidence", "camps"), [(0.15, [0.2288, 0.5, 0.7712]), (0.2, [0.3087, 0.6913])])
def test_hegselmann_and_krause(small, network, confidence, camps):
    ends = talked(small, 25, np.linspace(0, 1, 200).tolist(), talk=1, confidence=confidence, network=network)
    assert np.unique(ends.round(4)).tolist() == camps


def test_friedkin_and_johnsen(small):
    ends = talked(small, 120, [0, 0.2, 0.6, 1], talk=0.3, anchor=0.1, network=nx.path_graph(4))
    assert ends == pytest.approx([0.186555, 0.310924, 0.546218, 0.727731], abs=1e-6)


@pytest.mark.parametrize("network", [{"network": "complete"}, {}])
def test_a_removed_user_persuades_nobody(small, network):
    model = small({"users.everyone.count": 3, "opinions": {"talk": 1, "first": [0, 0.4, -1]}} | network)
    model.population.agents[2].remove()
    model.step()
    assert opinions_of(model) == pytest.approx([0.2, 0.2, -1])
    assert [model.log.latest[name] for name in ("opinion", "polarisation")] == pytest.approx([0.2, 0])


def test_reading_moves_an_opinion_towards_the_clicks_within_confidence(small):
    model = small({"opinions": {"reading": 0.25, "confidence": 0.6}, "users.everyone.habits": "web"})
    before, stance = opinions_of(model).copy(), model.view.document_state["stance"]
    model.step()
    day, expected = model.day, before.copy()
    for user in range(200):
        own = day.searches.users == user
        gaps = [gap for gap in stance[day.results.docs[own][day.results.clicks[own]]] - before[user] if abs(gap) <= 0.6]
        expected[user] += 0.25 * np.mean(gaps or [0])
    assert np.count_nonzero(expected != before) > 30
    assert opinions_of(model) == pytest.approx(expected)
    shown = stance[day.results.docs[day.results.docs >= 0]]
    clicked = stance[day.results.docs[day.results.clicks]]
    figures = [model.log.latest[name] for name in ("shown_stance", "shown_extremity", "clicked_stance", "polarisation")]
    assert figures == pytest.approx([shown.mean(), abs(shown).mean(), clicked.mean(), expected.std()], abs=1e-6)


def test_selective_clicks_move_the_log_odds(small):
    model = small({"opinions": {"selective": 2, "first": 0.5}})
    docs, stance = np.array([[3, 4, 5]]), model.view.document_state["stance"]
    chances = model.population.dynamics[-1].attractiveness(np.array([0]), docs, np.array([[0.2, 0, 1]]))[0]
    assert chances == pytest.approx([1 / (1 + 4 * np.exp(-stance[3])), 0, 1])


def test_the_anchor_is_an_opinion_set_by_hand_before_the_first_step(small):
    model = small({"opinions.anchor": 0.5})
    user = model.agents.select(agent_type=UserAgent)[0]
    user.opinion = 0.8
    model.step()
    user.opinion = 0
    model.step()
    assert user.opinion == pytest.approx(0.4)


def test_first_opinions_by_cohort(small):
    model = small({"users.few.count": 2, "users.one.count": 1, "opinions.first": {"few": [-1, 1], "one": 0.5}}, 1)
    assert opinions_of(model)[200:].tolist() == [-1, 1, 0.5]
    assert model.log.tables()["cohorts"]["polarisation"].to_list() == pytest.approx([3**-0.5, 1, 0], abs=0.05)


def test_opinions_that_steer_nothing_change_no_other_figure(small):
    plain, on = (small(each, 3).log.tables() for each in ({}, {"opinions": {"reading": 0.1, "talk": 0.1}}))
    assert set(on) - set(plain) == {"opinions"}
    assert not [name for name in plain["steps"].columns if "stance" in name or "answer" in name or "opinion" in name]
    for name, table in plain.items():
        assert on[name].select(table.columns).equals(table)
    assert on["opinions"].group_by("step").agg(pl.sum("share"))["share"].to_list() == pytest.approx([1, 1, 1])


def test_a_slant_adds_to_a_simulated_engines_scores(small):
    model = small({"opinions": {}, "engines.web.slant": -0.3})
    engine, stance = model.engines[0], model.view.document_state["stance"]
    docs, scores = engine.rank(100)
    best = sorted(
        (-(score - 0.3 * stance[doc]), doc) for doc, score in zip(docs[7], scores[7], strict=True) if doc >= 0
    )
    assert engine.ranked(10)[0][7].tolist() == [doc for _, doc in best[:10]] != docs[7, :10].tolist()
    assert engine.ranked(10)[1][7] == pytest.approx([-score for score, _ in best[:10]], abs=1e-6)


def test_a_slant_event_comes_and_goes(small):
    event = {"engines": ["web-1", "web-2", "web-3"], "slant": 0.5, "start": 2, "stop": 3}
    plain, slanted = (
        small({"opinions": {}, "broker.merge": "rrf"} | each, 3).log.tables()["steps"]["shown_stance"]
        for each in ({}, {"events.slant": event})
    )
    assert (plain[0], plain[2]) == (slanted[0], slanted[2])
    assert slanted[1] > plain[1] + 0.1


def corpus(folder, column="stance", values=("0.5", "", "-1"), ids=("c", "a", "b")):
    texts = "red apple apple pie", "red apple tart", "red apple cake with cream"
    table = pl.DataFrame({"text": texts, "category": "food", column: values} | ({"id": ids} if ids else {}))
    table.write_csv(folder / "docs.csv")
    (folder / "queries.csv").write_text("id,query\nq,apple\n")
    world = {"kind": "corpus", "documents": folder / "docs.csv", "queries": folder / "queries.csv"}
    return {"world": world, "users": {"all": {"count": 5}}, "engines": {"one": {"coverage": 1}}, "opinions": {}}


@pytest.mark.parametrize(
    ("options", "keys", "expected"),
    [
        ({}, {}, [0, -1, 0.5]),
        ({"ids": None}, {}, [0.5, 0, -1]),
        ({"column": "Lean", "values": ["0,5", "", "-1"]}, {"opinions.stance": "lean"}, [0, -1, 0.5]),
    ],
)
def test_stance_comes_from_a_column_of_the_corpus(tmp_path, options, keys, expected):
    model = metasearch_sim.build(corpus(tmp_path, **options), keys)
    assert model.view.document_state["stance"].tolist() == expected


def test_stance_comes_from_a_judged_collection(tmp_path):
    scenario = corpus(tmp_path)
    (tmp_path / "qrels.txt").write_text("q 0 a 1\nq 0 b 0\n")
    scenario["world"] |= {"kind": "judged", "qrels": tmp_path / "qrels.txt"}
    assert metasearch_sim.build(scenario).view.document_state["stance"].tolist() == [0, -1, 0.5]


def test_a_lexical_engines_slant_is_a_share_of_its_range_of_scores(tmp_path):
    engine = metasearch_sim.build(corpus(tmp_path)).engines[0]
    (docs,), (scores,) = engine.ranked(3)
    assert docs.tolist() == [2, 0, 1]
    engine.slant = -2
    assert engine.ranked(3)[0].tolist() == [[1, 0, 2]]
    assert engine.ranked(3)[1][0, 0] == pytest.approx(scores[2] + 2 * (scores[0] - scores[2]))


@pytest.mark.parametrize(
    ("values", "keys", "message"),
    [
        (["0", "left", "1"], {}, "line 3.*'left' is not a number"),
        (["0", "3", "1"], {}, "'a' has the stance 3"),
        (["0", "nan", "1"], {}, "'a' has the stance nan"),
        (["0", "0", "1"], {"opinions.stance": "lean"}, "no column 'lean'"),
    ],
)
def test_bad_stances_are_refused(tmp_path, values, keys, message):
    with pytest.raises(InputError, match=message):
        metasearch_sim.build(corpus(tmp_path, values=values), keys)


@register("engine", "only-responds")
class OnlyResponds(EngineAgent):
    """Has no `rank`."""


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"engines.web.slant": 0.3}, r"Add \[opinions\]"),
        ({"events.slant": {}}, r"Add \[opinions\]"),
        ({"opinions": {}, "engines.odd": {"kind": "only-responds", "slant": 1}}, "cannot have a slant"),
        ({"opinions.first": [0, 1]}, "2 opinions for 200 users"),
        ({"opinions.first": {"evryone": 0}}, "everyone"),
        ({"opinions.first": 2}, "less than or equal to 1"),
        ({"opinions": {"talk": 0.9, "reading": 0.2}}, "more than 1"),
        ({"opinions": {}, "dynamics.opinions": {}}, "same table"),
    ],
)
def test_what_cannot_work_is_refused(small, keys, message):
    with pytest.raises(InputError, match=message):
        small(keys)


def test_the_same_source_works_as_a_plug_in(small, tmp_path):
    """No code elsewhere knows the class, so a copy under another name must give the same tables."""
    source = Path(opinions.__file__).read_text(encoding="utf-8")
    (tmp_path / "beliefs.py").write_text(source.replace('"dynamics", "opinions"', '"dynamics", "beliefs"'), "utf-8")
    load_file(tmp_path / "beliefs.py")
    keys, others = {"reading": 0.1, "selective": 2}, {"engines.web.slant": 0.3, "broker.answer": {}}
    ours = small({"opinions": keys} | others, 2).log.tables()["steps"]
    copied = small({"dynamics.opinions": {"kind": "beliefs"} | keys} | others, 2).log.tables()["steps"]
    del REGISTRY["dynamics"]["beliefs"]
    assert "shown_stance" in copied.columns and copied.equals(ours)


TINY = {"steps": 4, "world": {"documents": 600, "queries": 40}, "users": {"all": {"count": 40}}}


def test_the_report_draws_opinions_and_both_stances():
    results = metasearch_sim.run(TINY, {"opinions.first": 0.52})
    (spread,), both = metasearch_sim.figure(results, "opinions").data, metasearch_sim.figure(results, "shown_stance")
    assert {middle: row[-1] for middle, row in zip(spread.y, spread.z, strict=True) if row[-1]} == {0.55: 1}
    assert [line.name for line in both.data] == ["stance shown", "stance clicked"]
    assert both.data[1].y == pytest.approx(results.steps["clicked_stance"].to_list(), abs=1e-4)
    assert both.layout.yaxis.title.text == "stance (-1 to 1)"


def test_stress_slants_engines_only_where_there_are_opinions():
    table = metasearch_sim.stress(TINY, {"opinions": {}}, merges=["rrf"], attacks=["slant", "slanted-clone"])["stress"]
    shown = dict(table.select("attack", "shown_stance").rows())
    assert min(shown["slant"], shown["slanted-clone"]) > shown["clean"] + 0.03
    with pytest.raises(InputError, match="slant"):
        metasearch_sim.stress(TINY, attacks=["slant"])
    with pytest.raises(InputError, match="cannot apply"):
        metasearch_sim.stress(TINY, {"opinions": {}, "engines.odd.kind": "only-responds"}, attacks=["slant"])
