"""Collections of runs and judgements on which tuning is measured. Each is `(runs, qrels)`, as nested dicts."""

import json
import lzma
from pathlib import Path

import numpy as np

DATA = Path(__file__).parents[2] / "shared" / "data"
DEPTH = 100
MODEL = "Xenova/all-MiniLM-L6-v2"


def clef():
    """Twelve real systems, of which one is far ahead."""
    from metasearch_sim import read_run
    from metasearch_sim.formats.judgements import read_qrels

    qrels, runs = read_qrels(DATA / "clef2015" / "qrels.txt"), {}
    for path in sorted((DATA / "clef2015" / "runs").iterdir()):
        run = read_run(path).to_dict()
        best_first = {query: sorted(run[query].items(), key=lambda each: each[::-1], reverse=True) for query in run}
        runs[path.name.split("_")[0]] = {query: dict(best_first[query][:DEPTH]) for query in qrels if query in run}
    return runs, qrels


def scifact():
    """Lexical variants, a latent semantic index and a sentence encoder, on 300 claims."""
    documents, queries, qrels = _records(DATA / "scifact" / "corpus.jsonl.xz"), {}, {}
    for query, doc, grade in _rows(DATA / "scifact" / "qrels" / "test.tsv"):
        qrels.setdefault(query, {})[doc] = int(grade)
    queries = {
        each["_id"]: each["text"] for each in _records(DATA / "scifact" / "queries.jsonl") if each["_id"] in qrels
    }
    ids = [each["_id"] for each in documents]
    return {name: _top(scores, queries, ids) for name, scores in _text_scores(documents, queries)}, qrels


def ambient():
    """A web engine's own order, and rankers of its snippets. A query is a name with one of its meanings."""
    documents, qrels = _records(DATA / "ambient" / "documents.jsonl.xz"), {}
    for _, intent, doc, grade in _rows(DATA / "ambient" / "judgements.tsv"):
        qrels.setdefault(intent, {})[doc] = int(grade)
    queries = {intent: text for _, intent, text in _rows(DATA / "ambient" / "intents.tsv") if intent in qrels}
    ids = [each["id"] for each in documents]
    own = np.array([[doc.split(".")[0] == intent.split(".")[0] for doc in ids] for intent in queries])
    original = ("original", np.array([101.0 - int(doc.split(".")[1]) for doc in ids]))
    return {
        name: _top(own * scores, queries, ids) for name, scores in [original, *_text_scores(documents, queries)]
    }, qrels


def simulated(skills, queries, seed):
    """Engines that see the truth through noise, which every third one shares, with scores on unlike scales."""
    random, shape = np.random.default_rng(seed), (queries, 6 * DEPTH)
    truth, shared = random.normal(size=shape), random.normal(size=(3, *shape))
    grades = np.digitize(truth + random.normal(0, 0.35, (queries, 1)), [1.7, 2.2, 2.7])
    names, ids, runs = [f"q{each}" for each in range(queries)], [f"d{each}" for each in range(shape[1])], {}
    for engine, skill in enumerate(skills):
        form = skill * random.lognormal(0, 0.35, (queries, 1))
        seen = form * truth + 0.75 * shared[engine % 3] + 0.65 * random.normal(size=shape)
        scores = [10 + seen, np.exp(seen), 1 / (1 + np.exp(-seen))][random.integers(3)]
        runs[f"engine-{engine + 1}"] = _top(scores * random.lognormal(0, 0.3, (queries, 1)), names, ids)
    return runs, {name: dict(zip(ids, row.tolist(), strict=True)) for name, row in zip(names, grades, strict=True)}


def _text_scores(documents, queries):
    """Yield each ranker's name, and its (queries, documents) scores."""
    import bm25s
    from sklearn.decomposition import TruncatedSVD
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.preprocessing import normalize

    asked, titles = list(queries.values()), [each["title"] for each in documents]
    texts = [f"{each['title']} {each['text']}" for each in documents]
    for name, field, options in (("bm25", texts, {}), ("bm25-flat", texts, {"b": 0, "k1": 0.5}), ("title", titles, {})):
        index = bm25s.BM25(**options)
        index.index(bm25s.tokenize(field, show_progress=False), show_progress=False)
        words = bm25s.tokenize(asked, return_ids=False, show_progress=False)
        yield name, np.array([index.get_scores(each or ["none"]) for each in words])
    for name, options in (("letters", {"analyzer": "char_wb", "ngram_range": (4, 4)}), ("tf-idf", {})):
        counter = TfidfVectorizer(sublinear_tf=True, **options)
        vectors, wanted = counter.fit_transform(texts), counter.transform(asked)
        yield name, (wanted @ vectors.T).toarray()
    latent = TruncatedSVD(150, random_state=0).fit(vectors)
    yield "lsa", normalize(latent.transform(wanted)) @ normalize(latent.transform(vectors)).T
    yield "dense", _embedded(asked) @ _embedded(texts).T


def _embedded(texts):
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    tokenizer.enable_truncation(128)
    tokenizer.no_padding()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    model, vectors = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"), options), []
    for text in texts:
        ids = np.array([tokenizer.encode(text).ids])
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        vectors.append(model.run(None, given)[0][0].mean(axis=0))
    return np.array(vectors) / np.linalg.norm(vectors, axis=1, keepdims=True)


def _top(scores, queries, ids):
    return {
        query: {ids[doc]: float(row[doc]) for doc in np.argsort(-row, kind="stable")[:DEPTH] if row[doc] > 0}
        for query, row in zip(queries, scores, strict=True)
    }


def _records(path):
    with (lzma.open if path.suffix == ".xz" else open)(path, "rt", encoding="utf-8") as lines:
        return list(map(json.loads, lines))


def _rows(path):
    return [line.split("\t") for line in path.read_text(encoding="utf-8").splitlines()[1:]]
