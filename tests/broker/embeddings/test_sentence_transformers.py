"""Our vectors beside those of sentence-transformers, for models that it has saved."""

import json
import shutil

import numpy as np
import pytest
from support.beir import MODEL

from metasearch_sim import InputError
from metasearch_sim.broker.embeddings.encoder import Encoder, find_model
from metasearch_sim.broker.embeddings.settings import Embedding

pytestmark = pytest.mark.slow

ORIGINAL = "sentence-transformers/all-MiniLM-L6-v2"
TEXTS = ["Jaguars hunt at night.", " Café CRÈME ", "", "a cat sat there. " * 60 + "the stock market fell. " * 60]
PROMPTS = {"query": "Represent this question: ", "document": "passage: "}


@pytest.fixture(scope="module")
def library():
    return pytest.importorskip("sentence_transformers")


@pytest.fixture
def save(library, tmp_path):
    """Return a function that has the library save the model with other modules, beside the network's ONNX file."""
    modules = library.sentence_transformer.modules

    def saved(tokens=256, mode="mean", include_prompt=True, after=(), **options):
        network = library.SentenceTransformer(ORIGINAL)[0]
        network.max_seq_length = tokens
        more = {"normalize": modules.Normalize(), "dense": modules.Dense(384, 384)}
        layers = [network, modules.Pooling(384, mode, include_prompt), *(more[name] for name in after)]
        library.SentenceTransformer(modules=layers, **options).save(str(tmp_path), create_model_card=False)
        shutil.copy(find_model(MODEL, None, download=True)[1], tmp_path)
        return tmp_path

    return saved


def assert_same_vectors(ours, theirs):
    encoder = Encoder(Embedding(model=str(ours)), download=True)
    np.testing.assert_allclose(encoder.encode(TEXTS, "query"), theirs.encode_query(TEXTS), atol=1e-4)
    np.testing.assert_allclose(encoder.encode(TEXTS, "document"), theirs.encode_document(TEXTS), atol=1e-4)


def test_the_manuals_model_gives_the_vectors_of_its_original(library):
    assert_same_vectors(MODEL, library.SentenceTransformer(ORIGINAL))


@pytest.mark.parametrize(
    "options",
    [
        {"tokens": 512},
        {"after": ["normalize"]},
        {"mode": "cls", "prompts": PROMPTS},
        {"include_prompt": False, "prompts": PROMPTS},
        {"include_prompt": False, "prompts": {"query": "ask: "}, "mode": "cls"},
        {"prompts": {"passage": "passage: ", "other": "other: "}, "default_prompt_name": "other"},
        {"after": ["normalize"], "truncate_dim": 64},
    ],
    ids=str,
)
def test_a_saved_model_gives_the_librarys_vectors(library, save, options):
    folder = save(**options)
    assert_same_vectors(folder, library.SentenceTransformer(str(folder)))


@pytest.mark.parametrize(
    "changes",
    [
        {"tokenizer_config.json": {"truncation_side": "left"}},
        {"tokenizer_config.json": {"model_max_length": 10**30}},
        {"sentence_bert_config.json": {"max_seq_length": 16}},
    ],
    ids=str,
)
def test_a_text_is_cut_where_the_library_cuts_it(library, save, changes):
    folder = save()
    for name, keys in changes.items():
        (folder / name).write_text(json.dumps(json.loads((folder / name).read_text()) | keys))
    assert_same_vectors(folder, library.SentenceTransformer(str(folder)))


@pytest.mark.parametrize(
    ("options", "lost", "keys", "cause"),
    [
        ({"mode": "max"}, [], {}, "pools by max"),
        ({"mode": ["cls", "mean"]}, [], {}, r"pools by cls\+mean"),
        ({"after": ["dense"]}, [], {"pooling": "mean"}, "layers that its ONNX file lacks"),
        ({"mode": "cls"}, ["1_Pooling/config.json", "modules.json"], {}, "Give pooling"),
        ({"tokens": 384}, ["tokenizer_config.json"], {}, "give max_tokens"),
    ],
)
def test_a_model_whose_vectors_would_differ_is_refused(save, options, lost, keys, cause):
    folder = save(**options)
    for name in lost:
        (folder / name).unlink()
    with pytest.raises(InputError, match=cause):
        Encoder(Embedding(model=str(folder), **keys)).encode(TEXTS, "query")
