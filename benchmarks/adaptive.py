"""Write the tables of benchmarks/adaptive.md.

    python benchmarks/adaptive.py DATA [clean] [safety] [unseen] [users] [attacks] [logs] [time]

DATA is a folder with clef2015/ and scifact/. SciFact needs the `dense` extra, and its model is downloaded if need be.
"""

import logging
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

import ir_measures
import numpy as np
import plain_mesa
import polars as pl
from evidence import table, write_section
from judged import scifact_engines

from metasearch_agents.users.habits import STEADY
from metasearch_sim import fuse
from metasearch_sim.broker.methods.adaptive.fitter import earlier_fits
from metasearch_sim.designs.stress.suite import suite
from metasearch_sim.model.model import MetaSearchModel
from metasearch_sim.study.api import prepare

REPLICATES, FEWER, STEPS, DEPTH = 5, 3, 40, 50
PRESETS = ("tasks", "web", "textbook")
SILENT = {"votes": 0, "downloads": 0}
MILDER_TASKS = {
    "snippet": 1.24,
    "clicks": {
        "pull": [-2.64, -1.40, -0.77],
        "examination": [1, 0.709, 0.539, 0.375, 0.258, 0.239, 0.137, 0.134, 0.091, 0.117],
    },
}
SHARPER_WEB = {"snippet": 1.73, "clicks": {"pull": [-2.71, -0.40, 0.61]}}

_measured = {}


def worlds(data):
    """Return each world's tables, and its number of queries."""
    runs = sorted(map(str, (data / "clef2015" / "runs").iterdir()))
    lesser = [run for run in runs if "ECNU" not in run]
    trec = {"kind": "trec", "qrels": str(data / "clef2015" / "qrels.txt")}
    generated = {"world": {"documents": 5000, "queries": 100}}
    equal = {"engines": {"web": {"count": 2, "variety": 1, "shared": 0, "coverage": 1}}}
    return {
        "CLEF": ({"world": trec | {"runs": runs}}, 66),
        "CLEF, 4 runs": ({"world": trec | {"runs": lesser[::3]}}, 66),
        "Generated": (generated, 100),
        "Generated, 2 equal engines": (generated | equal, 100),
        "SciFact": (scifact_engines(data), 300),
    }


def scenario(world, merge, habits, *, traffic=25, tail=False, events=None, steps=STEPS, **keys):
    """Return the protocol. `keys` override the habits."""
    tables, queries = world
    users = {"count": queries * traffic, "habits": habits, **STEADY}
    users |= ({} if tail else {"reword": 0, "fresh": 0}) | keys
    own = {"steps": steps, "users": {"everyone": users}, "events": events or {}}
    return prepare(tables | own | {"broker": {"depth": DEPTH, "merge": merge}}, download=True).arms["main"]


def curve(*arguments, measure="ndcg", replicates=REPLICATES, **options):
    """Return a measure at each step, as the mean of the replicates."""
    config = scenario(*arguments, **options)
    config = config.model_copy(update={"measures": {name: config.measures[name] for name in ("quality", "unseen")}})
    keys = [(repr(config), measure, replicate) for replicate in range(1, replicates + 1)]
    for key in keys:
        if key not in _measured:
            model = MetaSearchModel(config, key[-1])
            model.run_model()
            _measured[key] = model.log.take()["steps"][measure].to_numpy()
            model.close()
    return np.mean([_measured[key] for key in keys], axis=0)


def last(*arguments, **options):
    return curve(*arguments, **options)[-1]


def row(label, figures, form=".3f"):
    cells = [label, *(format(figure, form) for figure in figures)]
    print(*cells, flush=True)
    return cells


def clean(among, _):
    rows = []
    for name, world in among.items():
        rrf, best, ideal = (last(world, merge, "textbook") for merge in ("rrf", "best-engine", "ideal"))
        rows.append(row(name, [rrf, best, *(last(world, "adaptive", habits) for habits in PRESETS), ideal]))
    return table(["World", "RRF", "Best engine", *(f"`adaptive`, `{habits}`" for habits in PRESETS), "`ideal`"], rows)


def safety(among, _):
    conditions = {
        "The protocol": {},
        "Trust bias": {"trust": 1},
        "Long tail": {"tail": True},
        "One search a query a step": {"traffic": 1},
        "All three": {"trust": 1, "tail": True, "traffic": 1},
    }

    def worst(world, habits, options):
        ours, rrf = (curve(world, merge, habits, replicates=FEWER, **options) for merge in ("adaptive", "rrf"))
        return np.convolve(ours - rrf, np.full(10, 0.1), "valid").min()

    rows = [
        row(name, [min(worst(world, habits, own) for habits in PRESETS) for own in conditions.values()], "+z.3f")
        for name, world in among.items()
        if name != "Generated"
    ]
    return table(["World", *conditions], rows)


def unseen(among, _):
    rows = []
    for name, (tables, queries) in among.items():
        if tables["world"].get("kind") in ("trec", "judged"):
            world = tables | {"world": tables["world"] | {"holdout": 1 / REPLICATES}}, queries
            fixed = [last(world, merge, "textbook", measure="ndcg_unseen", steps=1) for merge in ("rrf", "best-engine")]
            rows.append(row(name, [*fixed, *(last(world, "adaptive", own, measure="ndcg_unseen") for own in PRESETS)]))
    return table(["World", "RRF", "Best engine", *(f"`adaptive`, `{habits}`" for habits in PRESETS)], rows)


