"""The figures of docs/evidence/adaptive.md, and the published results in docs/guides/stress.md.

python benchmarks/adaptive.py DATA [clean | held-out | attacks | breaking | early | dwork | cormack | time]...

DATA holds clef2015/runs/, clef2015/qrels.txt, arxiv/papers.jsonl.xz and arxiv/taxonomy.csv. The protocol is
depth 50, page 10, 25 searches per query per step, no personalisation, and the nDCG@10 of step 40, as the mean
of 5 replicates. Attacks hold from the first step to the last.
"""

import logging
import sys
from itertools import product
from pathlib import Path

import numpy as np
import plain_mesa
import search

from metasearch_sim.analysis.statistics import interval
from metasearch_sim.api import prepare
from metasearch_sim.simulation.model import MetaSearchModel
from metasearch_sim.stress_testing.suite import suite

REPLICATES = 5


def worlds(data):
    """CLEF, two parts of it that lack its one outstanding run, a generated world and arXiv."""
    runs = sorted(map(str, (data / "clef2015" / "runs").iterdir()))
    lesser = [run for run in runs if "ECNU" not in run]
    trec = {"kind": "trec", "qrels": str(data / "clef2015" / "qrels.txt")}
    return {
        "clef": trec | {"runs": runs},
        "clef, 11 runs": trec | {"runs": lesser},
        "clef, 4 runs": trec | {"runs": lesser[::3]},
        "generated": {"documents": 5000, "queries": 100},
        "arxiv": {
            "kind": "corpus",
            "documents": str(data / "arxiv" / "papers.jsonl.xz"),
            "taxonomy": str(data / "arxiv" / "taxonomy.csv"),
            "fields": {"text": "abstract"},
            "queries": 100,
        },
    }


def scenario(world, merge, traffic=25, clicks="position", events=None, steps=40, depth=50):
    queries = 66 if world.get("kind") == "trec" else 100
    users = {"count": queries * max(traffic, 1), "activity": min(traffic, 1), "clicks": clicks}
    tables = {"steps": steps, "world": world, "users": {"everyone": users}, "events": events or {}}
    found = prepare(tables | {"broker": {"depth": depth, "merge": merge}}).arms["main"]
    return found.model_copy(update={"measures": {name: found.measures[name] for name in ("quality", "unseen")}})


def curves(*arguments, measure="ndcg", **options):
    """Return a measure, by replicate and step."""
    config, rows = scenario(*arguments, **options), []
    for replicate in range(1, REPLICATES + 1):
        model = MetaSearchModel(config, replicate)
        for _ in range(config.steps):
            model.step()
        rows.append(model.log.take()["steps"][measure].to_numpy())
        model.close()
    return np.array(rows)


def last(*arguments, **options):
    return curves(*arguments, **options)[:, -1].mean()


def show(label, cells):
    print(
        f"{label:30}", *(f"{cell:>13.3f}" if isinstance(cell, float) else f"{cell:>13}" for cell in cells), flush=True
    )


def clean(among):
    merges = ("rrf", "best-engine", "rank-secount", "topsis", "adaptive", "ideal")
    show("clean", [*merges, "gap closed"])
    cases = [(name, world, "position") for name, world in among.items()]
    cases += [(f"clef, {clicks}", among["clef"], clicks) for clicks in ("perfect", "navigational", "informational")]
    for name, world, clicks in cases:
        found = [last(world, merge, clicks=clicks) for merge in merges]
        show(name, [*found, (found[-2] - found[0]) / (found[-1] - found[0])])


def held_out(among):
    merges = ("rrf", "best-engine", "adaptive")
    show("held out, five folds", merges)
    for name, world in among.items():
        if world.get("kind") == "trec":
            show(name, [last(world | {"holdout": 0.2}, merge, measure="ndcg_unseen") for merge in merges])


def attacks(among):
    world, merges = among["clef"], ("rrf", "round-robin", "rank-secount", "topsis", "adaptive")
    show("attack", [*merges, "retention"])
    usual = [last(world, merge) for merge in merges]
    show("clean", usual)
    for name, trial in suite(scenario(world, "rrf")).items():
        found = [last(world, merge, events=trial.events) for merge in merges]
        show(name, [*found, found[-1] / usual[-1]])


def breaking(among):
    """Adaptive's retention as the bots' share grows, up to the first that costs 10%."""
    world = among["clef"]
    usual, trials = last(world, "adaptive"), suite(scenario(world, "rrf"))
    for name in ("camouflaged-deep", "camouflaged-worthless", "camouflaged-spam", "throwaway", "betrayal"):
        for share in trials[name].ladder[3 * name.startswith("camouflaged") :]:
            retention = last(world, "adaptive", events=trials[name].at(share).events) / usual
            show(name, [share, retention])
            if retention <= 0.9:
                break


def early(among):
    """Adaptive minus RRF where it does worst: in any one step, or at low traffic in any quarter of the run."""
    show("searches per query per step", [25, 1, 0.1])
    for name, world in among.items():
        found = []
        for traffic, stretch in ((25, 1), (1, 10), (0.1, 10)):
            gaps = curves(world, "adaptive", traffic) - curves(world, "rrf", traffic)
            found.append(np.nanmean(gaps.reshape(REPLICATES, -1, stretch), axis=(0, 2))[stretch == 1 :].min())
        show(name, found)


def dwork(among):
    """What a third of the engines' spam takes from each merge at two depths, with its 95% interval."""
    merges = {"borda": "borda", "mc4": "mc4", "kemenised borda": {"kind": "local-kemeny", "base": "borda"}}
    show("loss to collusion", ["clean", "loss", "low", "high"])
    for name, depth in product(("clef", "generated"), (50, 10)):
        for label, merge in merges.items():
            usual, attacked = (
                curves(among[name], merge, events=events, steps=1, depth=depth)[:, 0]
                for events in ({}, {"spam": {"share": 1 / 3}})
            )
            loss = interval(usual - attacked)
            show(f"{name} {depth}, {label}", [usual.mean(), loss.mean, loss.low, loss.high])


def cormack(among):
    ks = (0, 10, 30, 60, 100, 500)
    show("rrf, k", ks)
    for name in ("clef", "generated", "arxiv"):
        show(name, [last(among[name], {"kind": "rrf", "k": k}, steps=1) for k in ks])


def time(_):
    """Searches per second on the main benchmark's workload."""
    workload, speeds = plain_mesa.scenario(), []
    for merge in ("rank-secount", "adaptive"):
        speeds.append(search.searches_per_second(workload | {"broker": workload["broker"] | {"merge": merge}}))
        show(merge, [f"{speeds[-1]:,.0f}"])
    show("adaptive's time, relative", [speeds[0] / speeds[1]])


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    parts = {part.__name__: part for part in (clean, held_out, attacks, breaking, early, dwork, cormack, time)}
    for wanted in sys.argv[2:] or parts:
        parts[wanted.replace("-", "_")](worlds(Path(sys.argv[1])))
        print()
