import bm25s
import numpy as np
import polars as pl
import pytest

import metasearch_sim
from metasearch_sim import InputError


@pytest.fixture
def engines(tmp_path):
    def make(texts, replicate=1, titles="?", categories="a", **engine):
        ids = [f"{number:03}" for number in range(len(texts))]
        frame = pl.DataFrame({"id": ids, "title": titles, "text": texts, "category": categories})
        frame.write_csv(tmp_path / "docs.csv")
        world = {"kind": "corpus", "documents": str(tmp_path / "docs.csv"), "separator": "/"}
        scenario = {"world": world, "engines": {"e": {"coverage": 1} | engine}, "replicates": 2}
        return metasearch_sim.build(scenario, replicate=replicate).engines

    return make


def found(engine, text):
    return [doc for doc in engine.retrieve([text], 10)[0][0].tolist() if doc >= 0]


@pytest.mark.parametrize("method", ["lucene", "robertson", "atire", "bm25l", "bm25+"])
def test_scores_are_those_of_bm25s_indexing_the_engines_published_part(engines, method):
    rng = np.random.default_rng(1)
    texts = [[f"w{word}" for word in rng.integers(40, size=rng.integers(3, 25))] for _ in range(120)]
    (engine,) = engines([" ".join(words) for words in texts], method=method, k1=1.1, b=0.4, coverage=0.6)
    engine.world.publish(np.arange(20), False)
    part = np.flatnonzero(engine.holds & (np.arange(120) >= 20))
    peer = bm25s.BM25(method=method, k1=1.1, b=0.4)
    peer.index([texts[doc] for doc in part], show_progress=False)
    for query in ("w1", "w2 w3", "w4 w5 w6"):
        expected = np.full(120, -1.0)
        expected[part] = peer.get_scores(query.split())
        docs, scores = engine.retrieve([query], 5)
        assert scores[0] == pytest.approx(np.sort(expected)[::-1][:5], rel=1e-5)
        assert scores[0] == pytest.approx(expected[docs[0]], rel=1e-5)


def test_ties_go_to_the_smaller_document_even_at_the_cut(engines):
    (engine,) = engines(["owl"] + ["red fox"] * 30 + ["fox fox"])
    assert found(engine, "fox") == [31, *range(1, 10)]


def test_any_text_can_be_asked(engines):
    (engine,) = engines(["the fox", "the who", "姚明在火箭队", "明天的火车", "کتاب\u200cهای علی"])
    expected = {"The FOXES!": [0], "the who": [1, 0], "the yeti": [], "": [], "(*": [], "火箭": [2], "明": [3, 2]}
    assert {text: found(engine, text) for text in expected} == expected
    assert found(engine, "كتاب علي") == [4]
    assert engine.retrieve([], 3)[0].shape == (0, 3)


def test_title_only_specialist_and_empty_engines(engines):
    corpus = {"texts": ["fox", "owl", "fox"], "titles": ["x", "fox", "y"], "categories": ["a/b", "c", "a"]}
    assert found(engines(**corpus, field="title")[0], "fox") == [1]
    assert found(engines(**corpus, speciality="a")[0], "fox") == [0, 2]
    assert found(engines(**corpus, coverage=0)[0], "fox") == []


def test_each_engine_and_replicate_has_its_own_part(engines):
    first, again, second = (engines(["fox"] * 400, replicate, coverage=0.5, count=2) for replicate in (1, 1, 2))
    assert (first[0].holds == again[0].holds).all()
    for other in (first[1], second[0]):
        assert (first[0].holds & other.holds).mean() == pytest.approx(0.25, abs=0.07)


def test_a_world_without_text_is_refused():
    with pytest.raises(InputError, match="needs real text"):
        metasearch_sim.build({"engines": {"e": {"kind": "lexical"}}})


def test_a_stemmer_joins_the_forms_of_a_word_but_is_not_the_default_for_a_corpus(engines):
    texts = ["she was connecting", "two connections", "a military base"]
    assert found(engines(texts)[0], "connected") == []
    (engine,) = engines(texts, stemmer="english")
    assert sorted(found(engine, "connected")) == [0, 1]
    assert sorted(found(engine, "base connection")) == [0, 1, 2]  # though `based` is a stop word


def test_the_stemmer_can_follow_the_language_of_the_text(engines):
    texts = ["die Häuser und der Garten", "das ist ein Baum"]
    assert found(engines(texts, stemmer="auto")[0], "Haus") == [0]
    assert found(engines(texts, stemmer="english")[0], "Haus") == []
    with pytest.raises(InputError, match="Did you mean 'german'"):
        engines(texts, stemmer="germn")
