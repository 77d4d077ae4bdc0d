"""Measure `tune`, and write the tables of benchmarks/tuning.md.

    python benchmarks/tuning.py speed       beside ranx's optimize_fusion, and at ten times the size
    python benchmarks/tuning.py quality     held-out nDCG@10 beside ranx's weighted sum
    python benchmarks/tuning.py probabilistic    the same beside its other supervised methods; ten minutes
    python benchmarks/tuning.py shuffled    how often a gain is claimed from judgements that mean nothing

Add `--write` to replace that table on the page. The collections need ../shared/data, and the extras `peers` and
`dense`. They take a few minutes to build, so `--cache FOLDER` keeps them.
"""

import argparse
import json
import time
import warnings
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import tuning_collections as made
from evidence import write_section

from metasearch_sim import load_merge, tune
from metasearch_sim.offline.batch.scoring import Judge
from metasearch_sim.offline.batch.shapes import Shapes

PROBABILISTIC = ("bayesfuse", "mapfuse", "posfuse", "probfuse", "segfuse", "slidefuse")


def collection(name, cache, only=()):
    path = Path(cache) / f"{name}.json"
    if not path.exists():
        path.write_text(json.dumps(getattr(made, name)()))
    runs, qrels = json.loads(path.read_text())
    return {each: runs[each] for each in only or runs}, qrels


def collections(cache):
    clef = collection("clef", cache)
    return {
        "CLEF": clef,
        "CLEF without its best run": ({name: run for name, run in clef[0].items() if name != "ECNU"}, clef[1]),
        "SciFact": collection("scifact", cache),
        "SciFact, BM25 and dense": collection("scifact", cache, ["bm25", "dense"]),
        "AMBIENT": collection("ambient", cache),
        "Simulated, one far ahead": made.simulated([2, 1.3, 1.2, 1, 0.9, 0.8, 0.7, 0.6], 50, 11),
        "Simulated, all alike": made.simulated(np.linspace(0.8, 0.3, 12), 50, 12),
    }


def ndcg(nested, qrels):
    return Judge(qrels, ["nDCG@10"]).score(Shapes({"run": nested}).runs["run"])[0]


def mean_of(tuned, name="tuned"):
    return tuned.scores.filter(run=name).row(0)[2]


def for_ranx(runs, queries):
    """ranx needs every run to have every query."""
    import ranx

    return [ranx.Run({query: run.get(query) or {"none": 0.0} for query in queries}, name) for name, run in runs.items()]


def ranx_held_out(runs, qrels, folds, method):
    """ranx tries 11^n weights, so its weighted sum gets the three runs that are best on the training queries."""
    import ranx

    merged = {}
    for fold in set(folds.values()):
        training = {query: grades for query, grades in qrels.items() if folds[query] != fold}
        names = sorted(runs, key=lambda name: -ndcg(runs[name], training))[:3] if method == "wsum" else runs
        own = {name: runs[name] for name in names}
        options = {"norm": "min-max", "method": method}
        quiet = {"show_progress": False} if method in ("wsum", "probfuse", "slidefuse") else {}
        best = ranx.optimize_fusion(ranx.Qrels(training), for_ranx(own, training), metric="ndcg@10", **options, **quiet)
        merged |= ranx.fuse(for_ranx(own, qrels.keys() - training.keys()), params=best, **options).to_dict()
    return ndcg(merged, qrels)


def quality(cache):
    header = ["Collection", "Runs", "Queries", "RRF", "Best run", "ranx `wsum`", "Tuned `rrf`", "Tuned `combsum`"]
    yield [*header, "`tune`", "Over five seeds"]
    table = []
    for name, (runs, qrels) in collections(cache).items():
        tuned, seeds = tune(runs, qrels), [mean_of(tune(runs, qrels, seed=seed)) for seed in range(5)]
        row = [mean_of(tuned, "rrf"), tuned.scores.filter(kind="input")["nDCG@10"].max()]
        row += [ranx_held_out(runs, qrels, tuned.folds, "wsum")]
        row += [*(mean_of(tune(runs, qrels, method=method)) for method in ("rrf", "combsum")), mean_of(tuned)]
        table.append(row)
        yield [name, len(runs), len(qrels), *row, f"{min(seeds):.3f} to {max(seeds):.3f}"]
    yield ["Mean", "", "", *np.mean(table, axis=0), ""]


