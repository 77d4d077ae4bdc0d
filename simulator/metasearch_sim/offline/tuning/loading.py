"""`load_merge`, which serves a saved merge from someone's own code."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike, fspath
from typing import Any

import numpy as np

from metasearch_agents.core.errors import InputError
from metasearch_agents.core.registry import create
from metasearch_agents.messages.lists import NO_DOC, Lists
from metasearch_agents.messages.pool import Pool
from metasearch_sim.broker.methods.saved import SUFFIX, Saved
from metasearch_sim.offline.batch.merging import find_merge
from metasearch_sim.offline.batch.shapes import ScoredList, scored_list
from metasearch_sim.offline.batch.tuned_on import TunedOn


class LoadedMerge:
    """A function of one query's lists. It keeps no results between calls, so threads may share it.

    Attributes:
        engines: The names that it knows, in the order in which it takes unnamed lists.
    """

    def __init__(self, merge: Saved) -> None:
        self._merge, self._tuned_on, self.engines = merge, TunedOn([merge.params]), list(merge.params.engines)
        # Load the compiled code now, and not during a search.
        self._merged({self.engines[0]: scored_list(["first", "second"], {})})

    def __call__(self, lists: Mapping[str, Any] | Sequence[Any]) -> dict[Any, float]:
        """Return `{doc: score}`, best first, as `fuse` would. An engine that did not answer may be left out.

        A list is `{doc: score}`, `(doc, score)` pairs or bare ids best first, or None for no answer.
        """
        if not isinstance(lists, Mapping):
            if len(lists) != len(self.engines):
                raise InputError(
                    f"give a list for each of {', '.join(self.engines)}, in that order, or a dict of lists by name."
                )
            lists = dict(zip(self.engines, lists, strict=True))
        scored: dict[str, ScoredList] = {}
        originals: dict[str, Any] = {}
        for name, results in lists.items():
            try:
                scored[name] = own = scored_list(results, originals, None, name in self._tuned_on.ascending)
            except InputError as error:
                raise InputError(f"{name}: {error}") from None
            self._tuned_on.check(name, own.given, own.scores)
        merged = self._merged(scored)
        return {originals.get(doc, doc): score for doc, score in merged.items()} if originals else merged

    def _merged(self, lists: Mapping[str, ScoredList]) -> dict[str, float]:
        """Return what `stack` and `merged_run` would, without polars, which costs more than one query's merge."""
        if not (names := sorted({doc for each in lists.values() for doc in each.docs})):
            return {}
        numbers = dict(zip(names, range(len(names)), strict=True))
        shape = len(lists), 1, max(len(each.docs) for each in lists.values())
        docs, scores, unranked = np.full(shape, NO_DOC, np.int32), np.zeros(shape), np.zeros(shape[:2], bool)
        for engine, each in enumerate(lists.values()):
            own = np.array([numbers[doc] for doc in each.docs], np.int32)
            flat = len(own) > 1 and not np.ptp(each.scores)
            order = slice(None) if flat and each.ordered else np.lexsort((-own, -each.scores))
            docs[engine, 0, : len(own)], scores[engine, 0, : len(own)] = own[order], each.scores[order]
            unranked[engine] = flat and not each.ordered
        pool = Pool(replace(Lists.of(list(lists), docs, scores), unranked=unranked if unranked.any() else None))
        merged = self._merge.checked_scores(pool)
        best = pool.order(merged)
        return dict(zip([names[doc] for doc in pool.docs[best].tolist()], merged[best].tolist(), strict=True))


def load_merge(path: str | PathLike[str]) -> LoadedMerge:
    """Return a function that merges one query's lists as the file that `tune --save` wrote says.

    For example, `load_merge("merge.json")({"bm25": {"a": 12.1, "b": 9.3}, "dense": {"b": 0.83, "c": 0.71}})`.
    """
    if not fspath(path).lower().endswith(SUFFIX):
        raise InputError(f"{path}: the name of a saved merge ends in {SUFFIX}.")
    return LoadedMerge(create("merge", find_merge({"kind": path})))
