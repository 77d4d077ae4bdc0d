"""Write benchmarks/clef.md: the classic merges and the controls on the runs of CLEF eHealth 2015 task 2.

python benchmarks/clef.py FOLDER       which holds runs/ and qrels.txt
"""

import sys
from pathlib import Path
from statistics import fmean

from evidence import table

from metasearch_agents.users.habits import STEADY
from metasearch_sim import build, fuse, read_run
from metasearch_sim.formats.judgements import read_qrels
from metasearch_sim.formats.trec import run_names
from metasearch_sim.offline.batch.scoring import Judge

MERGES = "rrf", "combsum", "combmnz", "borda", "condorcet", "mc4", "local-kemeny"
CONTROLS = "random", "rrf", "rank-secount", "best-engine", "ideal"
HABITS = "textbook", "web"
SEEDS, STEPS, USERS, DEPTH = 3, 40, 1650, 1000

PAGE = """# Merges on real runs

`benchmarks/clef.py` writes this page. The data are 12 runs and the judgements of 66 queries, by the participants
and assessors of CLEF eHealth 2015 task 2.

## Fusing the runs

These are the two best runs, and merges of all 12 with equal weights, as `fuse --qrels --depth {depth}` scores them.

{fused}

Where one system is far ahead of the rest, a merge with equal weights cannot know it.

## The controls of a `trec` world

Each figure is `ndcg` at step {steps} with {users:,} steady users of these habits, and lists of 50. It is the mean of
{seeds} seeds.

{controls}
"""


def fused(folder):
    judge = Judge(read_qrels(folder / "qrels.txt"), depth=DEPTH)
    runs = {name: read_run(path) for name, path in run_names(sorted((folder / "runs").iterdir())).items()}
    best = sorted(((judge.score(run), name) for name, run in runs.items()), reverse=True)[:2]
    merged = [(judge.score(fuse(runs, merge, depth=DEPTH), merged=True), merge) for merge in MERGES]
    rows = [[f"`{name}`", *(f"{score:.4f}" for score in scores)] for scores, name in best + merged]
    return table(["Run", *map(str, judge.measures)], rows)


def last_ndcg(folder, habits, merge, seed):
    scenario = {
        "steps": STEPS,
        "world": {"kind": "trec", "runs": str(folder / "runs"), "qrels": str(folder / "qrels.txt")},
        "users": {"everyone": {"count": USERS, "habits": habits, **STEADY}},
        "broker": {"depth": 50, "merge": merge},
    }
    model = build(scenario, seed=seed)
    for _ in range(STEPS):
        model.step()
    return model.log.latest["ndcg"]


def controls(folder):
    rows = [
        [habits, *(f"{fmean(last_ndcg(folder, habits, merge, s) for s in range(SEEDS)):.3f}" for merge in CONTROLS)]
        for habits in HABITS
    ]
    return table(["Habits", *(f"`{merge}`" for merge in CONTROLS)], rows)


if __name__ == "__main__":
    data = Path(sys.argv[1])
    page = PAGE.format(fused=fused(data), controls=controls(data), seeds=SEEDS, steps=STEPS, users=USERS, depth=DEPTH)
    Path(__file__).with_suffix(".md").write_text(page, encoding="utf-8")
