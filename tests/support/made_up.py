"""Results whose figures are made up, so that their analysis can be checked by arithmetic."""

from pathlib import Path

import polars as pl

from metasearch_sim.study.execution.conduct import analysed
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


def analysis_of(study, ndcg, failed=(), **tables):
    """Return the analysed results of a study in which nDCG is `ndcg(arm, replicate, step)`.

    `failed` has the arm and the replicate of each run that failed, and `tables` any other tables.
    """
    steps = pl.LazyFrame(
        [
            run.labels | {"step": step, "ndcg": ndcg(run.arm, run.replicate, step)}
            for run in study.runs
            for step in range(run.scenario.log.every, run.scenario.steps + 1, run.scenario.log.every)
        ],
        schema_overrides={"ndcg": pl.Float64},
    )
    runs = [
        run.labels | {"status": "failed" if (run.arm, run.replicate) in failed else "finished"} for run in study.runs
    ]
    logged = {
        "runs": pl.LazyFrame(runs).with_columns(error=pl.lit("")),
        "steps": steps,
        "cohorts": steps.with_columns(cohort=pl.lit("everyone")),
    }
    return analysed(Results(describe_study(study, Path()) | {"finished": not failed}, logged | tables))
