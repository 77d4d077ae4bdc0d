"""The final figures of a study: `summary.json`."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from metasearch_sim.study.analysis.figures import Figures
from metasearch_sim.study.analysis.statistics import interval
from metasearch_sim.study.results.folder import Results
from metasearch_sim.study.study import Study

_FAVOURITES = 5


def summarise(figures: Figures, contrasts: pl.DataFrame) -> dict[str, Any]:
    """Return the summary: how many runs finished, their figures, and the contrasts."""
    study, results = figures.study, figures.results
    statuses = Counter(results.runs["status"])
    return {
        "name": study.name,
        "finished": results.manifest["finished"],
        "measure": study.analysis.measure,
        "runs": {"planned": results.manifest["runs"]}
        | {status: statuses[status] for status in ("finished", "failed")}
        | ({"left_out": statuses["left out"]} if statuses["left out"] else {}),
        "figures": list(_figures(study, figures)),
        "preferences": list(_preferences(study, results)) if "preferences" in results else [],
        "contrasts": contrasts.to_dicts(),
    }


def _figures(study: Study, figures: Figures) -> Iterator[dict[str, Any]]:
    for point in study.points:
        for arm, scenario in point.arms.items():
            first, window = min(scenario.log.every, scenario.steps), study.analysis.steps([scenario])
            for cohort, series in figures.series(point.values, arm).items():
                spans = ((first, first), (scenario.steps, scenario.steps), window)
                start, end, means = (series.means(*span, figures.replicates).T for span in spans)
                measures = {}
                for i, name in enumerate(figures.measures):
                    if np.isfinite(series.values[:, i]).any():
                        found = interval(means[i])
                        measures[name] = {"start": interval(start[i]).mean, "end": interval(end[i]).mean}
                        measures[name] |= {"mean": found.mean, "low": found.low, "high": found.high}
                yield {
                    "point": point.values,
                    "arm": arm,
                    "cohort": cohort,
                    "replicates": len(np.unique(series.replicates)),
                    "window": window,
                    "measures": measures,
                }


def _preferences(study: Study, results: Results) -> Iterator[dict[str, Any]]:
    point = study.points[0].values
    for arm, scenario in study.arms.items():
        rows = results.scan("preferences").filter(arm=arm, step=scenario.steps, **point)
        table = rows.select("replicate", "cohort", "category", "true", "learned").drop_nulls().collect()
        # Each replicate draws its own order of popularity, so a mean over them would describe no world.
        replicate = table["replicate"].min()
        table = table.filter(pl.col("replicate") == pl.min("replicate"))
        for (cohort,), own in table.partition_by("cohort", as_dict=True).items():
            favourites = {share: _favourites(own, share) for share in ("true", "learned")}
            yield {"point": point, "arm": arm, "replicate": replicate, "cohort": cohort, **favourites}


def _favourites(rows: pl.DataFrame, share: str) -> dict[str, float]:
    """Return the largest shares, by category."""
    largest = rows.filter(pl.col(share) > 0).sort(-pl.col(share), "category").head(_FAVOURITES)
    return dict(largest.select("category", share).rows())
