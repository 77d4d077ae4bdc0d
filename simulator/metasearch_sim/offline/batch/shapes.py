"""The shapes in which Python users hold results. `fuse`, `tune` and `load_merge` read them alike."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, MappingView, Sequence, Set
from itertools import compress
from numbers import Integral
from os import PathLike
from typing import Any, NamedTuple
from uuid import UUID

import numpy as np
import polars as pl

from metasearch_agents.core.compute import Floats
from metasearch_agents.core.errors import InputError
from metasearch_sim.formats.runs import NO_LABEL, SURE_STEPS, Given, TrecRun, in_threads, is_padding
from metasearch_sim.formats.tables import LINE, DataFrame, read_table, tidied
from metasearch_sim.formats.trec import COLUMNS, Order, orders_of, read_run

_ONLY_QUERY = "1"
_LARGEST = 1e38
"""A score past this may be padding."""


class ScoredList(NamedTuple):
    """One engine's results for one query, in the order in which they came.

    Attributes:
        docs: Their ids, as text.
        scores: Higher is better, so ascending scores are negated. Bare ids have minus their ranks.
        ordered: Whether their order says anything, which a dict's does not.
    """

    docs: list[str]
    scores: Floats
    ordered: bool
    given: Given


def scored_list(
    results: Any, originals: dict[str, Any], order: Order | None = None, expect_ascending: bool = False
) -> ScoredList:
    """Return one list, without the padding of a vector index. Whatever could be misread is refused.

    Args:
        results: `{doc: score}`, `(doc, score)` pairs or bare ids best first, a pandas Series, or None for no results.
        originals: Takes the ids that are not text, by their text.
        order: How the scores go, if the user has said.
        expect_ascending: Without an `order`, take the scores to ascend.
    """
    ids, scores, ordered = _ids_and_scores(results)
    docs = _as_text("document", ids, originals)
    given: Given = "ranks" if scores is None else order or ("ascending" if expect_ascending else "descending")
    scores = np.arange(1.0, len(docs) + 1) if scores is None else scores
    if NO_LABEL[0] in docs or NO_LABEL[1] in docs or not np.vdot(scores, scores) < _LARGEST**2:
        kept = ~is_padding(pl.Series(docs), scores)
        docs, scores = list(compress(docs, kept)), scores[kept]
        for bad in np.flatnonzero(~np.isfinite(scores))[:1]:
            raise InputError(f"the score of {docs[bad]!r} is {scores[bad]}, not a finite number.")
    scores = scores if given == "descending" else -scores
    if order is None and given != "ranks" and (ordered or expect_ascending):
        _refuse_backwards(scores, given, 1 if ordered else SURE_STEPS)
    return ScoredList(docs, scores, ordered, given)


def _as_text(what: str, ids: list[Any], originals: dict[str, Any]) -> list[str]:
    """Return ids as text, and add to `originals` those that were whole numbers or UUIDs."""
    kinds = set(map(type, ids))
    if kinds <= {str}:
        return ids
    for kind in kinds:
        if not issubclass(kind, str | Integral | UUID):
            bad = next(each for each in ids if type(each) is kind)
            raise InputError(f"the {what} id {bad!r:.40} is neither text nor a whole number.")
    texts = list(map(str, ids))
    plain = (int(each) if isinstance(each, np.integer) else each for each in ids)
    originals.update(zip(texts, plain, strict=True))
    return texts


def _unwrapped(results: Any) -> Any:
    """Return a pandas Series as a list if it holds ids, and otherwise as a dict. Anything else is returned as it is."""
    if not (hasattr(results, "iloc") and results.ndim == 1):
        return results
    if all(isinstance(each, str | tuple | UUID) for each in results):
        return results.to_list()
    by_number, kind = results.index.dtype.kind in "iu", results.dtype.kind
    if by_number and (kind in "iu" or (kind == "f" and results.index.to_list() == list(range(len(results))))):
        raise InputError("this Series may hold ids or scores. Give its to_list() if ids, or its to_dict() if scores.")
    if not results.index.is_unique:
        raise InputError("an id comes twice in the index of this Series. Give (doc, score) pairs.")
    return results.to_dict()


def _ids_and_scores(results: Any) -> tuple[list[Any], Floats | None, bool]:
    """Return the ids of a list of any shape, its scores if it has any, and whether it has an order."""
    results = [] if results is None else results
    if isinstance(results, dict) or isinstance(results := _unwrapped(results), Mapping):
        return list(results), _numbers(results.values()), False
    is_set = isinstance(results, Set) and not isinstance(results, MappingView)
    if is_set or hasattr(results, "columns") or isinstance(results, str | bytes) or not np.iterable(results):
        raise InputError(f"it needs {{doc: score}} or a list of docs, not {results!r:.40}.")
    if (items := list(results)) and not isinstance(items[0], tuple | list):
        return items, None, True
    for item in items:
        if not isinstance(item, tuple | list) or len(item) != 2:
            raise InputError(f"{item!r:.40} is not a (doc, score) pair. Give pairs throughout, or just the ids.")
    return [doc for doc, _ in items], _numbers([score for _, score in items]), True


def _numbers(scores: Collection[Any]) -> Floats:
    try:
        return np.fromiter(scores, float, len(scores))
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"a score is not a number ({error}).") from None


def _refuse_backwards(scores: Floats, given: Given, steps: int) -> None:
    """Refuse scores, which should fall, if they never do and rise at least so many times."""
    if not (scores[1:] < scores[:-1]).any() and (scores[1:] > scores[:-1]).sum() >= steps:
        raise InputError(
            "the scores rise down the list, as distances do. Negate them, or state their order as ascending."
            if given == "descending"
            else "the scores fall down the list, but the merge was tuned on ascending ones, such as distances. "
            "Give the scores that it was tuned on, best first."
        )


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
        converted = in_threads(self._convert, given, given.values(), orders_of(list(given), order))
        self.runs = dict(zip(given, converted, strict=True))
        if len(self._single) > 1:
            raise InputError("some runs are one query's results, and others are by query. Give all in one way.")

    def like_inputs(self, merged: TrecRun) -> Any:
        """Return a merged run in the shape that the inputs had."""
        if all(isinstance(run, TrecRun) for run in self._given):
            return merged
        if all(isinstance(run, DataFrame) for run in self._given):
            frames = [frame for frame in self._given if len(frame.columns)]
            return _as_frame(merged, frames) if frames else self._given[0]
        nested: dict[Any, Any] = merged.to_dict()
        queries, docs = self._queries, self._docs
        if docs:
            nested = {query: {docs.get(doc, doc): each[doc] for doc in each} for query, each in nested.items()}
        return nested[_ONLY_QUERY] if True in self._single else {queries.get(q, q): each for q, each in nested.items()}

    def _convert(self, name: str, run: Any, order: Order | None) -> TrecRun:
        """Return one run. An error that does not name its file names the run."""
        if isinstance(run, DataFrame) and not len(run):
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
        run = _unwrapped(run)
        run = run.to_dict() if hasattr(run, "to_dict") else run
        if isinstance(run, Mapping) and not run:
            return run
        first = next((each for each in run.values() if each is not None), None) if isinstance(run, Mapping) else None
        self._single.add(single := not isinstance(first, Iterable))
        return {_ONLY_QUERY: run} if single else run

    def _from_lists(self, nested: Mapping[Any, Any], order: Order | None, expect_ascending: bool) -> TrecRun:
        queries = _as_text("query", list(nested), self._queries)
        if twice := [query for query, times in Counter(queries).items() if times > 1]:
            raise InputError(f"the query {twice[0]} is there both as text and as a number. Keep one.")
        docs, scores, ordered = [], [], []
        given: Given = order or "descending"
        for query, results in nested.items():
            try:
                own = scored_list(results, self._docs, order, expect_ascending)
            except InputError as error:
                raise error if queries == [_ONLY_QUERY] else InputError(f"query {query!r}: {error}") from None
            docs += own.docs
            scores.append(own.scores)
            ordered.append(own.ordered)
            given = given if given == "ranks" else own.given
        sizes = np.array(list(map(len, scores)), int)
        ranks = np.arange(len(docs)) * np.repeat(ordered, sizes) if any(ordered) else None
        return TrecRun.of(queries, sizes, pl.Series(docs, dtype=pl.String), np.concatenate([[], *scores]), ranks, given)


def _as_frame(merged: TrecRun, frames: Sequence[Any]) -> Any:
    """Return a merged run as a frame like the first. Other columns take their values from the first to have one."""
    queries = pl.Series(merged.queries, dtype=pl.String).gather(merged.owners)
    results = pl.DataFrame({"query_id": queries, "doc_id": merged.docs}).with_row_index("result")
    parts, places, keys = [], [], None
    for frame in frames:
        own = {name: frame.columns[place] for name, place in COLUMNS.found(list(frame.columns)).items()}
        ids = [own[name] for name in COLUMNS.wanted]
        keys = keys or ids
        rows = read_table(frame, COLUMNS.wanted, aliases=COLUMNS.aliases).with_columns(tidied(pl.col("query_id")))
        lines, result = rows.join(results, COLUMNS.wanted).sort(LINE).select(pl.col(LINE) - 1, "result").to_numpy().T
        columns = dict(zip(keys, ids, strict=True)) | {name: name for name in frame.columns if name not in own.values()}
        parts.append(type(frames[0])({new: _taken(frame[old], lines, frames[0]) for new, old in columns.items()}))
        places.append(result)
    result = np.concatenate(places)
    added = {"rank": merged.ranks, "score": merged.scores}
    if isinstance(frames[0], pl.DataFrame):
        groups = pl.concat(parts, how="diagonal_relaxed").group_by(pl.Series("#result", result))
        return groups.agg(pl.all().drop_nulls().first()).sort("#result").drop("#result").with_columns(**added)
    import pandas

    return pandas.concat(parts).groupby(result).first().reset_index(drop=True).assign(**added)


def _taken(column: Any, rows: Any, like: DataFrame) -> Any:
    """Return some rows of a polars or pandas column, in a form that a frame like `like` can be made of."""
    taken = column.gather(rows) if isinstance(column, pl.Series) else column.iloc[rows].reset_index(drop=True)
    return taken if isinstance(column, pl.Series) == isinstance(like, pl.DataFrame) else taken.to_list()
