"""The tables that `robust` adds to the results: `robust`, `verdicts` and `worlds`."""

from dataclasses import replace
from typing import Any

import polars as pl

from metasearch_sim.analysis.contrasts import contrast_table
from metasearch_sim.analysis.differences import Differences, ReplicateValues
from metasearch_sim.analysis.run_measures import Figures
from metasearch_sim.results.folder import Results
from metasearch_sim.robustness.plan import Plan, Variant
from metasearch_sim.robustness.sentences import matters_most, sentence, title
from metasearch_sim.robustness.verdicts import Estimates, judge, mean
from metasearch_sim.robustness.worlds import PlausibleWorld, as_text
from metasearch_sim.study.analysis import Comparison

Row = dict[str, Any]

_ROBUST = {
    **dict.fromkeys(("contrast", "assumption", "value", "measure"), str),
    **dict.fromkeys(("difference", "low", "high"), float),
    "reversed": bool,
    "replicates": int,
    **dict.fromkeys(("arm", "baseline"), str),
}
_VERDICTS = {
    **dict.fromkeys(("contrast", "measure", "verdict"), str),
    **dict.fromkeys(("difference", "low", "high"), float),
    "significant": bool,
    **dict.fromkeys(("share", "least", "most"), float),
    **dict.fromkeys(("matters_most", "left_alone", "sentence"), str),
}
_WORLDS = {"contrast": str, "world": int, "assumption": str, "value": str}


def tables(plan: Plan, results: Results) -> dict[str, pl.DataFrame]:
    """Return each contrast's difference in every world, its verdict, and what the drawn worlds assume."""
    study = plan.study
    figures = Figures(study, results)
    differences, primary = Differences(results, figures), contrast_table(study, results, figures).to_dicts()
    estimates, verdicts = [], []
    for comparison, test in zip(study.analysis.comparisons(study.points), primary, strict=True):
        if comparison.contrast not in plan.trials:
            continue
        trials = [Variant(PlausibleWorld({}), comparison.arm, comparison.baseline), *plan.trials[comparison.contrast]]
        samples = [differences.of(replace(comparison, arm=each.arm, baseline=each.baseline)) for each in trials]
        opposed: list[Variant] = []
        if not results.manifest["finished"]:
            verdict = _no_verdict(comparison, "Some runs did not finish.")
        elif samples[0].interval.p is None:
            verdict = _no_verdict(comparison, "The measure is defined in fewer than two replicates.")
        else:
            verdict, opposed = _verdict(comparison, test, trials, samples)
        common = comparison.point | {"contrast": comparison.contrast, "measure": comparison.measure}
        left_alone = ", ".join(each.name for each in plan.left_alone[comparison.contrast])
        verdicts.append(test | verdict | {"left_alone": left_alone or None})
        for trial, sample in zip(trials, samples, strict=True):
            estimates.append(common | _estimate(trial, sample) | {"reversed": trial in opposed})
    drawn = [
        (contrast, trial.world.number, each.name, as_text(value))
        for contrast, trials in plan.trials.items()
        for trial in trials
        if trial.world.number
        for each, value in trial.world.values.items()
    ]
    swept = {key: type(value) for key, value in study.points[0].values.items()}
    return {
        "robust": pl.DataFrame(estimates, swept | _ROBUST),
        "verdicts": pl.DataFrame(verdicts, swept | _VERDICTS),
        "worlds": pl.DataFrame(drawn, _WORLDS, orient="row"),
    }


def _estimate(trial: Variant, sample: ReplicateValues) -> Row:
    (assumption, value), found = trial.world.labels, sample.interval
    world = {"assumption": assumption, "value": value, "arm": trial.arm, "baseline": trial.baseline}
    return world | {"difference": found.mean, "low": found.low, "high": found.high, "replicates": found.count}


def _no_verdict(comparison: Comparison, reason: str) -> Row:
    return {"verdict": None, "sentence": f"{title(comparison)}: There is no verdict. {reason}"}


def _verdict(
    comparison: Comparison, test: Row, trials: list[Variant], samples: list[ReplicateValues]
) -> tuple[Row, list[Variant]]:
    """Return a row of `verdicts`, and the trials that reverse the effect. The first trial is the study as written."""
    known = [pair for pair in zip(trials[1:], samples[1:], strict=True) if pair[1].interval.p is not None]
    alone = [sample for trial, sample in known if not trial.world.number]
    together = [sample for trial, sample in known if trial.world.number]
    margin = test["margin"] if test.get("equivalent") else None
    evidence = Estimates(samples[0], alone, together, test["significant"], margin)
    worlds, (verdict, grounds) = [trial.world for trial, _ in known], judge(evidence)
    most, estimates = matters_most(evidence), list(map(mean, [samples[0], *alone, *together]))
    row = {
        "verdict": verdict,
        "share": sum(map(evidence.agrees, together)) / len(together) if together else None,
        "least": min(estimates),
        "most": max(estimates),
        "matters_most": None if most is None else worlds[most].labels[0],
        "sentence": sentence(comparison, evidence, worlds, verdict, grounds),
    }
    return row, [trial for place, (trial, _) in enumerate(known) if verdict == "reverses" and place in grounds]
