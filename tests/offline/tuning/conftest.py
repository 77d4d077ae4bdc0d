import json

import numpy as np
import pytest


@pytest.fixture(scope="session")
def collection():
    """Return a function that makes runs, each of which sees the truth as well as its skill says, and judgements."""

    def make(skills, queries=40, seed=0):
        random = np.random.default_rng(seed)
        truth, docs = random.normal(size=(queries, 60)), [f"d{number}" for number in range(60)]
        runs = {}
        for name, skill in skills.items():
            seen = 10 + skill * truth + random.normal(size=truth.shape)
            runs[name] = {
                f"q{q}": {docs[d]: float(row[d]) for d in np.argsort(-row)[:25]} for q, row in enumerate(seen)
            }
        grades = np.digitize(truth, [0.8, 1.5]).tolist()
        return runs, {f"q{q}": dict(zip(docs, row, strict=True)) for q, row in enumerate(grades)}

    return make


@pytest.fixture
def saved(tmp_path):
    """Return a function that writes a saved merge as a person would, and returns its path."""

    def write(merge, engines=("a", "b"), name="merge.json", **more):
        contents = {"metasearch_sim_merge": 1, "engines": list(engines), "merge": merge, **more}
        (tmp_path / name).write_text(json.dumps(contents))
        return tmp_path / name

    return write
