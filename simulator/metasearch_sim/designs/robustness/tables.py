"""The tables that `robust` adds to the results: `verdicts`, `splits`, `robust` and `worlds`."""

from dataclasses import replace
from itertools import compress

import numpy as np
import polars as pl
from pydantic import TypeAdapter

from metasearch_sim.designs.robustness import sentences
from metasearch_sim.designs.robustness.plan import Sensitivity, Variant
from metasearch_sim.designs.robustness.pooling import LEAST_WORLDS, dependences, groups, matters_most, pooled
from metasearch_sim.designs.robustness.worlds import AS_WRITTEN, TOGETHER
from metasearch_sim.reporting.runs import Row, Runs, in_words
from metasearch_sim.reporting.wording import counted
from metasearch_sim.study.analysis.figures import Figures, ReplicateValues
from metasearch_sim.study.analysis_plan import Comparison
from metasearch_sim.study.results.folder import Results

_POOLED = {"worlds": int, **dict.fromkeys(("mean", "mean_low", "mean_high", "predicted_low", "predicted_high"), float)}
_VERDICTS = {
    **dict.fromkeys(("contrast", "measure"), str),
    **dict.fromkeys(("difference", "low", "high"), float),
    "significant": bool,
    **_POOLED,
    **dict.fromkeys(("arm_mean", "baseline_mean", "worst"), float),
    "worst_world": int,
    **dict.fromkeys(("matters_most", "left_alone", "held_fixed", "sentence"), str),
}
_SPLITS = {**dict.fromkeys(("contrast", "measure", "assumption", "value"), str), **_POOLED}
_SPLITS |= dict.fromkeys(("explained", "p"), float)
_ROBUST = {
    **dict.fromkeys(("contrast", "assumption", "value", "measure"), str),
    **dict.fromkeys(("difference", "low", "high"), float),
    "replicates": int,
    **dict.fromkeys(("arm", "baseline"), str),
}
_WORLDS = {"contrast": str, "world": int, "assumption": str, "value": str}


def tables(results: Results) -> dict[str, pl.DataFrame]:
    """Return each contrast's summary, its split by each assumption, its difference in every world, and those worlds."""
    figures, runs = Figures(results), Runs(results)
    unbuilt = dict(results.runs.filter(status="left out").select("arm", "error").rows())
    planned = TypeAdapter(dict[str, Sensitivity]).validate_python(results.manifest["notes"])
    built = {contrast: _without(own, unbuilt) for contrast, own in planned.items()}
    estimates, verdicts, splits = [], [], []
    for comparison, test in zip(figures.comparisons, results.contrasts.to_dicts(), strict=True):
        if not (own := built.get(comparison.contrast)):
            continue
        common = comparison.point | {"contrast": comparison.contrast, "measure": comparison.measure}
        variants = [Variant(0, {}, comparison.arm, comparison.baseline), *own.variants]
        compared = [replace(comparison, arm=each.arm, baseline=each.baseline) for each in variants]
        sides = [list(map(figures.sample, each.sides())) for each in compared]
        samples = [wanted - subtracted for wanted, subtracted in sides]
        estimates += [common | _estimate(*each) for each in zip(variants, samples, strict=True)]
        known = [each.number and sample.interval.p is not None for each, sample in zip(variants, samples, strict=True)]
        if not results.manifest["finished"]:
            verdict = {"sentence": "There is no verdict. Some runs did not finish."}
        elif sum(known) < LEAST_WORLDS:
            verdict = {"sentence": f"There is no verdict. The measure is defined in fewer than {LEAST_WORLDS} worlds."}
        else:
            label = runs.column(comparison.measure).label
            verdict, split = _summary(comparison, label, list(compress(variants, known)), list(compress(sides, known)))
            splits += [common | each for each in split]
        point = in_words(comparison.point)
        sentence = f"{comparison.contrast}{f' ({point})' * bool(point)}: {verdict['sentence']}"
        for world, reason in list(own.refused.items())[:1]:
            sentence += f" It leaves out {counted(len(own.refused), 'world')} that could not be built"
            sentence += f", such as number {world}: {reason}"
        fixed = {"left_alone": ", ".join(own.left_alone) or None, "held_fixed": ", ".join(own.held_fixed)}
        written = {key: test[key] for key in ("difference", "low", "high", "significant")}
        verdicts.append(common | written | verdict | fixed | {"sentence": sentence, "left_out": len(own.refused)})
    drawn = [
        (contrast, variant.number, *assumed)
        for contrast, own in built.items()
        for variant in own.variants
        for assumed in variant.values.items()
    ]
    swept = {key: type(value) for key, value in figures.study.points[0].values.items()}
    left_out = {"left_out": int} if any(own.refused for own in built.values()) else {}
    return {
        "robust": pl.DataFrame(estimates, swept | _ROBUST),
        "verdicts": pl.DataFrame(verdicts, swept | _VERDICTS | left_out),
        "splits": pl.DataFrame(splits, swept | _SPLITS),
        "worlds": pl.DataFrame(drawn, _WORLDS, orient="row"),
    }


def _without(planned: Sensitivity, unbuilt: dict[str, str]) -> Sensitivity:
    """Refuse each world in which a run of either arm could not be built, given the reasons by arm."""
    variants, refused = [], dict(planned.refused)
    for each in planned.variants:
        if reason := unbuilt.get(each.arm) or unbuilt.get(each.baseline):
            refused[each.number] = reason
        else:
            variants.append(each)
    return replace(planned, variants=variants, refused=refused)


def _estimate(variant: Variant, sample: ReplicateValues) -> Row:
    assumption, value = (TOGETHER, str(variant.number)) if variant.number else (AS_WRITTEN, "")
    world, found = {"assumption": assumption, "value": value}, sample.interval
    world |= {"arm": variant.arm, "baseline": variant.baseline}
    return world | {"difference": found.mean, "low": found.low, "high": found.high, "replicates": found.count}


def _summary(
    comparison: Comparison, label: str, worlds: list[Variant], sides: list[list[ReplicateValues]]
) -> tuple[Row, list[Row]]:
    """Return a contrast's row of `verdicts` and its rows of `splits`, given its two sides in each drawn world."""
    samples = [wanted - subtracted for wanted, subtracted in sides]
    differences = np.array([each.interval.mean for each in samples])
    drawn = {name: [each.values[name] for each in worlds] for name in worlds[0].values}
    found = dependences(differences, drawn)
    splits = [
        {"assumption": each.assumption, "value": value, "explained": each.explained, "p": each.p}
        | pooled(list(compress(samples, members))).columns
        for each in found
        for value, members in groups(drawn[each.assumption]).items()
    ]
    row: Row = pooled(samples).columns
    shown = row["mean_low"] * row["mean_high"] > 0
    worst = int(np.argmin(differences * row["mean"] if shown else -abs(differences)))
    baseline = float(np.mean([np.mean(less.values[np.isfinite(more.values - less.values)]) for more, less in sides]))
    most = matters_most(found)
    row |= {"arm_mean": baseline + row["mean"], "baseline_mean": baseline, "matters_most": most and most.assumption}
    row |= {"worst": differences[worst], "worst_world": worlds[worst].number}
    parts = sentences.overall(comparison, label, row), sentences.dependence(found, splits)
    return row | {"sentence": " ".join([*parts, sentences.worst(row, worlds[worst].values, found)])}, splits
