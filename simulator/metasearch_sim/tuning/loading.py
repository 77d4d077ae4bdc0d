"""`load_merge`, which serves a saved merge from someone's own code."""

from collections.abc import Iterable, Mapping, Sequence
from os import PathLike, fspath
from typing import Any

import numpy as np

from metasearch_agents.core.errors import InputError
from metasearch_agents.core.registry import create
from metasearch_agents.messages.lists import NO_DOC, Lists
from metasearch_agents.messages.pool import Pool
from metasearch_sim.batch.merging import find_merge
from metasearch_sim.methods.saved import SUFFIX, Saved

Results = Mapping[Any, float] | Iterable[Any] | None
"""One engine's answer: `{doc: score}`, `(doc, score)` pairs, the documents best first, or None for no answer."""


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
        given = {str(doc): doc for results in scored.values() for doc in results}
        if not given:
            return {}
        texts = sorted(given)
        numbers = dict(zip(texts, range(len(texts)), strict=True))
        shape = len(scored), 1, max(map(len, scored.values()))
        docs, scores = np.full(shape, NO_DOC, np.int32), np.zeros(shape)
        for engine, (name, results) in enumerate(scored.items()):
            own, values = np.array([numbers[str(doc)] for doc in results], np.int32), _finite(name, results)
            order = np.lexsort((-own, -values)) if len(own) and np.ptp(values) else slice(None)
            docs[engine, 0, : len(own)], scores[engine, 0, : len(own)] = own[order], values[order]
        pool = Pool(Lists.of(list(scored), docs, scores))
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


def _scored(name: str, results: Results) -> Mapping[Any, float]:
    """Return `{doc: score}`. Without scores a result scores minus its rank, and a repeat keeps its first."""
    if isinstance(results, Mapping):
        return results
    if isinstance(results, str) or not isinstance(results, Iterable | None):
        raise InputError(f"{name} needs {{doc: score}} or a list of docs, not {results!r:.40}.")
    scored: dict[Any, float] = {}
    for rank, each in enumerate(() if results is None else results, 1):
        scored.setdefault(*(each if isinstance(each, tuple | list) and len(each) == 2 else (each, -rank)))
    return scored


def _finite(name: str, results: Mapping[Any, float]) -> Any:
    try:
        values = np.fromiter(results.values(), float, len(results))
    except (TypeError, ValueError) as error:
        raise InputError(f"{name}: a score is not a number ({error}).") from None
    if not np.isfinite(values).all():
        raise InputError(f"{name}: the score of {list(results)[np.isfinite(values).argmin()]!r} is not finite.")
    return values
