"""Results of a stress test whose figures are made up."""

from pathlib import Path

import polars as pl

from metasearch_sim.study.results.folder import Results
from metasearch_sim.study.results.manifest import describe_study


def made_up(study, curves, change=lambda steps: steps):
    """Return two replicates in which nDCG by step is given for some arms, and is .8 for the others."""
    rows = [
        {"arm": arm, "replicate": replicate, "step": step, "ndcg": value}
        for replicate in (1, 2)
        for arm, scenario in study.arms.items()
        for step, value in enumerate(curves.get(arm, [0.8] * scenario.steps), 1)
    ]
    return Results(describe_study(study, Path()), {"steps": change(pl.LazyFrame(rows))})
