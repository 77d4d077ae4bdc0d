"""Write the tables on `intent` in benchmarks/judged.md, in about ten minutes of one core.

    python benchmarks/intent.py DATA [gains] [harm] [fans] [travel] [narrowing] [speed]

DATA is a folder with ambient/, arxiv/ and travel/. `gains` needs the `dense` extra.
"""

import sys
import time
from pathlib import Path

import numpy as np
import plain_mesa
import polars as pl
from evidence import table, write_section
from judged import GUESSED, MODEL, ambient_world
from scipy.stats import ttest_1samp

import metasearch_sim
from metasearch_agents.users.habits import STEADY
from metasearch_sim.formats.clicks.reader import read_log
from metasearch_sim.offline.fitting.replay import replay

INTENT = {"broker.personalise.intent": {}}
SMALL = {"world": {"documents": 5000, "queries": 300}, "users": {"everyone": {"count": 300}}, "log": {"sample": 0}}


def estimate(mean: float, low: float, high: float) -> str:
    """Write a difference with its interval."""
    return f"{mean:+.3f} ({low:+.3f}, {high:+.3f})"


def compared(scenario: dict, rivals: dict[str, list[dict]]) -> list[str]:
    """Return the plain arm's nDCG, and each rival's gain over it with the best of its settings."""
    arms = {f"{name}-{number}": keys for name, own in rivals.items() for number, keys in enumerate(own)}
    study = {"steps": 30, "replicates": 3, "arms": {"plain": {}} | arms, "analysis": {"window": [20, 30]}}
    found = metasearch_sim.run(scenario | study, {"log.sample": 0}, download=True, workers=1).contrasts
    best = (found.filter(pl.col("arm").str.starts_with(name)).sort("difference")[-1] for name in rivals)
    return [f"{found['baseline_mean'][0]:.3f}", *(estimate(*row["difference", "low", "high"].row(0)) for row in best)]


def gains(data: Path) -> str:
    """Compare `intent` with its control, and with the tree and the embeddings at their best weights."""
    files = {"documents": "papers.jsonl.xz", "taxonomy": "taxonomy.csv"}
    arxiv = {"world": {"kind": "corpus"} | {key: str(data / "arxiv" / name) for key, name in files.items()}}
    rows = []
    for kind, habits in (("Steady", STEADY), ("Default", {})):
        for title, world in (("AMBIENT", ambient_world(data)), ("arXiv", arxiv), ("Generated", {})):
            for label, known in (("", {}), (", guessed", GUESSED)):
                rivals = {
                    "tree": [{"broker.personalise.interest-tree.alpha": each} | known for each in (0.15, 0.3, 0.6)],
                    "intent": [INTENT | known],
                    "control": [{"broker.personalise.everyones-intent": {}} | known],
                }
                if title == "AMBIENT" and known:
                    weights = ({"alpha": each, "model": MODEL} for each in (0.3, 0.5, 0.8))
                    rivals["embeddings"] = [{"broker.personalise.embeddings": each} for each in weights]
                cells = compared(world | {"users": {"everyone": {"count": 500, **habits}}}, rivals)
                rows.append([kind, title + label, *cells, ""][:7])
    return table(["Users", "World", "Plain", "Tree", "`intent`", "Its control", "Embeddings"], rows)


def harm(data: Path) -> str:
    """Look for a plausible world in which `intent` does harm, in its first days or later."""
    tastes = {"world.tastes": 4, "world.taste_strength": 1}
    worlds = {
        "Generated": ({}, 30),
        "With hidden tastes": (tastes, 10),
        "With hidden tastes, and categories that do not matter": (
            tastes | {"world.branching": [1, 4, 5], "world.focus": 0.01},
            10,
        ),
    }
    contrasts = {"1-5": {"arm": "intent", "window": [1, 5]}, "16-20": {"arm": "intent", "window": [16, 20]}}
    rows = []
    for title, (keys, count) in worlds.items():
        arms = {"plain": keys, "intent": keys | INTENT}  # what an arm sets is not varied
        study = SMALL | {"steps": 20, "replicates": 3, "arms": arms, "analysis": {"contrasts": contrasts}}
        found = metasearch_sim.robust(study, worlds=count, workers=1).robust.filter(assumption="all together")
        for days in contrasts:
            own = found.filter(contrast=days)
            means = (f"{each:+.4f}" for each in (own["difference"].mean(), own["difference"].min()))
            rows.append([title, days, len(own), *means, (own["high"] < 0).sum()])
    return table(["World", "Days", "Worlds", "Mean gain", "Least gain", "Worlds with the interval below 0"], rows)


