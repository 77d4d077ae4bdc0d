"""`tune`, for Python programs, notebooks and the command, and the `Tuned` that it returns."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from metasearch_agents.core.errors import InputError, unknown
from metasearch_sim.broker import plugins as loader
from metasearch_sim.broker.methods.saved import SUFFIX, write_saved
from metasearch_sim.formats.clicks import read_clicks
from metasearch_sim.formats.files import write_chunks
from metasearch_sim.formats.folds import read_folds
from metasearch_sim.formats.judgements import read_qrels
from metasearch_sim.formats.overwriting import check_output, unedited
from metasearch_sim.formats.run_writer import is_our_run, write_run
from metasearch_sim.formats.runs import TrecRun, all_queries
from metasearch_sim.formats.trec import Order
from metasearch_sim.fusion.linear import NORMS
from metasearch_sim.fusion.opensearch import MAX_CLAUSES
from metasearch_sim.offline.batch.api import check_counts, check_log_options, named_runs
from metasearch_sim.offline.batch.merging import find_merge, joined, learns, merge_runs, method_names, share_out
from metasearch_sim.offline.batch.scoring import Judge, backwards, checked
from metasearch_sim.offline.batch.shapes import Shapes
from metasearch_sim.offline.batch.tuned_on import record
from metasearch_sim.offline.evaluation.scoreboard import Scoreboard
from metasearch_sim.offline.tuning.clicks import ClickEvidence, learning_tuner
from metasearch_sim.offline.tuning.export import check_exportable, python_source
from metasearch_sim.offline.tuning.linear import LinearTuner
from metasearch_sim.offline.tuning.objective import DEEPEST, Objective
from metasearch_sim.offline.tuning.trials import ParameterTuner, settings
from metasearch_sim.offline.tuning.validation import Tuner, as_given, deal, fit_best, held_out, run_of
from metasearch_sim.study.analysis.statistics import LEVEL

TUNED = "tuned"
"""The name of the row that estimates how the saved merge will do on new queries."""

_ALIKE = "cannot be told from"
_SERVER, _PYTHON, _SOURCE = "opensearch", "python", ".py"

File = str | PathLike[str]


@dataclass(frozen=True, repr=False)
class Tuned:
    """A merge fitted to all the queries, and how fits like it did on queries that they had not seen.

    Attributes:
        merge: Its `kind` and parameters, as in a scenario.
        engines: The names of the runs, in the order given.
        window: How many results of each run it merges, or None for all.
        run: Every query, merged by a fit that never saw it.
        folds: The fold in which each judged query was held out, from 1.
        pipeline: For OpenSearch, the search pipeline to give the server.
        notes: What else the reader should know about the inputs.
        tuned_on: The `scores` and `queries` of its file.
    """

    merge: Mapping[str, Any]
    engines: Sequence[str]
    window: int | None
    run: TrecRun
    folds: Mapping[str, int]
    scoreboard: Scoreboard
    pipeline: Mapping[str, Any] | None
    notes: Sequence[str]
    tuned_on: Mapping[str, Any]

    @property
    def scores(self) -> pl.DataFrame:
        """A row for each `run`, with its `kind` and the mean of each measure. The row `tuned` is cross-validated."""
        return self.scoreboard.scores

    @property
    def tests(self) -> pl.DataFrame:
        """A row for each `measure`, `merge` and `against`: the `difference`, its interval `low` to `high`, and `p`."""
        return self.scoreboard.tests

    def table(self, style: str = "text") -> str:
        """Return the scores and the tests as `text`, `markdown` or `latex`."""
        return self.scoreboard.render(style)

    def verdict(self) -> str:
        """Say what the tests show of the first measure."""
        tests = self.tests.filter(merge=TUNED, measure=self.tests["measure"][0]).to_dicts()
        rrf, best, *logged = map(_outcome, tests)
        measure = "click rate" if logged else tests[0]["measure"]
        start = "No gain is shown: on" if {rrf, best, *logged} == {_ALIKE} else "On"
        found = f"the tuned merge's {measure} {rrf} RRF's, and {best} that of the best run, {tests[1]['against']}"
        return f"{start} held-out queries, {found}." + "".join(f" It {each} the logged pages'." for each in logged)

    def summary(self) -> str:
        """Return the verdict, the merge's weights and parameters, and the notes."""
        weights, rest = self.merge.get("weights") or {}, self.merge.keys() - {"kind", "weights", "mix"}
        settings = "".join(f", {key} = {json.dumps(value)}" for key, value in self.merge.items() if key in rest)
        lines = [self.verdict(), f"Fitted to all {len(self.folds):,} queries: {self.merge['kind']}{settings}"]
        lines[-1] += ", with the weights" if weights else "."
        lines += [f"  {weights[name]:7.4f}  {name}" for name in sorted(weights, key=weights.__getitem__, reverse=True)]
        return "\n".join([*lines, *self.notes])

    def python(self) -> str:
        """Return the source of one function, `merge`, that does what `load_merge` would with the standard library."""
        return python_source(self.merge, self.engines, self.window, self.tuned_on["scores"])

    def save(self, path: File, force: bool = False) -> None:
        """Write the merge to a `.json` or `.py` file. Only `force` replaces one that is not as this left it."""
        _check_destination(Path(path), force)
        if Path(path).suffix.lower() == _SOURCE:
            write_chunks(Path(path), [self.python().encode()])
            return
        held_out = self.scores.filter(run=TUNED, kind="merge").drop("run", "kind").row(0, named=True)
        about = {
            "queries": len(self.folds),
            "held_out": {measure: round(mean, 4) for measure, mean in held_out.items()},
            "method": self.scoreboard.note,
            "verdict": self.verdict(),
        }
        write_saved(Path(path), self.merge, self.engines, self.window, about, **self.tuned_on)

    def __repr__(self) -> str:
        return f"{self.table()}\n\n{self.summary()}"


