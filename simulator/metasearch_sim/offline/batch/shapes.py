"""The shapes in which Python users hold runs: into `TrecRun`s, and back again."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np
import polars as pl

from metasearch_agents.core.errors import InputError
from metasearch_sim.formats.runs import TrecRun
from metasearch_sim.formats.tables import LINE, DataFrame, read_table, tidied
from metasearch_sim.formats.threads import map_ahead
from metasearch_sim.formats.trec import COLUMNS, Order, orders_of, read_run
from metasearch_sim.offline.batch.lists import as_text, scored_lists, unwrapped

_ONLY_QUERY = "1"


class Shapes:
    """Converts runs, and remembers how they came. Ids become text, and whole numbers come back as such.

    Args:
        given: The runs, by name.
        order: How the scores of any of them go.
        ascending: The names of those whose scores ascend unless `order` says otherwise.

    Attributes:
        runs: The converted runs, by name.
    """

    def __init__(
        self, given: Mapping[str, Any], order: Mapping[str, Order] | None = None, ascending: Collection[str] = ()
    ) -> None:
        self._given, self._ascending = list(given.values()), ascending
        self._queries: dict[str, Any] = {}
        self._docs: dict[str, Any] = {}
        self._single: set[bool] = set()
        work = zip(given, given.values(), orders_of(list(given), order), strict=True)
        self.runs: dict[str, TrecRun] = dict(
            zip(given, map_ahead(lambda each: self._convert(*each), work), strict=True)
        )
        if len(self._single) > 1:
            raise InputError("some runs are one query's results, and others are by query. Give all in one way.")

    def like_inputs(self, merged: TrecRun) -> Any:
        """Return a merged run in the shape that the inputs had."""
        if all(isinstance(run, TrecRun) for run in self._given):
            return merged
        if all(isinstance(run, DataFrame) for run in self._given):
            return _as_frame(merged, self._given)
        nested: dict[Any, Any] = merged.to_dict()
        queries, docs = self._queries, self._docs
        if docs:
            nested = {query: {docs.get(doc, doc): each[doc] for doc in each} for query, each in nested.items()}
        return nested[_ONLY_QUERY] if True in self._single else {queries.get(q, q): each for q, each in nested.items()}

    def _convert(self, name: str, run: Any, order: Order | None) -> TrecRun:
        """Return one run. An error that does not name its file names the run."""
        if isinstance(run, DataFrame) and not run.shape[0]:
            run = {}
        try:
            if isinstance(run, str | PathLike | DataFrame):
                self._single.add(False)
                return read_run(run, order, name in self._ascending)
            if isinstance(run, TrecRun) and (order, run.given) != ("ascending", "descending"):
                self._single.add(False)
                return run
            return self._from_lists(self._by_query(run), order, name in self._ascending)
        except InputError as error:
            raise error if isinstance(run, str | PathLike) else InputError(f"{name}: {error}") from None

    def _by_query(self, run: Any) -> Mapping[Any, Any]:
        """Return `{query: results}`, given that, one query's results, or another library's run, such as ranx's."""
        run = unwrapped(run)
        run = run.to_dict() if hasattr(run, "to_dict") else run
        if isinstance(run, Mapping) and not run:
            return run
        single = not isinstance(run, Mapping) or not isinstance(next(iter(run.values())), Iterable)
        self._single.add(single)
        return {_ONLY_QUERY: run} if single else run

    def _from_lists(self, nested: Mapping[Any, Any], order: Order | None, expect_ascending: bool) -> TrecRun:
        queries = as_text("query", list(nested), self._queries)
        if twice := [query for query, times in Counter(queries).items() if times > 1]:
            raise InputError(f"the query {twice[0]} is there both as text and as a number. Keep one.")
        named = {None: nested[_ONLY_QUERY]} if list(nested) == [_ONLY_QUERY] else nested
        docs, scores, sizes, ordered, given = scored_lists(named, self._docs, order, expect_ascending)
        ranks = np.arange(len(docs)) * np.repeat(ordered, np.array(sizes, int)) if any(ordered) else None
        return replace(
            TrecRun.of(queries, np.array(sizes, int), pl.Series(docs, dtype=pl.String), scores, ranks), given=given
        )


def _as_frame(merged: TrecRun, frames: Sequence[Any]) -> Any:
    """Return a merged run as a frame like the first. Other columns take their values from the first to have one."""
    owners = merged.owners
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
