"""The shapes in which Python users hold runs: into `Run`s, and back again."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from metasearch_agents.core.compute import Floats, Ints
from metasearch_agents.core.errors import InputError
from metasearch_sim.formats.ids import pack, unpack
from metasearch_sim.formats.runs import NO_RESULTS, Results, Run
from metasearch_sim.formats.trec import read_runs

_COLUMNS = {
    "query": ("query_id", "q_id", "qid", "query"),
    "document": ("doc_id", "docno", "docid", "doc"),
    "score": ("score", "rank"),
}
"""The names that ir_measures, ranx and PyTerrier use, the surest first."""

_ONLY_QUERY = "1"


def is_frame(thing: object) -> bool:
    """Tell a polars or pandas data frame, without importing either."""
    return hasattr(thing, "columns") and hasattr(thing, "shape")


class Shapes:
    """Converts runs, and remembers how they came. Ids become text, and whole numbers come back as such.

    Attributes:
        runs: The converted runs, by name.
    """

    def __init__(self, given: Mapping[str, Any]) -> None:
        self._given = list(given.values())
        self._numbers: dict[str, dict[str, int]] = {"query": {}, "document": {}}
        self._single: set[bool] = set()
        paths = {name: Path(run) for name, run in given.items() if isinstance(run, str | PathLike)}
        files = dict(zip(paths, read_runs(list(paths.values())), strict=True))
        self.runs: dict[str, Run] = {}
        for name, run in given.items():
            try:
                self.runs[name] = self._convert(files.get(name, run))
            except InputError as error:
                raise InputError(f"{name}: {error}") from None
        if len(self._single) > 1:
            raise InputError("some runs are one query's results, and others are by query. Give all in one way.")

    def like_inputs(self, merged: Run) -> Any:
        """Return a merged run in the shape that the inputs had."""
        if all(isinstance(run, Run) for run in self._given):
            return merged
        queries = self._restored("query", list(merged))
        if all(map(is_frame, self._given)):
            return self._frame_of(merged, queries)
        nested = {
            query: dict(zip(self._restored("document", unpack(ids)), scores.tolist(), strict=True))
            for query, (ids, scores) in zip(queries, merged.values(), strict=True)
        }
        return nested[_ONLY_QUERY] if True in self._single else nested

    def _convert(self, run: Any) -> Run:
        if is_frame(run):
            run = self._from_frame(run)
        elif not isinstance(run, Mapping) and hasattr(run, "to_dict"):
            run = run.to_dict()
        if isinstance(run, Mapping) and not run:
            return Run()
        single = not isinstance(run, Mapping) or not isinstance(next(iter(run.values())), Collection)
        self._single.add(single)
        if isinstance(run, Run):
            return run
        nested = {_ONLY_QUERY: run} if single else run
        queries = unpack(self._packed("query", nested))
        if twice := [query for query, times in Counter(queries).items() if times > 1]:
            raise InputError(f"the query {twice[0]} is there both as text and as a number. Keep one.")
        return Run(zip(queries, map(self._results, nested, nested.values()), strict=True))

    def _results(self, query: object, results: Any) -> Results:
        if isinstance(results, Mapping):
            return Results(self._packed("document", results), _finite(results.values(), results, query))
        if isinstance(results, str) or not isinstance(results, Sequence | np.ndarray):
            raise InputError(f"query {query!r} needs {{doc: score}} or a list of docs, not {results!r:.40}.")
        return Results(self._packed("document", results), -np.arange(1.0, len(results) + 1))

    def _from_frame(self, frame: Any) -> Run:
        query, doc, score = _columns(frame)
        queries, docs = frame[query].to_numpy(), frame[doc].to_list()
        scores = _finite(frame[score].to_list(), docs) * (-1 if score == "rank" else 1)
        if not len(docs):
            return Run()
        starts = np.concatenate([[0], np.flatnonzero(queries[1:] != queries[:-1]) + 1, [len(docs)]])
        named = unpack(self._packed("query", queries[starts[:-1]].tolist()))
        return Run.of(named, starts, self._packed("document", docs), scores)

    def _frame_of(self, merged: Run, queries: list[Any]) -> Any:
        (query, doc, _), sizes = _columns(self._given[0]), [len(each.scores) for each in merged.values()]
        ids, scores = Results.joined([NO_RESULTS, *merged.values()])
        columns = {
            query: np.repeat(np.array(queries, object), sizes).tolist(),
            doc: self._restored("document", unpack(ids)),
            "rank": np.concatenate([np.arange(1, size + 1) for size in [0, *sizes]]),
            "score": scores,
        }
        return type(self._given[0])(columns)

    def _packed(self, what: str, ids: Collection[Any]) -> Ints:
        try:
            return pack(ids)
        except TypeError:
            for each in ids:
                if isinstance(each, Integral):
                    self._numbers[what][str(each)] = int(each)
                elif isinstance(each, tuple) and what == "document":
                    raise InputError(f"{each!r:.40} is no id. Turn (doc, score) pairs into a dict.") from None
                elif not isinstance(each, str):
                    raise InputError(f"the {what} id {each!r:.40} is neither text nor a whole number.") from None
            return pack(list(map(str, ids)))

    def _restored(self, what: str, ids: list[str]) -> list[Any]:
        return list(map(self._numbers[what].get, ids, ids)) if self._numbers[what] else ids


def _columns(frame: Any) -> list[str]:
    found = []
    for what, names in _COLUMNS.items():
        found.append(next((name for name in names if name in frame.columns), ""))
        if not found[-1]:
            raise InputError(f"the data frame has no {what} column. Call it one of: {', '.join(names)}.")
    return found


def _finite(values: Collection[Any], docs: Collection[Any], query: object = None) -> Floats:
    where = "" if query is None else f"query {query!r}: "
    try:
        scores = np.fromiter(values, np.float64, len(values))
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{where}a score is not a number ({error}).") from None
    if not np.isfinite(scores).all():
        bad = int(np.isfinite(scores).argmin())
        raise InputError(f"{where}the score of {list(docs)[bad]!r} is {scores[bad]}, not a finite number.")
    return scores