def probabilistic(cache):
    yield ["Collection", *(f"`{method}`" for method in PROBABILISTIC), "`tune`"]
    every = collections(cache)
    for name in "CLEF", "SciFact, BM25 and dense", "Simulated, all alike":
        runs, qrels = every[name]
        tuned = tune(runs, qrels)
        yield [name, *(ranx_held_out(runs, qrels, tuned.folds, method) for method in PROBABILISTIC), mean_of(tuned)]


def shuffled(cache):
    yield ["Collection", "Grades shuffled among", "Tries", "Better than RRF", "Better than the best run"]
    runs, qrels = collection("clef", cache)
    retrieved = {query: sorted({doc for run in runs.values() for doc in run.get(query, ())}) for query in qrels}
    everything = {query: dict.fromkeys(retrieved[query], 0) | grades for query, grades in qrels.items()}
    loaded, tries = Shapes(runs).runs, 20
    for among, judged in ("a query's judged documents", qrels), ("all its documents", everything):
        claims = np.zeros(2, int)
        for seed in range(tries):
            random = np.random.default_rng(seed)
            mixed = {q: dict(zip(own, random.permutation([*own.values()]), strict=True)) for q, own in judged.items()}
            tests = tune(loaded, mixed).tests.filter(merge="tuned")
            claims += ((tests["difference"] > 0) & (tests["p"] < 0.05)).to_numpy()
        yield ["CLEF", among, tries, *claims.tolist()]


def seconds(work, times=5):
    """Return the least of several timings, after one call that loads the compiled code."""
    work()
    timings = []
    for _ in range(times):
        start = time.perf_counter()
        work()
        timings.append(time.perf_counter() - start)
    return min(timings)


def speed(cache):
    import ranx

    yield ["Job", "Seconds", "ranx's seconds", "Times as fast"]
    twelve = collection("clef", cache)
    for name, (runs, qrels) in {
        "CLEF, 3 runs": collection("clef", cache, ["ECNU", "KISTI", "CUNI"]),
        "Simulated, 3 runs, 660 queries": made.simulated([1, 0.8, 0.5], 660, 1),
        "CLEF, 12 runs": twelve,
        "Simulated, 12 runs, 660 queries": made.simulated(np.linspace(0.8, 0.3, 12), 660, 1),
    }.items():
        ours = seconds(partial(tune, Shapes(runs).runs, qrels), 5 if len(runs) == 3 else 1)
        if len(runs) > 3:
            yield [name, ours, "", ""]
            continue
        given = ranx.Qrels(qrels), for_ranx(runs, qrels), "min-max", "wsum", "ndcg@10"
        theirs = seconds(partial(ranx.optimize_fusion, *given, show_progress=False), 2)
        yield [name, ours, theirs, round(theirs / ours)]
    runs, qrels = collection("scifact", cache, ["bm25", "dense"])
    with TemporaryDirectory() as folder:
        tune(runs, qrels, window=100, save=f"{folder}/merge.json")
        merge = load_merge(f"{folder}/merge.json")
    lists = [{name: run[query] for name, run in runs.items()} for query in qrels]
    each = seconds(lambda: list(map(merge, lists))) / len(lists)
    yield ["A loaded merge, two lists of 100", f"{each:.5f}", "", ""]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    tables = {each.__name__: each for each in (speed, quality, probabilistic, shuffled)}
    parser.add_argument("table", choices=tables)
    parser.add_argument("--write", action="store_true")
    parser.add_argument("--cache")
    given, lines = parser.parse_args(), []
    warnings.filterwarnings("ignore", "unsafe cast")  # from within ranx
    with TemporaryDirectory() as scratch:
        for row in tables[given.table](given.cache or scratch):
            lines.append(
                "| " + " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row) + " |"
            )
            print(lines[-1], flush=True)
    lines.insert(1, "|---" * len(row) + "|")
    if given.write:
        write_section("tuning.md", given.table, "\n".join(lines))


if __name__ == "__main__":
    main()
