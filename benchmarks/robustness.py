"""Are intervals, `robust` and `power` right? Rewrites benchmarks/robustness.md, in about ten minutes of one core.

python benchmarks/robustness.py [intervals] [predictions] [nothing] [naming] [power]      (left out: all)
"""

import io
import sys
from contextlib import redirect_stdout

import numpy as np
import polars as pl
from evidence import write_section
from scipy.stats import binomtest, ttest_1samp

import metasearch_sim
from metasearch_agents.users.habits import STEADY
from metasearch_sim.designs.robustness.pooling import dependences, matters_most

ALIKE = {"users.*": STEADY}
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
    study = SMALL | {"users": users, "arms": seeds, "analysis": {"contrasts": contrasts}}
    table = metasearch_sim.run(study, ALIKE).contrasts
    print(f"| Contrast | Of {comparisons}, p < 0.05 | 95% interval of that share | Significant after Holm |")
    print("|---" * 4 + "|")
    for name, rows in (("Arm against arm", pl.col("versus").is_null()), ("Between cohorts", pl.col("versus") != "")):
        alarms, corrected = int((table.filter(rows)["p"] < 0.05).sum()), table.filter(rows)["significant"].sum()
        low, high = binomtest(alarms, comparisons).proportion_ci()
        print(f"| {name} | {alarms / comparisons:.1%} | {low:.1%} to {high:.1%} | {corrected} |")

    unpaired = {"arms.unpaired": {"seed": 8, "broker": {"personalise": {"interest-tree": {"alpha": 0}}}}}
    contrasts = {name: {"arm": "personal", "baseline": name} for name in ("plain", "unpaired")}
    changes = ALIKE | unpaired | {"replicates": 30, "analysis.contrasts": contrasts}
    table = metasearch_sim.run("quickstart", changes).contrasts.filter(pl.col("contrast").is_in(list(contrasts)))
    narrow, wide = (table["high"] - table["low"]) / 2
    print("\nOn `quickstart` with 30 replicates, the effect of personalisation is known to")
    print(f"±{narrow:.4f} with pairing, and to ±{wide:.4f} without it.")


def predictions(seeds: int = 10, worlds: int = 20) -> None:
    """Set the prediction interval of `quickstart` at each seed against the worlds that the other seeds drew."""
    options = {"contrast": "personal vs plain", "worlds": worlds, "workers": 1}
    studies = {seed: metasearch_sim.robust("quickstart", seed=seed, **options) for seed in range(1, seeds + 1)}
    drawn = {seed: each.robust.filter(assumption="all together")["difference"] for seed, each in studies.items()}
    print("| Seed | Mean | Prediction interval | Holds, of the others' worlds | Matters most |\n" + "|---" * 5 + "|")
    held = []
    for seed, each in studies.items():
        row, others = each.verdicts.row(0, named=True), pl.concat(drawn[other] for other in drawn if other != seed)
        held.append(others.is_between(row["predicted_low"], row["predicted_high"]).mean())
        figures = "{mean:+.3f} | {predicted_low:+.3f} to {predicted_high:+.3f}".format_map(row)
        print(f"| {seed} | {figures} | {held[-1]:.0%} | {row['matters_most'] or 'not shown'} |")
    print(f"\nEach seed drew {worlds} worlds. In all, the intervals held {np.mean(held):.1%} of the others' worlds.")


def nothing(studies: int = 100, worlds: int = 6) -> None:
    """Give `robust` studies whose two arms differ only in their seeds. No seed is used twice."""
    rows = []
    for study in range(studies):
        arms = {"a": {"seed": 2 * study}, "b": {"seed": 2 * study + 1}}
        results = metasearch_sim.robust(SMALL | {"arms": arms, "steps": 1, "replicates": 2}, worlds=worlds, workers=1)
        row = results.verdicts.row(0, named=True)
        rows.append((row["mean_low"] * row["mean_high"] > 0, results.splits["p"].min() <= 0.05))
    means, named = np.sum(rows, axis=0)
    print(f"Of {studies} studies with {worlds} worlds each, the mean was significant in {means}, and an assumption was")
    print(f"said to matter in {named}.")


def naming(studies: int = 100, worlds: int = 40, assumptions: int = 20) -> None:
    """Make up worlds in which two assumptions explain known shares of the variance, and see which is named."""
    print("| Their true shares | The first is named | Another is named | None is named |\n" + "|---" * 4 + "|")
    random = np.random.default_rng(0)
    for shares in ((0, 0), (0.2, 0.1), (0.3, 0), (0.4, 0.2), (0.6, 0.2)):
        named = []
        for _ in range(studies):
            values = random.uniform(-(3**0.5), 3**0.5, (assumptions, worlds))
            differences = np.sqrt(shares) @ values[:2] + random.normal(0, np.sqrt(1 - sum(shares)), worlds)
            most = matters_most(dependences(differences, {str(n): own.astype(str) for n, own in enumerate(values)}))
            named.append(most and most.assumption)
        first, none = named.count("0") / studies, named.count(None) / studies
        print(f"| {shares[0]:.0%} and {shares[1]:.0%} | {first:.0%} | {abs(1 - first - none):.0%} | {none:.0%} |")


def power(population: int = 1000, pilots: int = 40) -> None:
    """Plan studies from real pilots, and see how often studies of that size find a real effect.

    The effect is known from many replicates of other seeds, and the planned studies are resampled from those.
    """
    study = SMALL | {"steps": 4, "arms": {"plain": {}, "personal": {"broker.personalise.interest-tree.alpha": 0.1}}}
    last = metasearch_sim.run(study, ALIKE | {"replicates": population}).steps.filter(step=4).sort("replicate")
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
            results = metasearch_sim.run(study, ALIKE | {"replicates": size}, seed=1 + pilot, workers=1)
            counts.append(metasearch_sim.power(results, differences.mean())["replicates"].item())
            found.append(np.mean(ttest_1samp(random.choice(differences, (1000, counts[-1])), 0, axis=1).pvalue < 0.05))
        low, high = np.quantile(found, [0.25, 0.75])
        print(f"| {size} | {np.median(counts):.0f} | {np.mean(found):.0%} | {low:.0%} to {high:.0%} |")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (intervals, predictions, nothing, naming, power)}
    for name in sys.argv[1:] or parts:
        with redirect_stdout(io.StringIO()) as table:
            parts[name]()
        print(table.getvalue(), flush=True)
        write_section("robustness.md", name, table.getvalue())