def _check_destination(path: Path, force: bool, inputs: Iterable[Any] = ()) -> None:
    """Refuse a name by which a saved merge would not be known, and a file that would be lost."""
    if path.suffix.lower() not in (SUFFIX, _SOURCE):
        raise InputError(f"{path}: the name of a saved merge must end in {SUFFIX}, or in {_SOURCE} for a function.")
    check_output(path, unedited, inputs=inputs, force=force)


def _outcome(test: Mapping[str, Any]) -> str:
    """Return the words for a row of the tests. Bounds have no p, and decide only if they exclude zero."""
    decided = not test["low"] <= 0 <= test["high"] if test["p"] is None else test["p"] < LEVEL
    return _ALIKE if not decided else "is better than" if test["low"] > 0 else "is worse than"


def tune(
    runs: Iterable[Any] | Mapping[str, Any],
    qrels: Any = None,
    *,
    clicks: Any = None,
    topics: Any = None,
    columns: Mapping[str, str] | None = None,
    method: str | Sequence[str] | None = None,
    measure: str | Sequence[str] = "nDCG@10",
    folds: Any = 5,
    seed: int = 0,
    window: int | None = None,
    depth: int | None = None,
    order: Mapping[str, Order] | None = None,
    save: File | None = None,
    out: File | None = None,
    force: bool = False,
    for_: str | None = None,
    plugins: Iterable[str | Path] = (),
    parameters: Mapping[str, Any] | None = None,
) -> Tuned:
    """Return a merge fitted to judgements or clicks, with cross-validated scores and paired tests.

    Args:
        runs: A list of runs, or a dict of them by name, in any form that `fuse` takes.
        qrels: Judgements: a file, a data frame, or `{query: {doc: grade}}`.
        clicks: A click log, in place of judgements.
        topics: A file of queries' ids and text, if the log has the text and the runs the ids.
        columns: The log's own name for any of its columns, by role, as in `{"doc": "sku"}`.
        method: The merge to fit, or several to choose among. Left out, `linear`.
        measure: The measure to maximise, or several to report, of which the first is maximised.
        folds: Into how many parts the queries are dealt. Each part is merged by a fit to the others. Or your own
            parts: a file, a data frame, `{query: fold}`, `{fold: queries}` or a list of lists of queries.
        seed: Deals the queries differently.
        window: Merge only the top so many results of each run. A saved merge remembers it.
        depth: Score and write this many merged results for each query.
        order: `ascending` for each run, by name, whose smallest score is its best.
        save: Write the merge to this file, as JSON or, if the name ends in `.py`, as a function.
        out: Write the run in which each query was merged by a fit that never saw it.
        force: Replace `save` and `out` even if we did not write them.
        for_: `opensearch` keeps to what that server's hybrid search can express, and `python` to what
            `Tuned.python` can.
        plugins: Python files that register more merges.
        parameters: The merge's own, by name: a value to keep, or a list of values to try.
    """
    named, plugins = named_runs(runs), list(plugins)
    check_counts(window=window, depth=depth)
    own_folds = None if isinstance(folds, Integral) else read_folds(folds)
    if (qrels is None) == (clicks is None):
        raise InputError("give either judgements with --qrels FILE, or a click log with --clicks LOG.")
    check_log_options(clicks, topics, columns)
    if save is not None and out is not None and Path(save).resolve() == Path(out).resolve():
        raise InputError(f"--save and --out both name {out}. Give each its own file.")
    files = [*named.values(), qrels, clicks, topics, plugins, folds]
    if save is not None:
        _check_destination(Path(save), force, files)
    if out is not None:
        check_output(Path(out), is_our_run, inputs=files, force=force)
    loader.load(plugins, loader.MERGE_PACKAGES if method else ["metasearch_sim.fusion"])
    tables = share_out(_methods(method, for_, len(named)), parameters or {})
    if for_ == _PYTHON or Path(save or "").suffix.lower() == _SOURCE:
        tables = [
            table | {"norm": table.get("norm", [*NORMS])} if table["kind"] == "combsum" else table for table in tables
        ]
        for table in tables:
            if not learns(find_merge(settings(table)[0])):  # what it leaves for new queries is known only later
                check_exportable(table)

    whole, evidence = Shapes(named, order).runs, None
    if clicks is None:
        whole, notes = checked(whole, judged := read_qrels(qrels), order or ())
    inputs = {name: run.top(window) for name, run in whole.items()}
    measures = [measure] if isinstance(measure, str) else list(measure)
    if clicks is not None:
        evidence = ClickEvidence(read_clicks(clicks, topics, columns), inputs)
        notes = evidence.notes + backwards(whole, evidence.grades, order or ())
    judge = evidence.judge(measures, depth) if evidence else Judge(judged, measures, depth)
    if own_folds is None and not 2 <= folds <= len(judge.qrels):
        raise InputError(f"folds must be from 2 to the number of queries ({len(judge.qrels):,}), but is {folds}.")

    # The runs go by name, so that the order in which they are given changes nothing.
    by_name = dict(sorted(inputs.items()))
    objective = Objective(by_name, judge.qrels, judge.measures[0])
    if not any(block.results.gains.any() for block in objective.blocks):
        judge.unjudged({name: judge.ranked(run) for name, run in inputs.items()})
        raise InputError(f"no run retrieves a document that {objective.measure} counts as relevant. Check the grades.")
    if objective.measure != judge.measures[0]:
        notes.append(f"{judge.measures[0]} cannot be maximised directly, so nDCG@{DEEPEST} was.")
    dealt = deal(objective, folds, seed) if own_folds is None else as_given(objective, own_folds, all_queries(inputs))
    tuners = {table["kind"]: _tuner(objective, table, by_name, evidence) for table in tables}
    chosen = partial(fit_best, objective, tuners.values(), dealt)

    spec = find_merge(chosen(np.ones(len(dealt), bool)))
    merged = {"rrf": run_of(objective, [{"kind": "rrf"}], np.zeros_like(dealt), depth)}
    for name, tuner in tuners.items() if len(tuners) > 1 else ():
        merged[f"{TUNED}-{name}"] = held_out(objective, tuner, dealt, depth)
    merged[TUNED] = held_out(objective, chosen, dealt, depth)
    scoreboard, run = judge.compare(inputs, merged, "rrf"), _with_the_rest(merged[TUNED], by_name, spec, depth)
    if evidence:
        rrf = _with_the_rest(merged["rrf"], by_name, find_merge({"kind": "rrf"}), depth)
        scoreboard = evidence.bounded(
            scoreboard, {name: own.top(depth) for name, own in inputs.items()}, {"rrf": rrf, TUNED: run}
        )
    note = f"{scoreboard.note} Tuned figures are held out, in {dealt.max() + 1}-fold cross-validation."
    tuned = Tuned(
        merge=spec.model_dump(mode="json", exclude={"enabled"}),
        engines=list(inputs),
        window=window,
        run=run,
        folds=dict(sorted(zip(objective.queries, (dealt + 1).tolist(), strict=True))),
        scoreboard=replace(scoreboard, note=note),
        pipeline=spec.pipeline(list(inputs)) if for_ == _SERVER else None,  # type: ignore[attr-defined]
        notes=notes,
        tuned_on=record(inputs, run, objective.queries),
    )
    if save is not None:
        tuned.save(save, force)
    if out is not None:
        write_run(tuned.run, Path(out), TUNED)
    return tuned


