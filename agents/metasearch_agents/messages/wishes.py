"""What experts tell the broker."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from metasearch_agents.core.compute import Floats, Ints
from metasearch_agents.messages.lists import NO_DOC


@dataclass(frozen=True)
class WishLists:
    """Each expert's recommended documents and their values in [0, 1].

    Both arrays are (experts, length), padded with `NO_DOC` and 0.
    """

    experts: Sequence[str]
    docs: Ints
    values: Floats

    @classmethod
    def of(cls, lists: dict[str, tuple[Ints, Floats]]) -> "WishLists":
        """Stack each expert's documents and values."""
        shape = len(lists), max((len(docs) for docs, _ in lists.values()), default=0)
        wishes = cls(list(lists), np.full(shape, NO_DOC, np.int32), np.zeros(shape, np.float32))
        for expert, (docs, values) in enumerate(lists.values()):
            wishes.docs[expert, : len(docs)], wishes.values[expert, : len(docs)] = docs, values
        return wishes
