"""Lists of results, in the shapes in which Python users hold them. `fuse`, `tune` and `load_merge` read them alike."""

from collections.abc import Collection, Iterable, Mapping, MappingView, Set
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

_LARGEST = 1e38
"""A score past this may be padding."""


class ScoredLists(NamedTuple):
    """One engine's lists, end to end, with their results in the order in which they came.

    Attributes:
        docs: The results' ids, as text.
        scores: Higher is better, so ascending scores are negated. Bare ids have minus their ranks.
        sizes: How many results each list has.
        ordered: Whether each list's order says anything, which a dict's does not.
        given: How the scores went, or `ranks` if any list has none.
    """

    docs: list[str]
    scores: Floats
    sizes: list[int]
    ordered: list[bool]
    given: Given


def scored_lists(
    lists: Mapping[Any, Any], originals: dict[str, Any], order: Order | None = None, expect_ascending: bool = False
) -> ScoredLists:
    """Return one engine's lists, without the padding of a vector index. Whatever could be misread is refused.

    Args:
        lists: By query, or under None for a query that has no name: `{doc: score}`, `(doc, score)` pairs or bare ids
            best first, a pandas Series, or None for no results.
        originals: Takes the ids that are not text, by their text.
        order: How the scores go, if the user has said.
        expect_ascending: Without an `order`, take the scores to ascend.
    """
    given: Given = order or ("ascending" if expect_ascending else "descending")
    sign, bare = -1 if given == "ascending" else 1, False
    parts: list[Floats] = []
    docs, ordered = [], []
    for query, results in lists.items():
        try:
            ids, own, has_order = _ids_and_scores(results)
            docs += as_text("document", ids, originals)
            if own is None:
                own, bare = -sign * np.arange(1.0, len(ids) + 1), bare or bool(ids)
            elif order is None and (has_order or expect_ascending):
                _refuse_backwards(sign * own[abs(own) < _LARGEST], given, 1 if has_order else SURE_STEPS)
        except InputError as error:
            raise _about(query, error) from None
        parts.append(own)
        ordered.append(has_order)
    scores, sizes = sign * np.concatenate([[], *parts]), list(map(len, parts))
    if NO_LABEL[0] in docs or NO_LABEL[1] in docs or not abs(scores).max(initial=0) < _LARGEST:
        kept, owners = ~is_padding(pl.Series(docs), scores), np.repeat(np.arange(len(sizes)), sizes)
        for bad in np.flatnonzero(kept & ~np.isfinite(scores))[:1]:
            raise _about(
                list(lists)[owners[bad]], f"the score of {docs[bad]!r} is {sign * scores[bad]}, not a finite number."
            )
        docs, scores, sizes = (
            list(compress(docs, kept)),
            scores[kept],
            np.bincount(owners[kept], minlength=len(sizes)).tolist(),
        )
    return ScoredLists(docs, scores, sizes, ordered, "ranks" if bare else given)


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


def _ids_and_scores(results: Any) -> tuple[list[Any], Floats | None, bool]:
    """Return the ids of a list of any shape, its scores if it has any, and whether it has an order."""
    if isinstance(results, dict) or isinstance(results := unwrapped(results), Mapping):
        return list(results), _numbers(results.values()), False
    is_set = isinstance(results, Set) and not isinstance(results, MappingView)
    if (
        is_set
        or isinstance(results, str | bytes)
        or hasattr(results, "columns")
        or not isinstance(results, Iterable | None)
    ):
        raise InputError(f"it needs {{doc: score}} or a list of docs, not {results!r:.40}.")
    items = [] if results is None else list(results)
    if not items or not isinstance(items[0], tuple | list):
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


def _about(query: object, fault: object) -> InputError:
    return InputError(str(fault) if query is None else f"query {query!r}: {fault}")


def _refuse_backwards(scores: Floats, given: Given, steps: int) -> None:
    """Refuse scores, which should fall, if they never do and rise at least so many times."""
    if not (scores[1:] < scores[:-1]).any() and (scores[1:] > scores[:-1]).sum() >= steps:
        raise InputError(
            "the scores rise down the list, as distances do. Negate them, or state their order as ascending."
            if given == "descending"
            else "the scores fall down the list, but the merge was tuned on ascending ones, such as distances. "
            "Give the scores that it was tuned on, best first."
        )
