"""How many replicates a study needs to find an effect, judged from a pilot."""

import math
from bisect import bisect_left
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import chdtri, ndtr, stdtrit

from metasearch_agents.core.compute import Floats
from metasearch_agents.core.errors import InputError, unknown
from metasearch_sim.study.analysis.figures import Figures
from metasearch_sim.study.analysis.online_power import online_sizes
from metasearch_sim.study.analysis.statistics import LEVEL, Interval
from metasearch_sim.study.analysis.summary import contrast_table
from metasearch_sim.study.results.folder import Results, load

MOST_REPLICATES = 10_000
_QUANTILES = (np.arange(200) + 0.5) / 200
"""Where a distribution is read, to average over it."""

_COLUMNS = {
    **dict.fromkeys(("contrast", "measure"), str),
    "pilot": int,
    **dict.fromkeys(("deviation", "level"), float),
    "replicates": int,
    "power": float,
    **dict.fromkeys(("low", "high"), int),
    "note": str,
}


def power(
    folder: str | Path | Results, effect: float | None = None, contrast: str | None = None, *, target: float = 0.8
) -> pl.DataFrame:
    """Return, for each contrast of a pilot, the replicates with which a true effect will be found significant.

    A pilot only estimates the spread of the differences, so the chance is averaged over the spreads that it
    leaves possible (O'Hagan, Stevens and Campbell 2005 call this assurance).

    Without an `effect`, the results must hold online tests, and the table is that of `online_sizes`.

    Args:
        folder: The pilot's results, or their folder.
        effect: The smallest difference worth finding, in the units of the contrast's measure.
        contrast: The only one to plan for. The study is still taken to test them all.
        target: The chance of finding the effect that is wanted.

    Returns:
        The swept keys, `contrast`, `measure`, the `pilot`'s replicates, the standard `deviation` of its
        differences, the `level` that Holm's correction will leave, the `replicates` needed and their `power`.
        `low` and `high` are the replicates needed at the ends of the deviation's 90% interval. Where there is no
        answer, `note` says why.
    """
    if effect is not None and (not math.isfinite(effect) or effect == 0):
        raise InputError(f"--effect is the smallest difference worth finding, so it cannot be {effect:g}.")
    if not LEVEL < target < 1:
        raise InputError(f"--target is a chance between {LEVEL} and 1, such as 0.8, but is {target:g}.")
    results = folder if isinstance(folder, Results) else load(folder)
    if effect is None:
        if "tests" not in results or contrast is not None:
            raise InputError("give --effect, the smallest difference worth finding. Only an online test needs none.")
        if (sizes := online_sizes(results, target)).is_empty():
            raise InputError("no run of this pilot has finished. Run it again with --resume.")
        return sizes
    if "cohorts" not in results or not (rows := contrast_table(figures := Figures(results)).to_dicts()):
        raise InputError("these results have no contrasts. A pilot needs two arms, and must have finished.")
    if contrast is not None and contrast not in (names := dict.fromkeys(row["contrast"] for row in rows)):
        raise unknown("contrast", contrast, names)
    if all(row["p"] is None for row in rows):
        raise InputError("one replicate shows no spread. Run the pilot again with --set replicates=10.")

    planned, undecided = [], sum(not row["significant"] for row in rows)
    for comparison, row in zip(figures.comparisons, rows, strict=True):
        if contrast in (None, row["contrast"]):
            # Holm's correction shares the level among this contrast and those that are not rejected before it.
            level = LEVEL / (undecided + bool(row["significant"]))
            needs = plan(figures.sample(comparison).interval, abs(effect), level, target)
            planned.append(comparison.point | {"contrast": row["contrast"], "measure": row["measure"]} | needs)
    return pl.DataFrame(planned, {key: type(rows[0][key]) for key in results.manifest["sweep"]} | _COLUMNS)


def plan(pilot: Interval, effect: float, level: float = LEVEL, target: float = 0.8) -> dict[str, object]:
    """Return the figures of one row of `power`, given the pilot's interval."""
    if pilot.p is None:
        return {"pilot": pilot.count, "note": "the pilot has fewer than two pairs of runs"}
    variance = max(pilot.error**2 - pilot.of_topics, 0) * pilot.count

    def possible(quantiles: Floats) -> Floats:
        return variance * (pilot.count - 1) / chdtri(pilot.count - 1, quantiles)

    def fewest(variances: Floats) -> int | None:
        counts = range(2, MOST_REPLICATES + 1)
        place = bisect_left(counts, target, key=lambda count: _chance(pilot, variances, count, effect, level))
        return counts[place] if place < len(counts) else None

    needed, (low, high) = fewest(possible(_QUANTILES)), (fewest(possible(np.array([end]))) for end in (0.05, 0.95))
    row = {"pilot": pilot.count, "deviation": math.sqrt(variance), "level": level, "low": low, "high": high}
    if needed is None:
        cause = "the topics are too few for any number of replicates"
        hopeless = _chance(pilot, np.zeros(1), MOST_REPLICATES, effect, level) < target
        return row | {"note": cause if hopeless else f"it needs more than {MOST_REPLICATES:,} replicates"}
    return row | {"replicates": needed, "power": _chance(pilot, possible(_QUANTILES), needed, effect, level)}


def _chance(pilot: Interval, variances: Floats, count: int, effect: float, level: float) -> float:
    """Return the chance that a t test on `count` replicates finds the effect, averaged over their `variances`."""
    total = pilot.of_topics + variances / count
    if not total.any():
        return 1.0
    freedom = count - 1.0
    if pilot.of_topics:  # Satterthwaite's, with the variance as the pilot estimates it
        own = float(np.median(variances)) / count
        freedom = (pilot.of_topics + own) ** 2 / (pilot.of_topics**2 / (pilot.topics - 1) + own**2 / freedom)
    thresholds = stdtrit(freedom, 1 - level / 2) * np.sqrt(chdtri(freedom, _QUANTILES) / freedom)
    return float(ndtr((effect / np.sqrt(total))[:, None] - thresholds).mean())
