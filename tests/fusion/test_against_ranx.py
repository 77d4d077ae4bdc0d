"""ranx is the oracle. Its kernels run as plain Python here, as compiling them all takes many minutes."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest

from metasearch_sim import fuse
from metasearch_sim.formats.trec import read_run

pytestmark = pytest.mark.slow

NORMS = {"min-max": "min-max", "max": "max", "sum": "sum", "z-score": "zmuv", "rank": "rank", "borda": "borda"}
COMB = {f"comb{name}": name for name in ("sum", "mnz", "gmnz", "anz", "max", "min", "med")}
BY_RANK = [
    ("rrf", {"k": 60}, "rrf"),
    ("isr", {}, "isr"),
    ("log-isr", {}, "log_isr"),
    ("rbc", {"phi": 0.9}, "rbc"),
    ("borda", {}, "bordafuse"),
]
ORACLE = """
import json, sys, ranx
runs, cases = json.load(sys.stdin)
runs = [ranx.Run(run) for run in runs]
json.dump([dict(ranx.fuse(runs, *case).to_dict()) for case in cases], sys.stdout)
"""


def by_ranx(runs, cases):
    command = [sys.executable, "-W", "ignore", "-c", ORACLE]
    environment = {**os.environ, "NUMBA_DISABLE_JIT": "1"}
    done = subprocess.run(command, input=json.dumps([runs, cases]), capture_output=True, text=True, env=environment)
    assert not done.returncode, done.stderr
    return json.loads(done.stdout)


def shared_cases(count, negative):
    """Yield our method and parameters, and ranx's arguments, leaving out the differences in docs/guides/merging.md."""
    weights = np.linspace(0.5, 2, count).tolist()
    for method, parameters, theirs in BY_RANK:
        yield method, parameters, [None, theirs, parameters]
    yield "borda", {"weights": weights}, [None, "w_bordafuse", {"weights": weights}]
    yield "combsum", {"weights": weights}, ["min-max", "wsum", {"weights": weights}]
    for method, theirs in COMB.items():
        parameters = {"gamma": 0.5} if theirs == "gmnz" else {}
        for norm, their_norm in {**NORMS, "none": None}.items():
            adds = theirs in ("sum", "mnz", "gmnz")
            lifted = (adds and (norm == "z-score" or (norm == "none" and negative))) or (norm == "max" and negative)
            if not lifted and not (norm == "borda" and "mnz" in theirs):
                yield method, {**parameters, "norm": norm}, [their_norm, theirs, parameters]


def assert_same_as_ranx(runs, cases):
    for (method, parameters, _), theirs in zip(cases, by_ranx(runs, [case[2] for case in cases]), strict=True):
        ours = fuse(runs, method, **parameters)
        assert ours.keys() == theirs.keys()
        for query, scores in ours.items():
            assert scores.keys() == theirs[query].keys()
            expected = [theirs[query][doc] for doc in scores]
            np.testing.assert_allclose(list(scores.values()), expected, 1e-9, 1e-12, err_msg=f"{method} {parameters}")


def test_random_lists():
    random = np.random.default_rng(3)
    runs = [
        {
            f"q{query}": {f"d{doc}": random.gamma(2) for doc in random.permutation(40)[: random.integers(2, 30)]}
            for query in range(10)
        }
        for _ in range(5)
    ]
    assert_same_as_ranx(runs, list(shared_cases(5, negative=False)))


@pytest.mark.realdata
def test_clef_runs(data):
    """ranx leaves equal scores in no stated order, so each list is put in trec_eval's and made to fall strictly."""
    runs = []
    for path in sorted((data / "clef2015" / "runs").iterdir()):
        run = read_run(path).to_dict()
        tops = {
            query: sorted(run[query].items(), key=lambda item: item[::-1], reverse=True)[:100]
            for query in (f"qtest.{number}" for number in range(1, 60, 6))
        }
        runs.append(
            {q: {doc: score - 1e-9 * place for place, (doc, score) in enumerate(top)} for q, top in tops.items()}
        )
    assert_same_as_ranx(runs, list(shared_cases(12, negative=True)))
