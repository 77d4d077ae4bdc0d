"""Write the tables of benchmarks/stress.md: what the search for an attack finds, and two published results.

python benchmarks/stress.py DATA            which holds clef2015/runs/ and clef2015/qrels.txt
python benchmarks/stress.py --time [TIMES]  only time a search of each merge on quickstart, with TIMES its users
"""

import logging
import sys
import time
from itertools import product
from pathlib import Path

from evidence import table, write_section

from metasearch_agents.users.habits import STEADY
from metasearch_sim import run, stress
from metasearch_sim.study.analysis.statistics import interval

MERGES = "rrf", "rank-secount", "adaptive"
REPLICATES, CLEF_STEPS, CLEF_USERS = 5, 24, 1650


def searches(clef):
    on_clef = {
        "steps": CLEF_STEPS,
        "replicates": 3,
        "world": clef,
        "users": {"everyone": {"count": CLEF_USERS}},
        "broker": {"depth": 50},
    }
    figures, attacks = [], []
    cases = ("`quickstart`", "quickstart", "textbook"), ("CLEF", on_clef, "textbook"), ("CLEF", on_clef, "web")
    for name, scenario, habits in cases:
        results = stress(scenario, {"users.*.habits": habits, "users.*": STEADY}, merges=MERGES, search=True)
        for merge in MERGES:
            ndcg = dict(results.stress.filter(merge=merge).select("attack", "ndcg").rows())
            searched, found = ndcg.pop("searched"), results.searched.filter(merge=merge).row(0, named=True)
            worst, labels = min(ndcg, key=ndcg.get), [name, f"`{habits}`", f"`{merge}`"]
            figures.append([*labels, f"{ndcg['clean']:.3f}", f"{ndcg[worst]:.3f} (`{worst}`)", f"{searched:.3f}"])
            attacks.append([*labels, str(found["trials"]), f"`{found['events']}`"])
            print(*figures[-1], *attacks[-1][3:], flush=True)
    labels = ["World", "Users", "Merge"]
    return table([*labels, "Clean", "The suite's worst", "Searched"], figures), table(
        [*labels, "Trials", "Events"], attacks
    )


def first_step(world, merge, depth=50, events=None):
    """Return each replicate's nDCG."""
    scenario = {
        "steps": 1,
        "replicates": REPLICATES,
        "world": world,
        "users": {"everyone": {"count": 2500, "habits": "textbook"}},
        "broker": {"depth": depth, "merge": merge},
        "events": events or {},
    }
    return run(scenario).steps["ndcg"].to_numpy()


def dwork(worlds):
    merges = {"Borda": "borda", "MC4": "mc4", "Borda, Kemenised": {"kind": "local-kemeny", "base": "borda"}}
    rows = []
    for (name, world), depth in product(worlds.items(), (50, 10)):
        losses = [
            interval(first_step(world, merge, depth) - first_step(world, merge, depth, {"spam": {"share": 1 / 3}}))
            for merge in merges.values()
        ]
        rows.append([name, str(depth), *(f"{each.mean:.3f} ({each.low:.3f} to {each.high:.3f})" for each in losses)])
    return table(["World", "Depth", *merges], rows)


def cormack(worlds):
    ks = 0, 10, 30, 60, 100, 500
    rows = [
        [name, *(f"{first_step(world, {'kind': 'rrf', 'k': k}).mean():.3f}" for k in ks)]
        for name, world in worlds.items()
    ]
    return table(["k", *map(str, ks)], rows)


def time_searches(times):
    changes = {"users.*.habits": "textbook", "users.fans.count": 200 * times, "users.readers.count": 400 * times}
    for merge in MERGES:
        began = time.perf_counter()
        ndcg = stress("quickstart", changes, merges=[merge], search=True).searched["ndcg"].item()
        print(f"{merge:14} {time.perf_counter() - began:6.1f} s, to an nDCG of {ndcg:.3f}", flush=True)


def write_page(data):
    clef = {"kind": "trec", "runs": str(data / "clef2015/runs"), "qrels": str(data / "clef2015/qrels.txt")}
    worlds = {"CLEF": clef, "Generated": {"documents": 5000, "queries": 100}}
    write_section("stress.md", "dwork", dwork(worlds))
    write_section("stress.md", "cormack", cormack(worlds))
    for name, text in zip(("found", "attacks"), searches(clef), strict=True):
        write_section("stress.md", name, text)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    if sys.argv[1] == "--time":
        time_searches(int(sys.argv[2]) if sys.argv[2:] else 1)
    else:
        write_page(Path(sys.argv[1]))