def _methods(method: str | Sequence[str] | None, server: str | None, runs: int) -> list[str]:
    methods = method_names(method)
    for name in methods:
        if name.lower().endswith(SUFFIX):
            raise InputError(f"{name} is already tuned. Score it with fuse --method {name} --qrels FILE.")
    if server in (None, _PYTHON):
        return methods or ["linear"]
    if server != _SERVER:
        raise unknown("server", server, [_SERVER, _PYTHON])
    if set(methods) - {_SERVER}:
        raise InputError("--for chooses the merge. Leave out --method, or narrow the choice with --set technique=rrf.")
    if runs > MAX_CLAUSES:
        raise InputError(f"OpenSearch's hybrid query takes at most {MAX_CLAUSES} clauses. Give no more runs than that.")
    return [_SERVER]


def _tuner(
    objective: Objective, table: dict[str, Any], runs: Mapping[str, TrecRun], evidence: ClickEvidence | None
) -> Tuner:
    if table == {"kind": "linear"}:
        return LinearTuner(objective).fit
    if not learns(find_merge(settings(table)[0])):
        return ParameterTuner(objective, table).fit
    if evidence is None:
        raise InputError(f"'{table['kind']}' learns from clicks. Give --clicks LOG, or choose another merge.")
    return learning_tuner(objective, find_merge(table), runs, evidence.log)


def _with_the_rest(judged: TrecRun, runs: Mapping[str, TrecRun], spec: Any, depth: int | None) -> TrecRun:
    """Return every query of the runs. Those that nobody judged are new to the final merge, so it takes them."""
    queries, parts = all_queries(runs), [judged]
    if rest := [query for query in queries if query not in judged]:
        parts += merge_runs({name: run.select(rest) for name, run in runs.items()}, [spec], depth)
    return joined(parts, queries)
