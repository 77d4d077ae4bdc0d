"""The shapes in which Python users hold runs: into `Run`s, and back again."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from numbers import Integral
from os import PathLike
from typing import Any, Protocol, runtime_checkable

import numpy as np
import polars as pl

from metasearch_agents.core.compute import Floats
from metasearch_agents.core.errors import InputError
from metasearch_sim.formats.runs import Run, is_padding
from metasearch_sim.formats.tables import LINE, DataFrame, read_table, tidied
from metasearch_sim.formats.threads import map_ahead
from metasearch_sim.formats.trec import COLUMNS, Order, orders_of, read_run

_ONLY_QUERY = "1"


@runtime_checkable
class Nestable(Protocol):
    """Another library's run, such as ranx's."""

    def to_dict(self) -> Any:
        """Return `{query: {doc: score}}`."""


class Shapes:
    """Converts runs, and remembers how they came. Ids become text, and whole numbers come back as such.

    Attributes:
        runs: The converted runs, by name.
    """

    def __init__(self, given: Mapping[str, Any], order: Mapping[str, Order] | None = None) -> None:
        self._given = list(given.values())
        self._numbers: dict[str, dict[str, int]] = {"query": {}, "document": {}}
        self._single: set[bool] = set()
        work = zip(given, given.values(), orders_of(list(given), order), strict=True)
        self.runs: dict[str, Run] = dict(zip(given, map_ahead(lambda each: self._named(*each), work), strict=True))
        if len(self._single) > 1:
            raise InputError("some runs are one query's results, and others are by query. Give all in one way.")

    def like_inputs(self, merged: Run) -> Any:
        """Return a merged run in the shape that the inputs had."""
        if all(isinstance(run, Run) for run in self._given):
            return merged
        if all(isinstance(run, DataFrame) for run in self._given):
            return _as_frame(merged, self._given)
        nested: dict[Any, Any] = merged.to_dict()
        queries, docs = self._numbers.values()
        if docs:
            nested = {query: {docs.get(doc, doc): each[doc] for doc in each} for query, each in nested.items()}
        return nested[_ONLY_QUERY] if True in self._single else {queries.get(q, q): each for q, each in nested.items()}

    def _named(self, name: str, run: Any, order: Order | None) -> Run:
        """Convert a run, and say which it is in any error that does not name its file."""
        try:
            return self._convert(run, order)
        except InputError as error:
            raise error if isinstance(run, str | PathLike) else InputError(f"{name}: {error}") from None

    def _convert(self, run: Any, order: Order | None) -> Run:
        if isinstance(run, DataFrame) and not run.shape[0]:
            run = {}
        if isinstance(run, str | PathLike | DataFrame):
            run, order = read_run(run, order), None
        if isinstance(run, Run) and order != "ascending":
            self._single.add(False)
            return run
        nested = run.to_dict() if isinstance(run, Nestable) else run
        if not isinstance(nested, Mapping) or nested:
            single = not isinstance(nested, Mapping) or not isinstance(next(iter(nested.values())), Collection)
            self._single.add(single)
            nested = {_ONLY_QUERY: nested} if single else nested
        queries = self._ids("query", list(nested)).to_list()
        if twice := [query for query, times in Counter(queries).items() if times > 1]:
            raise InputError(f"the query {twice[0]} is there both as text and as a number. Keep one.")
        scores = np.concatenate([[], *(_scores(query, results, order) for query, results in nested.items())])
        sizes = np.array([len(results) for results in nested.values()], int)
        listed: list[Any] = []
        for results in nested.values():
            listed.extend(results)
        docs = self._ids("document", listed)
        for bad in np.flatnonzero(~np.isfinite(scores) & ~is_padding(docs, scores))[:1].tolist():
            query = queries[np.searchsorted(sizes.cumsum(), bad, "right")]
            raise InputError(f"query {query!r}: the score of {listed[bad]!r} is {scores[bad]}, not a finite number.")
        return Run.of(queries, sizes, docs, scores)

    def _ids(self, what: str, ids: list[Any]) -> pl.Series:
        with suppress(TypeError):
            if ids and isinstance(ids[0], str) and not (texts := pl.Series(ids, dtype=pl.String)).has_nulls():
                return texts
        for each in ids:
            if isinstance(each, Integral):
                self._numbers[what][str(each)] = int(each)
            elif isinstance(each, tuple) and what == "document":
                raise InputError(f"{each!r:.40} is no id. Turn (doc, score) pairs into a dict.")
            elif not isinstance(each, str):
                raise InputError(f"the {what} id {each!r:.40} is neither text nor a whole number.")
        return pl.Series(list(map(str, ids)), dtype=pl.String)


def _scores(query: object, results: Any, order: Order | None) -> Floats:
    """Return the scores of `{doc: score}`, higher for better results, or minus the ranks of a list of documents."""
    if isinstance(results, Mapping):
        try:
            return np.fromiter(results.values(), np.float64, len(results)) * (-1 if order == "ascending" else 1)
        except (TypeError, ValueError, OverflowError) as error:
            raise InputError(f"query {query!r}: a score is not a number ({error}).") from None
    if isinstance(results, str) or not isinstance(results, Sequence | np.ndarray):
        raise InputError(f"query {query!r} needs {{doc: score}} or a list of docs, not {results!r:.40}.")
    return -np.arange(1.0, len(results) + 1)


def _as_frame(merged: Run, frames: Sequence[Any]) -> Any:
    """Return a merged run as a frame like the first. Other columns take their values from the first to have one."""
    owners = np.repeat(np.arange(len(merged)), np.diff(merged.starts))
    queries = pl.Series(merged.queries, dtype=pl.String).gather(owners)
    results = pl.DataFrame({"query_id": queries, "doc_id": merged.docs}).with_row_index("result")
    parts, keys = [], None
    for frame in frames:
        own = {name: frame.columns[place] for name, place in COLUMNS.found(list(frame.columns)).items()}
        ids = [own[name] for name in COLUMNS.wanted]
        keys = keys or ids
        rows = read_table(frame, COLUMNS.wanted, aliases=COLUMNS.aliases).with_columns(tidied(pl.col("query_id")))
        rows = rows.join(results, on=COLUMNS.wanted)
        lines, result = rows.sort(LINE).select(pl.col(LINE) - 1, "result").to_numpy().T
        columns = dict(zip(keys, ids, strict=True)) | {name: name for name in frame.columns if name not in own.values()}
        parts.append(
            (type(frames[0])({new: _taken(frame[old], lines, frames[0]) for new, old in columns.items()}), result)
        )
    result = np.concatenate([result for _, result in parts])
    added = {"rank": np.arange(1, len(owners) + 1) - merged.starts[owners], "score": merged.scores}
    if isinstance(frames[0], pl.DataFrame):
        groups = pl.concat([part for part, _ in parts], how="diagonal_relaxed").group_by(pl.Series("#result", result))
        return groups.agg(pl.all().drop_nulls().first()).sort("#result").drop("#result").with_columns(**added)
    import pandas

    return pandas.concat([part for part, _ in parts]).groupby(result).first().reset_index(drop=True).assign(**added)


def _taken(column: Any, rows: Any, like: DataFrame) -> Any:
    """Return some rows of a polars or pandas column, in a form that a frame like `like` can be made of."""
    taken = column.gather(rows) if isinstance(column, pl.Series) else column.iloc[rows].reset_index(drop=True)
    return taken if isinstance(column, pl.Series) == isinstance(like, pl.DataFrame) else taken.to_list()
