"""`load_merge`, which serves a saved merge from someone's own code."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import compress
from os import PathLike, fspath
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from metasearch_agents.core.compute import Floats
from metasearch_agents.core.errors import InputError
from metasearch_agents.core.registry import create
from metasearch_agents.messages.lists import NO_DOC, Lists
from metasearch_agents.messages.pool import Pool
from metasearch_sim.batch.merging import find_merge
from metasearch_sim.formats.runs import NO_LABEL, is_padding
from metasearch_sim.methods.saved import SUFFIX, Saved

Results = Mapping[Any, float] | Iterable[Any] | None
"""One engine's answer: `{doc: score}`, `(doc, score)` pairs, the documents best first, or None for no answer."""


class _Scored(NamedTuple):
    docs: list[Any]
    texts: list[str]
    scores: Floats


class LoadedMerge:
    """A function of one query's lists. It keeps nothing between calls, so threads may share it.

    Attributes:
        engines: The names that it knows, in the order in which it takes unnamed lists.
    """

    def __init__(self, merge: Saved) -> None:
        self._merge, self.engines = merge, list(merge.params.engines)

    def __call__(self, lists: Mapping[str, Results] | Sequence[Results]) -> dict[Any, float]:
        """Return `{doc: score}`, best first, as `fuse` would. An engine that did not answer may be left out."""
        if not isinstance(lists, Mapping):
            if len(lists) != len(self.engines):
                raise InputError(
                    f"give a list for each of {', '.join(self.engines)}, in that order, or a dict of lists by name."
                )
            lists = dict(zip(self.engines, lists, strict=True))
        scored = {name: _scored(name, results) for name, results in lists.items()}
        given = {text: doc for each in scored.values() for text, doc in zip(each.texts, each.docs, strict=True)}
        if not given:
            return {}
        texts = sorted(given)
        numbers = dict(zip(texts, range(len(texts)), strict=True))
        shape = len(scored), 1, max(len(each.docs) for each in scored.values())
        docs, scores, unranked = np.full(shape, NO_DOC, np.int32), np.zeros(shape), np.zeros(shape[:2], bool)
        for engine, (name, each) in enumerate(scored.items()):
            own = np.array([numbers[text] for text in each.texts], np.int32)
            flat = len(own) > 1 and not np.ptp(each.scores)
            order = slice(None) if flat else np.lexsort((-own, -each.scores))
            docs[engine, 0, : len(own)], scores[engine, 0, : len(own)] = own[order], each.scores[order]
            unranked[engine] = flat and isinstance(lists[name], Mapping)
        pool = Pool(replace(Lists.of(list(scored), docs, scores), unranked=unranked if unranked.any() else None))
        merged = self._merge.checked_scores(pool)
        best = pool.order(merged)
        return dict(zip([given[texts[doc]] for doc in pool.docs[best].tolist()], merged[best].tolist(), strict=True))


def load_merge(path: str | PathLike[str]) -> LoadedMerge:
    """Return a function that merges one query's lists as the file that `tune --save` wrote says.

    For example, `load_merge("merge.json")({"bm25": {"a": 12.1, "b": 9.3}, "dense": {"b": 0.83, "c": 0.71}})`.
    """
    if not fspath(path).lower().endswith(SUFFIX):
        raise InputError(f"{path}: the name of a saved merge ends in {SUFFIX}.")
    merge = LoadedMerge(create("merge", find_merge({"kind": path})))
    merge({merge.engines[0]: ["first", "second"]})  # loads the compiled code now, and not during a search
    return merge


def _scored(name: str, results: Results) -> _Scored:
    """Return one engine's results without the padding of a vector index. Without scores, each has minus its rank."""
    if isinstance(results, str) or not isinstance(results, Iterable | None):
        raise InputError(f"{name} needs {{doc: score}} or a list of docs, not {results!r:.40}.")
    if isinstance(results, Mapping):
        docs, values = list(results), list(results.values())
    else:
        listed = enumerate(() if results is None else results, 1)
        pairs = [each if isinstance(each, tuple | list) and len(each) == 2 else (each, -rank) for rank, each in listed]
        docs, values = [doc for doc, _ in pairs], [score for _, score in pairs]
    try:
        scores = np.fromiter(values, float, len(values))
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name}: a score is not a number ({error}).") from None
    texts = list(map(str, docs))
    if not set(NO_LABEL).isdisjoint(texts) or not (abs(scores) < 1e38).all():
        kept = ~is_padding(pl.Series(texts), scores)
        docs, texts, scores = list(compress(docs, kept)), list(compress(texts, kept)), scores[kept]
        for bad in np.flatnonzero(~np.isfinite(scores))[:1]:
            raise InputError(f"{name}: the score of {docs[bad]!r} is {scores[bad]}, not a finite number.")
    if not isinstance(results, Mapping) and (np.diff(scores) >= 0).all() and np.diff(scores).any():
        raise InputError(
            f"{name}: the scores rise down the list, as distances do. Negate them, so that higher is better."
        )
    return _Scored(docs, texts, scores)
