"""Write docs/evidence/stress.md: what the search for an attack finds, and two published results on rank fusion.

python benchmarks/stress.py DATA            which holds clef2015/runs/ and clef2015/qrels.txt
python benchmarks/stress.py --time [TIMES]  only time a search of each merge on quickstart, with TIMES its users
"""

import logging
import sys
import time
from itertools import product
from pathlib import Path

from clef import table

from metasearch_sim import run, stress
from metasearch_sim.analysis.statistics import interval

MERGES = "rrf", "rank-secount", "adaptive"
REPLICATES, CLEF_STEPS, CLEF_USERS = 5, 24, 1650

PAGE = """# Attacks on merges

`benchmarks/stress.py` writes this page. [The guide](../guides/stress.md) explains the suite and the search.
CLEF is the 12 runs and the judgements of 66 queries, by the participants and assessors of CLEF eHealth 2015 task 2.

## What the search finds

Each figure is nDCG@10 while the attack holds, as the mean of 3 replicates that the search did not see. The budget is
a tenth of the searches and a third of the engines. CLEF has {users:,} users, lists of 50 and {steps} steps.
The suite's worst is over the whole suite, whose `slowdown` needs more engines than the budget has.

{found}

These are the attacks that it found.

{attacks}

The suite's `flood` and `endorsed-spam` were taken from searches on `quickstart`, so there is little left to find there.
`adaptive` was developed against the suite, and the other merges were not.

## Two published results

Both are measured on the first step, with `textbook` users, over {replicates} replicates. The generated world has 5,000
documents and 100 queries.

Dwork et al. (2001) found that MC4 and local Kemenisation resist a minority of spammed lists better than Borda. The
table has the nDCG lost when a third of the engines put the same 5 documents on top, with its 95% interval. The
result would be reproduced if Borda lost the most.

{dwork}

MC4's protection needs a majority that ranks a good result above the spam. These lists overlap little, and an engine
that lists neither of two results has no say between them, so the colluders are often the majority of those who do.

Cormack et al. (2009) found that RRF is nearly flat for k from 10 to 100. The table has nDCG@10 for each k. The
generated world's engines each index only part of the documents, unlike the systems in the paper.

{cormack}
"""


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
        results = stress(scenario, {"users.*.habits": habits}, merges=MERGES, search=True)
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
    published = {"dwork": dwork(worlds), "cormack": cormack(worlds)}
    found, attacks = searches(clef)
    sizes = {"users": CLEF_USERS, "steps": CLEF_STEPS, "replicates": REPLICATES}
    page = PAGE.format(found=found, attacks=attacks, **published, **sizes)
    (Path(__file__).parents[1] / "docs/evidence/stress.md").write_text(page, encoding="utf-8")


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    if sys.argv[1] == "--time":
        time_searches(int(sys.argv[2]) if sys.argv[2:] else 1)
    else:
        write_page(Path(sys.argv[1]))
