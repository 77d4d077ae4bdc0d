"""With the `dense` extra and a real model, which is downloaded once."""

import json
import os
import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
from support.beir import MODEL, listed, write_beir

import metasearch_sim
from metasearch_agents.users.sessions import Searches
from metasearch_sim import InputError
from metasearch_sim.broker.embeddings.encoder import Encoder, find_model, to_unit_length
from metasearch_sim.broker.embeddings.settings import Embedding
from metasearch_sim.model.truth import engine_ndcg

pytestmark = pytest.mark.slow

MORE_ARGUMENTS = {"search": ["jaguar"], "stress": ["--out", "out"], "robust": ["--out", "out"]}
SCENARIO = """steps = 2
replicates = 3
world = {{ kind = "judged", folder = "beir" }}
users.all.count = 20
engines.meaning = {{ kind = "dense", model = "{model}" }}
"""


@pytest.fixture
def folder(tmp_path):
    """A copy of the model."""
    home, weights = find_model(MODEL, None, download=True)
    (tmp_path / "model").mkdir()
    shutil.copy(home / "tokenizer.json", tmp_path / "model")
    shutil.copy(weights, tmp_path / "model")
    (tmp_path / "model" / "1_Pooling").mkdir()
    (tmp_path / "model" / "1_Pooling" / "config.json").write_text('{"pooling_mode_mean_tokens": true}')
    return tmp_path / "model"


@pytest.fixture
def hub():
    """A server on loopback that has no model. Yields its address and the paths that were asked for."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

        do_HEAD = do_GET

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}", asked
        server.shutdown()


def encode(folder, texts, role="document", **settings):
    encoder = Encoder(Embedding(model=str(folder), **settings))
    return to_unit_length(encoder.encode(texts, role))


def test_similarities_are_those_in_the_sentence_transformers_quickstart(folder):
    vectors = encode(folder, ["The weather is lovely today.", "It's so sunny outside!", "He drove to the stadium."])
    assert (vectors @ vectors.T)[np.triu_indices(3, 1)] == pytest.approx([0.6660, 0.1046, 0.1411], abs=1e-3)


def test_the_folders_own_settings_hold_unless_the_scenario_gives_others(folder):
    texts = ["one two three four five six seven eight nine ten"]
    given = {"pooling": "cls", "max_tokens": 8, "query_prefix": "ask: "}
    plain, changed = encode(folder, texts, "query"), encode(folder, texts, "query", **given)
    assert all(not np.allclose(plain, encode(folder, texts, "query", **{key: given[key]})) for key in given)
    for name, contents in {
        "1_Pooling/config.json": {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False},
        "sentence_bert_config.json": {"max_seq_length": 8},
        "config_sentence_transformers.json": {"prompts": {"query": "ask: "}},
    }.items():
        (folder / name).write_text(json.dumps(contents))
    assert np.array_equal(encode(folder, texts, "query"), changed)
    assert np.array_equal(encode(folder, texts, "query", pooling="mean", max_tokens=256, query_prefix=""), plain)


def test_a_model_that_would_give_wrong_vectors_or_none_is_refused(folder):
    with pytest.raises(InputError, match="max_tokens is within its limit"):
        encode(folder, ["word " * 600], max_tokens=1000)
    (folder / "model.onnx").write_text("version https://git-lfs")
    with pytest.raises(InputError, match="cannot load the model"):
        encode(folder, ["text"])
    (folder / "model.onnx").unlink()
    with pytest.raises(InputError, match="exported to ONNX"):
        encode(folder, ["text"])


def test_it_finds_what_shares_no_word_with_the_query(folder, tmp_path, monkeypatch):
    monkeypatch.setenv("METASEARCH_SIM_CACHE", str(tmp_path))
    world = write_beir(tmp_path / "beir", queries={"q1": "sports automobile", "q2": "feline predator"})
    model = metasearch_sim.build({"world": world, "engines": {"e": {"kind": "dense", "model": str(folder)}}})
    assert listed(model)["sports automobile"][0] == "d2"
    assert sorted(listed(model)["feline predator"][:2]) == ["d1", "d3"]
    assert model.world.documents.ids[model.engines[0].retrieve(["sneakers"], 1)[0].item()] == "d5"


def test_texts_are_embedded_once_for_all_replicates_workers_and_runs(cli, folder, tmp_path):
    write_beir(tmp_path / "beir")
    (tmp_path / "s.toml").write_text(SCENARIO.format(model="model"))
    env = os.environ | {"METASEARCH_SIM_CACHE": str(tmp_path / "cache")}
    runs = [cli("run", "s.toml", "--workers", 2, env=env, check=True) for _ in range(2)]
    assert [run.stderr.count("Making document vectors (5)") for run in runs] == [1, 0]
    assert "model.onnx" in (tmp_path / "results" / "s" / "manifest.json").read_text()


@pytest.mark.parametrize("command", ["run", "check", "stress", "robust", "serve", "view", "search"])
def test_only_the_caller_can_allow_a_download(cli, hub, tmp_path, command):
    write_beir(tmp_path / "beir")
    (tmp_path / "s.toml").write_text(SCENARIO.format(model="some/model"))
    (address, asked), arguments = hub, [command, "s.toml", *MORE_ARGUMENTS.get(command, [])]
    env = os.environ | {"HF_ENDPOINT": address, "HF_HOME": str(tmp_path / "hub"), "HF_HUB_DISABLE_TELEMETRY": "1"}
    refused = cli(*arguments, env=env, timeout=120)
    assert (refused.returncode, asked) == (2, [])
    assert "--download" in refused.stderr
    allowed = cli(*arguments, "--download", env=env, timeout=120)
    assert "could not download the model some/model" in allowed.stderr
    assert any("some/model" in path for path in asked)


@pytest.mark.realdata
def test_on_scifact_both_engines_match_the_published_figures_and_their_merge_beats_them(data):
    engines = {"bm25": {}, "meaning": {"kind": "dense", "model": MODEL}}
    world, broker = {"kind": "judged", "folder": str(data / "scifact")}, {"merge": "rrf"}
    model = metasearch_sim.build({"world": world, "engines": engines, "broker": broker}, download=True)
    (lexical, dense), needs = engine_ndcg(model), np.arange(300, dtype=np.int32)
    assert (lexical, dense) == (pytest.approx(0.679, abs=0.02), pytest.approx(0.645, abs=0.01))
    assert model.probe(Searches.plain(0 * needs, needs)).ndcg.mean() > max(lexical, dense)
