"""The figures in docs/evidence/findings.md that are not contrasts between two arms.

python benchmarks/findings.py [click-entropy | more-clicks | frontier]...
"""

import sys
import tomllib

import numpy as np
import polars as pl

import metasearch_sim
from metasearch_sim.analysis.statistics import interval
from metasearch_sim.study import bundled


def show(label, values):
    """Print the mean of one value per replicate, with its 95% interval."""
    found = interval(values)
    print(f"{label:48} {found.mean:+.3f} ({found.low:+.3f} to {found.high:+.3f})")


def click_entropy():
    """The gain from personalisation, by the click entropy of the query in the plain arm."""
    changes = {"users.aimless.count": 0, "analysis.enabled": False}
    queries = metasearch_sim.run("ambiguity", changes)["queries"].filter(pl.col("searches") >= 50)
    both = queries.filter(arm="plain").join(queries.filter(arm="personal"), on=["replicate", "query"])
    place = pl.col("click_entropy").rank("ordinal") - 1
    both = both.with_columns(quarter=(4 * place // pl.len()).over("replicate"))
    for (quarter,), rows in both.sort("quarter").group_by("quarter", maintain_order=True):
        gains = rows.group_by("replicate").agg((pl.col("ndcg_right") - pl.col("ndcg")).mean())
        show(f"quarter {quarter + 1}, {rows['click_entropy'].mean():.1f} bits", gains["ndcg_right"])


def more_clicks():
    """What each learner gains from a log ten times as long."""
    changes = {"steps": 11, "analysis.enabled": False}
    steps = metasearch_sim.run("position-bias", changes).steps.filter(pl.col("users.*.clicks.eta") == 1, step=11)
    for (arm,), rows in steps.group_by("arm", maintain_order=True):
        ndcg = rows.sort("users.*.count", "replicate")["ndcg"].to_numpy().reshape(3, -1)
        print(arm, "scores", ndcg.mean(axis=1).round(3))
        show("  from 50 users to 500", ndcg[1] - ndcg[0])
        show("  from 500 users to 5,000", ndcg[2] - ndcg[1])


def frontier():
    """Each mitigation's ndcg_initial, less that of the plain alpha that leaves niche interests as broad."""
    alpha = "broker.personalise.interest-tree.alpha"
    alphas = {f"alpha {value}": {alpha: value} for value in (0.6, 0.45, 0.3, 0.2, 0.1, 0)}
    mitigations = {
        f"alpha {value}, {key} {strength}": {alpha: value, f"broker.personalise.{key}": strength}
        for value in (0.3, 0.6)
        for key in ("explore.rate", "diversify.weight", "calibrate.weight")
        for strength in (0.1, 0.3)
    }
    scenario = tomllib.loads(bundled.locate("niche-trap").read_text(encoding="utf-8"))
    scenario |= {"steps": 60, "arms": alphas | mitigations, "analysis": {}}
    rows = metasearch_sim.run(scenario)["cohorts"].filter(cohort="niche", step=60).sort("replicate")

    def figures(arm):
        return rows.filter(arm=arm).select("interest_entropy", "ndcg_initial").to_numpy()

    curves = np.stack([figures(arm) for arm in alphas], axis=2)
    for arm in alphas:
        print(f"{arm}: interest_entropy and ndcg_initial", figures(arm).mean(axis=0).round(3))
    for arm in mitigations:
        pairs = zip(figures(arm), curves, strict=True)
        gaps = [ndcg - np.interp(bits, *curve[:, curve[0].argsort()]) for (bits, ndcg), curve in pairs]
        show(f"{arm} ({figures(arm)[:, 0].mean():.2f} bits)", gaps)


if __name__ == "__main__":
    parts = {"click-entropy": click_entropy, "more-clicks": more_clicks, "frontier": frontier}
    for name in sys.argv[1:] or parts:
        print(parts[name].__doc__)
        parts[name]()
