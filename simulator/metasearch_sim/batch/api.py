"""`fuse`, for Python programs and notebooks."""

from collections.abc import Iterable, Mapping
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any

from metasearch_agents.core.errors import InputError
from metasearch_sim.batch.merging import find_merge, merge_runs
from metasearch_sim.batch.shapes import Shapes, is_frame
from metasearch_sim.formats.trec import run_names, write_run


def fuse(
    runs: Iterable[Any] | Mapping[str, Any],
    method: str = "rrf",
    *,
    depth: int | None = None,
    clicks: str | PathLike[str] | None = None,
    out: str | PathLike[str] | None = None,
    **parameters: Any,
) -> Any:
    """Merge several runs into one, best first.

    Args:
        runs: A list of runs, or a dict of them by name. A run is `{query: {doc: score}}`, `{query: [docs]}`,
            a polars or pandas frame, a TREC file's path, what `read_run` returns, or a `ranx.Run`. For a
            single query it may be just `{doc: score}` or `[docs]`.
        method: The name of a merge.
        depth: Keep this many results for each query.
        clicks: A click log, for a merge that learns.
        out: Also write the result to this TREC file.
        **parameters: The merge's own. `weights` may be a list, in the order of the runs.

    Returns:
        A data frame for data frames, a `Run` for those, `{doc: score}` for a single query, and otherwise
        `{query: {doc: score}}`.
    """
    named = _named(runs)
    if depth is not None and (not isinstance(depth, Integral) or depth < 1):
        raise InputError(f"depth must be a whole number from 1, but is {depth!r}.")
    weights = parameters.get("weights")
    if isinstance(weights, Iterable) and not isinstance(weights, Mapping):
        if len(weights := list(weights)) != len(named):
            raise InputError(f"there are {len(named)} runs but {len(weights)} weights. Give one for each.")
        parameters["weights"] = dict(zip(named, weights, strict=True))
    spec = find_merge({**parameters, "kind": method})
    if out is not None:
        keep_inputs(Path(out), [*named.values(), clicks])
    shapes = Shapes(named)
    (merged,) = merge_runs(shapes.runs, [spec], depth, Path(clicks) if clicks else None)
    if out is not None:
        write_run(merged, Path(out), method)
    return shapes.like_inputs(merged)


def keep_inputs(out: Path, inputs: Iterable[Any]) -> None:
    """Refuse to write over a file that is being read."""
    for each in inputs if out.exists() else ():
        if isinstance(each, str | PathLike) and Path(each).exists() and out.samefile(each):
            raise InputError(f"{out} is one of the inputs. Write the merged run to another file.")


def _named(runs: Iterable[Any] | Mapping[str, Any]) -> dict[str, Any]:
    if isinstance(runs, str | PathLike) or is_frame(runs) or not isinstance(runs, Iterable):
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
