"""`fuse`, for Python programs and notebooks."""

from collections.abc import Iterable, Mapping
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any

from metasearch_agents.core.errors import InputError
from metasearch_sim.formats.clicks import Logs, read_clicks
from metasearch_sim.formats.overwriting import check_output
from metasearch_sim.formats.run_writer import is_our_run, write_run
from metasearch_sim.formats.tables import DataFrame
from metasearch_sim.formats.trec import Order, run_names
from metasearch_sim.offline.batch.merging import find_merge, merge_runs
from metasearch_sim.offline.batch.shapes import Shapes
from metasearch_sim.offline.batch.tuned_on import TunedOn


def fuse(
    runs: Iterable[Any] | Mapping[str, Any],
    method: str = "rrf",
    *,
    window: int | None = None,
    depth: int | None = None,
    order: Mapping[str, Order] | None = None,
    clicks: Logs | None = None,
    topics: str | PathLike[str] | None = None,
    columns: Mapping[str, str] | None = None,
    out: str | PathLike[str] | None = None,
    force: bool = False,
    **parameters: Any,
) -> Any:
    """Merge several runs into one, best first.

    Args:
        runs: A list of runs, or a dict of them by name. A run is `{query: {doc: score}}`, `{query: [docs]}`,
            a polars or pandas frame, a file's path, what `read_run` returns, or a `ranx.Run`. For a
            single query it may be just `{doc: score}`, `[(doc, score)]` or `[docs]`.
        method: The name of a merge.
        window: Merge only the top so many results of each run.
        depth: Keep this many merged results for each query.
        order: `ascending` for each run, by name, whose smallest score is its best, as with distances.
        clicks: A click log, or a list of its parts, for a merge that learns.
        topics: A file of the queries' ids and texts, for a log that has only the texts.
        columns: The log's own name for any of its columns, by role, as in `{"doc": "sku"}`.
        out: Also write the result to this file, as JSON if it ends in `.json` and else in TREC's format.
        force: Replace `out` even if it is not a run that we wrote.
        **parameters: The merge's own. `weights` may be a list, in the order of the runs.

    Returns:
        A data frame for data frames, a `TrecRun` for those of `read_run`, `{doc: score}` for a single query, and
        otherwise `{query: {doc: score}}`.
    """
    named = named_runs(runs)
    check_counts(window=window, depth=depth)
    check_log_options(clicks, topics, columns)
    weights = parameters.get("weights")
    if isinstance(weights, Iterable) and not isinstance(weights, Mapping):
        if len(weights := list(weights)) != len(named):
            raise InputError(f"there are {len(named)} runs but {len(weights)} weights. Give one for each.")
        parameters["weights"] = dict(zip(named, weights, strict=True))
    spec = find_merge({**parameters, "kind": method})
    if out is not None:
        check_output(Path(out), is_our_run, inputs=[*named.values(), clicks, topics, method], force=force)
    tuned_on = TunedOn([spec])
    shapes = Shapes(named, order, tuned_on.ascending)
    for name, run in shapes.runs.items():
        tuned_on.check(name, run.given, run.scores)
    inputs = {name: run.top(window) for name, run in shapes.runs.items()}
    (merged,) = merge_runs(inputs, [spec], depth, None if clicks is None else read_clicks(clicks, topics, columns))
    if out is not None:
        write_run(merged, Path(out), spec.kind)
    return shapes.like_inputs(merged)


def check_counts(**counts: Any) -> None:
    """Refuse any of some named arguments that is neither None nor a whole number from 1."""
    for name, count in counts.items():
        if count is not None and (not isinstance(count, Integral) or count < 1):
            raise InputError(f"{name} must be a whole number from 1, but is {count!r}.")


def check_log_options(clicks: object, topics: object, columns: object) -> None:
    """Refuse the options that describe a click log, if there is no log."""
    if clicks is None and (columns or topics is not None):
        option = "--column names a column" if columns else "--topics names the queries"
        raise InputError(f"{option} of a click log. Give --clicks, or leave it out.")


def named_runs(runs: Iterable[Any] | Mapping[str, Any]) -> dict[str, Any]:
    """Return runs by name. Files are named after themselves, and other runs in a list `run-1`, `run-2` and so on."""
    if isinstance(runs, str | PathLike | DataFrame) or not isinstance(runs, Iterable):
        raise InputError("give the runs in a list, or in a dict by name.")
    if isinstance(runs, Mapping):
        named = {str(name): run for name, run in runs.items()}
    elif (listed := list(runs)) and all(isinstance(run, str | PathLike) for run in listed):
        named = run_names(list(map(Path, listed)))
    else:
        named = {f"run-{number}": run for number, run in enumerate(listed, 1)}
    if not named:
        raise InputError("there are no runs to merge.")
    return named
