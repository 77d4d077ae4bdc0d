"""Finding the query of the world that some text means."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from metasearch_sim.methods.collaborative.keywords import words_of


class KnownQueries:
    """An inverted index of the world's queries, which are all that a simulated engine can answer."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.numbers = {text: query for query, text in enumerate(texts)}
        holders = defaultdict(list)
        self._sizes = np.empty(len(texts))
        for query, text in enumerate(texts):
            words = set(words_of(text))
            self._sizes[query] = len(words)
            for word in words:
                holders[word].append(query)
        self._holders = {word: np.array(queries) for word, queries in holders.items()}

    def nearest(self, text: str) -> int | None:
        """Return the query whose words overlap most, by Jaccard, or None. Ties go to the smaller query."""
        words = set(words_of(text))
        found = [self._holders[word] for word in words if word in self._holders]
        if not found:
            return None
        shared = np.bincount(np.concatenate(found))
        return int(np.argmax(shared / (self._sizes[: len(shared)] + len(words) - shared)))
