import sys

import numpy as np
import polars as pl
import pytest
from support.beir import DOCUMENTS, QUERIES, listed, write_beir

import metasearch_sim
from metasearch_sim import InputError

DOCUMENT_VECTORS = {"d5": [-1, 0], "d1": [3, 4], "d2": [1, 0], "d3": [0, 2], "d4": [0, 0]}
QUERY_VECTORS = {"q2": [0, 1], "q9": [1, 1], "q1": [2, 0]}


def write_vectors(path, vectors):
    if path.suffix == ".npy":
        np.save(path, np.array(list(vectors.values())))
    else:
        frame = pl.DataFrame({"_id": list(vectors), "embedding": list(vectors.values())}).sort("_id", descending=True)
        frame.write_parquet(path) if path.suffix == ".parquet" else frame.write_ndjson(path)
    return str(path)


@pytest.fixture
def build(tmp_path):
    def make(form=".npy", documents=DOCUMENT_VECTORS, queries=QUERY_VECTORS, **engine):
        files = {
            "vectors": write_vectors(tmp_path / f"documents{form}", documents),
            "query_vectors": write_vectors(tmp_path / f"queries{form}", queries),
        }
        engines = {"near": {"kind": "dense"} | files | engine}
        return metasearch_sim.build({"world": write_beir(tmp_path / "beir"), "engines": engines})

    return make


@pytest.mark.parametrize("form", [".npy", ".parquet", ".jsonl"])
def test_own_vectors_are_matched_to_their_documents_and_ranked_by_cosine(build, form):
    assert (list(DOCUMENT_VECTORS), list(QUERY_VECTORS)) == (list(DOCUMENTS), list(QUERIES))
    model = build(form)
    assert listed(model) == {"jaguar": ["d2", "d1", "d3", "d5"], "hunting": ["d3", "d1", "d2", "d5"]}
    assert model.engines[0].retrieve([], 3)[0].shape == (0, 3)
    assert model.engines[0].ranked(10)[1][0, :4] == pytest.approx([1, 3 / 5, 0, -1])


def test_the_dot_product_counts_length_and_only_published_documents_are_listed(build):
    model = build(similarity="dot")
    assert listed(model, depth=2)["jaguar"] == ["d1", "d2"]
    model.world.publish(np.array([0]), False)
    assert listed(model, depth=2)["jaguar"] == ["d2", "d3"]


def test_own_vectors_cannot_answer_another_text(build):
    with pytest.raises(InputError, match="no vector for 'puma'"):
        build().engines[0].retrieve(["puma"], 5)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"queries": {"q1": [1, 0], "q2": [0, 1]}}, "has 2 rows, but the file of queries has 3"),
        ({"form": ".jsonl", "documents": {"d1": [1, 0]}}, "no vector for 4 documents, such as 'd2'"),
        ({"form": ".jsonl", "documents": DOCUMENT_VECTORS | {"d1": [1]}}, "the same length"),
        ({"documents": DOCUMENT_VECTORS | {"d3": [np.nan, 1]}}, "the vector of 'd3' has a value that is missing"),
        ({"documents": dict.fromkeys(DOCUMENTS, "text")}, "not rows of numbers"),
        ({"documents": dict.fromkeys(DOCUMENTS)}, "cannot read the vectors"),
        ({"queries": dict.fromkeys(QUERIES, (1, 2, 3))}, "have 3 dimensions, and the documents' 2"),
        ({"query_vectors": None}, "give a model"),
        ({"pooling": "cls"}, "pooling is a setting of a model"),
        ({"model": "no such thing"}, "neither a folder nor a Hugging Face name"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_named(build, change, message):
    with pytest.raises(InputError, match=message):
        build(**change)


def test_without_the_extra_the_message_says_how_to_install_it(build, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(InputError, match=r"pip install '\.\[dense\]'"):
        build(model="some/model", query_vectors=None)


def test_a_world_without_text_is_refused():
    with pytest.raises(InputError, match="a dense engine needs real text"):
        metasearch_sim.build({"engines": {"e": {"kind": "dense", "model": "some/model"}}})


def test_a_model_that_an_event_brings_in_is_looked_for_before_the_run(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    events = {"set": {"start": 5, "broker": {"personalise": {"embeddings": {"model": "some/model"}}}}}
    with pytest.raises(InputError, match="the model some/model needs"):
        metasearch_sim.build({"world": write_beir(tmp_path), "events": events})
