"""How long an A/B or an interleaved test must run, with a simulated one as the pilot."""

import math

import numpy as np
import polars as pl
from scipy.special import ndtri

from metasearch_sim.study.analysis.statistics import LEVEL
from metasearch_sim.study.results.folder import Results

_ROUGH = 6
"""A difference of fewer standard errors than this gives a size that may be out by a factor of two."""


def online_sizes(results: Results, target: float) -> pl.DataFrame:
    """Return a row for each online test, which says what it needs to find its winner with the chance `target`.

    `searches` and `days` are medians over the `pilot`'s replicates, and `_low` and `_high` their least and most. One
    is null where the pilot cannot say, and `note` tells. The pilot found a winner in `decided` replicates, of which
    `broker` `won` some. `agreement` is the share of those whose winner has the better nDCG.
    """
    keys, rows = [*results.manifest["sweep"], "arm", "test", "broker", "baseline"], []
    for labels, runs in results.finished_runs()["tests"].group_by(keys, maintain_order=True):
        days = np.array([days_needed(run, target) for run in runs.iter_rows(named=True)])
        row = dict(zip(keys, labels, strict=True)) | {"pilot": len(runs)}
        for name, values in (("searches", days * (runs["searches"] / runs["days"]).to_numpy()), ("days", days)):
            values = np.nan_to_num(values, nan=np.inf, posinf=np.inf)
            row |= {name: np.median(values), f"{name}_low": values.min(), f"{name}_high": values.max()}
        decided = runs.filter(pl.col("p") < LEVEL)
        wins, better = decided["difference"] > 0, decided["ndcg_difference"] > 0
        rough = (decided["difference"].abs() < _ROUGH * decided["error"]).sum()
        notes = {
            f"found no winner in {len(runs) - len(decided)}": len(runs) > len(decided),
            f"was too small to give a size in {rough}": rough,
        }
        said = " and ".join(note for note, holds in notes.items() if holds)
        note = (
            f"the pilot {said} of {len(runs)} replicates. If the brokers differ, give it more steps" if said else None
        )
        rows.append(
            row | {"decided": len(decided), "won": wins.sum(), "agreement": (wins == better).mean(), "note": note}
        )
    if not rows:  # no run has finished
        return pl.DataFrame()
    table = pl.DataFrame(rows, infer_schema_length=None, schema_overrides={"agreement": pl.Float64, "note": pl.String})
    sizes = pl.col("^(searches|days).*$").replace(math.inf, None)
    return table.with_columns(sizes).with_columns(pl.col("^searches.*$").ceil().cast(int))


def days_needed(run: dict[str, float], target: float = 0.8) -> float:
    """Return the days in which a test has the power `target`, given a row of `tests`, or infinity if it cannot say.

    The variance of a test of d days is fresh / d + lasting, where the second part is from users who differ and come
    back. The pilot's single days and its whole length give the two. Under a day, a test meets that share of the users.
    """
    if run["p"] is None or run["daily_error"] is None or abs(run["difference"]) <= _ROUGH * run["error"]:
        return math.inf
    daily, whole, days = run["daily_error"] ** 2, run["error"] ** 2, run["days"]
    allowed = (run["difference"] ** 2 - whole) / (ndtri(1 - LEVEL / 2) + ndtri(target)) ** 2
    if daily <= allowed:
        return daily / allowed
    lasting = max(whole * days - daily, 0) / (days - 1) if days > 1 else math.inf
    return (daily - lasting) / (allowed - lasting) if lasting < allowed else math.inf
