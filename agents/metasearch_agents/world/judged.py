"""A world whose gains are people's judgements of real text, and the lists that real systems gave."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from metasearch_agents.core.compute import Bools, Floats, Ints
from metasearch_agents.core.pairs import PairTable
from metasearch_agents.world import kernels
from metasearch_agents.world.text.collection import Text, TextWorld
from metasearch_agents.world.world import DISCOUNTS, Relevance


class Replay(NamedTuple):
    """One system's lists, laid end to end. Query `q` has the distinct results `starts[q]:starts[q + 1]`, best first."""

    starts: Ints
    docs: Ints
    scores: Floats
    unranked: Bools
    """The queries whose results have equal scores and no ranks."""


@dataclass(frozen=True, eq=False)
class TopicIds:
    """The queries as their file has them.

    Attributes:
        ids: The id of each of the world's queries.
        file_ids: Every id in the file, judged or not, in its order.
        copies: For each query, the document that has both its id and its text, or `NO_DOC`.
    """

    ids: Sequence[str]
    file_ids: Sequence[str]
    copies: Ints


class JudgedWorld(TextWorld):
    """Gain is the grade that a document was given for the need, over the top grade. The tree plays no part in it.

    A need is a query with one of the intents that it was judged for. `relevance` holds each judged document's best
    gain over those.

    Attributes:
        runs: Some systems' lists for all of its queries, by name.
    """

    assessed = True

    def __init__(
        self, judgements: Relevance, topics: TopicIds, runs: Mapping[str, Replay], text: Text, *parts: Any
    ) -> None:
        """`parts` are `World`'s arguments up to `demand`, with the needs sorted by intent and then by query.

        `judgements` has the gains above 0, with each need standing as a query of its own.
        """
        super().__init__(text, *parts, 0.0)
        self.topics, self.runs, self._judgements = topics, runs, judgements
        self._gains = PairTable()
        self._gains.add(judgements.queries, judgements.docs, judgements.values[:, None])

    def gains(self, needs: Ints, docs: Ints) -> Floats:
        grades = self._gains.get(needs[:, None], docs)[..., 0].astype(np.float32)
        return grades * self.documents.quality[docs] * self.published[docs]

    @cached_property
    def ideal_dcg(self) -> Floats:
        """The DCG@10 of the best page for each need."""
        needs, docs, _ = self._judgements.columns()
        gains, rows = self.gains(needs, docs[:, None])[:, 0], np.arange(len(self.needs) + 1)
        # All lie in the root, which is wholly close to itself.
        starts, root = np.searchsorted(needs, rows), np.zeros(len(docs) + len(rows), np.int32)
        return kernels.ideal_dcg(rows[:-1], root, starts, gains, root, np.ones((1, 1), np.float32), DISCOUNTS)
