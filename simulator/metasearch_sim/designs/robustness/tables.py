"""The tables that `robust` adds to the results: `robust`, `verdicts` and `worlds`."""

from dataclasses import replace
from typing import Any

import polars as pl
from pydantic import TypeAdapter

from metasearch_sim.designs.robustness.plan import Sensitivity, Variant
from metasearch_sim.designs.robustness.sentences import matters_most, sentence, title
from metasearch_sim.designs.robustness.verdicts import Estimates, judge, mean
from metasearch_sim.designs.robustness.worlds import WorldLabel
from metasearch_sim.reporting.wording import counted
from metasearch_sim.study.analysis.figures import Figures, ReplicateValues
from metasearch_sim.study.analysis_plan import Comparison
from metasearch_sim.study.results.folder import Results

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


def tables(results: Results) -> dict[str, pl.DataFrame]:
    """Return each contrast's difference in every world, its verdict, and what the drawn worlds assume."""
    figures = Figures(results)
    unbuilt = dict(results.runs.filter(status="left out").select("arm", "error").rows())
    planned = TypeAdapter(dict[str, Sensitivity]).validate_python(results.manifest["notes"])
    built = {contrast: _without(own, unbuilt) for contrast, own in planned.items()}
    estimates, verdicts = [], []
    for comparison, test in zip(figures.comparisons, results.contrasts.to_dicts(), strict=True):
        if not (own := built.get(comparison.contrast)):
            continue
        variants = [Variant(WorldLabel(0, {}), comparison.arm, comparison.baseline), *own.variants]
        samples = [figures.differences(replace(comparison, arm=each.arm, baseline=each.baseline)) for each in variants]
        opposed: list[Variant] = []
        if not results.manifest["finished"]:
            verdict = _no_verdict(comparison, "Some runs did not finish.")
        elif samples[0].interval.p is None:
            verdict = _no_verdict(comparison, "The measure is defined in fewer than two replicates.")
        else:
            verdict, opposed = _verdict(comparison, test, variants, samples)
        for world, reason in list(own.refused.items())[:1]:
            verdict["sentence"] += f" It leaves out {counted(len(own.refused), 'world')} that could not be built"
            verdict["sentence"] += f", such as {world}: {reason}"
        verdicts.append(
            test | verdict | {"left_alone": ", ".join(own.left_alone) or None, "left_out": len(own.refused)}
        )
        common = comparison.point | {"contrast": comparison.contrast, "measure": comparison.measure}
        for variant, sample in zip(variants, samples, strict=True):
            estimates.append(common | _estimate(variant, sample) | {"reversed": variant in opposed})
    drawn = [
        (contrast, variant.world.number, *assumed)
        for contrast, own in built.items()
        for variant in own.variants
        if variant.world.number
        for assumed in variant.world.values.items()
    ]
    swept = {key: type(value) for key, value in figures.study.points[0].values.items()}
    left_out = {"left_out": int} if any(own.refused for own in built.values()) else {}
    return {
        "robust": pl.DataFrame(estimates, swept | _ROBUST),
        "verdicts": pl.DataFrame(verdicts, swept | _VERDICTS | left_out),
        "worlds": pl.DataFrame(drawn, _WORLDS, orient="row"),
    }


def _without(planned: Sensitivity, unbuilt: dict[str, str]) -> Sensitivity:
    """Refuse each world in which a run of either arm could not be built, given the reasons by arm."""
    variants, refused = [], dict(planned.refused)
    for each in planned.variants:
        if reason := unbuilt.get(each.arm) or unbuilt.get(each.baseline):
            refused[str(each.world)] = reason
        else:
            variants.append(each)
    return replace(planned, variants=variants, refused=refused)


def _estimate(variant: Variant, sample: ReplicateValues) -> Row:
    (assumption, value), found = variant.world.columns, sample.interval
    world = {"assumption": assumption, "value": value, "arm": variant.arm, "baseline": variant.baseline}
    return world | {"difference": found.mean, "low": found.low, "high": found.high, "replicates": found.count}


def _no_verdict(comparison: Comparison, reason: str) -> Row:
    return {"verdict": None, "sentence": f"{title(comparison)}: There is no verdict. {reason}"}


def _verdict(
    comparison: Comparison, test: Row, variants: list[Variant], samples: list[ReplicateValues]
) -> tuple[Row, list[Variant]]:
    """Return a row of `verdicts`, and the variants that reverse the effect. The first is the study as written."""
    known = [pair for pair in zip(variants[1:], samples[1:], strict=True) if pair[1].interval.p is not None]
    alone = [sample for variant, sample in known if not variant.world.number]
    together = [sample for variant, sample in known if variant.world.number]
    margin = test["margin"] if test.get("equivalent") else None
    evidence = Estimates(samples[0], alone, together, test["significant"], margin)
    worlds, (verdict, grounds) = [variant.world for variant, _ in known], judge(evidence)
    most, estimates = matters_most(evidence), list(map(mean, [samples[0], *alone, *together]))
    row = {
        "verdict": verdict,
        "share": sum(map(evidence.agrees, together)) / len(together) if together else None,
        "least": min(estimates),
        "most": max(estimates),
        "matters_most": None if most is None else worlds[most].columns[0],
        "sentence": sentence(comparison, evidence, worlds, verdict, grounds),
    }
    return row, [variant for place, (variant, _) in enumerate(known) if verdict == "reverses" and place in grounds]
