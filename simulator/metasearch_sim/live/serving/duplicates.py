"""Finding duplicates among the results from servers that match no document of the world."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from metasearch_sim.live.remote.catalogue import normalise
from metasearch_sim.live.remote.replies import Hit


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
    same_spelling = _joined([[result] for result in sorted(results)], _name)
    pages = _joined(same_spelling, lambda result: normalise(_name(result)))
    numbers = {result: number for number, page in enumerate(pages) for result in page}
    return [numbers[result] for result in results]


def _joined(groups: list[list[Returned]], key: Callable[[Returned], str]) -> list[list[Returned]]:
    """Return the groups by rising key, each joined to the first with its key from which it does not differ."""
    by_key: dict[str, list[list[Returned]]] = defaultdict(list)
    for group in groups:
        alike = by_key[key(group[0])]
        for earlier in alike:
            if not any(_differ(one, other) for one in group for other in earlier):
                earlier.extend(group)
                break
        else:
            alike.append(list(group))
    return [group for each in sorted(by_key) for group in by_key[each]]


def _name(result: Returned) -> str:
    return result.hit.url or result.hit.id


def _differ(one: Returned, other: Returned) -> bool:
    """Return whether one engine lists them under two ids, or two indices hold different texts under their id."""
    a, b = one.hit, other.hit
    if one.engine == other.engine:
        return a.id != b.id and _name(one) != _name(other)
    if a.url or b.url or not (a.index_name and b.index_name) or a.index_name == b.index_name:
        return False
    first, second = (a.title, b.title) if a.title and b.title else (a.content, b.content)
    return bool(first and second) and first != second
