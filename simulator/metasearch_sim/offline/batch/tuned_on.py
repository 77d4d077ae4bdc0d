"""What a saved merge was tuned on: recording it, and holding later input to it."""

from collections.abc import Iterable, Mapping, Sequence
from hashlib import blake2s
from pathlib import Path
from typing import Any

import numpy as np

from metasearch_agents.core.compute import Floats
from metasearch_agents.core.errors import InputError
from metasearch_agents.core.registry import Spec, create, parts_of
from metasearch_agents.messages.lists import Lists
from metasearch_agents.messages.pool import Pool
from metasearch_sim.broker.methods.saved import Saved, read_saved, warn_once
from metasearch_sim.formats.runs import Given, TrecRun

_ROUNDING = 1e-5
"""How far below 0 single precision may put the distance of an exact match."""


def record(inputs: Mapping[str, TrecRun], merged: TrecRun, queries: Iterable[str]) -> dict[str, Any]:
    """Return the `scores` and `queries` of a saved merge.

    A query is known by digests of its id and of its first result, as other collections use the same ids.
    """
    scores = {
        name: "distances" if run.given == "ascending" and (run.scores < _ROUNDING).all() else run.given
        for name, run in inputs.items()
    }
    firsts = merged.firsts()
    digests = sorted(f"{_digest(query)}:{_digest(firsts[query])}" for query in queries if query in firsts)
    return {"scores": scores, "queries": " ".join(digests)}


class TunedOn:
    """What the saved merges among some merges, and among those that they build on, were tuned on.

    Attributes:
        ascending: The engines whose smallest score was their best.
    """

    def __init__(self, specs: Sequence[Spec]) -> None:
        self._saved = [part for spec in specs for part in parts_of(spec) if isinstance(part, Saved.Params)]
        self._reading: dict[tuple[str, str], bool] = {}
        self.ascending = {name for each in self._saved for name in each.scores if each.order_of(name) == "ascending"}

    def check(self, engine: str, given: Given, scores: Floats) -> None:
        """Refuse results of another kind than a merge was tuned on. Ascending `scores` have been negated."""
        for saved in self._saved if len(scores) else ():
            kind, order = saved.scores.get(engine), saved.order_of(engine)
            if "ranks" in (given, kind):
                if given == kind or engine not in saved.engines or not self._reads_scores(saved, engine):
                    continue
                if kind is None:
                    warn_once(f"{saved.kind} is given no scores, which suits it only if it was tuned on ranks.")
                    continue
                fault = "its scores, but has only ranks. Give the scores" if order else "ranks alone. Give no scores"
            elif order and order != given:
                fault = f"{order} scores, but these are read as {given}. Give the same kind in the same order"
            elif kind == "distances" and scores.min() >= 0 and scores.max() > _ROUNDING:
                fault = "distances, but these scores are negative. Give the distances as they are"
            else:
                continue
            raise InputError(f"{engine}: {saved.kind} was tuned on {fault}, or tune it again.")

    def queries(self, runs: Mapping[str, TrecRun], qrels: Mapping[str, Mapping[str, float]]) -> set[str]:
        """Return the judged queries that a merge was tuned on.

        Format 1 only counts them. It is taken to have seen all, if the judgements have just so many.
        """
        seen: set[str] = set()
        for saved in self._saved:
            path = Path(saved.kind).expanduser()  # one that was copied into another may have no file
            contents = read_saved(path) if path.is_file() else {}
            firsts = dict(each.partition(":")[::2] for each in str(contents.get("queries", "")).split())
            for query, grades in qrels.items():
                if first := firsts.get(_digest(query)):
                    lists = (run.get(query, ()) for run in (*runs.values(), {query: grades}))
                    if any(first in map(_digest, docs) for docs in lists):
                        seen.add(query)
            if not firsts and isinstance(about := contents.get("about"), dict) and "queries" in about:
                warn_once(f"{saved.kind} does not say which queries it was tuned on. A test on those would flatter it.")
                seen.update(qrels if about["queries"] == len(qrels) else ())
        return seen

    def _reads_scores(self, saved: Saved.Params, engine: str) -> bool:
        """Tell whether a merge's scores change when an engine's do, while its order stays."""
        if (saved.kind, engine) not in self._reading:
            merge, docs = create("merge", saved), np.arange(4)[None, None]
            even, uneven = (
                merge.checked_scores(Pool(Lists.of([engine], docs, np.array([[scores]]))))
                for scores in ([4, 3, 2, 1], [90, 9, 8, 1])
            )
            self._reading[saved.kind, engine] = not np.array_equal(even, uneven)
        return self._reading[saved.kind, engine]


def _digest(text: str) -> str:
    return blake2s(text.encode(), digest_size=4).hexdigest()
