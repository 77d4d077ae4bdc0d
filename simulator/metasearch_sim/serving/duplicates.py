"""Which results from servers are one page, where the world cannot say."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from metasearch_sim.remote.replies import Hit
from metasearch_sim.remote.urls import normalise


class Returned(NamedTuple):
    """A result as one engine gave it. These sort by rank, and then by the engine's name."""

    place: int
    engine: str
    hit: Hit


def page_numbers(results: Sequence[Returned]) -> list[int]:
    """Return a number from 0 for each result, shared by those that are one page, whatever order they come in.

    Results are one page if their normalised URLs, or ids where they have no URL, are equal and nothing shows
    that they differ. Numbers rise with those keys.
    """
    pages: dict[str, list[list[Returned]]] = defaultdict(list)
    for result in sorted(results):
        alike = pages[normalise(result.hit.url or result.hit.id)]
        possible = [page for page in alike if not any(_differ(result, other) for other in page)]
        exact = [page for page in possible if any(_name(result) == _name(other) for other in page)]
        if possible:
            (exact or possible)[0].append(result)
        else:
            alike.append([result])
    in_order = (page for key in sorted(pages) for page in pages[key])
    numbers = {result: number for number, page in enumerate(in_order) for result in page}
    return [numbers[result] for result in results]


def _name(result: Returned) -> str:
    return result.hit.url or result.hit.id


def _differ(one: Returned, other: Returned) -> bool:
    """Return whether one engine lists them under two ids, or two indices hold different texts under their id."""
    a, b = one.hit, other.hit
    if one.engine == other.engine:
        return a.id != b.id and _name(one) != _name(other)
    if a.url or b.url or not (a.index and b.index) or a.index == b.index:
        return False
    first, second = (a.title, b.title) if a.title and b.title else (a.content, b.content)
    return bool(first and second) and first != second
