"""Write the tables of benchmarks/findings.md, in about ten minutes of one core."""

import numpy as np
import polars as pl
from evidence import table
from findings_claims import CHANGES, CLAIMS, NONE
from findings_runs import estimate, measured, number, scenario, write

from metasearch_sim.designs.robustness.sentences import plainly
from metasearch_sim.study.analysis.statistics import LEVEL, interval

ALPHA = "broker.personalise.interest-tree.alpha"
WORLDS, MORE_WORLDS = 12, {"niche-trap": 40}
LEAST_SEARCHES = 50


def study(name):
    """Return a bundled scenario with only the contrasts that are claimed, and their arms."""
    own = scenario(name) | CHANGES.get(name, {})
    claims = next(rows for (each, _), rows in CLAIMS.items() if each == name)
    contrasts = {claim.contrast: own["analysis"]["contrasts"][claim.contrast] for claim in claims}
    first = next(iter(own["arms"]))
    used = {each.get(side, first) for each in contrasts.values() for side in ("arm", "baseline")}
    arms = {arm: changes for arm, changes in own["arms"].items() if arm in used}
    return own | {"arms": arms, "analysis": own["analysis"] | {"contrasts": contrasts}}


def robust(run, name):
    return run(study(name) | {"replicates": 2, "design": {"kind": "robust", "worlds": MORE_WORLDS.get(name, WORLDS)}})


def both_arms(row, *difference):
    return f"{number(row['arm_mean'])} against {number(row['baseline_mean'])}: {estimate(*map(row.get, difference))}"


def answer(claim, row, margin):
    """Return whether the mean over the worlds bears a claim out."""
    low, high = row["mean_low"], row["mean_high"]
    if claim.sign == NONE:
        return "Yes" if max(-low, high) < margin else "No" if max(low, -high) > margin else "Not shown"
    return "Not shown" if low * high <= 0 else "Yes" if claim.sign * low > 0 else "The opposite"


def dependence(splits):
    """Return the assumption that most clearly matters, and the mean at its lowest and its highest."""
    if not splits["p"][0] <= LEVEL:
        return ""
    own = splits.filter(assumption=splits["assumption"][0]).sort("mean")
    ends = [f"{number(row['mean'], '+')} with {row['value']}" for row in own[[0, -1]].to_dicts()]
    return f"{plainly(own['assumption'][0]).capitalize()}: {', '.join(ends)}"


def claims(run):
    lines = []
    for (name, source), rows in CLAIMS.items():
        written, others = run(study(name))["contrasts"], robust(run, name)
        for claim in rows:
            test, splits = written.filter(contrast=claim.contrast), others["splits"].filter(contrast=claim.contrast)
            test, row = test.row(0, named=True), others["verdicts"].filter(contrast=claim.contrast).row(0, named=True)
            lines.append(
                [
                    f"{claim.text} (`{name}`, {source})",
                    answer(claim, row, test.get("margin")),
                    measured(test),
                    both_arms(test, "difference", "low", "high"),
                    both_arms(row, "mean", "mean_low", "mean_high"),
                    f"{number(row['predicted_low'], '+')} to {number(row['predicted_high'], '+')}",
                    dependence(splits),
                ]
            )
    header = "Claim", "On average", "Measure", "Default users", "Mean over worlds", "In another world", "Depends on"
    return table(header, lines)


def drift_rules(run):
    """Return what each arm of `niche-trap` does to the breadth of niche users' interests, under each rule."""
    analysis = {"measure": "interest_entropy", "window": 1, "contrasts": {"n": {"arm": "personal", "cohort": "niche"}}}
    own = study("niche-trap") | {"steps": 60, "analysis": analysis}
    start = run(own | {"steps": 1}, {"users.*.drift": 0})["contrasts"]["baseline_mean"].item()
    splits = robust(run, "niche-trap")["splits"].filter(contrast="niche", assumption="users.*.drift_rule")
    lines = []
    for rule in ("reinforce", "choice", "satiate"):
        test = run(own, {"users.*.drift_rule": rule})["contrasts"].row(0, named=True)
        levels = map(number, (start, test["baseline_mean"], test["arm_mean"]))
        pooled = estimate(*splits.filter(value=rule)["mean", "mean_low", "mean_high"].row(0))
        lines.append([f"`{rule}`", *levels, estimate(test["difference"], test["low"], test["high"]), pooled])
    return table(["Rule", "At the start", "Plain", "Personalised", "Difference", "Mean difference over worlds"], lines)


def over_replicates(values):
    found = interval(values)
    return estimate(found.mean, found.low, found.high)


def frontier(run):
    """Return each mitigation's ndcg_initial, less that of the plain alpha that leaves niche interests as broad."""
    alphas = {f"alpha {value}": {ALPHA: value} for value in (0.6, 0.45, 0.3, 0.2, 0.1, 0)}
    keys = "explore.rate", "diversify.weight", "calibrate.weight"
    settings = {"0.1, with `alpha` 0.3": (0.1, 0.3), "0.3, with `alpha` 0.6": (0.3, 0.6)}
    mitigations = {
        f"{key} {label}": {ALPHA: alpha, f"broker.personalise.{key}": strength}
        for key in keys
        for label, (strength, alpha) in settings.items()
    }
    own = scenario("niche-trap") | {"steps": 60, "replicates": 4, "arms": alphas | mitigations, "analysis": {}}
    rows = run(own)["cohorts"].filter(cohort="niche", step=own["steps"]).sort("replicate")
    figures = {arm: rows.filter(arm=arm)["interest_entropy", "ndcg_initial"].to_numpy() for arm in own["arms"]}
    curves = np.stack([figures[arm] for arm in alphas], axis=2)

    def gap(arm):
        pairs = zip(figures[arm], curves, strict=True)
        return over_replicates([ndcg - np.interp(bits, *curve[:, curve[0].argsort()]) for (bits, ndcg), curve in pairs])

    lines = [[f"`{key}`", *(gap(f"{key} {label}") for label in settings)] for key in keys]
    return table(["Mitigation", *settings], lines)


def click_entropy(run):
    """Return the gain from personalisation in the first and last quarter of the queries, by plain click entropy."""
    lines = []
    for users, changes in (("Default", {}), ("With `dbn` clicks", {"users.*.clicks": "dbn"})):
        queries = run(scenario("ambiguity") | {"replicates": 6, "analysis": {}}, {"users.aimless.count": 0} | changes)[
            "queries"
        ]
        queries = queries.filter(pl.col("searches") >= LEAST_SEARCHES)
        both = queries.filter(arm="plain").join(queries.filter(arm="personal"), on=["replicate", "query"])
        quarter = (4 * (pl.col("click_entropy").rank("ordinal") - 1) // pl.len()).over("replicate")
        means = both.group_by("replicate", quarter=quarter).agg(gain=(pl.col("ndcg_right") - pl.col("ndcg")).mean())
        lowest, *_, highest = means.sort("replicate", "quarter")["gain"].to_numpy().reshape(-1, 4).T
        lines.append(
            [users, number(lowest.mean(), "+"), number(highest.mean(), "+"), over_replicates(highest - lowest)]
        )
    return table(["Users", "Gain at the lowest click entropy", "At the highest", "Highest less lowest"], lines)


if __name__ == "__main__":
    sections = {"drift-rules": drift_rules, "claims": claims, "frontier": frontier, "click-entropy": click_entropy}
    write("findings.md", sections, __doc__)
