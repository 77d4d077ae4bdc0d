"""One query's results from one engine, in the shapes in which Python users hold them."""

from collections.abc import Iterable, Mapping, Set
from itertools import compress
from numbers import Integral
from typing import Any, NamedTuple
from uuid import UUID

import numpy as np
import polars as pl

from metasearch_agents.core.compute import Floats
from metasearch_agents.core.errors import InputError
from metasearch_sim.formats.runs import NO_LABEL, SURE_STEPS, Given, is_padding
from metasearch_sim.formats.trec import Order


class ScoredList(NamedTuple):
    """Results in the order in which they came.

    Attributes:
        docs: Their ids, as text.
        scores: Higher is better, so ascending scores are negated. Bare ids have minus their ranks.
        given: How they came.
        ordered: Whether their order says anything, which a dict's does not.
    """

    docs: list[str]
    scores: Floats
    given: Given
    ordered: bool


def scored_list(
    results: Any, originals: dict[str, Any], order: Order | None = None, expect_ascending: bool = False
) -> ScoredList:
    """Return one list, without the padding of a vector index. Whatever could be misread is refused.

    Args:
        results: `{doc: score}`, `(doc, score)` pairs or bare ids best first, a pandas Series, or None for none.
        originals: Takes the ids that are not text, by their text.
        order: How the scores go, if the user has said.
        expect_ascending: Without an `order`, take the scores to ascend.
    """
    results = unwrapped(results)
    ids, values = _ids_and_scores(results)
    docs, ordered = as_text("document", ids, originals), not isinstance(results, Mapping)
    given: Given = "ranks" if values is None else order or ("ascending" if expect_ascending else "descending")
    try:
        scores = np.arange(1.0, len(docs) + 1) if values is None else np.fromiter(values, float, len(docs))
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"a score is not a number ({error}).") from None
    if NO_LABEL[0] in docs or NO_LABEL[1] in docs or not abs(scores).max(initial=0) < 1e38:
        kept = ~is_padding(pl.Series(docs), scores)
        docs, scores = list(compress(docs, kept)), scores[kept]
        for bad in np.flatnonzero(~np.isfinite(scores))[:1]:
            raise InputError(f"the score of {docs[bad]!r} is {scores[bad]}, not a finite number.")
    scores = scores if given == "descending" else -scores
    if order is None and values is not None and (ordered or expect_ascending):
        _refuse_backwards(scores, given, 1 if ordered else SURE_STEPS)
    return ScoredList(docs, scores, given, ordered)


def as_text(what: str, ids: list[Any], originals: dict[str, Any]) -> list[str]:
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


def unwrapped(results: Any) -> Any:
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


def _ids_and_scores(results: Any) -> tuple[list[Any], Iterable[Any] | None]:
    """Return the ids of a list of any shape, and its scores if it has any."""
    if isinstance(results, Mapping):
        return list(results), results.values()
    # A dict's keys and items are sets that have an order.
    unordered = isinstance(results, Set) and not hasattr(results, "mapping")
    if (
        unordered
        or isinstance(results, str | bytes)
        or hasattr(results, "columns")
        or not isinstance(results, Iterable | None)
    ):
        raise InputError(f"it needs {{doc: score}} or a list of docs, not {results!r:.40}.")
    items = [] if results is None else list(results)
    if not items or not isinstance(items[0], tuple | list):
        return items, None
    for item in items:
        if not isinstance(item, tuple | list) or len(item) != 2:
            raise InputError(f"{item!r:.40} is not a (doc, score) pair. Give pairs throughout, or just the ids.")
    return [doc for doc, _ in items], [score for _, score in items]


def _refuse_backwards(scores: Floats, given: Given, steps: int) -> None:
    """Refuse scores, which should fall, if they never do and rise at least so many times."""
    if not (scores[1:] < scores[:-1]).any() and (scores[1:] > scores[:-1]).sum() >= steps:
        raise InputError(
            "the scores rise down the list, as distances do. Negate them, or state their order as ascending."
            if given == "descending"
            else "the scores fall down the list, but the merge was tuned on ascending ones, such as distances. "
            "Give the scores that it was tuned on, best first."
        )
