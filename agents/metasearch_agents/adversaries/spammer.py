"""An agent that injects worthless documents into the world, and slips them into engines' lists."""

from dataclasses import replace
from typing import Any

import numpy as np

from metasearch_agents.core.compute import Bools, Floats, Ints, kernel
from metasearch_agents.core.errors import InputError
from metasearch_agents.messages.lists import NO_DOC, Reply
from metasearch_agents.world.agent import EventAgent
from metasearch_agents.world.world import World

MAX_INJECTED = 10_000_000


class Spammer(EventAgent):
    """Owns `each` injected documents for every `wanted` query, filed under one of the query's own categories.

    Attributes:
        docs: (queries, each), with `NO_DOC` in the rows of the other queries.
    """

    def __init__(self, model: Any, each: int, wanted: Bools | None = None) -> None:
        super().__init__(model)
        world: World = model.world
        count = len(world.queries.texts)
        queries = np.arange(count) if wanted is None else np.flatnonzero(wanted)
        if len(queries) * each > MAX_INJECTED:
            raise InputError(
                f"an event would inject {len(queries) * each:,} documents, above the limit of "
                f"{MAX_INJECTED:,}. Use fewer queries, or fewer documents for each."
            )
        homes = np.zeros(count, np.int32)
        homes[world.needs.queries] = world.needs.intents
        self.docs = np.full((count, each), NO_DOC, np.int32)
        self.docs[queries] = world.inject(np.repeat(homes[queries], each)).reshape(-1, each)


def insert(reply: Reply, docs: Ints, places: Ints) -> Reply:
    """Return the reply with (queries, k) documents put in front of the results at `places`. `NO_DOC` adds nothing.

    Whatever is pushed past the end is lost. Scores stay with their places, so they give nothing away.
    """
    places = np.ascontiguousarray(np.broadcast_to(places.clip(0, reply.docs.shape[1]), docs.shape), np.int32)
    lists, added = (np.ascontiguousarray(each, np.int32) for each in (reply.docs, docs))
    joined, scores = _joined(lists, np.ascontiguousarray(reply.scores, float), added, places)
    return replace(reply, docs=joined, scores=scores)


@kernel
def _joined(lists: Ints, scores: Floats, added: Ints, places: Ints) -> tuple[Ints, Floats]:
    """Merge by a counting sort. Places past a list's end take its last score."""
    depth = lists.shape[1]
    joined, scores = np.full((len(lists), depth + added.shape[1]), NO_DOC, np.int32), scores.copy()
    ahead = np.empty(depth + 1, np.int32)
    for row in range(len(lists)):
        ahead[:] = 0
        for i, doc in enumerate(added[row]):
            ahead[places[row, i]] += doc != NO_DOC
        size = own = 0
        for place, doc in enumerate(lists[row]):
            ahead[place], size = size, size + ahead[place]
            joined[row, size] = doc
            size, own = size + (doc != NO_DOC), own + (doc != NO_DOC)
        ahead[depth] = size
        for i, doc in enumerate(added[row]):
            if doc != NO_DOC:
                joined[row, ahead[places[row, i]]] = doc
                ahead[places[row, i]] += 1
        scores[row, own:] = scores[row, max(own - 1, 0)]
    return joined[:, :depth], scores
