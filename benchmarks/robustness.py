"""Are intervals, `robust` and `power` right, and is `robust` quick? Rewrites docs/evidence/robustness.md.

python benchmarks/robustness.py [intervals] [known] [nothing] [power] [time]      (left out: all, about half an hour)
"""

import io
import subprocess
import sys
from collections import Counter
from contextlib import redirect_stdout
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
import polars as pl
from evidence import write_section
from scipy.stats import binomtest, ttest_1samp

import metasearch_sim

TEXTBOOK = {"users.*.habits": "textbook"}
SMALL = {
    "steps": 2,
    "replicates": 3,
    "world": {"documents": 300, "queries": 30, "candidates": 40},
    "users": {"everyone": {"count": 40}},
    "engines": {"web": {"count": 2}},
}


def intervals(comparisons: int = 400) -> None:
    """Compare arms that differ only in their seeds, and then see how much pairing narrows an interval."""
    users = {"mainstream": {"count": 40}, "niche": {"count": 40, "interests": "niche"}}
    contrasts = {}
    for pair in range(comparisons):
        arms = {"arm": str(2 * pair + 1), "baseline": str(2 * pair)}
        contrasts |= {f"{pair}": arms, f"{pair} by cohort": arms | {"cohort": "niche", "versus": "mainstream"}}
    seeds = {str(seed): {"seed": seed} for seed in range(2 * comparisons)}
    table = metasearch_sim.run(SMALL | {"users": users, "arms": seeds, "analysis": {"contrasts": contrasts}}).contrasts
    print(f"| Contrast | Of {comparisons}, p < 0.05 | 95% interval of that share | Significant after Holm |")
    print("|---" * 4 + "|")
    for name, rows in (("Arm against arm", pl.col("versus").is_null()), ("Between cohorts", pl.col("versus") != "")):
        alarms, corrected = int((table.filter(rows)["p"] < 0.05).sum()), table.filter(rows)["significant"].sum()
        low, high = binomtest(alarms, comparisons).proportion_ci()
        print(f"| {name} | {alarms / comparisons:.1%} | {low:.1%} to {high:.1%} | {corrected} |")

    unpaired = {"arms.unpaired": {"seed": 8, "broker": {"personalise": {"interest-tree": {"alpha": 0}}}}}
    contrasts = {name: {"arm": "personal", "baseline": name} for name in ("plain", "unpaired")}
    table = metasearch_sim.run("quickstart", {"replicates": 30, "analysis.contrasts": contrasts, **unpaired}).contrasts
    narrow, wide = (table["high"] - table["low"]) / 2
    print("\nOn `quickstart` with 30 replicates, the effect of personalisation is known to")
    print(f"±{narrow:.4f} with pairing, and to ±{wide:.4f} without it.")


def known() -> None:
    """Try two conclusions that are known to reverse, and one that cannot."""
    log = {"sweep": {}, "steps": 11, "analysis.contrasts.online.enabled": False}
    controls = {"arms": {merge: {"broker.merge": merge} for merge in ("random", "ideal")}, "steps": 5, "replicates": 3}
    print(
        "| Study | Verdict | As written | With `perfect` clicks | Worlds that agree | Matters most |\n"
        + "|---" * 6
        + "|"
    )
    for name, results in (
        ("`feedback-loop`, `moved`", metasearch_sim.robust("feedback-loop", TEXTBOOK, contrast="moved")),
        ("`position-bias`, `from-the-log`", metasearch_sim.robust("position-bias", TEXTBOOK | log)),
        ("`ideal` against `random`", metasearch_sim.robust(controls, TEXTBOOK)),
    ):
        row, perfect = results.verdicts.row(0, named=True), results.robust.filter(value="perfect").row(0, named=True)
        estimates = ["{difference:+.3f} ({low:+.3f}, {high:+.3f})".format_map(each) for each in (row, perfect)]
        print(f"| {name} | {row['verdict']} | {' | '.join(estimates)} | {row['share']:.0%} | `{row['matters_most']}` |")


def nothing(studies: int = 100) -> None:
    """Give `robust` studies whose two arms differ only in their seeds. No seed is used twice."""
    found: Counter[str] = Counter()
    for study in range(studies):
        arms = {"a": {"seed": 2 * study}, "b": {"seed": 2 * study + 1}}
        found.update(metasearch_sim.robust(SMALL | {"arms": arms, "steps": 1}, workers=1).verdicts["verdict"])
    print(f"| Verdict | Of {studies} studies |\n|---|---|")
    for verdict in ("holds", "reverses", "weakens", "appears", "unclear", "not found"):
        print(f"| {verdict} | {found[verdict]} |")


def power(population: int = 1000, pilots: int = 40) -> None:
    """Plan studies from real pilots, and see how often studies of that size find a real effect.

    The effect is known from many replicates of other seeds, and the planned studies are resampled from those.
    """
    study = SMALL | {"steps": 4, "arms": {"plain": {}, "personal": {"broker.personalise.interest-tree.alpha": 0.1}}}
    last = metasearch_sim.run(study, {"replicates": population}).steps.filter(step=4).sort("replicate")
    differences = (last.filter(arm="personal")["ndcg"] - last.filter(arm="plain")["ndcg"]).to_numpy()
    random = np.random.default_rng(0)
    print(
        f"The effect is {differences.mean():+.4f}, and its deviation over replicates {differences.std(ddof=1):.4f}.\n"
    )
    print(
        "| Replicates in the pilot | Replicates planned, median | Effect found | After one pilot: quartiles |\n"
        + "|---" * 4
        + "|"
    )
    for size in (3, 10, 30):
        counts, found = [], []
        for pilot in range(pilots):
            results = metasearch_sim.run(study, {"replicates": size}, seed=1 + pilot, workers=1)
            counts.append(metasearch_sim.power(results, differences.mean())["replicates"].item())
            found.append(np.mean(ttest_1samp(random.choice(differences, (1000, counts[-1])), 0, axis=1).pvalue < 0.05))
        low, high = np.quantile(found, [0.25, 0.75])
        print(f"| {size} | {np.median(counts):.0f} | {np.mean(found):.0%} | {low:.0%} to {high:.0%} |")


def time() -> None:
    """Time the whole command, at the usual size and with ten times the users."""
    print("| Command | Seconds |\n|---|---|")
    for settings in ([], ["--set", "users.fans.count=2000", "--set", "users.readers.count=4000"]):
        with TemporaryDirectory() as out:
            start, command = perf_counter(), ["robust", "quickstart", *settings]
            subprocess.run(
                [sys.executable, "-m", "metasearch_sim", *command, "--out", out], check=True, capture_output=True
            )
            print(f"| `{' '.join(command)}` | {perf_counter() - start:.0f} |")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (intervals, known, nothing, power, time)}
    for name in sys.argv[1:] or parts:
        with redirect_stdout(io.StringIO()) as table:
            parts[name]()
        print(table.getvalue(), flush=True)
        write_section("robustness.md", name, table.getvalue())