def fans(data: Path) -> str:
    """Say what `quickstart`'s fans are found to like, in each replicate."""
    shares = metasearch_sim.run("quickstart", workers=1).preferences.filter(cohort="fans", step=30)
    rows = []
    for (arm, replicate), own in shares.filter(pl.col("arm") != "plain").group_by(
        "arm", "replicate", maintain_order=True
    ):
        wrong = own.filter(true=0).sort("learned").row(-1, named=True)
        nba = own.filter(category="Sport/Basketball/NBA")["learned"].item()
        rows.append([f"`{arm}`", replicate, f"{nba:.1%}", f"{wrong['category']}, {wrong['learned']:.1%}"])
    return table(["Arm", "Replicate", "NBA (truly 60%)", "Largest share that is truly 0"], rows)


def travel(data: Path) -> str:
    """Replay Travel."""
    found = replay(read_log(data / "travel" / "visits.csv.xz")[1])
    return table(["Method", *found["method"]], [["Mean reciprocal rank", *(f"{each:.4f}" for each in found["mrr"])]])


def narrowing(data: Path) -> str:
    """Ask whether `intent`, turned down until its mean nDCG is the tree's, narrows interests less."""
    return narrowed("Steady users", {"users.*": STEADY}, 12) + "\n\n" + narrowed("Default users", {}, 20)


def narrowed(title: str, keys: dict, worlds: int) -> str:
    """Return the table for some users. If the tree gains nothing, there is no nDCG to match."""
    alphas = (0.15, 0.4, 1)
    arms = {"tree": {"broker.personalise.interest-tree.alpha": 0.3}}
    arms |= {f"intent-{number}": {"broker.personalise.intent.alpha": each} for number, each in enumerate(alphas)}
    windows = {"ndcg": [1, 60], "interest_entropy": [60, 60]}
    contrasts = {f"{arm} {m}": {"arm": arm, "measure": m, "window": own} for m, own in windows.items() for arm in arms}
    users = {"mainstream": {"count": 150, "drift": 0.05}, "niche": {"count": 150, "drift": 0.05, "interests": "niche"}}
    study = SMALL | {"steps": 60, "replicates": 2, "users": users, "log": {"every": 10, "sample": 0}}
    study |= {"arms": {"plain": keys} | {arm: own | keys for arm, own in arms.items()}}
    study |= {"analysis": {"contrasts": contrasts}}
    found = metasearch_sim.robust(study, worlds=worlds, workers=1).robust.filter(assumption="all together")
    quality, breadth = (np.array([found.filter(contrast=f"{arm} {m}")["difference"] for arm in arms]) for m in windows)

    # Between its own alphas, and the plain arm's 0, it is interpolated to the tree's mean gain.
    weights = np.array([np.interp(quality[0].mean(), [0, *quality[1:].mean(axis=1)], each) for each in np.eye(4)[1:]])
    equal = weights @ quality[1:], weights @ breadth[1:]
    lines = {
        "Tree, `alpha = 0.3`, minus plain": (quality[0], breadth[0]),
        "`intent` minus plain": (quality[-1], breadth[-1]),
        f"`intent` at `alpha` about {weights @ alphas:.2f}, minus plain": equal,
        "That minus the tree": (equal[0] - quality[0], equal[1] - breadth[0]),
    }
    rows = [
        [line, *(estimate(each.mean(), *ttest_1samp(each, 0).confidence_interval()) for each in own)]
        for line, own in list(lines.items())[: 4 if quality[0].mean() > 0 else 2]
    ]
    return table([f"{title}, {quality.shape[1]} worlds", "nDCG", "Entropy of true interests, bits"], rows)


def speed(data: Path) -> str:
    """Time steps 16 to 20 at 100,000 users, with the two models taking turns."""
    rows = []
    for habits in ("textbook", "web"):
        scenario, seconds = plain_mesa.scenario(habits=habits), np.zeros((2, 2, 20))
        brokers = (scenario["broker"] | {"personalise": {kind: {}}} for kind in ("interest-tree", "intent"))
        models = [metasearch_sim.build(scenario | {"broker": broker}) for broker in brokers]
        for step, number in np.ndindex(20, 2):
            started = np.array([time.perf_counter(), time.process_time()])
            models[number].step()
            seconds[number, :, step] = [time.perf_counter(), time.process_time()] - started
        tree, intent = np.median(seconds[..., 15:], axis=2)
        ratios = (f"{ratio:.2f}" for ratio in intent / tree)
        rows.append([f"`{habits}`", f"{1000 * tree[0]:.0f}", f"{1000 * intent[0]:.0f}", *ratios])
    return table(["Habits", "Tree, ms a step", "`intent`", "Ratio", "Ratio of CPU time"], rows)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    parts = {part.__name__: part for part in (gains, harm, fans, travel, narrowing, speed)}
    for name in sys.argv[2:] or parts:
        print(text := parts[name](Path(sys.argv[1]).resolve()), flush=True)
        write_section("judged.md", f"intent-{name}", text)
