"""The reformulations of each of the world's queries, numbered as the broker meets them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from metasearch_agents.core.compute import Ints, kernel
from metasearch_agents.core.draws import Draws
from metasearch_agents.messages.lists import NO_DOC

VARIANTS = 3
"""A query has this many orders of results: its own, and those of its rewordings."""
FORMS = 2 * VARIANTS
"""Each variant comes in a wording that recurs, and then in one that nobody has used."""
_DISORDER = 1.5
"""The deviation of the noise that a rewording adds to the logarithm of each rank."""


class Wordings(Sequence[str]):
    """The text of each number that the broker may meet. Form f of query q has the number f·queries + q.

    All the fresh wordings of one variant share a number, since they get the same lists and nothing is known of
    any. So that nothing ever is, their feedback is filed under one last number, `once`, which nobody asks. A
    learner's memory is therefore bounded however many fresh wordings there are.
    """

    def __init__(self, texts: Sequence[str], draws: Draws) -> None:
        self._texts, self._draws, self.queries = texts, draws, len(texts)
        self.once = FORMS * self.queries
        self._orders: Ints = np.empty((0, 0), np.int16)

    def __len__(self) -> int:
        return self.once + 1

    def __getitem__(self, number: Any) -> Any:
        number = range(len(self))[number]
        if isinstance(number, range):
            return [self[each] for each in number]
        form, query = divmod(number, self.queries)
        return "" if number == self.once else self._texts[query] + " ~" * form

    def numbers(self, queries: Ints, forms: Ints) -> Ints:
        """Return the numbers by which the broker knows some queries, each in some form."""
        return queries + forms.astype(np.int32) * np.int32(self.queries)

    def fresh(self, numbers: Ints) -> Any:
        """Return which numbers stand for wordings that nobody has used."""
        return numbers >= VARIANTS * self.queries

    def filed(self, numbers: Ints) -> Ints:
        """Return the numbers under which feedback is filed."""
        return np.where(self.fresh(numbers), np.int32(self.once), numbers)

    def reordered(self, docs: Ints, numbers: Ints) -> Ints:
        """Return the lists of the wordings with some `numbers`, given the lists of their original queries.

        A rewording gets its query's results in an order of its own. Scores stay with their places.
        """
        if numbers.max(initial=0) < self.queries:
            return docs
        depth = docs.shape[1]
        if self._orders.shape[1] != depth:
            noise = _DISORDER * self._draws.normal(VARIANTS * self.queries, depth)
            noise[: self.queries] = 0
            self._orders = np.argsort(np.log(np.arange(1, depth + 1)) + noise, axis=1).astype(np.int16)
        return _reordered(np.ascontiguousarray(docs, np.int32), self._orders, numbers)


@kernel
def _reordered(docs: Ints, orders: Ints, numbers: Ints) -> Ints:
    out = np.full(docs.shape, NO_DOC, np.int32)
    for i, number in enumerate(numbers):
        listed, own, size = docs[i], out[i], 0
        for place in orders[number % len(orders)]:
            doc = listed[np.uint32(place)]
            own[np.uint32(size)] = doc
            size += doc != NO_DOC
    return out