def users(among, _):
    cases = {
        "`tasks`, no votes or downloads": ("tasks", SILENT),
        "`web`, no votes or downloads": ("web", SILENT),
        "`textbook`, no votes or downloads, and dwell that tells nothing": ("textbook", SILENT | {"dwell": [20.0]}),
        "`tasks`, with snippets that mislead less": ("tasks", MILDER_TASKS),
        "The same, no votes or downloads": ("tasks", MILDER_TASKS | SILENT),
        "`web`, with snippets that mislead more": ("web", SHARPER_WEB),
    }
    for clicks in ("dbn", "dcm", "navigational", "informational", "perfect"):
        cases[f"`web`, `{clicks}` clicks"] = ("web", {"clicks": clicks})
    rows = [
        row(label, [last(among["CLEF"], merge, habits, **keys) for merge in ("rank-secount", "adaptive")])
        for label, (habits, keys) in cases.items()
    ]
    return table(["Users", "`rank-secount`", "`adaptive`"], rows)


def attacks(among, _):
    world, presets, rows = among["CLEF"], ("textbook", "web"), []
    for name, trial in suite(scenario(world, "rrf", "textbook")).items():
        cells = row(f"`{name}`", [last(world, "rrf", "textbook", events=trial.events, replicates=FEWER)])
        for habits in presets:
            found = last(world, "adaptive", habits, events=trial.events, replicates=FEWER)
            cells.append(f"{found:.3f} ({found / last(world, 'adaptive', habits, replicates=FEWER):.0%})")
        rows.append(cells)
    return table(["Attack", "RRF", *(f"`adaptive`, `{habits}`" for habits in presets)], rows)


def logged(config):
    """Return all that happened on a run's pages, bots included, with no accounts and no days."""
    model, days = MetaSearchModel(config, 1), []
    for _ in range(config.steps):
        model.step()
        feedback = model.day.feedback
        signals, (views, places) = feedback.results, np.nonzero(feedback.results.docs >= 0)
        columns = {
            "search": views + sum(map(len, days)),
            "query": pl.Series(list(model.world.queries.texts)).gather(feedback.queries[views]),
            "doc": pl.Series(list(model.world.documents.ids)).gather(signals.docs[views, places]),
            "rank": places + 1,
            "clicked": signals.clicks[views, places],
            "dwell": signals.dwell[views, places],
        }
        days.append(pl.DataFrame(columns))
    return pl.concat(days)


def logs(among, data):
    runs, qrels = among["CLEF"][0]["world"]["runs"], str(data / "clef2015" / "qrels.txt")
    judge = ir_measures.evaluator([ir_measures.nDCG @ 10], list(ir_measures.read_trec_qrels(qrels)))

    def score(*arguments, **options):
        fused = fuse(runs, *arguments, window=DEPTH, **options)
        return judge.calc_aggregate({query: dict(fused[query]) for query in fused})[ir_measures.nDCG @ 10]

    frauds = {
        "None": None,
        "Every worthless result": {"style": "worthless"},
        "One worthless result": {"style": "worthless", "targets": 1},
        "Every worthless result, camouflaged": {"style": "worthless", "camouflage": True},
        "The low click": {"style": "low"},
    }
    rows, rrf = [], score("rrf")
    with TemporaryDirectory() as folder:
        for label, tactics in frauds.items():
            events, found = {"click-fraud": {"share": 0.1, **tactics}} if tactics else {}, [rrf]
            for habits in PRESETS:
                log = logged(scenario(among["CLEF"], "rrf", habits, events=events, steps=10))
                for own in (log, log.drop("dwell")):
                    own.write_parquet(path := Path(folder) / f"{len(rows)}-{len(found)}.parquet")
                    found.append(score("adaptive", clicks=path))
            rows.append(row(label, found))
    columns = [f"`{habits}`{signals}" for habits in PRESETS for signals in ("", ", no dwell")]
    return table(["Bots click", "RRF", *columns], rows)


def time(among, _):
    def milliseconds(config, steps):
        earlier_fits.cache_clear()
        model = MetaSearchModel(config, 1)
        start = process_time()
        for _ in range(steps):
            model.step()
        return 1000 * (process_time() - start) / steps

    def large(merge):
        return prepare(plain_mesa.scenario(), {"broker.merge": merge}).arms["main"]

    workloads = {
        "CLEF, `textbook`": (lambda merge: scenario(among["CLEF"], merge, "textbook"), STEPS),
        "CLEF, `web` with its long tail": (lambda merge: scenario(among["CLEF"], merge, "web", tail=True), STEPS),
        "Ten times as many users": (lambda merge: scenario(among["CLEF"], merge, "web", tail=True, traffic=250), STEPS),
        "100,000 `web` users and 5,000 queries": (large, 10),
    }
    rows = []
    for label, (config, steps) in workloads.items():
        plain, ours = (min(milliseconds(config(merge), steps) for _ in "ab") for merge in ("rank-secount", "adaptive"))
        rows.append(row(label, [plain, ours, ours / plain], ".1f"))
    return table(["Workload", "`rank-secount`", "`adaptive`", "Ratio"], rows)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    folder, parts = (
        Path(sys.argv[1]),
        {own.__name__: own for own in (clean, safety, unseen, users, attacks, logs, time)},
    )
    for wanted in sys.argv[2:] or parts:
        write_section("adaptive.md", wanted, parts[wanted](worlds(folder), folder))
